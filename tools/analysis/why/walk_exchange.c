// SPDX-License-Identifier: MIT
/* Accounts for an exchange: the way to its server, the wait to be read, the work, and the way back. */
#include "analysis/why/exchange.h"
#include "analysis/why/walk_calls.h"

/* NOLINTBEGIN(misc-no-recursion): MAX_DEPTH bounds it */

/* How many of a job's calls are looked at for the one that a wait was for. */
#define CALLS_REACH 64

static uint64_t within(uint64_t time, uint64_t from, uint64_t to)
{
	return earlier(later(time, from), to);
}

/* A full listen queue is the server's to mend. All other trouble is blamed on nobody. */
static void add_trouble(const struct scope *scope, const struct job *job,
			const struct overlay *trouble)
{
	struct step_key key = { .state = trouble->state,
				.detail = trouble->detail,
				.guess = trouble->guess };

	if (key.state == WHY_BACKLOG_FULL)
		key.thread = job->reader;
	else if (key.state == WHY_WINDOW_FULL)
		key.thread = job->replier;
	walk_add(scope, key, NULL, trouble->start, trouble->end);
}

typedef void walk_part(const struct scope *scope, const struct job *job, uint32_t replier,
		       uint64_t from, uint64_t to);

/* Accounts for the trouble that lies over @lane, and has @part account for the rest. */
static void in_lane(const struct scope *scope, const struct job *job, enum lane lane,
		    walk_part *part, uint32_t replier, uint64_t from, uint64_t to)
{
	const struct overlay_place place = { .connection = lane_key(job->lanes, lane),
					     .state = WHY_IN_TRANSIT };

	while (job->lanes && from < to && scope->walk->credit-- > FLOOR_FOR_PATH) {
		const struct overlay top = why_overlay_last(scope->walk->why, &place, from, to);

		if (top.state == place.state)
			part(scope, job, replier, top.start, to);
		else
			add_trouble(scope, job, &top);
		to = top.start;
	}
	if (from < to)
		part(scope, job, replier, from, to);
}

/* Over loopback a sender delivers its own bytes, so a short delay is whatever held that thread up. */
static void on_the_wire(const struct scope *scope, const struct job *job, uint32_t sender,
			uint64_t from, uint64_t to)
{
	const bool is_short = job->loopback && to - from < SHORTER_THAN_TCP_TIMERS;
	struct why_thread *thread = is_short ? walk_thread(scope, sender) : NULL;
	const struct step_key key = { .state = WHY_ON_THE_WIRE, .guess = job->arrival_guessed };

	if (thread && !thread->visiting && why_stayed_awake(thread, from, to))
		walk_visit(scope, thread, from, to, OWN, 0);
	else
		walk_add_around_gaps(scope, key, from, to);
}

/* TCP waits twice as long after each copy that it sends, so the last wait is the longest. */
static bool add_last_resend(const struct scope *scope, const struct job *job, uint64_t from,
			    uint64_t to)
{
	const struct overlay_place place = { .connection = lane_key(job->lanes, LANE_REQUEST),
					     .state = WHY_IN_TRANSIT };
	struct overlay before;

	if (!job->lanes || job->replies || from <= job->sent)
		return false;
	before = why_overlay_last(scope->walk->why, &place, from - 1, from);
	/* The next copy would have been due by then, so this one arrived. */
	if (before.state != WHY_RETRANSMITTING || to - from > 2 * (from - job->sent))
		return false;
	before.start = from;
	before.end = to;
	before.guess = true;
	add_trouble(scope, job, &before);
	return true;
}

/* Between its connect and its send, apart from the handshake itself. */
static void with_client(const struct scope *scope, const struct job *job, uint32_t replier,
			uint64_t from, uint64_t to)
{
	struct why_thread *client = walk_thread(scope, job->client);

	if (client && !client->visiting)
		walk_visit(scope, client, from, to, OWN, 0);
	else
		on_the_wire(scope, job, replier, from, to);
}

static void with_unseen_server(const struct scope *scope, const struct job *job, uint32_t replier,
			       uint64_t from, uint64_t to)
{
	struct step_key key = { .state = WHY_SERVER_UNSEEN };

	(void)replier;
	if (add_last_resend(scope, job, from, to))
		return;
	if (job->peer) {
		key.state = job->replies ? WHY_ON_NETWORK : WHY_NO_REPLY;
		key.detail = job->peer;
	} else if (job->unread && !scope->walk->why->partial) {
		const struct connection *connection =
			why_connection(scope->walk->why, job->connection);

		/* A stream's bytes lie in a socket. A datagram may have found none. */
		key.state = connection && !is_stream(connection) ? WHY_NO_REPLY : WHY_UNREAD;
		key.detail = job->name;
	}
	walk_add_around_gaps(scope, key, from, to);
}

/* Whoever has read the service's other requests stands in for a reader that never came. */
static void unread(const struct scope *scope, const struct job *job, uint32_t replier,
		   uint64_t from, uint64_t to)
{
	struct scope guessed = *scope;

	(void)replier;
	guessed.guess = true;
	if (!add_last_resend(scope, job, from, to))
		walk_visit(&guessed, walk_thread(scope, job->reader), from, to, UNREAD, 0);
}

/* The thread that the reader woke or started first while it worked on @job, and when it did. */
static struct why_thread *worker_of(const struct scope *scope, struct why_thread *reader,
				    const struct job *job)
{
	const struct segment *last = why_segment_before(reader, job->read + 1);
	struct why_thread *worker = NULL;
	uint64_t until;

	while (last < last_segment(reader) && last[1].job == job->id && !is_asleep(&last[1]))
		last++;
	/* A reader that stays with the job has not handed it over. */
	if (last == last_segment(reader) ||
	    (last[1].job == job->id && !(last[1].flags & SEGMENT_LISTENING)))
		return NULL;
	until = last[1].start + 1;
	map_for_each(slot, &scope->walk->why->threads) {
		struct why_thread *thread = slot->pointer;
		const struct segment *wait = why_segment_before(thread, job->read + 1);
		const bool woken = wait->state == WHY_WAITING || wait->state == WHY_UNBORN;

		if (woken && wait->other == reader->id && !wait->via &&
		    !(wait->flags & SEGMENT_WAKER_CONFIRMED) && segment_end(thread, wait) < until) {
			worker = thread;
			until = segment_end(thread, wait);
		}
	}
	return worker;
}

/* No reply shows which thread had the job last, so the way is found forwards. */
static void never_answered(const struct scope *scope, const struct job *job, uint64_t from,
			   uint64_t to)
{
	struct why_thread *reader = walk_thread(scope, job->reader), *worker = NULL;
	struct scope rest = *scope;
	struct job spare;
	const struct job *call = walk_open_call(scope, job, NULL, to, &spare);

	if (call && call->start > from) {
		walk_call(scope, call, call->start, to);
		to = call->start;
		reader = walk_thread(scope, call->client) ?: reader;
	} else if (reader && scope->walk->credit > 0) {
		worker = worker_of(scope, reader, job);
		rest.guess |= !!worker;
	}
	walk_serve(&rest, worker ?: reader, job->reader, from, to);
}

static void served(const struct scope *scope, const struct job *job, uint32_t replier,
		   uint64_t from, uint64_t to)
{
	if (replier)
		walk_serve(scope, walk_thread(scope, replier), job->reader ?: replier, from, to);
	else
		never_answered(scope, job, from, to);
}

void walk_exchange(const struct scope *outer, const struct job *job, uint32_t replier,
		   uint64_t from, uint64_t to)
{
	const uint64_t sent = within(job->sent, from, to), arrived = within(job->arrived, from, to);
	const uint64_t read = within(job->read, arrived, to);
	const uint64_t replied = replier && job->replied ? within(job->replied, read, to) : to;
	struct scope scope = *outer;

	if (scope.walk->depth >= MAX_DEPTH) {
		walk_add(outer, (struct step_key){ .state = WHY_OTHERS }, NULL, from, to);
		return;
	}
	scope.job = job->carrier ?: job->id;
	scope.remote = job->server_unseen && job->peer ? job : NULL;
	scope.walk->depth++;
	if (job->server_unseen || job->unread) {
		in_lane(&scope, job, LANE_REQUEST, job->server_unseen ? with_unseen_server : unread,
			0, sent, to);
	} else {
		in_lane(&scope, job, LANE_REPLY, on_the_wire, replier, replied, to);
		in_lane(&scope, job, LANE_SERVER, served, replier, read, replied);
		walk_visit(&scope, walk_thread(outer, job->reader), arrived, read, UNREAD,
			   job->client);
		in_lane(&scope, job, LANE_REQUEST, on_the_wire, job->client, sent, arrived);
	}
	in_lane(&scope, job, LANE_REQUEST, with_client, 0, from, sent);
	scope.walk->depth--;
}

void walk_call(const struct scope *outer, const struct job *call, uint64_t from, uint64_t to)
{
	const struct why *why = outer->walk->why;
	const bool is_own =
		call->parent == outer->job || why_jobs_related(why, call->parent, outer->job);
	struct scope scope = *outer;

	if (!is_own)
		scope.foreign = why_job(why, call->parent) ?: scope.foreign;
	scope.guess |= call->parent_guessed;
	walk_exchange(&scope, call, call->replies ? call->replier : 0, from, to);
}

/* Whether @call was waiting for its reply at @time. */
static bool is_open_at(const struct why *why, const struct job *call, uint64_t time)
{
	if (call->start >= time || call->doubtful)
		return false;
	if (call->replies)
		return call->end > time && !call->overtaken &&
		       !(call->pieces && call->pieces->stream);
	if (call->outcome != WHY_ANSWERED)
		return call->end + PAUSE >= time;
	return why_expectation(why, call, time) != WANTS_NO_REPLY;
}

const struct job *walk_open_call(const struct scope *scope, const struct job *job,
				 const struct why_thread *thread, uint64_t time, struct job *spare)
{
	const struct why *why = scope->walk->why;
	const uint64_t connection = job ? job->calling : thread->caller.connection;
	const uint32_t parent = job ? job->id : 0;
	const struct job *call = why_open_request(why, why_connection(why, connection), spare);

	if (call && call->parent == parent && (job || call->client == thread->id) &&
	    is_open_at(why, call, time))
		return call;
	call = why_job(why, job ? job->last_call : thread->caller.last_call);
	for (unsigned int i = 0; call && i < CALLS_REACH; i++) {
		if (call->parent == parent && is_open_at(why, call, time))
			return call;
		/* A thread that has gone on to a later call no longer waits for this one's elders. */
		if (call->start < time && !job)
			break;
		call = why_job(why, call->earlier_call);
	}
	return NULL;
}

bool walk_unanswered(const struct scope *scope, struct why_thread *thread,
		     const struct segment *wait, uint64_t from, uint64_t to)
{
	const struct why *why = scope->walk->why;
	const struct job *job = why_job(why, wait->job), *call;
	const struct segment copy = *wait;
	const bool visiting = thread->visiting;
	struct job spare;

	if ((wait->flags & SEGMENT_IN_NANOSLEEP) || (!job && thread->shared))
		return false;
	call = walk_open_call(scope, job, thread, to, &spare);
	if (!call)
		return false;
	thread->visiting = true;
	walk_call(scope, call, later(from, call->start), to);
	thread->visiting = visiting;
	if (from < call->start)
		walk_add_segment(scope, thread, &copy, NULL, from, call->start);
	return true;
}

/* NOLINTEND(misc-no-recursion) */
