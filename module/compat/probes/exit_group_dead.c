// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Compiles if sched_process_exit says whether the process ends. */
#include <trace/events/sched.h>

void (*const etap_probe)(struct task_struct *, bool) = trace_sched_process_exit;
