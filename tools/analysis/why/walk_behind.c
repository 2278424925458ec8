// SPDX-License-Identifier: MIT
/*
 * Waits for a lock that no thread sleeps on, as with goroutines and async tasks. Only its effect
 * shows: a request lies idle while its server answers others, and ends right after an older one.
 */
#include "analysis/why/walk.h"

/* So many requests, read in the middle of a wait, show that the server as a whole was not stalled. */
#define OTHERS_READ 3
#define READS_REACH 1024
/* The older request ends in the last sixteenth of the wait. */
#define AT_THE_END_SHARE 16

static bool has_in_hand(const struct scope *scope, struct why_thread *thread, const struct job *job,
			uint64_t time)
{
	return thread &&
	       why_jobs_related(scope->walk->why, why_segment_before(thread, time)->job, job->id);
}

static bool read_others(const struct scope *scope, struct why_thread *thread, uint64_t from,
			uint64_t to)
{
	const struct segment *at = thread ? why_segment_before(thread, to) : NULL;
	unsigned int reads = 0;

	for (unsigned int i = 0; at && i < READS_REACH && at > thread->segments && at->start > from;
	     i++, at--) {
		reads += !!(at->flags & SEGMENT_READ);
		if (reads == OTHERS_READ || scope->walk->credit-- <= 0)
			break;
	}
	return reads == OTHERS_READ;
}

bool walk_lay_idle(const struct scope *scope, const struct job *job, uint64_t from, uint64_t to)
{
	const uint64_t quarter = (to - from) / 4, middle = from + 2 * quarter;
	struct why_thread *reader, *replier;

	if (job->kind != WHY_EXCHANGE || !job->replies || job->calls || to < from + PAUSE)
		return false;
	reader = walk_thread(scope, job->reader);
	replier = walk_thread(scope, job->replier);
	if (has_in_hand(scope, reader, job, middle) || has_in_hand(scope, replier, job, middle))
		return false;
	return read_others(scope, replier, from + quarter, to - quarter) ||
	       (reader != replier && read_others(scope, reader, from + quarter, to - quarter));
}

/* Of those that waited for one lock and ended together, the oldest is the one that had it. */
const struct job *walk_request_ahead(const struct scope *scope, const struct job *job,
				     uint64_t from, uint64_t to)
{
	const struct why *why = scope->walk->why;
	const struct why_thread *server = why_thread(why, job->replier);
	const uint64_t near_the_end = to - (to - from) / AT_THE_END_SHARE;
	const struct job *oldest = job;

	if (!server || scope->foreign || scope->walk->credit < (int64_t)why->jobs.count)
		return NULL;
	scope->walk->credit -= (int64_t)why->jobs.count;
	map_for_each(slot, &why->jobs) {
		const struct job *other = slot->pointer;
		const struct why_thread *replier;

		if (other->kind != WHY_EXCHANGE || other->read >= oldest->read ||
		    other->replied < near_the_end || other->replied > to)
			continue;
		replier = why_thread(why, other->replier);
		if (replier && replier->who.pid == server->who.pid && !other->pieces &&
		    !why_jobs_related(why, other->id, job->id))
			oldest = other;
	}
	return oldest == job ? NULL : oldest;
}

void walk_behind(const struct scope *scope, const struct job *job, const struct job *ahead,
		 uint64_t from)
{
	const struct step_key wait = { .thread = job->replier,
				       .other = ahead->replier,
				       .detail = WHY_LITERAL(scope->walk->why, "lock or pool"),
				       .state = WHY_LOCKED_OUT,
				       .guess = true };
	const struct step_key idle = { .thread = ahead->replier, .state = WHY_SET_ASIDE };
	struct scope below = walk_add(scope, wait, NULL, from, ahead->replied);

	if (below.parent == TREE_TOP)
		return;
	below.foreign = ahead;
	if (walk_lay_idle(scope, ahead, from, ahead->replied))
		walk_add(&below, idle, ahead, from, ahead->replied);
	else
		walk_exchange(&below, ahead, ahead->replier, from, ahead->replied);
}
