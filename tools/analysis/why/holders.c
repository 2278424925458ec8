// SPDX-License-Identifier: MIT
/* Tells the holder of a lock from what the other threads did during a wait for it. */
#include "analysis/why/holders.h"

/* The search for a holder looks at every thread, so only waits of this share of the latency get one. */
#define NOTABLE_SHARE 64

/* Whether @other worked for one request, and not for the waiter's, all through the wait. */
static bool works_for_another(const struct wait *wait, struct why_thread *other)
{
	uint32_t job = why_segment_before(other, wait->segment.start + 1)->job;
	const struct why *why = wait->scope->walk->why;

	return job && job == why_segment_before(other, wait->to)->job &&
	       !why_jobs_related(why, job, wait->segment.job ?: wait->scope->job);
}

/* Whether @other serves one client, as in a transaction, and ended the wait for a request of that. */
static bool ends_for_its_client(const struct wait *wait, struct why_thread *other)
{
	uint32_t job = why_segment_before(other, wait->to)->job;

	return job && other->served && !other->shared &&
	       !why_jobs_related(wait->scope->walk->why, job, wait->segment.job);
}

/* Whether @other was awake all through the wait, and not because the waiter had given it work. */
static bool works_unasked(const struct wait *wait, struct why_thread *other)
{
	const struct segment *at = why_segment_before(other, wait->to);

	for (; !is_asleep(at) && at > other->segments; at--)
		if (is_unrecorded(at) || wait->scope->walk->credit-- <= 0)
			return false;
	if (!is_asleep(at))
		return at->state == WHY_RUNNING || at->state == WHY_RUNNABLE;
	return segment_end(other, at) <= wait->segment.start && at->other != wait->thread->id;
}

/*
 * Runtimes build monitors, interpreter locks and pools from conditions, which idle workers and
 * futures wait on too. It is a lock if the thread that ended the wait had its own work to finish.
 */
bool holders_is_contention(const struct wait *wait)
{
	const struct segment *segment = &wait->segment;
	struct why_thread *waker = walk_thread(wait->scope, segment->other);
	bool retried = segment->flags & SEGMENT_RETRIED;

	if (segment->subject != SUBJECT_CONDITION || segment->via || !waker)
		return false;
	if (segment->job && (segment->flags & SEGMENT_LIKE_A_LOCK))
		return true;
	if ((retried || segment->job) && works_for_another(wait, waker))
		return true;
	if (segment->job && waker->who.pid == wait->thread->who.pid &&
	    ends_for_its_client(wait, waker))
		return true;
	return retried && works_unasked(wait, waker);
}

/* Lower is likelier: one that is not parked, as waiters are, and then the one that began first. */
static uint64_t rank_of(const struct wait *wait, const struct segment *doing)
{
	const struct job *job = why_job(wait->scope->walk->why, doing->job);
	const uint64_t parked = 1ULL << 63;

	return (is_on_futex(doing) ? parked : 0) + (job ? job->number : parked - 1);
}

/* One that worked for another request all through the wait; or else the only one that ran. */
struct suspect holders_suspect(const struct wait *wait, uint32_t pid)
{
	struct walk *walk = wait->scope->walk;
	unsigned int threads = 0, running = 0;
	struct suspect best = { 0 };
	uint64_t best_rank = UINT64_MAX;
	uint32_t ran = 0;

	if (!pid || walk->credit <= 0 || wait->to - wait->from < walk->latency / NOTABLE_SHARE)
		return best;
	walk->credit -= (int64_t)walk->why->threads.count;
	map_for_each(slot, &walk->why->threads) {
		struct why_thread *other = slot->pointer;
		const struct segment *doing;
		uint64_t rank;

		threads += other->who.pid == pid;
		if (other->who.pid != pid || other == wait->thread)
			continue;
		doing = why_segment_before(other, wait->to);
		if (is_on_futex(doing) && doing->lock == wait->segment.lock)
			continue;
		/* One that was itself waiting for this thread did not hold it up. */
		if (is_asleep(doing) && doing->other == wait->thread->id)
			continue;
		if (works_for_another(wait, other)) {
			rank = rank_of(wait, doing);
			if (rank < best_rank || (rank == best_rank && other->id < best.thread))
				best = (struct suspect){ .thread = other->id,
							 .for_a_request = true,
							 .parked = is_on_futex(doing) };
			best_rank = earlier(best_rank, rank);
		} else if (works_unasked(wait, other)) {
			ran = other->id;
			running++;
		}
	}
	if (!best.thread && running == 1)
		best.thread = ran;
	best.alone = threads <= 1;
	return best;
}

const struct segment *holders_turn(const struct wait *wait, struct why_thread *holder)
{
	const struct segment *own = &wait->segment;

	if (!holder || !own->lock || (is_on_futex(own) && holder->who.pid != wait->thread->who.pid))
		return NULL;
	for (const struct segment *at = why_segment_before(holder, wait->to);
	     segment_end(holder, at) > wait->from && wait->scope->walk->credit-- > 0; at--) {
		if (is_asleep(at) && at->subject == own->subject && at->lock == own->lock)
			return at->other && at->other != wait->thread->id ? at : NULL;
		if (at == holder->segments)
			break;
	}
	return NULL;
}
