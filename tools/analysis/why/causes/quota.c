// SPDX-License-Identifier: MIT
/* quota: the waits for a CPU while a cgroup had used up its share of one. */
#include <stdio.h>

#include <etap/cgroup.h>

#include "analysis/why/causes/detector.h"

/* The scheduler leaves no CPU idle, and gives a far weaker thread no slice, for this long. */
#define UNFAIR_WAIT (20 * NS_PER_MS)
/* At ten steps of nice, a thread has a tenth of the other's weight. */
#define FAR_WEAKER 10

static struct overlay_layer layer_of(const struct etap_ev_quota *quota)
{
	return (struct overlay_layer){ .target = OVER_CGROUP,
				       .key = quota->cgroup,
				       .state = WHY_THROTTLED,
				       .one_cpu = true,
				       .cpu = quota->cpu };
}

static uint32_t limit_of(struct why *why, const struct etap_ev_quota *quota)
{
	char limit[80] = "the CPU quota";

	if (quota->quota_ns)
		snprintf(limit, sizeof(limit), "the CPU quota (%g ms in every %g)",
			 (double)quota->quota_ns / NS_PER_MS, (double)quota->period_ns / NS_PER_MS);
	return why_limit_text(why, limit, quota->cgroup);
}

/* On a v1 hierarchy the cgroup is not known, but the thread that used up its quota is running. */
static void stopped(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	const struct etap_ev_quota *quota = record->data;
	const struct overlay_layer layer = layer_of(quota);
	struct overlay overlay = { .start = why->now,
				   .end = OVERLAY_OPEN,
				   .detail = limit_of(why, quota) };
	struct overlay *latest = why_overlay_latest(why, &layer);

	if (!quota->cgroup) {
		thread->parks = quota->cpu == record->cpu ? overlay.detail : 0;
		return;
	}
	/* Its end was lost, and so nothing is known of its length. */
	if (latest && latest->end == OVERLAY_OPEN)
		latest->end = latest->start;
	why_overlay_add(why, &layer, overlay);
}

/* With no stop before it, the cgroup has been stopped since before the capture, or a gap. */
static void resumed(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	const struct etap_ev_quota *quota = record->data;
	const struct overlay_layer layer = layer_of(quota);
	struct overlay *latest = why_overlay_latest(why, &layer);
	struct overlay since_unseen = {
		.start = earlier(later(why->begin, why->blind_until), why->now), .end = why->now
	};

	if (latest && latest->end == OVERLAY_OPEN) {
		latest->end = why->now;
	} else if (quota->cgroup && (!latest || latest->end <= since_unseen.start)) {
		since_unseen.detail = limit_of(why, quota);
		why_overlay_add(why, &layer, since_unseen);
	}
}

static void parks(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	const struct overlay_place place = { .cgroup = thread->who.cgroup,
					     .cpu = record->cpu,
					     .state = WHY_RUNNABLE };

	if (why_overlay_last(why, &place, why->now, why->now + 1).state != WHY_THROTTLED)
		thread->parks = WHY_LITERAL(why, "a CPU quota");
}

/*
 * Where quotas are not recorded, one may be the answer to any long wait for a CPU, so whoever had
 * the CPU is only a guess. If that was nobody, or one that would have given way, the quota is.
 */
static void doubt(struct why *why, const struct why_thread *ahead, uint32_t cpu,
		  const struct etap_ev_switch *data)
{
	const struct why_thread *waiter = why_cpu(why, cpu)->current;
	struct segment *wait = waiter && waiter->count > 1 ? last_segment(waiter) - 1 : NULL;
	bool gives_way = ahead->idle || data->prev_prio >= data->next_prio + FAR_WEAKER;

	if (!wait || wait->state != WHY_RUNNABLE || why->now - wait->start < UNFAIR_WAIT ||
	    why_is_recorded(why, ETAP_EV_QUOTA_STOP))
		return;
	wait->flags |= SEGMENT_GUESS;
	if (gives_way && (wait->flags & SEGMENT_PREEMPTED))
		wait->state = WHY_THROTTLED;
}

static void switched(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	const struct etap_ev_switch *data = record->data;

	if (thread->parks && !thread->idle && data->prev_state == ETAP_STATE_RUNNABLE) {
		last_segment(thread)->state = WHY_THROTTLED;
		last_segment(thread)->detail = thread->parks;
	}
	thread->parks = 0;
	if (data->next)
		doubt(why, thread, record->cpu, data);
}

const struct detector why_quota_detector = {
	.events = DETECTOR_EVENTS(NEEDS(ETAP_EV_QUOTA_STOP, "quota.stop", stopped),
				  NEEDS(ETAP_EV_QUOTA_RESUME, "quota.resume", resumed),
				  NEEDS(ETAP_EV_QUOTA_PARK, "quota.park", parks),
				  NEEDS(ETAP_EV_SCHED_SWITCH, "sched.switch", switched)),
};
