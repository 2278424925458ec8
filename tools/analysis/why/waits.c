// SPDX-License-Identifier: MIT
/*
 * Decides what a sleep was for. A timer that ends a wait is not its cause: the cause is the holder
 * of the lock, or the peer that did not answer. Only a thread that asked for time slept on a timer.
 */
#include "analysis/why/frames.h"
#include "analysis/why/holders.h"
#include "analysis/why/stacks.h"
#include "analysis/why/walk_calls.h"

/* NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds it */

static struct scope add(const struct wait *wait)
{
	return walk_add_plain(wait->scope, wait->thread, &wait->segment, wait->job, wait->from,
			      wait->to);
}

/* Those that got the lock first had been waiting in the same line: each is its holder in turn. */
static void add_line(struct wait *wait)
{
	struct tree *tree = wait->scope->walk->why->tree;

	for (uint32_t ahead = 0;; ahead++) {
		struct why_thread *holder = walk_thread(wait->scope, wait->segment.other);
		const struct segment *turn = holders_turn(wait, holder);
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
	struct suspect suspect = { 0 };

	if (names_a_process)
		suspect = holders_suspect(wait, named->who.pid);
	else if (!named && is_on_futex(segment))
		suspect = holders_suspect(wait, wait->thread->who.pid);
	if (suspect.thread && !suspect.alone) {
		segment->other = suspect.thread;
		segment->flags |= SEGMENT_GUESS;
	} else if (names_a_process && !suspect.alone) {
		/* What its first thread did meanwhile need have nothing to do with the lock. */
		struct step_key key = { .thread = wait->thread->id,
					.other = named->id,
					.detail = segment->detail,
					.site = why_wait_site(wait->scope->walk->why, wait->thread,
							      wait->to),
					.span = segment->span,
					.state = WHY_LOCKED_OUT,
					.guess = !!(segment->flags & SEGMENT_GUESS) };

		walk_add(wait->scope, key, wait->job, wait->from, wait->to);
		return;
	}
	add(wait);
}

/*
 * A thread that keeps coming back to one futex wants something of another. So may one that waits
 * once, in mid-request, beside a long request: unless they could both be merely asleep.
 */
static bool guess_holder(struct wait *wait)
{
	struct segment *segment = &wait->segment;
	bool retried = segment->flags & SEGMENT_RETRIED;
	bool may_be_a_sleep = segment->state == WHY_ON_TIMER &&
			      !(segment->flags & (SEGMENT_WOKEN_BEFORE | SEGMENT_LIKE_A_LOCK));
	bool in_mid_request = segment->job && segment->subject == SUBJECT_CONDITION;
	struct suspect suspect;
	bool likely;

	if (!is_on_futex(segment) || !(retried || in_mid_request))
		return false;
	suspect = holders_suspect(wait, wait->thread->who.pid);
	likely = retried || (suspect.for_a_request && !(suspect.parked && may_be_a_sleep));
	if (!suspect.thread || !likely)
		return false;
	segment->other = suspect.thread;
	segment->flags |= SEGMENT_GUESS;
	return true;
}

static bool is_retried_futex(const struct segment *segment)
{
	return is_on_futex(segment) && (segment->flags & SEGMENT_RETRIED);
}

static bool stack_shows_a_sleep(const struct wait *wait)
{
	const struct why *why = wait->scope->walk->why;

	return why_stack_is_of_sleep(
		why_site(why, why_wait_site(why, wait->thread, wait->to)).stack);
}

/* Programs sleep in poll() and on futexes too, and from outside that looks like a wait in vain. */
static void name_timeout(struct wait *wait)
{
	struct segment *segment = &wait->segment;
	struct why *why = wait->scope->walk->why;

	segment->state = WHY_TIMED_OUT;
	if (is_retried_futex(segment)) {
		segment->detail = WHY_LITERAL(why, "on a futex, again and again,");
	} else if (segment->subject == SUBJECT_RECEIVE) {
		segment->detail = WHY_LITERAL(why, "to receive");
	} else if (segment->subject == SUBJECT_SEND) {
		segment->detail = WHY_LITERAL(why, "to send or connect");
	} else if (segment->subject == SUBJECT_KERNEL) {
		segment->detail = WHY_LITERAL(why, "in the kernel");
	} else if (stack_shows_a_sleep(wait)) {
		segment->state = WHY_ON_TIMER;
	} else {
		segment->state = WHY_ON_TIMER;
		segment->flags |= SEGMENT_GUESS;
		segment->detail = segment->subject == SUBJECT_POLL ? WHY_LITERAL(why, "poll") :
				  is_on_futex(segment) ? WHY_LITERAL(why, "futex wait") :
							 WHY_LITERAL(why, "wait");
	}
}

static void name_sleep(struct wait *wait)
{
	static const char *const places[] = {
		[SUBJECT_POLL] = "in poll",
		[SUBJECT_FUTEX] = "on a futex",
		[SUBJECT_CONDITION] = "on a futex",
		[SUBJECT_RECEIVE] = "in a receive or accept",
		[SUBJECT_SEND] = "in a write or connect",
		[SUBJECT_KERNEL] = "in the kernel",
	};
	const char *place = places[wait->segment.subject];

	if (place)
		wait->segment.detail = why_text_id(wait->scope->walk->why, place, strlen(place));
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
	else if (guess_holder(wait))
		segment->state = WHY_LOCKED_OUT;
	else if (segment->state == WHY_ON_TIMER || is_retried_futex(segment))
		name_timeout(wait);
	else
		name_sleep(wait);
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

	if (holders_is_contention(wait)) {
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
