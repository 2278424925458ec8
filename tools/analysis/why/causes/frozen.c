// SPDX-License-Identifier: MIT
/* frozen: the sleeps of threads that a freezer, a signal or a debugger has stopped. */
#include "analysis/why/causes/detector.h"

/* How many segments, of interrupts and preemptions, may lie between a wake-up and a stop. */
#define WAY_REACH 16

static bool was_signalled(const struct why_thread *thread, const struct segment *stop)
{
	for (const struct segment *at = stop; at > thread->segments && stop - at < WAY_REACH;)
		if (is_asleep(--at))
			return at->flags & SEGMENT_BY_SIGNAL;
	return false;
}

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
	bool stopped = data->prev_state == ETAP_STATE_STOPPED;

	if (!sleep || !(stopped || data->wait == ETAP_WAIT_FROZEN))
		return;
	freeze(sleep, stopped ? WHY_STOPPED : WHY_IN_FREEZER, 0);
	/* A tracer stops a thread at each of its calls, whatever ended them. */
	if (!stopped || was_signalled(thread, sleep))
		why_excuse_waker(thread, sleep);
}

/* This alone shows a freeze that began before the capture did. */
static void thawed(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	const struct etap_ev_thaw *thaw = record->data;
	struct segment *sleep = sleep_to_be_ended(why, thaw->target);
	bool since_unknown;

	if (!sleep)
		return;
	/* The v1 freezer takes some sleepers as they lie, and no record shows when. */
	since_unknown = is_asleep(sleep) && why_states[sleep->state].cause != WHY_FROZEN;
	if (thaw->from == ETAP_THAW_FREEZER)
		freeze(sleep, WHY_IN_FREEZER, 0);
	else if (thaw->from == ETAP_THAW_TRACED)
		freeze(sleep, WHY_STOPPED, WHY_LITERAL(why, "a debugger or tracer"));
	else
		freeze(sleep, WHY_STOPPED, WHY_LITERAL(why, "a signal"));
	sleep->other = thread->id;
	sleep->flags |= since_unknown ? SEGMENT_GUESS : 0;
}

/* The thread that an interrupt happened to stop has thawed nobody. */
static void woke(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	const struct etap_ev_waking *waking = record->data;
	const struct why_thread *woken =
		waking->by != ETAP_BY_TASK ? newly_woken(why, thread, waking) : NULL;

	if (woken && why_states[last_segment(woken)[-1].state].cause == WHY_FROZEN)
		last_segment(woken)[-1].other = 0;
}

const struct detector why_frozen_detector = {
	.events = DETECTOR_EVENTS(NEEDS(ETAP_EV_SCHED_SWITCH, "sched.switch", switched),
				  NEEDS(ETAP_EV_STALL_THAW, "stall.thaw", thawed),
				  NEEDS(ETAP_EV_SCHED_WAKING, "sched.waking", woke)),
};
