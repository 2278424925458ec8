// SPDX-License-Identifier: MIT
/* timer: the sleeps that a timer ends. */
#include "analysis/why/causes/detector.h"

static void expired(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	why_nesting_open(thread, (struct nesting){ .wake.state = WHY_ON_TIMER,
						   .opened_by = ETAP_EV_TIMER_TIMEOUT });
}

static void done(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	why_nesting_close(thread, ETAP_EV_TIMER_TIMEOUT);
}

const struct detector why_timer_detector = {
	.events = DETECTOR_EVENTS(NEEDS(ETAP_EV_TIMER_TIMEOUT, "timer.timeout", expired),
				  NEEDS(ETAP_EV_TIMER_DONE, "timer.done", done)),
};
