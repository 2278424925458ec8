// SPDX-License-Identifier: MIT
/*
 * Decides what a sleep was for. A timer that ends a wait is not its cause: the cause is the holder
 * of the lock, or the peer that did not answer. Only a thread that asked for time slept on a timer.
 */
#include "analysis/why/walk_calls.h"

/* NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds it */

/* The search for a holder looks at every thread, so only waits of this share of the latency get one. */
#define NOTABLE_SHARE 64

/* One piece of one thread's sleep, as it is being accounted for. */
struct wait {
	const struct scope *scope;
	struct why_thread *thread;
	struct segment segment;
	const struct job *job;
	uint64_t from, to;
};

static struct scope add(const struct wait *wait)
{
	return walk_add_plain(wait->scope, wait->thread, &wait->segment, wait->job, wait->from,
			      wait->to);
}

static bool is_on_futex(const struct segment *segment)
{
	return segment->subject == SUBJECT_FUTEX || segment->subject == SUBJECT_CONDITION;
}

/* Whether @other worked for one request, and not for the waiter's, all through the wait. */
static bool works_for_another(const struct wait *wait, struct why_thread *other)
{
	uint32_t job = why_segment_before(other, wait->segment.start + 1)->job;
	const struct why *why = wait->scope->walk->why;

	return job && job == why_segment_before(other, wait->to)->job &&
	       !why_jobs_related(why, job, wait->segment.job ?: wait->scope->job);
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
static bool is_contention(const struct wait *wait)
{
	const struct segment *segment = &wait->segment;
	struct why_thread *waker = walk_thread(wait->scope, segment->other);
	bool retried = segment->flags & SEGMENT_RETRIED;

	if (segment->subject != SUBJECT_CONDITION || segment->via || !waker)
		return false;
	if ((retried || segment->job) && works_for_another(wait, waker))
		return true;
	return retried && works_unasked(wait, waker);
}

/* The one thread of a process that was busy all through the wait, or 0. Counts the process's threads. */
static uint32_t likely_holder(const struct wait *wait, uint32_t pid, unsigned int *threads)
{
	struct walk *walk = wait->scope->walk;
	unsigned int candidates = 0;
	uint32_t found = 0;

	*threads = UINT32_MAX;
	if (!pid || walk->credit <= 0 || wait->to - wait->from < walk->latency / NOTABLE_SHARE)
		return 0;
	*threads = 0;
	walk->credit -= (int64_t)walk->why->threads.count;
	map_for_each(slot, &walk->why->threads) {
		struct why_thread *other = slot->pointer;

		*threads += other->who.pid == pid;
		if (other->who.pid != pid || other == wait->thread ||
		    is_on_futex(why_segment_before(other, wait->to)))
			continue;
		if (works_for_another(wait, other) || works_unasked(wait, other)) {
			found = other->id;
			candidates++;
		}
	}
	return candidates == 1 ? found : 0;
}

/* The wait of @holder, during ours, by which it came to have the same lock; or NULL. */
static const struct segment *turn_of(const struct wait *wait, struct why_thread *holder)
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

/* Those that got the lock first had been waiting in the same line: each is its holder in turn. */
static void add_line(struct wait *wait)
{
	struct tree *tree = wait->scope->walk->why->tree;

	for (uint32_t ahead = 0;; ahead++) {
		struct why_thread *holder = walk_thread(wait->scope, wait->segment.other);
		const struct segment *turn = turn_of(wait, holder);
		uint32_t before = turn ? turn->other : 0;
		struct wait held = *wait;

		if (turn)
			held.from = earlier(segment_end(holder, turn), wait->to);
		why_tree_note_line(tree, add(&held).parent, ahead);
		if (!before)
			return;
		wait->to = held.from;
		wait->segment.other = before;
	}
}

/* Nobody handed the lock over, so its holder is known from the kernel, or by a guess, or not at all. */
static void add_lock_never_got(struct wait *wait)
{
	struct segment *segment = &wait->segment;
	const struct why_thread *named = why_thread(wait->scope->walk->why, segment->other);
	bool names_a_process = named && segment->subject == SUBJECT_FILE_LOCK;
	unsigned int threads = 0;
	uint32_t holder = 0;

	if (names_a_process)
		holder = likely_holder(wait, named->who.pid, &threads);
	else if (!named && is_on_futex(segment))
		holder = likely_holder(wait, wait->thread->who.pid, &threads);
	if (holder && threads > 1) {
		segment->other = holder;
		segment->flags |= SEGMENT_GUESS;
	} else if (names_a_process && threads > 1) {
		/* What its first thread did meanwhile need have nothing to do with the lock. */
		struct step_key key = { .thread = wait->thread->id,
					.other = named->id,
					.detail = segment->detail,
					.span = segment->span,
					.state = WHY_LOCKED_OUT,
					.guess = !!(segment->flags & SEGMENT_GUESS) };

		walk_add(wait->scope, key, wait->job, wait->from, wait->to);
		return;
	}
	add(wait);
}

/* A thread that keeps coming back to one futex wants something of another thread. */
static void name_retries(struct wait *wait)
{
	struct segment *segment = &wait->segment;
	struct why *why = wait->scope->walk->why;
	unsigned int threads;

	segment->other = likely_holder(wait, wait->thread->who.pid, &threads);
	segment->state = segment->other ? WHY_LOCKED_OUT : WHY_TIMED_OUT;
	segment->detail = segment->other ? 0 : WHY_LITERAL(why, "on a futex, again and again,");
	segment->flags |= segment->other ? SEGMENT_GUESS : 0;
}

/* Programs sleep in poll() and on futexes too, and from outside that looks like a wait in vain. */
static void name_timeout(struct wait *wait)
{
	struct segment *segment = &wait->segment;
	struct why *why = wait->scope->walk->why;

	segment->state = WHY_TIMED_OUT;
	if (segment->subject == SUBJECT_RECEIVE) {
		segment->detail = WHY_LITERAL(why, "to receive");
	} else if (segment->subject == SUBJECT_SEND) {
		segment->detail = WHY_LITERAL(why, "to send or connect");
	} else if (segment->subject == SUBJECT_KERNEL) {
		segment->detail = WHY_LITERAL(why, "in the kernel");
	} else {
		segment->state = WHY_ON_TIMER;
		segment->flags |= SEGMENT_GUESS;
		segment->detail = segment->subject == SUBJECT_POLL ? WHY_LITERAL(why, "poll") :
				  is_on_futex(segment) ? WHY_LITERAL(why, "futex wait") :
							 WHY_LITERAL(why, "wait");
	}
}

/* False if there was none. A runtime's thread waits on a futex for the one that reads the socket. */
static bool add_unanswered_call(const struct wait *wait)
{
	return wait->segment.subject != SUBJECT_KERNEL &&
	       walk_unanswered(wait->scope, wait->thread, &wait->segment, wait->from, wait->to);
}

/* For a sleep that a timer ended, or that nothing has ended yet. */
static void add_in_vain(struct wait *wait)
{
	struct segment *segment = &wait->segment;

	if (segment->subject == SUBJECT_TIME)
		segment->state = WHY_ON_TIMER;
	else if (add_unanswered_call(wait))
		return;
	else if (is_on_futex(segment) && (segment->flags & SEGMENT_RETRIED))
		name_retries(wait);
	else if (segment->state == WHY_ON_TIMER)
		name_timeout(wait);
	add(wait);
}

static bool is_open(const struct wait *wait)
{
	const struct segment *last = last_segment(wait->thread);

	return is_asleep(last) && last->start < wait->to;
}

static void add_woken(struct wait *wait)
{
	struct segment *segment = &wait->segment;

	if (is_contention(wait)) {
		segment->state = WHY_LOCKED_OUT;
		segment->detail = 0;
		add_line(wait);
		return;
	}
	/* One of the timeouts before may have been all that it was waiting for until then. */
	if (segment->subject == SUBJECT_POLL && (segment->flags & SEGMENT_RETRIED) && !segment->via)
		segment->flags |= SEGMENT_GUESS;
	add(wait);
}

void walk_wait(const struct scope *scope, struct why_thread *thread, const struct segment *segment,
	       const struct job *job, uint64_t from, uint64_t to)
{
	struct wait wait = { scope, thread, *segment, job, from, to };
	bool in_vain = (segment->flags & SEGMENT_TIMED_OUT) || is_open(&wait);

	if (segment->state == WHY_LOCKED_OUT && in_vain)
		add_lock_never_got(&wait);
	else if (segment->state == WHY_LOCKED_OUT)
		add_line(&wait);
	else if (segment->state == WHY_ON_TIMER || (segment->state == WHY_ASLEEP && in_vain))
		add_in_vain(&wait);
	else if (segment->state == WHY_WAITING)
		add_woken(&wait);
	else
		add(&wait);
}

/* NOLINTEND(misc-no-recursion) */
