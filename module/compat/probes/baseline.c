// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Compiles on every kernel: if it does not, the other probes' failures mean nothing. */
#include <linux/module.h>
#include <linux/sched.h>
#include <linux/tracepoint.h>

int probe(void);

int probe(void)
{
	for_each_kernel_tracepoint(NULL, NULL);
	return task_pid_nr(current);
}
