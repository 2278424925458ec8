// SPDX-License-Identifier: MIT
/* Accounts for a stretch of one thread's timeline, and follows its waits into other threads. */
#include "analysis/why/walk.h"

#include "analysis/why/stacks.h"

/* NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds it */

/* A read follows the wake-up that was for it within so many segments, with interrupts between. */
#define WAKE_UP_REACH 16
/* A stretch of so few segments is walked even without credit: an estimate would cost more. */
#define FEW_SEGMENTS 4

static bool clip(const struct scope *scope, uint64_t *from, uint64_t *to)
{
	*from = later(*from, scope->from);
	*to = earlier(*to, scope->to);
	return *from < *to;
}

static void note_remote_wait(const struct scope *step, const struct job *call, bool guess)
{
	const struct why *why = step->walk->why;
	const struct why_remote_wait wait = { .call = why_crossing_of(why, call),
					      .name = why_text(why, call->name),
					      .operation = why_text(why, call->operation),
					      .from = step->from,
					      .to = step->to,
					      .ns = (step->to - step->from) * step->weight,
					      .guess = guess };

	if (wait.call.id.connection && !wait.call.serves)
		why_tree_note_wait(why->tree, step->parent, &wait);
}

static bool is_beyond_the_machine(enum why_state state)
{
	return why_states[state].cause == WHY_REMOTE || why_states[state].cause == WHY_NETWORK;
}

struct scope walk_add(const struct scope *scope, struct step_key key, const struct job *job,
		      uint64_t from, uint64_t to)
{
	struct scope below = *scope;

	below.parent = TREE_TOP;
	if (!clip(scope, &from, &to))
		return below;
	job = job ?: scope->foreign;
	if (job)
		job = why_job_origin(scope->walk->why, job);
	key.client = job ? job->client : 0;
	key.connection = job && job->peer && !job->client ? (uint32_t)job->connection : 0;
	key.guess |= scope->guess && to - from > scope->walk->latency / 100;
	below.from = from;
	below.to = to;
	below.guess = false;
	below.parent = why_tree_add(scope->walk->why->tree, scope->parent, &key,
				    (to - from) * scope->weight, to, job ? job->number : 0);
	if (scope->remote && below.parent != TREE_TOP && is_beyond_the_machine(key.state))
		note_remote_wait(&below, scope->remote,
				 scope->guess || (key.guess && key.state == WHY_ON_NETWORK));
	return below;
}

void walk_add_around_gaps(const struct scope *scope, struct step_key key, uint64_t from,
			  uint64_t to)
{
	const struct why *why = scope->walk->why;

	for (size_t i = why->nr_gaps;
	     i-- && why->gaps[i].end > from && scope->walk->credit-- > 0;) {
		const struct gap *gap = &why->gaps[i];

		if (gap->start >= to)
			continue;
		walk_add(scope, key, NULL, earlier(gap->end, to), to);
		walk_add(scope, (struct step_key){ .state = WHY_LOST }, NULL,
			 later(gap->start, from), earlier(gap->end, to));
		to = later(gap->start, from);
	}
	if (why->nr_gaps && scope->walk->credit < 0 && why->blind_until > from)
		key = (struct step_key){ .state = WHY_UNSEEN };
	walk_add(scope, key, NULL, from, to);
}

struct why_thread *walk_thread(const struct scope *scope, uint32_t id)
{
	struct why_thread *thread = id ? why_thread(scope->walk->why, id) : NULL;

	if (thread && scope->walk->why->blind_until)
		why_thread_catch_up(scope->walk->why, thread);
	return thread && thread->covered ? thread : NULL;
}

bool walk_is_own(const struct scope *scope, const struct segment *segment)
{
	return segment->job == scope->job ||
	       why_jobs_related(scope->walk->why, segment->job, scope->job);
}

/* A text: the function that @thread ran in the middle of that time, if it is a kernel worker. */
static uint32_t work_in_the_way(struct why *why, struct why_thread *thread, uint64_t from,
				uint64_t to)
{
	const char *work =
		thread && thread->kernel ?
			why_work(why, why_segment_before(thread, (from + to) / 2)->span) :
			NULL;

	return work ? why_text_id(why, work, strlen(work)) : 0;
}

/* While interrupts have the CPU, the thread that they stopped is not the one in the way. */
static void behind(const struct scope *scope, struct step_key key, const struct job *job,
		   uint64_t from, uint64_t to)
{
	struct why_thread *ahead = walk_thread(scope, key.other);
	struct step_key stolen = { .thread = key.thread,
				   .span = key.span,
				   .state = WHY_INTERRUPTED };
	const struct segment *at = ahead ? why_segment_before(ahead, to) : NULL;

	key.detail = work_in_the_way(scope->walk->why, ahead, from, to);
	for (uint64_t end = to; at && end > from && scope->walk->credit-- > 0; at--) {
		uint64_t start = earlier(later(at->start, from), end);

		if (at->state == WHY_INTERRUPTED) {
			stolen.detail = at->detail;
			walk_add(scope, key, job, end, to);
			walk_add(scope, stolen, job, start, end);
			to = start;
		}
		end = start;
		if (at == ahead->segments)
			break;
	}
	walk_add(scope, key, job, from, to);
}

static void runnable(const struct scope *scope, struct step_key key, const struct job *job,
		     uint16_t cpu, uint64_t from, uint64_t to)
{
	struct walk *walk = scope->walk;
	const struct moments *runs = &why_cpu(walk->why, cpu % TRACE_MAX_CPUS)->runs;

	for (size_t i = why_moments_before(runs, to); i-- && from < to;) {
		uint64_t start =
			walk->credit-- > FLOOR_FOR_CPUS ? later(runs->at[i].time, from) : from;

		walk->sampled |= start < runs->at[i].time;
		key.other = runs->at[i].id == key.thread ? 0 : runs->at[i].id;
		behind(scope, key, job, start, to);
		to = start;
	}
	key.other = 0;
	walk_add(scope, key, job, from, to);
}

static void add_samples(const struct scope *step, const struct why_thread *thread)
{
	const struct moments *samples = &thread->samples;

	for (size_t i = why_moments_before(samples, step->to);
	     i-- && samples->at[i].time >= step->from && step->walk->credit-- > 0;) {
		const uint32_t site = samples->at[i].id;
		const uint32_t function = why_site(step->walk->why, site).function;

		if (function)
			why_tree_sample(step->walk->why->tree, step->parent, function, site);
	}
}

static bool can_afford_detail(const struct scope *scope)
{
	return scope->walk->credit > 0 && scope->weight == 1;
}

/* Accounts for a wait by what the thread that ended it did over the whole of it. */
static void follow(const struct scope *step, const struct segment *wait)
{
	struct walk *walk = step->walk;
	const struct job *via = wait->flags & SEGMENT_SLEEP ? why_job(walk->why, wait->via) : NULL;
	uint64_t to = step->to;

	if (via && can_afford_detail(step) && wait->sent > step->from) {
		struct scope scope = *step;

		if (!why_jobs_related(walk->why, via->id, step->job))
			scope.foreign = via;
		if (to > wait->sent)
			walk_visit(step, walk_thread(step, wait->other), wait->sent, to, FOLLOWED,
				   0);
		to = earlier(later(via->start, step->from), wait->sent);
		walk_exchange(&scope, via, wait->other, to, wait->sent);
	}
	walk_visit(step, walk_thread(step, wait->other), step->from, to, FOLLOWED, 0);
}

struct scope walk_add_plain(const struct scope *scope, struct why_thread *thread,
			    const struct segment *segment, const struct job *job, uint64_t from,
			    uint64_t to)
{
	struct step_key key = { .thread = thread->id,
				.detail = segment->detail,
				.span = segment->span,
				.state = segment->state,
				.guess = !!(segment->flags & SEGMENT_GUESS) };
	const struct why_state_row *row = &why_states[key.state];
	bool waits = segment->other && row->followed;
	struct segment wait = *segment;
	struct scope here = *scope, below;
	bool visiting = thread->visiting;

	if (key.state == WHY_RUNNABLE) {
		runnable(scope, key, job, segment->cpu, from, to);
		return (struct scope){ .parent = TREE_TOP };
	}
	if (key.state == WHY_LOST)
		key = (struct step_key){ .state = WHY_LOST };
	else if (key.state != WHY_RUNNING && thread->samples.count)
		key.site = why_wait_site(scope->walk->why, thread, earlier(to, scope->to));
	if (waits || row->blame == WHY_BLAME_OTHER || row->names_other)
		key.other = segment->other;
	here.remote = key.state == WHY_ON_NETWORK && key.detail ?
			      why_job(scope->walk->why, segment->call) :
			      NULL;
	below = walk_add(&here, key, key.state == WHY_LOST ? NULL : job, from, to);
	if (below.parent == TREE_TOP)
		return below;
	if (key.state == WHY_RUNNING && thread->samples.count)
		add_samples(&below, thread);
	if (waits) {
		thread->visiting = true;
		follow(&below, &wait);
		thread->visiting = visiting;
	}
	return below;
}

void walk_add_segment(const struct scope *scope, struct why_thread *thread,
		      const struct segment *segment, const struct job *job, uint64_t from,
		      uint64_t to)
{
	const struct segment plain = *segment;
	const struct overlay_place place = { .thread = thread->id,
					     .process = thread->who.pid,
					     .cgroup = why_thread_cgroup(scope->walk->why, thread,
									 from),
					     .cpu = plain.cpu,
					     .state = plain.state };

	while (clip(scope, &from, &to)) {
		struct overlay top = why_overlay_last(scope->walk->why, &place, from, to);
		struct segment shown = plain;

		if (top.state != plain.state) {
			shown.state = top.state;
			shown.other = top.other;
			shown.detail = top.detail;
			shown.via = 0;
			shown.subject = SUBJECT_UNKNOWN;
			shown.flags = top.guess ? SEGMENT_GUESS : 0;
		}
		/* Without credit, the last stretch stands for the whole. */
		if (top.start > from && scope->walk->credit-- < FLOOR_FOR_CPUS) {
			scope->walk->sampled = true;
			top.start = from;
		}
		walk_wait(scope, thread, &shown, job, top.start, to);
		to = top.start;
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
	for (unsigned int i = 0; i < WAKE_UP_REACH && segment > thread->segments; i++, segment--) {
		if (segment->start < since || (segment->flags & SEGMENT_MARKS))
			return false;
		if ((segment[-1].flags & SEGMENT_SLEEP) || segment[-1].state == WHY_UNBORN)
			return true;
	}
	return false;
}

static bool works_for_nobody(const struct why_thread *thread, const struct segment *segment,
			     uint64_t since)
{
	return !segment->job && segment->state == WHY_RUNNING &&
	       !is_on_its_way(thread, segment, since);
}

/*
 * Whether @other was sent after the thread had all that it needed for the scope's request. That one
 * then stood in no queue: it was put off, and may have been waiting for anything.
 */
static bool overtakes(const struct scope *scope, const struct job *other)
{
	const struct job *own = why_job(scope->walk->why, scope->job);

	return other && own && own->kind == WHY_EXCHANGE && own->read &&
	       other->start > later(own->read, own->result_at);
}

void walk_piece(const struct scope *scope, struct why_thread *thread, const struct segment *segment,
		uint64_t from, uint64_t to, enum mode mode, uint32_t sender, uint64_t since)
{
	bool foreign = segment->job && !walk_is_own(scope, segment), busy;
	const struct job *job = foreign ? why_job(scope->walk->why, segment->job) : NULL;
	struct step_key key = { .thread = thread->id };
	struct scope below;

	scope->walk->credit--;
	if (!clip(scope, &from, &to))
		return;
	if (mode == UNREAD && is_wake_up_for(segment, sender)) {
		key.state = WHY_IN_TRANSIT;
		walk_add(scope, key, NULL, from, to);
		return;
	}
	busy = foreign || (mode == UNREAD && works_for_nobody(thread, segment, since));
	if (!busy || mode == FOLLOWED || is_unrecorded(segment)) {
		walk_add_segment(scope, thread, segment, job, from, to);
		return;
	}
	key.state = WHY_BUSY;
	key.guess = mode == OWN && overtakes(scope, job);
	below = walk_add(scope, key, job, from, to);
	if (below.parent != TREE_TOP)
		walk_add_segment(&below, thread, segment, job, from, to);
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
			walk_piece(&moment, thread, why_segment_before(thread, moment.to),
				   moment.from, moment.to, mode, sender, since);
	}
}

void walk_visit(const struct scope *scope, struct why_thread *thread, uint64_t from, uint64_t to,
		enum mode mode, uint32_t sender)
{
	struct walk *walk = scope->walk;
	uint64_t since = from, known;
	size_t at, count;

	if (!clip(scope, &from, &to))
		return;
	if (!thread || thread->visiting || walk->depth >= MAX_DEPTH) {
		walk_add_around_gaps(scope, (struct step_key){ .state = WHY_UNSEEN }, from, to);
		return;
	}
	walk->depth++;
	known = earlier(later(from, thread->segments[0].start), to);
	at = why_segment_before(thread, to) - thread->segments;
	count = at - (why_segment_before(thread, known + 1) - thread->segments);
	if (known < to && count > FEW_SEGMENTS && (int64_t)count > walk->credit) {
		estimate(scope, thread, known, to, mode, sender);
	} else {
		for (; known < to; at--) {
			const struct segment *segment = &thread->segments[at];
			const uint64_t birth = walk_child_birth(scope, thread, segment,
								segment_end(thread, segment));
			uint64_t start = later(segment->start, known);

			if (birth && birth < to) {
				start = later(birth, known);
				walk_child(scope, thread, segment, start, to);
				at = why_segment_before(thread, start) - thread->segments + 1;
			} else {
				walk_piece(scope, thread, segment, start, to, mode, sender, since);
			}
			to = start;
		}
	}
	walk_add(scope, (struct step_key){ .thread = thread->id, .state = WHY_UNSEEN }, NULL, from,
		 known);
	walk->depth--;
}

/* NOLINTEND(misc-no-recursion) */
