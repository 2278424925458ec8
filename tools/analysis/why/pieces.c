// SPDX-License-Identifier: MIT
/*
 * Replies that pause. All that a server sends until the next request belongs to the reply. It is a
 * stream if it has no end that the client waits for: a subscription, a feed of events, a heartbeat.
 */
#include <stdlib.h>

#include "analysis/why/exchange.h"

/* With fewer pauses, a reply that is still going on is more likely slow than endless. */
#define STREAM_PAUSES 4
/* How far back a thread's timeline is searched for its latest send. */
#define WORK_REACH 256
/* A server may tidy up after a whole reply, but seldom for this long. */
#define STALL (100 * NS_PER_MS)
/* TCP has resent a lost packet six times by then. */
#define LONGEST_RESENDING (15 * NS_PER_S)
/* Servers keep an idle connection for a second or more. Its last request may have come a bit late. */
#define SHORTEST_IDLE_TIMEOUT (500 * NS_PER_MS)
/* Room for TLS's alert with HTTP/2's GOAWAY, or for a database's one line of error. */
#define FAREWELL_BYTES 160

bool why_is_at_work_on(const struct why *why, struct why_thread *thread, const struct job *job)
{
	const struct segment *segment = last_segment(thread);

	if (job->result_at > job->replied || why_jobs_related(why, thread->job, job->id))
		return true;
	if (thread->id != job->replier || thread->dead)
		return false;
	for (unsigned int i = 0; i < WORK_REACH && segment > thread->segments; i++, segment--) {
		if (segment->start <= job->replied)
			return true;
		if (segment->flags & (SEGMENT_MARKS | SEGMENT_LISTENING))
			return false;
	}
	return !thread->shared;
}

bool why_client_awaits_more(const struct why *why, const struct job *job)
{
	struct why_thread *client = job->client ? why_thread(why, job->client) : NULL;

	return client && !client->dead && job->result_read &&
	       why_time_waiting(client, job->active, why->now) > (why->now - job->active) / 2;
}

static struct pieces *note_pause(const struct why *why, struct job *job)
{
	if (!job->pieces) {
		job->pieces = xmalloc(sizeof(*job->pieces));
		*job->pieces = (struct pieces){ .first_end = job->end,
						.first_replied = job->replied,
						.first_replier = job->replier };
	}
	job->pieces->prior_end = job->end;
	job->pieces->prior_replied = job->replied;
	job->pieces->prior_replier = job->replier;
	job->pieces->latest_bytes = 0;
	job->pieces->pauses++;
	job->pieces->settled = false;
	job->pieces->longest_pause = later(job->pieces->longest_pause, why->now - job->replied);
	return job->pieces;
}

/* The client has yet to take what was sent, or another machine has just made room for more. */
static bool is_slow_transfer(const struct why *why, const struct why_thread *thread,
			     const struct connection *connection, const struct job *job)
{
	const struct segment *sleep = thread ? why_last_sleep(thread) : NULL;

	if (why->now - job->active >= QUIET || (thread && thread->read_request && thread->shared))
		return false;
	return connection->unread_reply ||
	       (connection->peer_known_remote && sleep && (sleep->flags & SEGMENT_BY_NETWORK) &&
		job->result_at <= job->replied);
}

/* What follows the answer to a heartbeat, long after, is the next heartbeat. */
static bool is_next_push(const struct why *why, struct why_thread *thread, struct job *job)
{
	if (!job->follows_push || why->now - job->active < PAUSE || job->result_at)
		return false;
	job->guess = true;
	return why->now - job->active >= QUIET ||
	       (thread && thread->shared && thread->read_request && thread->job != job->id);
}

/* Whether the thread has, since it last sent for @job, slept where a request could have woken it. */
static bool has_listened_since(const struct why_thread *thread, const struct job *job)
{
	const struct segment *sleep = why_last_sleep(thread);

	if (!sleep || segment_end(thread, sleep) <= job->replied)
		return false;
	return sleep->subject == SUBJECT_POLL || sleep->subject == SUBJECT_RECEIVE ||
	       sleep->subject == SUBJECT_UNKNOWN;
}

static bool seemed_idle(const struct why *why, struct why_thread *thread,
			const struct connection *connection, const struct job *job)
{
	const struct why_thread *client = job->client ? why_thread(why, job->client) : NULL;
	const bool kept_alive = connection->answered > 1;

	if (why->now - job->active < SHORTEST_IDLE_TIMEOUT || job->result_at > job->replied)
		return false;
	if (thread && why_is_at_work_on(why, thread, job) && !has_listened_since(thread, job))
		return false;
	return kept_alive || (client && !client->shared && !why_client_awaits_more(why, job));
}

/* A server that keeps its pace after its client has left had no end in sight. */
static void outlives_client(const struct why *why, struct job *job)
{
	struct pieces *pieces = job->pieces;

	if (pieces && pieces->pauses >= STREAM_PAUSES)
		pieces->stream |= why->now - job->replied >= pieces->longest_pause / 2;
}

bool why_reply_extends(struct why *why, struct why_thread *thread,
		       const struct connection *connection, struct job *job)
{
	const uint64_t silence = why->now - job->active;
	struct pieces *pieces;

	if (!job->end)
		return !is_next_push(why, thread, job);
	if (why->counts.lost != job->lost_before + job->lost)
		return false;
	if (connection->closed && thread) {
		outlives_client(why, job);
		return false;
	}
	why_job_reopen(job);
	if (silence < PAUSE || is_slow_transfer(why, thread, connection, job))
		return true;
	pieces = note_pause(why, job);
	pieces->may_be_farewell = seemed_idle(why, thread, connection, job);
	if (thread && why_is_at_work_on(why, thread, job))
		return true;
	pieces->prompted += thread && thread->read_request && thread->shared;
	pieces->stream |= silence >= QUIET && !why_client_awaits_more(why, job);
	/* From the client's side, or that late, a piece of the reply and a push look alike. */
	job->guess |= !thread || silence >= QUIET;
	return true;
}

void why_reply_grows(struct job *job, uint32_t bytes)
{
	if (job && job->pieces)
		job->pieces->latest_bytes += bytes;
}

/* A server that sleeps in any other way may be reading the next request. */
static bool is_visibly_busy(const struct segment *segment)
{
	return !is_unrecorded(segment) &&
	       (segment->state != WHY_ASLEEP || (segment->flags & SEGMENT_IN_NANOSLEEP));
}

static bool is_due(const struct job *job, uint64_t time)
{
	return job->pieces && time < job->active + 2 * job->pieces->longest_pause;
}

/* Bytes that a living client has not read may not have reached it. */
static bool is_on_its_way(const struct why *why, const struct job *job)
{
	const struct why_thread *client = job->client ? why_thread(why, job->client) : NULL;

	return client && !client->dead && why->now - job->replied < LONGEST_RESENDING;
}

/* NOLINTNEXTLINE(misc-no-recursion): @depth bounds it */
static bool may_go_on(const struct why *why, const struct job *job, unsigned int depth)
{
	const struct connection *connection = why_connection(why, job->connection);
	struct why_thread *replier = job->replier ? why_thread(why, job->replier) : NULL;
	const struct job *call = why_job(why, job->last_call);

	if (job->closed || job->outcome != WHY_ANSWERED || !connection || connection->closed)
		return false;
	if (job->framed || is_due(job, why->now) || connection->reply_full)
		return true;
	if (connection->unread_reply && is_on_its_way(why, job))
		return true;
	if (replier && is_visibly_busy(last_segment(replier)) &&
	    why_is_at_work_on(why, replier, job))
		return true;
	return call && depth && (is_open_call(call) || may_go_on(why, call, depth - 1));
}

bool why_reply_may_go_on(const struct why *why, const struct job *job)
{
	/* More proxies than this in a row are not met with. */
	const unsigned int most_hops = 8;

	return job->kind == WHY_EXCHANGE && may_go_on(why, job, most_hops);
}

/* A client that has its whole reply goes on at once. One that reads a stream waits for more. */
static bool went_on_at_once(const struct why *why, const struct job *job, uint64_t time)
{
	struct why_thread *client = job->client ? why_thread(why, job->client) : NULL;
	const uint64_t silence = time - earlier(job->active, time);

	if (silence < PAUSE)
		return true;
	if (!client)
		return silence < job->pieces->longest_pause / 4;
	return !client->shared && why_time_waiting(client, job->active, time) < silence / 2;
}

/* A few bytes with which a server closes an idle connection are no part of its last reply. */
static bool was_farewell(const struct job *job, uint64_t closed)
{
	return job->pieces->may_be_farewell && job->pieces->latest_bytes <= FAREWELL_BYTES &&
	       closed < job->replied + STALL;
}

static void drop_latest_burst(struct job *job)
{
	struct pieces *pieces = job->pieces;

	job->end = pieces->prior_end;
	job->replied = pieces->prior_replied;
	job->replier = pieces->prior_replier;
	job->guess = true;
	pieces->pauses--;
	pieces->prompted = earlier(pieces->prompted, pieces->pauses);
	pieces->stream &= pieces->pauses > 0;
}

void why_reply_ended(const struct why *why, struct job *job, enum reply_ending ending,
		     uint64_t time)
{
	struct pieces *pieces = job->pieces;
	const bool client_went_on = ending == CLIENT_ASKED_AGAIN || ending == CLIENT_CLOSED;
	const bool was_cut = ending == CLIENT_CLOSED || ending == CAPTURE_ENDED;

	if (job->closed || pieces->settled)
		return;
	pieces->settled = true;
	if (ending == SERVER_CLOSED && was_farewell(job, time))
		drop_latest_burst(job);
	if (!pieces->pauses || (client_went_on && went_on_at_once(why, job, time)))
		return;
	pieces->stream |= pieces->prompted == pieces->pauses;
	pieces->stream |= was_cut && pieces->pauses >= STREAM_PAUSES && is_due(job, time);
}

/* Its client may be waiting for a later request that lies unread, or for one that overlaps it. */
static bool has_other_calls(const struct why *why, const struct job *job)
{
	const struct connection *connection = why_connection(why, job->connection);

	return connection && (connection->asked.time > job->replied || connection->multiplexed);
}

bool why_reply_is_cut_short(const struct why *why, const struct job *job)
{
	const struct why_thread *client = job->client ? why_thread(why, job->client) : NULL;
	struct why_thread *replier = job->replier ? why_thread(why, job->replier) : NULL;
	const struct job *call = why_job(why, job->last_call);
	const bool streams = job->pieces && job->pieces->stream;
	const bool is_in_doubt =
		job->doubtful || job->overtaken || why->counts.lost != job->lost_before;

	if (why->now < job->active + STALL || streams || is_in_doubt)
		return false;
	if (!client || client->caller.connection != job->connection ||
	    !why_client_awaits_more(why, job) || has_other_calls(why, job))
		return false;
	if (call && call->parent == job->id && !call->replies && call->start < job->replied + STALL)
		return why_expectation(why, call, why->now) == WANTS_A_REPLY;
	return replier && is_visibly_busy(last_segment(replier)) &&
	       why_is_at_work_on(why, replier, job) && job->result_at <= job->replied;
}

void why_reply_ends_with_close(struct why *why, struct job *job)
{
	const struct why_thread *replier = job->replier ? why_thread(why, job->replier) : NULL;

	if (!replier || has_listened_since(replier, job) || !why_reply_is_cut_short(why, job))
		return;
	why_job_reopen(job);
	why_job_ends(why, job, replier, why->now);
	job->guess = true;
}

uint64_t why_cut_stream(struct job *job)
{
	const struct pieces *pieces = job->pieces;
	const uint64_t went_on = job->end - earlier(pieces->first_end, job->end);

	if (!pieces->stream || !went_on)
		return 0;
	job->end = pieces->first_end;
	job->replied = pieces->first_replied;
	job->replier = pieces->first_replier;
	return went_on;
}
