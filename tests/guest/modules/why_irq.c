// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Keeps CPU 0 in long interrupts, and acts as a hypervisor that takes a CPU away. */
#include <linux/delay.h>
#include <linux/kernel_stat.h>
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

/* Writing N stops the writer's CPU for N ms: it takes no interrupt meanwhile. */
static int stall(const char *text, const struct kernel_param *parameter)
{
	unsigned int ms;
	int error = kstrtouint(text, 0, &ms);

	local_irq_disable();
	mdelay(error ? 0 : ms);
	local_irq_enable();
	return error;
}

static const struct kernel_param_ops stall_ops = { .set = stall };
module_param_cb(stall, &stall_ops, NULL, 0200);

/* Writing N counts N ms as stolen from the writer's CPU. */
static int steal(const char *text, const struct kernel_param *parameter)
{
	unsigned int ms;
	int error = kstrtouint(text, 0, &ms);

	if (!error)
		this_cpu_add(kernel_cpustat.cpustat[CPUTIME_STEAL], (u64)ms * NSEC_PER_MSEC);
	return error;
}

static const struct kernel_param_ops steal_ops = { .set = steal };
module_param_cb(steal, &steal_ops, NULL, 0200);

MODULE_DESCRIPTION("Long interrupts and steal, for the tests of etap why");
MODULE_LICENSE("Dual MIT/GPL");
