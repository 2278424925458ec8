// SPDX-License-Identifier: MIT
/* Finds a request's path: the threads that had it in hand, one after the other. */
#include "analysis/why/walk_calls.h"

/* Work of this length, between two waits of an event loop, is no mere interruption of one wait. */
#define LONG_WORK (20 * NS_PER_MS)
/* So many requests or timers during one wait are routine, and fewer may be what it was for. */
#define FEW 3
/* An eighth of a wait is a notable part of it, and its last fiftieth is its very end. */
#define NOTABLE_SHARE 8
#define VERY_END_SHARE 50

/* What went on while a request was set aside. */
struct meanwhile {
	const struct segment *last_timer;
	unsigned int timers, requests;
};

/*
 * A thread that serves one connection wakes only for its own job, unless it is interrupted. One that
 * serves many wakes for all of them, and only another thread's signal is news for this job.
 */
static bool ended_an_earlier_wait(const struct why_thread *thread, const struct segment *sleep)
{
	bool by_signal = sleep->flags & SEGMENT_BY_SIGNAL;
	bool in_vain = by_signal && (sleep->flags & SEGMENT_TIMED_OUT);

	return !in_vain && (by_signal || !thread->shared);
}

static bool is_long_work(uint64_t ns, uint64_t wait)
{
	return ns > LONG_WORK && ns > wait / NOTABLE_SHARE;
}

/*
 * An event loop sets a request aside, and sleeps and works for others until what it waits for has
 * happened. Returns the segment with which that began, given the last sleep in it.
 */
static const struct segment *set_aside_since(const struct scope *scope, struct why_thread *thread,
					     const struct segment *last, uint64_t from,
					     struct meanwhile *meanwhile)
{
	uint64_t woke = earlier(segment_end(thread, last), scope->walk->why->now);
	const struct segment *first = last;

	for (const struct segment *at = last; at > thread->segments && at->start > from;) {
		uint64_t ns = at->start - at[-1].start;
		bool own = walk_is_own(scope, --at);

		if (scope->walk->credit-- < FLOOR_FOR_SET_ASIDE && thread->shared) {
			scope->walk->sampled = true;
			meanwhile->requests += FEW;
			return why_segment_before(thread, from + 1);
		}
		if (is_unrecorded(at))
			return at + 1;
		if (own && (at->flags & SEGMENT_MARKS))
			break;
		if (at->flags & SEGMENT_LISTENING) {
			if (ended_an_earlier_wait(thread, at))
				break;
			if (at->state == WHY_ON_TIMER && !meanwhile->timers++)
				meanwhile->last_timer = at;
			first = at;
		} else if (at->job && !own) {
			meanwhile->requests += !!(at->flags & SEGMENT_READ);
			first = at;
		} else if (is_long_work(ns, woke - at->start)) {
			break;
		}
	}
	return first;
}

static bool was_woken_by_a_request(const struct why_thread *thread, const struct segment *sleep)
{
	bool by_message = sleep->flags & (SEGMENT_WAKER_CONFIRMED | SEGMENT_BY_NETWORK);

	return thread->shared && by_message && !sleep->via && !(sleep->flags & SEGMENT_BY_SIGNAL);
}

/* A timer that hardly ever rang, and did so at the very end of the wait, is no coincidence. */
static bool ended_with_a_rare_timer(const struct meanwhile *meanwhile, uint64_t start, uint64_t end)
{
	return meanwhile->timers && meanwhile->timers < FEW &&
	       end - meanwhile->last_timer[1].start < (end - start) / VERY_END_SHARE;
}

/* Accounts for the time up to the end of @last, a sleep in poll(), and returns how far back. */
static uint64_t set_aside(const struct scope *scope, struct why_thread *thread,
			  const struct segment *last, uint64_t from, uint64_t to)
{
	struct meanwhile meanwhile = { 0 };
	const struct segment *first = set_aside_since(scope, thread, last, from, &meanwhile);
	uint64_t start = later(first->start, from), asleep = to - later(last->start, from);
	const struct job *job = why_job(scope->walk->why, scope->job);
	struct segment wait = *last;
	struct job spare;
	const struct job *call = job ? walk_open_call(scope, job, NULL, to, &spare) : NULL;

	/* A call that it then gave up is what the thread was waiting for, whatever woke it. */
	if (call && !last->via) {
		start = later(call->start, from);
		walk_call(scope, call, start, to);
		return start;
	}
	if (job && job->kind == WHY_EXCHANGE && !job->replies && thread->shared) {
		/* Nothing ended this wait, so no wake-up says what it was for. */
		wait = (struct segment){ .state = WHY_SET_ASIDE,
					 .span = last->span,
					 .cpu = last->cpu };
	} else if (first != last && last->state != WHY_ON_TIMER) {
		bool busy = meanwhile.requests >= FEW && asleep < (to - start) / NOTABLE_SHARE;

		wait.flags |= SEGMENT_GUESS;
		/* In a busy loop, whatever came in last says nothing about the wait. */
		if (busy && was_woken_by_a_request(thread, last)) {
			wait.state = WHY_SET_ASIDE;
			wait.other = wait.detail = 0;
			if (ended_with_a_rare_timer(&meanwhile, start, to))
				wait.state = WHY_ON_TIMER;
		}
	}
	walk_add_segment(scope, thread, &wait, NULL, start, to);
	return start;
}

struct position {
	struct why_thread *thread;
	uint64_t time;
};

/* Moves @at back past the wait for the connection of @call, if there was one. */
static void pass_pool(const struct scope *scope, const struct job *call, uint64_t from,
		      struct position *at)
{
	const struct job *before = why_job(scope->walk->why, call->earlier_call);
	const struct job *job = why_job(scope->walk->why, scope->job);
	const bool follows_call = before && before->parent == call->parent && before->active > from;
	const uint64_t since = follows_call ? before->active + 1 : from;

	if (job && at->time == call->start && walk_pool(scope, call, since))
		*at = (struct position){
			walk_thread(scope, follows_call ? before->client : job->reader), since
		};
}

/* Moves @at back past what the mark that begins @segment stands for. */
static void pass_mark(const struct scope *scope, const struct segment *segment, uint64_t from,
		      struct position *at)
{
	const struct job *via = why_job(scope->walk->why, segment->via);
	uint64_t sent = later(earlier(segment->sent, at->time), from);
	uint32_t sender = segment->other;
	struct scope nested = *scope;

	if (segment->flags & SEGMENT_ADOPTED) {
		walk_visit(scope, at->thread, sent, at->time, UNREAD, sender);
		*at = (struct position){ walk_thread(scope, sender), sent };
	} else if (via && via->start < at->time && scope->walk->depth < MAX_DEPTH) {
		uint64_t start = earlier(later(via->start, from), sent);

		nested.guess |= via->parent_guessed;
		walk_visit(scope, at->thread, sent, at->time, UNREAD, sender);
		walk_exchange(&nested, via, sender, start, sent);
		*at = (struct position){ walk_thread(scope, via->client), start };
		pass_pool(scope, via, from, at);
	}
}

/* Whether the walk can go further back in the timeline at @at. */
static bool can_go_back(const struct scope *scope, const struct position *at)
{
	return at->thread && !at->thread->visiting && at->time > at->thread->segments[0].start &&
	       scope->walk->credit > FLOOR_FOR_PATH;
}

/* Whether the segment is an idle worker's wait, which another thread ended by handing it the job. */
static bool is_handover(const struct scope *scope, const struct segment *segment)
{
	bool woken = segment->state == WHY_WAITING || segment->state == WHY_UNBORN;

	return woken && segment->other && !segment->via &&
	       (!segment->job || walk_is_own(scope, segment));
}

/* Whether the segment is a sleep in poll() during which the job lay waiting in the thread. */
static bool is_set_aside(const struct scope *scope, const struct why_thread *thread,
			 const struct segment *segment)
{
	return (segment->flags & SEGMENT_LISTENING) &&
	       (thread->shared || !segment->job || walk_is_own(scope, segment));
}

static void go_back(struct scope *scope, struct why_thread *thread, uint32_t first, uint64_t from,
		    uint64_t to)
{
	const struct job *job = why_job(scope->walk->why, scope->job);
	struct position at = { thread, to };

	while (at.time > later(from, scope->from) && can_go_back(scope, &at)) {
		struct segment segment = *why_segment_before(at.thread, at.time);
		uint64_t start = later(segment.start, from);
		const uint64_t birth = walk_child_birth(scope, at.thread, &segment, at.time);

		if (birth) {
			walk_child(scope, at.thread, &segment, later(birth, from), at.time);
			at.time = later(birth, from);
			continue;
		}
		/* Until the worker was woken, the job was with whoever woke it. */
		if (at.thread->id != first && segment.start <= from &&
		    is_handover(scope, &segment)) {
			at.thread = walk_thread(scope, segment.other);
			scope->walk->credit--;
			continue;
		}
		if (is_set_aside(scope, at.thread, &segment)) {
			at.time = set_aside(scope, at.thread,
					    why_segment_before(at.thread, at.time), from, at.time);
			scope->walk->credit--;
			continue;
		}
		walk_piece(scope, at.thread, &segment, start, at.time, OWN, 0, 0);
		at.time = start;
		if (!(segment.flags & (SEGMENT_RESULT | SEGMENT_ADOPTED)) || start <= from ||
		    !walk_is_own(scope, &segment))
			continue;
		scope->guess |= (segment.flags & SEGMENT_ADOPTED) && job && job->errand_guessed;
		pass_mark(scope, &segment, from, &at);
	}
	walk_visit(scope, at.thread, from, at.time, OWN, 0);
}

void walk_serve(const struct scope *scope, struct why_thread *thread, uint32_t first, uint64_t from,
		uint64_t to)
{
	const struct job *job = why_job(scope->walk->why, scope->job);
	const bool lay_idle = job && walk_lay_idle(scope, job, from, to);
	const struct job *ahead = lay_idle ? walk_request_ahead(scope, job, from, to) : NULL;
	struct scope path = *scope;

	/* Where threads pass tasks around, the wake-ups among them need not have been for this one. */
	path.guess |= lay_idle && job->reader != job->replier;
	go_back(&path, thread, first, ahead ? ahead->replied : from, to);
	if (ahead)
		walk_behind(scope, job, ahead, from);
}

/* Returns whether shares had to be estimated. */
static bool walk_job(struct why *why, const struct job *job, bool coarse)
{
	uint64_t latency = job->end - job->start;
	/* A quick request may not use up the credit that a slow one will need. */
	int64_t spare = why->credit - (latency >= why->slowest / 2 ? 0 : MAX_CREDIT / 2);
	int64_t credit = 2L * MOMENTS + (spare > 0 ? spare / 2 : 0);
	struct walk walk = { .why = why, .latency = latency, .credit = credit };
	struct scope scope = {
		.walk = &walk, .from = job->start, .to = job->end, .weight = 1, .job = job->id
	};

	walk.follows_children_from = job->kind == WHY_EXCHANGE ? 0 : job->start;
	why->slowest = later(why->slowest, latency);
	why_tree_start(why->tree, latency, coarse);
	if (job->kind == WHY_EXCHANGE)
		walk_exchange(&scope, job, job->replier, job->start, job->end);
	else if (why_span_has_handle(job->span))
		walk_handle(&scope, job);
	else
		walk_serve(&scope, walk_thread(&scope, job->replier), job->client, job->start,
			   job->end);
	if (spare > 0)
		why->credit -= credit - walk.credit < spare ? credit - walk.credit : spare;
	return walk.sampled;
}

void why_explain(struct why *why, const struct job *job, struct why_request *request)
{
	request->sampled = walk_job(why, job, false);
	if (why_tree_is_long(why->tree))
		request->sampled = walk_job(why, job, true);
	why_tree_finish(why->tree, why, request);
}
