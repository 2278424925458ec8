// SPDX-License-Identifier: MIT
/*
 * Walks back from a request's end to its start. Each function accounts for exactly the time that it
 * is given, from its end to its start, which is what makes the steps sum to the latency.
 */
#include "analysis/why/tree.h"

/* NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds it */

#define MAX_DEPTH 1000
/* Without credit, a whole request is estimated from about this many moments. */
#define MOMENTS 32
/* Work of this length, between two waits of an event loop, is no mere interruption of one wait. */
#define LONG_WORK (20 * NS_PER_MS)
#define FEW 3

struct walk {
	struct why *why;
	uint64_t latency;
	int64_t credit;
	unsigned int depth;
	bool sampled;
};

/* Where in the tree, and on whose behalf, time is being accounted for. */
struct scope {
	struct walk *walk;
	uint64_t from, to; /* time outside this is left out */
	uint64_t weight; /* what each nanosecond stands for */
	uint32_t parent; /* a step */
	uint32_t job; /* whose path this is */
	const struct job *foreign; /* set if that is not the request being explained, nor a part */
	bool guess;
};

enum mode {
	OWN, /* the thread is on the request's path */
	UNREAD, /* it has yet to take the request up */
	FOLLOWED, /* the path is waiting for it */
};

static void visit(const struct scope *scope, struct why_thread *thread, uint64_t from, uint64_t to,
		  enum mode mode, uint32_t sender);
static void exchange(const struct scope *outer, const struct job *job, uint32_t replier,
		     uint64_t from, uint64_t to);

static bool clip(const struct scope *scope, uint64_t *from, uint64_t *to)
{
	*from = later(*from, scope->from);
	*to = earlier(*to, scope->to);
	return *from < *to;
}

/* Returns the scope below the new step; its parent is TREE_TOP if nothing may go there. */
static struct scope add(const struct scope *scope, struct step_key key, const struct job *job,
			uint64_t from, uint64_t to)
{
	struct scope below = *scope;

	below.parent = TREE_TOP;
	if (!clip(scope, &from, &to))
		return below;
	job = job ?: scope->foreign;
	key.client = job ? job->client : 0;
	key.guess |= scope->guess && to - from > scope->walk->latency / 100;
	below.from = from;
	below.to = to;
	below.guess = false;
	below.parent = why_tree_add(scope->walk->why->tree, scope->parent, &key,
				    (to - from) * scope->weight, to, job ? job->number : 0);
	return below;
}

/* For a step that no thread's timeline stands behind, and that so does not know of gaps. */
static void add_around_gaps(const struct scope *scope, struct step_key key, uint64_t from,
			    uint64_t to)
{
	const struct why *why = scope->walk->why;

	for (size_t i = why->nr_gaps;
	     i-- && why->gaps[i].end > from && scope->walk->credit-- > 0;) {
		const struct gap *gap = &why->gaps[i];

		if (gap->start >= to)
			continue;
		add(scope, key, NULL, earlier(gap->end, to), to);
		add(scope, (struct step_key){ .state = WHY_LOST }, NULL, later(gap->start, from),
		    earlier(gap->end, to));
		to = later(gap->start, from);
	}
	if (why->nr_gaps && scope->walk->credit < 0 && why->blind_until > from)
		key = (struct step_key){ .state = WHY_UNSEEN };
	add(scope, key, NULL, from, to);
}

static struct why_thread *thread_of(const struct scope *scope, uint32_t id)
{
	struct why_thread *thread = id ? why_thread(scope->walk->why, id) : NULL;

	if (thread && scope->walk->why->blind_until)
		why_thread_catch_up(scope->walk->why, thread);
	return thread && thread->covered ? thread : NULL;
}

static bool is_own(const struct scope *scope, const struct segment *segment)
{
	return segment->job == scope->job ||
	       why_jobs_related(scope->walk->why, segment->job, scope->job);
}

/* While interrupts have the CPU, the thread that they stopped is not the one in the way. */
static void behind(const struct scope *scope, struct step_key key, const struct job *job,
		   uint64_t from, uint64_t to)
{
	struct why_thread *ahead = thread_of(scope, key.other);
	struct step_key stolen = { .thread = key.thread,
				   .span = key.span,
				   .state = WHY_INTERRUPTED };
	const struct segment *at = ahead ? why_segment_before(ahead, to) : NULL;

	for (uint64_t end = to; at && end > from && scope->walk->credit-- > 0; at--) {
		uint64_t start = earlier(later(at->start, from), end);

		if (at->state == WHY_INTERRUPTED) {
			stolen.detail = at->detail;
			add(scope, key, job, end, to);
			add(scope, stolen, job, start, end);
			to = start;
		}
		end = start;
		if (at == ahead->segments)
			break;
	}
	add(scope, key, job, from, to);
}

static void runnable(const struct scope *scope, struct step_key key, const struct job *job,
		     uint16_t cpu, uint64_t from, uint64_t to)
{
	struct walk *walk = scope->walk;
	const struct moments *runs = &why_cpu(walk->why, cpu % TRACE_MAX_CPUS)->runs;

	for (size_t i = why_moments_before(runs, to); i-- && from < to;) {
		uint64_t start = walk->credit-- > -MOMENTS ? later(runs->at[i].time, from) : from;

		walk->sampled |= start < runs->at[i].time;
		key.other = runs->at[i].id == key.thread ? 0 : runs->at[i].id;
		behind(scope, key, job, start, to);
		to = start;
	}
	key.other = 0;
	add(scope, key, job, from, to);
}

static void add_samples(const struct scope *step, const struct why_thread *thread)
{
	const struct moments *samples = &thread->samples;

	for (size_t i = why_moments_before(samples, step->to);
	     i-- && samples->at[i].time >= step->from && step->walk->credit-- > 0;)
		why_tree_sample(step->walk->why->tree, step->parent, samples->at[i].id);
}

/* Accounts for a wait by what the thread that ended it did over the whole of it. */
static void follow(const struct scope *step, const struct segment *wait)
{
	struct walk *walk = step->walk;
	const struct job *via = wait->flags & SEGMENT_SLEEP ? why_job(walk->why, wait->via) : NULL;
	uint64_t to = step->to;

	if (via && walk->credit > 0 && step->weight == 1 && wait->sent > step->from) {
		struct scope scope = *step;

		if (!why_jobs_related(walk->why, via->id, step->job))
			scope.foreign = via;
		if (to > wait->sent)
			visit(step, thread_of(step, wait->other), wait->sent, to, FOLLOWED, 0);
		to = earlier(later(via->start, step->from), wait->sent);
		exchange(&scope, via, wait->other, to, wait->sent);
	}
	visit(step, thread_of(step, wait->other), step->from, to, FOLLOWED, 0);
}

/* Accounts for time as what @segment says. @job is the other request that it was for, or NULL. */
static void add_segment(const struct scope *scope, struct why_thread *thread,
			const struct segment *segment, const struct job *job, uint64_t from,
			uint64_t to)
{
	struct step_key key = { .thread = thread->id,
				.detail = segment->detail,
				.span = segment->span,
				.state = segment->state,
				.guess = !!(segment->flags & SEGMENT_GUESS) };
	bool waits = segment->other && (key.state == WHY_WAITING || key.state == WHY_LOCKED_OUT ||
					key.state == WHY_UNBORN);
	struct segment wait = *segment;
	struct scope below;
	bool visiting = thread->visiting;

	if (key.state == WHY_RUNNABLE) {
		runnable(scope, key, job, segment->cpu, from, to);
		return;
	}
	if (key.state == WHY_LOST)
		key = (struct step_key){ .state = WHY_LOST };
	key.other = waits ? segment->other : 0;
	below = add(scope, key, key.state == WHY_LOST ? NULL : job, from, to);
	if (below.parent == TREE_TOP)
		return;
	if (key.state == WHY_RUNNING && thread->samples.count)
		add_samples(&below, thread);
	if (waits) {
		thread->visiting = true;
		follow(&below, &wait);
		thread->visiting = visiting;
	}
}

static bool is_wake_up_for(const struct segment *segment, uint32_t sender)
{
	return (segment->flags & SEGMENT_SLEEP) && sender &&
	       (segment->other == sender || (segment->flags & SEGMENT_BY_NETWORK));
}

/* Whether the thread, running for no request, had been woken to read. */
static bool is_on_its_way(const struct why_thread *thread, const struct segment *segment,
			  uint64_t since)
{
	for (unsigned int i = 0; i < 16 && segment > thread->segments; i++, segment--) {
		if (segment->start < since || (segment->flags & SEGMENT_MARKS))
			return false;
		if ((segment[-1].flags & SEGMENT_SLEEP) || segment[-1].state == WHY_UNBORN)
			return true;
	}
	return false;
}

/* @since and @sender are those of the unread message. */
static void piece(const struct scope *scope, struct why_thread *thread,
		  const struct segment *segment, uint64_t from, uint64_t to, enum mode mode,
		  uint32_t sender, uint64_t since)
{
	bool foreign = segment->job && !is_own(scope, segment), busy;
	const struct job *job = foreign ? why_job(scope->walk->why, segment->job) : NULL;
	struct step_key key = { .thread = thread->id };
	struct scope below;

	scope->walk->credit--;
	if (!clip(scope, &from, &to))
		return;
	if (mode == UNREAD && is_wake_up_for(segment, sender)) {
		key.state = WHY_IN_TRANSIT;
		add(scope, key, NULL, from, to);
		return;
	}
	busy = foreign || (mode == UNREAD && !segment->job && segment->state == WHY_RUNNING &&
			   !is_on_its_way(thread, segment, since));
	if (!busy || mode == FOLLOWED || segment->state == WHY_LOST ||
	    segment->state == WHY_UNSEEN) {
		add_segment(scope, thread, segment, job, from, to);
		return;
	}
	key.state = WHY_BUSY;
	below = add(scope, key, job, from, to);
	if (below.parent != TREE_TOP)
		add_segment(&below, thread, segment, job, from, to);
}

static void estimate(const struct scope *scope, struct why_thread *thread, uint64_t from,
		     uint64_t to, enum mode mode, uint32_t sender)
{
	uint64_t moments = 1 + (to - from) / (scope->walk->latency / MOMENTS + 1), since = from;

	scope->walk->sampled = true;
	for (; moments && from < to; moments--) {
		struct scope moment = *scope;

		moment.weight = (to - from) / moments;
		to -= moment.weight;
		moment.from = to + moment.weight / 2;
		moment.to = moment.from + 1;
		if (moment.weight)
			piece(&moment, thread, why_segment_before(thread, moment.to), moment.from,
			      moment.to, mode, sender, since);
	}
}

static void visit(const struct scope *scope, struct why_thread *thread, uint64_t from, uint64_t to,
		  enum mode mode, uint32_t sender)
{
	struct walk *walk = scope->walk;
	uint64_t since = from, known;
	size_t at, count;

	if (!clip(scope, &from, &to))
		return;
	if (!thread || thread->visiting || walk->depth >= MAX_DEPTH) {
		add_around_gaps(scope, (struct step_key){ .state = WHY_UNSEEN }, from, to);
		return;
	}
	walk->depth++;
	known = earlier(later(from, thread->segments[0].start), to);
	at = why_segment_before(thread, to) - thread->segments;
	count = at - (why_segment_before(thread, known + 1) - thread->segments);
	if (known < to && count > 4 && (int64_t)count > walk->credit) {
		estimate(scope, thread, known, to, mode, sender);
	} else {
		for (; known < to; at--) {
			uint64_t start = later(thread->segments[at].start, known);

			piece(scope, thread, &thread->segments[at], start, to, mode, sender, since);
			to = start;
		}
	}
	add(scope, (struct step_key){ .thread = thread->id, .state = WHY_UNSEEN }, NULL, from,
	    known);
	walk->depth--;
}

/* What went on while a request was set aside. */
struct meanwhile {
	const struct segment *last_timer;
	unsigned int timers, requests;
};

/*
 * An event loop sets a request aside, and sleeps and works for others until what it waits for has
 * happened. Returns the segment with which that began, given the last sleep in it.
 */
static const struct segment *set_aside_since(const struct scope *scope, struct why_thread *thread,
					     const struct segment *last, uint64_t from,
					     struct meanwhile *meanwhile)
{
	const struct segment *first = last;

	for (const struct segment *at = last; at > thread->segments && at->start > from;) {
		uint64_t ns = at->start - at[-1].start;
		bool own = is_own(scope, --at);

		if (scope->walk->credit-- < -8 * MOMENTS && thread->shared) {
			scope->walk->sampled = true;
			meanwhile->requests += FEW;
			return why_segment_before(thread, from + 1);
		}
		if (at->state == WHY_LOST || at->state == WHY_UNSEEN)
			return at + 1;
		if (own && (at->flags & SEGMENT_MARKS))
			break;
		if (at->flags & SEGMENT_LISTENING) {
			bool alarm = at->state == WHY_ON_TIMER && (at->flags & SEGMENT_BY_SIGNAL);

			if (thread->shared ? (at->flags & SEGMENT_BY_SIGNAL) && !alarm : !alarm)
				break;
			if (at->state == WHY_ON_TIMER && !meanwhile->timers++)
				meanwhile->last_timer = at;
			first = at;
		} else if (at->job && !own) {
			meanwhile->requests += !!(at->flags & SEGMENT_READ);
			first = at;
		} else if (ns > LONG_WORK &&
			   ns > (earlier(segment_end(thread, last), scope->walk->why->now) -
				 at->start) /
					   8) {
			break;
		}
	}
	return first;
}

/* Accounts for the time up to the end of @last, a sleep in poll(), and returns how far back. */
static uint64_t set_aside(const struct scope *scope, struct why_thread *thread,
			  const struct segment *last, uint64_t from, uint64_t to)
{
	struct meanwhile meanwhile = { 0 };
	const struct segment *first = set_aside_since(scope, thread, last, from, &meanwhile);
	uint64_t start = later(first->start, from), asleep = to - later(last->start, from);
	struct segment wait = *last;

	if (first != last && last->state != WHY_ON_TIMER) {
		bool by_request = thread->shared && !last->via &&
				  (last->flags & (SEGMENT_TOLD | SEGMENT_BY_NETWORK)) &&
				  !(last->flags & SEGMENT_BY_SIGNAL);

		wait.flags |= SEGMENT_GUESS;
		/* In a busy loop, whatever came in last says nothing about the wait. */
		if (by_request && meanwhile.requests >= FEW && asleep < (to - start) / 8) {
			wait.state = WHY_SET_ASIDE;
			wait.other = wait.detail = 0;
			if (meanwhile.timers && meanwhile.timers < FEW &&
			    to - meanwhile.last_timer[1].start < (to - start) / 50)
				wait.state = WHY_ON_TIMER;
		}
	}
	add_segment(scope, thread, &wait, NULL, start, to);
	return start;
}

struct position {
	struct why_thread *thread;
	uint64_t time;
};

/* Moves @at back past what the mark that begins @segment stands for. */
static void pass_mark(const struct scope *scope, const struct segment *segment, uint64_t from,
		      struct position *at)
{
	const struct job *via = why_job(scope->walk->why, segment->via);
	uint64_t sent = later(earlier(segment->sent, at->time), from);
	uint32_t sender = segment->other;
	struct scope nested = *scope;

	if (segment->flags & SEGMENT_ADOPTED) {
		visit(scope, at->thread, sent, at->time, UNREAD, sender);
		*at = (struct position){ thread_of(scope, sender), sent };
	} else if (via && via->start < at->time && scope->walk->depth < MAX_DEPTH) {
		uint64_t start = earlier(later(via->start, from), sent);

		nested.guess |= via->parent_guessed;
		visit(scope, at->thread, sent, at->time, UNREAD, sender);
		exchange(&nested, via, sender, start, sent);
		*at = (struct position){ thread_of(scope, via->client), start };
	}
}

/* Accounts for the work on the scope's job, which @thread had in hand at @to. */
static void serve(const struct scope *scope, struct why_thread *thread, uint32_t first,
		  uint64_t from, uint64_t to)
{
	struct position at = { thread, to };

	while (at.time > later(from, scope->from) && at.thread && !at.thread->visiting &&
	       at.time > at.thread->segments[0].start && scope->walk->credit > -4 * MOMENTS) {
		struct segment segment = *why_segment_before(at.thread, at.time);
		uint64_t start = later(segment.start, from);

		/* An idle worker was handed the job: until then it was with whoever woke it. */
		if (at.thread->id != first && segment.start <= from && segment.other &&
		    (segment.state == WHY_WAITING || segment.state == WHY_UNBORN) && !segment.via &&
		    (!segment.job || is_own(scope, &segment))) {
			at.thread = thread_of(scope, segment.other);
			scope->walk->credit--;
			continue;
		}
		if ((segment.flags & SEGMENT_LISTENING) &&
		    (at.thread->shared || !segment.job || is_own(scope, &segment))) {
			at.time = set_aside(scope, at.thread,
					    why_segment_before(at.thread, at.time), from, at.time);
			scope->walk->credit--;
			continue;
		}
		piece(scope, at.thread, &segment, start, at.time, OWN, 0, 0);
		at.time = start;
		if ((segment.flags & (SEGMENT_RESULT | SEGMENT_ADOPTED)) && start > from &&
		    is_own(scope, &segment))
			pass_mark(scope, &segment, from, &at);
	}
	visit(scope, at.thread, from, at.time, OWN, 0);
}

/* Accounts for an exchange from @from up to @to, when @replier sent a piece of the reply. */
static void exchange(const struct scope *outer, const struct job *job, uint32_t replier,
		     uint64_t from, uint64_t to)
{
	uint64_t read = earlier(later(job->read, from), to);
	struct scope scope = *outer;

	if (job->remote) {
		add_around_gaps(outer,
				(struct step_key){ .state = WHY_ON_NETWORK, .detail = job->peer },
				from, to);
		return;
	}
	scope.job = job->id;
	scope.walk->depth++;
	serve(&scope, thread_of(outer, replier), job->reader ?: replier, read, to);
	visit(&scope, thread_of(outer, job->reader), from, read, UNREAD, job->client);
	scope.walk->depth--;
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

	why->slowest = later(why->slowest, latency);
	why_tree_start(why->tree, latency, coarse);
	if (job->kind == WHY_EXCHANGE)
		exchange(&scope, job, job->replier, job->start, job->end);
	else
		serve(&scope, thread_of(&scope, job->replier), job->client, job->start, job->end);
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

/* NOLINTEND(misc-no-recursion) */
