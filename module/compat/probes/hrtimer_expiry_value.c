// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Compiles if the hrtimer_expire_entry tracepoint passes the time, and not its address. */
#include <linux/hrtimer.h>
#include <trace/events/timer.h>

void (*const etap_probe)(struct hrtimer *, ktime_t) = trace_hrtimer_expire_entry;
