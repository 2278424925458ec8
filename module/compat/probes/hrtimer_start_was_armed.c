// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Compiles if the hrtimer_start tracepoint has a third argument, which stable kernels got too. */
#include <linux/hrtimer.h>
#include <trace/events/timer.h>

void probe(void (*callback)(void *, struct hrtimer *, enum hrtimer_mode, bool));

void probe(void (*callback)(void *, struct hrtimer *, enum hrtimer_mode, bool))
{
	check_trace_callback_type_hrtimer_start(callback);
}
