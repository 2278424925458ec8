// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Compiles if task_newtask has 64-bit flags. */
#include <linux/sched.h>
#include <linux/sched/signal.h>
#include <trace/events/task.h>

void (*const etap_probe)(struct task_struct *, u64) = trace_task_newtask;
