// SPDX-License-Identifier: MIT
/* frozen: the sleeps of threads that a freezer, a signal or a debugger has stopped. */
#include "analysis/why/causes/detector.h"

static void freeze(struct segment *sleep, enum why_state state, uint32_t detail)
{
	*sleep = (struct segment){ .start = sleep->start,
				   .job = sleep->job,
				   .detail = detail,
				   .cpu = sleep->cpu,
				   .span = sleep->span,
				   .flags = SEGMENT_SLEEP | SEGMENT_WAKER_CONFIRMED,
				   .state = state };
}

static void switched(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	const struct etap_ev_switch *data = record->data;
	struct segment *sleep = new_sleep(thread);

	if (sleep && data->prev_state == ETAP_STATE_STOPPED)
		freeze(sleep, WHY_STOPPED, 0);
	else if (sleep && data->wait == ETAP_WAIT_FROZEN)
		freeze(sleep, WHY_IN_FREEZER, 0);
}

/* This alone shows a freeze that began before the capture did. */
static void thawed(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	const struct etap_ev_thaw *thaw = record->data;
	struct why_thread *target = thaw->target ? why_thread_by_key(why, thaw->target) : NULL;
	struct segment *sleep = target ? last_segment(target) : NULL;

	if (!sleep || !(is_asleep(sleep) || (sleep->state == WHY_UNSEEN && target->covered)))
		return;
	if (thaw->from == ETAP_THAW_FREEZER)
		freeze(sleep, WHY_IN_FREEZER, 0);
	else if (thaw->from == ETAP_THAW_TRACED)
		freeze(sleep, WHY_STOPPED, WHY_LITERAL(why, "a debugger or tracer"));
	else
		freeze(sleep, WHY_STOPPED, WHY_LITERAL(why, "a signal"));
}

const struct detector why_frozen_detector = {
	.events = DETECTOR_EVENTS(NEEDS(ETAP_EV_SCHED_SWITCH, "sched.switch", switched),
				  NEEDS(ETAP_EV_STALL_THAW, "stall.thaw", thawed)),
};
