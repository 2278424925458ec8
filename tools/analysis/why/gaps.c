// SPDX-License-Identifier: MIT
/*
 * What lost records leave unknown. A gap is one CPU's. A thread that is on another CPU meanwhile is
 * not touched by it. Any other thread might have run there, and counts as lost until a record shows
 * that it did not.
 */
#include "analysis/why/model.h"
#include "trace/loss.h"

/* In a shorter wait for a CPU, no run on another CPU could have mattered. */
#define BRIEF_WAIT NS_PER_MS

void why_gap_add(struct why *why, const struct trace_record *record)
{
	const struct etap_ev_lost *lost = record->data;
	const uint64_t end = later(earlier(lost->until, INT64_MAX), why->now + 1);
	uint64_t *blind_until = trace_gap_is_of_any_cpu(record) ?
					&why->all_blind_until :
					&why_cpu(why, record->cpu)->blind_until;

	why->counts.lost += lost->count;
	if (why->nr_gaps && why->now < why->blind_until) {
		why->gaps[why->nr_gaps - 1].end = later(why->blind_until, end);
	} else {
		GROW(why->gaps, why->gaps_capacity, why->nr_gaps + 1);
		why->gaps[why->nr_gaps++] = (struct gap){ why->now, end };
		why->grown += sizeof(struct gap);
	}
	why->blind_until = later(why->blind_until, end);
	*blind_until = later(*blind_until, end);
}

bool why_cpu_is_whole_since(struct why *why, uint32_t cpu, uint64_t time)
{
	return time >= why->blind_until ||
	       time >= later(why->all_blind_until, why_cpu(why, cpu % TRACE_MAX_CPUS)->blind_until);
}

/* The first moment from @time on that lies in a gap. There must be one. */
static uint64_t first_blind_moment(const struct why *why, uint64_t time)
{
	size_t low = 0, high = why->nr_gaps - 1;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (why->gaps[middle].end > time)
			high = middle;
		else
			low = middle + 1;
	}
	return later(why->gaps[low].start, time);
}

static bool may_have_run_unseen(struct why *why, const struct segment *last, uint64_t since)
{
	if (last->state == WHY_LOST || since >= why->blind_until)
		return false;
	return last->state != WHY_RUNNING || !why_cpu_is_whole_since(why, last->cpu, since);
}

void why_thread_catch_up(struct why *why, struct why_thread *thread)
{
	uint64_t since;

	if (thread->idle)
		return;
	since = later(last_segment(thread)->start, thread->touched);
	if (may_have_run_unseen(why, last_segment(thread), since)) {
		thread->job = thread->voucher_job;
		thread->early = (struct wake){ 0 };
		thread->depth = 0;
		thread->lock = (struct wanted_lock){ 0 };
		thread->reclaim = (struct reclaim){ 0 };
		thread->parks = 0;
		why_enter_at(why, thread, WHY_LOST, first_blind_moment(why, since));
	}
	if (last_segment(thread)->state == WHY_LOST && why->now >= why->blind_until)
		why_enter_at(why, thread, WHY_UNSEEN, why->blind_until);
}

/* The segment that a gap interrupted, if it was on @cpu and that has lost nothing since. */
static struct segment *before_gap(struct why *why, const struct why_thread *thread, uint32_t cpu)
{
	struct segment *at = last_segment(thread);

	/* Each gap has left two segments. Looking past many would cost more than a fixed time. */
	for (unsigned int steps = 0; steps < 256 && at > thread->segments && is_unrecorded(at);
	     steps++)
		at--;
	if (at == last_segment(thread) || is_unrecorded(at) || at[1].state != WHY_LOST)
		return NULL;
	return at->cpu == cpu && why_cpu_is_whole_since(why, cpu, at->start) ? at : NULL;
}

static void go_on_with(struct why_thread *thread, const struct segment *segment)
{
	thread->count = segment + 1 - thread->segments;
	thread->job = segment->job;
}

/* Had it run where records were lost, it would be woken with that CPU as its last. */
void why_gap_note_waking(struct why *why, struct why_thread *thread, uint32_t last_cpu)
{
	const struct segment *sleep = before_gap(why, thread, last_cpu);

	if (sleep && is_asleep(sleep))
		go_on_with(thread, sleep);
}

/* It could have been moved away and back, but that is rare. */
void why_gap_note_arrival(struct why *why, struct why_thread *thread, uint32_t cpu)
{
	struct segment *wait = before_gap(why, thread, cpu);

	if (!wait || wait->state != WHY_RUNNABLE)
		return;
	go_on_with(thread, wait);
	wait->flags |= why->now - wait->start > BRIEF_WAIT ? SEGMENT_GUESS : 0;
}
