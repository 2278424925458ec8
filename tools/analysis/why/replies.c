// SPDX-License-Identifier: MIT
/* Ends exchanges with their replies, and labels the work that a reply shows to have been for them. */
#include "analysis/why/operations.h"

#define RELABEL_REACH 4096

/* Whether @call can have been made for @job, which has had no other result since it last sent. */
static bool may_be_call_of(const struct job *call, const struct job *job)
{
	const bool has_sure_parent = call->parent && !call->parent_guessed;
	const bool vouchers_differ = call->voucher && job->voucher && call->voucher != job->voucher;

	return call->start >= job->read && job->result_at <= job->end && !has_sure_parent &&
	       !vouchers_differ;
}

/*
 * A reply shows what its thread had been working for, where no read did: in a pool's worker, after
 * a timer, or after a nested reply whose parent was guessed wrongly.
 */
static void relabel(struct why *why, struct why_thread *thread, struct job *job)
{
	struct segment *first = thread->segments, *segment = last_segment(thread);
	uint32_t wrong = 0;

	if (segment - first > RELABEL_REACH && !job->began_earlier)
		first = segment - RELABEL_REACH;
	for (struct segment *mark = segment; mark >= first && mark->start >= job->read; mark--) {
		struct job *nested = mark->flags & SEGMENT_RESULT ? why_job(why, mark->via) : NULL;

		if (nested && may_be_call_of(nested, job)) {
			struct job *robbed = why_job(why, mark->job);

			if (robbed)
				robbed->result_at = 0;
			wrong = mark->job;
			nested->parent = job->id;
			nested->parent_guessed = !nested->voucher || !job->voucher;
		}
		if ((mark->flags & (SEGMENT_MARKS | SEGMENT_LISTENING)) || mark == first)
			break;
	}
	for (; segment->start >= job->read && (!segment->job || segment->job == wrong); segment--) {
		if ((segment->flags & SEGMENT_LISTENING) && thread->open_jobs > 1)
			break;
		segment->job = job->id;
		if ((segment->flags & (SEGMENT_MARKS | SEGMENT_LISTENING)) || segment == first ||
		    segment->state == WHY_LOST)
			break;
	}
}

/*
 * The first word on a connection greets, pushes, or answers a request from before the capture. A
 * client whose connect was seen has been waiting since then to be greeted.
 */
static struct job *unasked(struct why *why, const struct why_thread *thread,
			   struct connection *connection)
{
	const uint64_t dialled = connection->handshake.began;
	struct job *job;

	if (dialled ? why->now < dialled + PAUSE : thread->read_request)
		return NULL;
	job = why_exchange_start(
		why, connection,
		&(struct message){ .time = dialled ? connection->handshake.ended : why->begin });
	connection->job = job->id;
	job->doubtful = true;
	if (dialled) {
		job->read = why->now;
		job->reader = thread->id;
	} else {
		job->lost_before = 0;
		job->began_earlier = job->guess = true;
	}
	return job;
}

static void count_reply(struct connection *connection, struct job *job, bool part)
{
	if (!job->replies && !job->doubtful) {
		connection->answered++;
		connection->service->answered++;
		connection->asks = 0;
	}
	job->replies += !part || !job->replies;
}

/* A server that has to wait for room goes on with its message in a new piece. */
static void note_full_window(struct why *why, const struct why_thread *thread,
			     struct connection *connection, const struct job *job, bool part)
{
	const struct segment *sleep = part ? why_last_sleep(thread) : NULL;
	struct overlay full = { .start = connection->reply_full,
				.end = why->now,
				.state = WHY_WINDOW_FULL };

	connection->reply_full = 0;
	if (sleep && sleep != last_segment(thread) && (sleep->flags & SEGMENT_BY_NETWORK) &&
	    sleep->start >= job->replied) {
		full.start = sleep->start;
		full.end = sleep[1].start;
	}
	if (full.start && job->replies && full.end >= full.start + NOTABLE_DELAY)
		why_trouble(why, connection, LANE_SERVER, full);
}

struct job *why_reply_sent(struct why *why, struct why_thread *thread,
			   struct connection *connection, bool part)
{
	struct job *job;

	if (!connection->spoke[0] && !connection->spoke[1]) {
		job = unasked(why, thread, connection);
		if (!job)
			return NULL;
	} else {
		job = why_exchange_answered(why, thread, connection);
		if (job && job->outcome != WHY_ANSWERED) {
			/* Its client is gone, and the server is done with it too. */
			why_mark(why, thread, thread->span_job ?: thread->voucher_job,
				 SEGMENT_REPLIED);
			why_job_close(why, job);
			return NULL;
		}
		if (job && !job->closed)
			note_full_window(why, thread, connection, job, part);
		if (!job || job->closed ||
		    !((part && !connection->closed) ||
		      why_reply_extends(why, thread, connection, job))) {
			why_job_close(why, job);
			connection->pushed = connection->spoke[connection->client_end];
			return NULL;
		}
	}
	why_serves(thread, connection);
	if (!why_jobs_related(why, thread->job, job->id) || job->result_at <= job->end)
		relabel(why, thread, job);
	count_reply(connection, job, part);
	connection->pushed = job->pieces && job->pieces->stream;
	why_job_answered(why, job);
	why_job_ends(why, job, thread, why->now);
	why_mark(why, thread, thread->span_job ?: thread->voucher_job, SEGMENT_REPLIED);
	return job;
}

void why_framed_reply_sent(struct why *why, struct why_thread *thread,
			   struct connection *connection, struct job *job)
{
	struct job *carrier;

	if (!job)
		return;
	carrier = why_job(why, job->carrier) ?: job;
	why_serves(thread, connection);
	if (!why_jobs_related(why, thread->job, carrier->id) || carrier->result_at <= carrier->end)
		relabel(why, thread, carrier);
	connection->answered += !job->replies;
	connection->service->answered += !job->replies;
	connection->asks = 0;
	job->active = carrier->active = why->now;
	why_mark(why, thread, thread->span_job ?: thread->voucher_job, SEGMENT_REPLIED);
}

/* The server is on another machine, or its records were left out: the reply is all that shows. */
static struct job *unseen_reply(struct why *why, struct connection *connection,
				const struct message *message)
{
	struct job *job = why_exchange_unread(why, connection);

	if (job) {
		job->unread = false;
		job->server_unseen = true;
		job->reader = 0;
		/* The reply to it may have been lost, and this be one to a later request. */
		job->doubtful = job->lost_before != why->counts.lost && !job->peer;
		why_operations_take(why, connection, job, why->now);
		why_take_turn(why, connection, job);
	}
	if (why_is_framed(connection)) {
		connection->asks = 0;
		return why_has_streams(connection) ? NULL : why_oldest_operation(why, connection);
	}
	job = why_exchange_answered(why, NULL, connection);
	if (!job || job->closed || !job->server_unseen || job->outcome != WHY_ANSWERED ||
	    !why_reply_extends(why, NULL, connection, job))
		return NULL;
	count_reply(connection, job, false);
	why_job_ends(why, job, NULL, message->time);
	return job;
}

/* A client that has slept since before the capture, and is woken by this, was waiting for it. */
static void confirm(struct why *why, const struct why_thread *thread, struct job *job)
{
	const struct segment *sleep = why_last_sleep(thread);

	job->client = thread->id;
	if (!sleep || sleep->other != job->replier)
		return;
	if (job->doubtful && !job->began_earlier) {
		job->doubtful = sleep->start > job->sent + PAUSE;
	} else if (sleep->start <= why->begin) {
		job->start = job->sent = job->arrived = why->begin;
		job->began_earlier = true;
		job->doubtful = job->start_unknown = false;
	}
}

/* The exchange lasts until its reply has reached the client. Returns when this piece did. */
static uint64_t reply_arrived(struct why *why, struct connection *connection, struct job *job,
			      const struct message *message)
{
	const uint64_t made_room = connection->last_read[connection->client_end];
	const bool held_back = connection->reply_lay_unread && message->time < made_room;

	connection->reply_lay_unread =
		message->arrived && why->now >= message->arrived + NOTABLE_DELAY;
	if (!message->sender || message->arrived < message->time + NOTABLE_DELAY)
		return message->time;
	if (job->closed || job->outcome != WHY_ANSWERED || message->arrived <= job->end)
		return message->arrived;
	/* Bytes that come only once the client has read those before them were waiting for room. */
	if (held_back && message->arrived >= made_room - earlier(made_room, NOTABLE_DELAY))
		why_trouble(why, connection, LANE_REPLY,
			    (struct overlay){ .start = job->end,
					      .end = message->arrived,
					      .state = WHY_WINDOW_FULL });
	job->end = message->arrived;
	job->arrival_guessed |= message->arrival_guessed;
	return message->arrived;
}

static void note_call_in_sleep(const struct why_thread *thread, const struct job *call)
{
	struct segment *sleep = call->server_unseen ? why_last_sleep(thread) : NULL;

	if (sleep && sleep->state == WHY_ON_NETWORK && sleep->detail == call->peer && !sleep->call)
		sleep->call = call->id;
}

void why_reply_read(struct why *why, struct why_thread *thread, struct connection *connection,
		    const struct message *message)
{
	struct job *job = message->sender ? why_job(why, message->job) :
					    unseen_reply(why, connection, message);
	struct segment *segment;
	struct job *parent;
	uint64_t arrived;

	thread->read_push = !job || (job->pieces && job->pieces->stream);
	connection->pushed |= thread->read_push && !message->sender;
	if (job && !job->closed && !job->server_unseen && (job->doubtful || job->start_unknown))
		confirm(why, thread, job);
	if (!job || job->doubtful)
		return;
	job->client = job->client ?: thread->id;
	job->active = why->now;
	job->reply_resent = false;
	note_call_in_sleep(thread, job);
	arrived = reply_arrived(why, connection, job, message);
	parent = why_job(why, job->parent);
	if (parent && parent->closed)
		parent = NULL;
	if (parent) {
		parent->result_at = why->now;
		if (parent->kind == WHY_EXCHANGE && !job->result_read)
			parent->results++;
	}
	job->result_read = true;
	connection->service->finished = job->id;
	segment = why_mark(why, thread, parent ? parent->id : thread->voucher_job, SEGMENT_RESULT);
	segment->via = job->id;
	segment->other = message->sender;
	segment->sent = arrived;
}
