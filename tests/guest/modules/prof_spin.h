/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* A module that spins in the function SPINNER for as many milliseconds as are written to "spin". */
#include <linux/ktime.h>
#include <linux/module.h>
#include <linux/sched.h>

static noinline void SPINNER(void)
{
	for (int i = 0; i < 100000; i++)
		barrier();
}

static int spin(const char *text, const struct kernel_param *parameter)
{
	unsigned int ms = 0;
	int error = kstrtouint(text, 10, &ms);

	for (ktime_t end = ktime_add_ms(ktime_get(), ms); ktime_get() < end; cond_resched())
		SPINNER();
	return error;
}

module_param_call(spin, spin, NULL, NULL, 0200);
MODULE_DESCRIPTION("Burns CPU for the profiler's test");
MODULE_LICENSE("Dual MIT/GPL");
