// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Compiles if a timer that is set to a time in the past can end at once, without its callback. */
#include <linux/hrtimer.h>
#include <trace/events/timer.h>

void (*const etap_probe)(struct hrtimer *) = trace_hrtimer_start_expired;
