// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Compiles if the timer_start tracepoint still has flags, which later kernels dropped. */
#include <linux/timer.h>
#include <trace/events/timer.h>

void probe(void (*callback)(void *, struct timer_list *, unsigned long, unsigned int));

void probe(void (*callback)(void *, struct timer_list *, unsigned long, unsigned int))
{
	check_trace_callback_type_timer_start(callback);
}
