// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Keeps CPU 0 in long interrupts. */
#include <linux/delay.h>
#include <linux/module.h>
#include <linux/smp.h>

static void burn(void *unused)
{
	mdelay(20);
}

/* Writing N has CPU 0 take N such interrupts, if the writer runs on another CPU. */
static int storm(const char *text, const struct kernel_param *parameter)
{
	unsigned int count;
	int error = kstrtouint(text, 0, &count);

	while (!error && count--)
		error = smp_call_function_single(0, burn, NULL, 1);
	return error;
}

static const struct kernel_param_ops storm_ops = { .set = storm };
module_param_cb(storm, &storm_ops, NULL, 0200);

MODULE_DESCRIPTION("Long interrupts, for the tests of etap why");
MODULE_LICENSE("Dual MIT/GPL");
