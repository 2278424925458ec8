// SPDX-License-Identifier: MIT
/* memory: reclaim that a thread has to do itself, the sleeps that follow it, and swap. */
#include "analysis/why/causes/detector.h"

/* The sleep by which memory.high slows a thread down comes straight after a reclaim that failed. */
#define RIGHT_AFTER (10 * NS_PER_MS)

static uint32_t reason_for(struct why *why, const struct etap_ev_reclaim *reclaim)
{
	switch (reclaim->reason) {
	case ETAP_RECLAIM_MACHINE:
		return WHY_LITERAL(why, "the machine is short of it");
	case ETAP_RECLAIM_COMPACTION:
		return WHY_LITERAL(why, "compaction");
	case ETAP_RECLAIM_HIGH:
		return why_limit_text(why, "memory.high", reclaim->cgroup);
	case ETAP_RECLAIM_MAX:
		return why_limit_text(why, "memory.max", reclaim->cgroup);
	default:
		return WHY_LITERAL(why, "reclaim in a cgroup");
	}
}

static struct overlay_layer layer_of(const struct why_thread *thread)
{
	return (struct overlay_layer){ .target = OVER_THREAD,
				       .key = thread->id,
				       .state = WHY_SHORT_OF_MEMORY };
}

/* A reclaim whose end was lost is not known to have lasted, so it shows only once it has ended. */
static void reclaims(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	thread->reclaim =
		(struct reclaim){ .start = why->now, .why = reason_for(why, record->data) };
}

static void reclaimed(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	const struct overlay_layer layer = layer_of(thread);
	struct reclaim *reclaim = &thread->reclaim;

	if (!reclaim->start || reclaim->end)
		return;
	reclaim->end = why->now;
	why_overlay_add(why, &layer,
			(struct overlay){
				.start = reclaim->start, .end = why->now, .detail = reclaim->why });
}

/* A kernel that keeps no account of pressure does not mark its stalls, but the reclaim shows them. */
static void switched(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	const struct etap_ev_switch *data = record->data;
	const struct reclaim *reclaim = &thread->reclaim;
	bool reclaiming =
		reclaim->start && (!reclaim->end || why->now - reclaim->end < RIGHT_AFTER);
	struct segment *sleep = new_sleep(thread);

	if (!sleep)
		return;
	if (data->wait == ETAP_WAIT_MEMORY) {
		sleep->state = WHY_SHORT_OF_MEMORY;
		sleep->flags |= SEGMENT_WAKER_CONFIRMED;
		sleep->other = 0;
		sleep->detail = reclaiming ? reclaim->why : 0;
	} else if (reclaiming && sleep->state == WHY_ASLEEP && sleep->subject == SUBJECT_KERNEL) {
		sleep->state = WHY_SHORT_OF_MEMORY;
		sleep->flags |= SEGMENT_WAKER_CONFIRMED | SEGMENT_GUESS;
		sleep->detail = reclaim->why;
	}
}

/* Compressed swap costs time on the CPU and no sleep, so the whole fault counts. */
static void faulted(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	const struct overlay_layer layer = layer_of(thread);
	const struct etap_ev_fault *fault = record->data;
	struct overlay overlay = { .start = why->now - earlier(fault->ns, why->now),
				   .end = why->now };

	if (!is_swap_in(record) || thread->idle)
		return;
	overlay.detail = WHY_LITERAL(why, "swapping in");
	why_overlay_add(why, &layer, overlay);
}

const struct detector why_memory_detector = {
	.events = DETECTOR_EVENTS(NEEDS(ETAP_EV_STALL_RECLAIM, "stall.reclaim", reclaims),
				  NEEDS(ETAP_EV_STALL_RECLAIMED, "stall.reclaimed", reclaimed),
				  NEEDS(ETAP_EV_MEM_FAULT, "mem.fault", faulted),
				  NEEDS(ETAP_EV_SCHED_SWITCH, "sched.switch", switched)),
};
