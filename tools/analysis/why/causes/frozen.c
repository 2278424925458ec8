// SPDX-License-Identifier: MIT
/* frozen: the sleeps of threads that a freezer, a signal or a debugger has stopped. */
#include "analysis/why/causes/detector.h"

/* A thread that was woken only to be frozen runs for no longer than this in between. */
#define ON_ITS_WAY (5 * NS_PER_MS)
#define WAY_REACH 16

/* Whoever froze a sleeping thread had to wake it, but was not what it had been waiting for. */
static void excuse_waker(const struct why_thread *thread, struct segment *frozen)
{
	uint64_t ran = 0;

	for (struct segment *at = frozen; at > thread->segments && frozen - at < WAY_REACH;) {
		at--;
		ran += at->state == WHY_RUNNING ? at[1].start - at->start : 0;
		if (ran > ON_ITS_WAY || (at->flags & SEGMENT_MARKS) || is_unrecorded(at))
			return;
		if (!is_asleep(at))
			continue;
		if (at->state == WHY_WAITING || at->state == WHY_LOCKED_OUT) {
			at->detail = at->state == WHY_WAITING ? 0 : at->detail;
			at->state = at->state == WHY_WAITING ? WHY_ASLEEP : at->state;
			at->other = 0;
			at->flags |= SEGMENT_TIMED_OUT;
		}
		return;
	}
}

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
		excuse_waker(thread, sleep);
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
