// SPDX-License-Identifier: MIT
/*
 * Cuts the traffic of a connection into exchanges, and labels what threads do with the exchange
 * that it is for. An exchange opens when the server reads, or when it is clear that it does not.
 */
#include <stdlib.h>

#include "analysis/why/operations.h"

/* A client that sends as soon as it is connected was waiting for that. A pool connects ahead. */
static bool waited_for_handshake(const struct handshake *handshake, uint64_t sent)
{
	uint64_t ended = earlier(handshake->ended ?: sent, sent);

	return handshake->began && ended >= handshake->began + NOTABLE_DELAY &&
	       sent - ended < later(PAUSE, (ended - handshake->began) / 4);
}

void why_exchange_describe(const struct why *why, struct job *job,
			   const struct connection *connection, const struct message *message)
{
	const struct job *parent = why_job(why, message->job);

	job->start = job->sent = job->arrived = job->read = later(message->time, why->begin);
	job->began_earlier = message->time < why->begin;
	if (waited_for_handshake(&connection->handshake, job->sent))
		job->start = connection->handshake.began;
	job->connection = connection->key;
	why_locate(job, connection, message);
	job->lanes = connection->lanes;
	job->previous = connection->job ?: connection->service->finished;
	job->name = connection->name;
	job->peer = connection->peer_maybe_remote ? connection->peer : 0;
	job->client = message->sender;
	job->voucher = message->voucher;
	job->guess = connection->roles_guessed;
	job->follows_read = message->follows_read;
	job->follows_push = message->follows_push;
	job->trails = message->trails;
	job->multiplexed = connection->multiplexed;
	job->loopback = connection->loopback;
	job->messages = 1;
	job->lost_before = message->sender ? message->lost_before : why->counts.lost;
	if (parent && (parent->kind != WHY_EXCHANGE || !parent->end || parent->end > job->start)) {
		job->parent = parent->id;
		job->parent_guessed = message->job_guessed;
	}
}

/* Notes @job among the calls of its parent, or else of its client. */
static void list_call(const struct why *why, struct job *job)
{
	struct job *parent = why_job(why, job->parent);
	struct why_thread *client = !parent && job->client ? why_thread(why, job->client) : NULL;
	uint32_t *latest = parent ? &parent->last_call : client ? &client->caller.last_call : NULL;

	if (latest) {
		job->earlier_call = *latest;
		*latest = job->id;
	}
}

struct job *why_exchange_start(struct why *why, struct connection *connection,
			       const struct message *message)
{
	struct job *job = why_job_new(why, WHY_EXCHANGE, message->time);

	why_exchange_describe(why, job, connection, message);
	list_call(why, job);
	if (message->text_size) {
		job->text = xmalloc(message->text_size);
		job->text_size = message->text_size;
		memcpy(job->text, message->text, message->text_size);
	}
	if (connection->handshake.ended)
		connection->handshake.began = 0;
	return job;
}

struct job *why_exchange_unread(struct why *why, struct connection *connection)
{
	struct job *job = why_job(why, connection->unread_job);

	if (connection->unread_job || !connection->asked.time) {
		why_operations_take(why, connection, job, why->now);
		return job;
	}
	if (connection->peer_maybe_remote && !connection->peer_known_remote)
		why_connection_rename(why, connection,
				      connection->client_end ^ !connection->asked.sender);
	job = why_exchange_start(why, connection, &connection->asked);
	why_note_unread(why, job, connection);
	connection->unread_job = job->id;
	why_operations_take(why, connection, job, why->now);
	return job;
}

void why_take_turn(struct why *why, struct connection *connection, struct job *job)
{
	struct job *before = why_job(why, connection->job);

	if (before && before->pieces)
		why_reply_ended(why, before, CLIENT_ASKED_AGAIN, job ? job->sent : why->now);
	why_overtake(why, connection, before);
	connection->job = job ? job->id : 0;
	connection->unread_job = 0;
	connection->asked.time = 0;
}

/* The job of a thread that has many open is only the one that it read last. */
void why_call_begins(struct why *why, struct why_thread *thread,
		     const struct connection *connection, struct message *message)
{
	const struct handshake *handshake = &connection->handshake;
	struct job *parent;

	message->job = thread->job;
	message->job_guessed = thread->open_jobs > 1 && thread->job != thread->voucher_job;
	/* An event loop connects as soon as it has read, and turns to others until it can send. */
	if (handshake->began && !connection->spoke[connection->client_end] &&
	    (!message->job || message->job_guessed) && is_open_call(why_job(why, handshake->job)))
		message->job = handshake->job;
	thread->caller.connection = connection->key;
	parent = why_job(why, message->job);
	if (parent)
		parent->calling = connection->key;
}

/* A log or a metric gets no result, and must not keep the request that sent it open. */
static bool opens_a_call(const struct connection *connection)
{
	return !connection->asks && (is_stream(connection) || connection->service->answered);
}

static bool follows_a_timeout(const struct why *why, const struct connection *connection)
{
	struct job spare;
	const struct job *before =
		is_stream(connection) ? NULL : why_open_request(why, connection, &spare);

	return before && why_datagram_timed_out(why, before);
}

void why_request_sent(struct why *why, struct why_thread *thread, struct connection *connection,
		      struct message *message, bool part)
{
	const unsigned int end = connection->client_end;
	struct job *parent;

	if (!connection->spoke[0] && !connection->spoke[1] && !connection->handshake.began)
		why_handshake_infer(why, thread, connection);
	why_call_begins(why, thread, connection, message);
	message->lost_before = why->counts.lost;
	message->follows_read = why->now < connection->last_read[end] + PAUSE;
	message->follows_push = thread->read_push && connection->pushed;
	message->trails = connection->asks && why->now < connection->last_sent[end] + PAUSE;
	if (part)
		return;
	parent = why_job(why, message->job);
	if (parent && parent->kind == WHY_EXCHANGE && opens_a_call(connection))
		parent->calls++;
	connection->asks++;
	if (connection->asked.time && follows_a_timeout(why, connection))
		why_take_turn(why, connection, why_exchange_unread(why, connection));
	/* No read shows where the requests to a server elsewhere end, so pauses do. */
	if (connection->asked.time && connection->peer_maybe_remote &&
	    why->now >= connection->last_sent[end] + PAUSE) {
		struct job *job = why_exchange_unread(why, connection);

		if (connection->peer_maybe_remote)
			why_take_turn(why, connection, job);
	}
	if (!connection->asked.time)
		connection->asked = *message;
}

void why_serves(struct why_thread *thread, const struct connection *connection)
{
	thread->shared |= thread->served && thread->served != connection->key;
	thread->served = connection->key;
}

/* Whether a message goes on with an unanswered request, or follows one that wanted no answer. */
static bool continues(const struct why *why, const struct connection *connection,
		      const struct job *job, const struct message *message, bool part)
{
	if (!is_open_call(job) || job->lost_before != why->counts.lost)
		return false;
	if (why_has_streams(connection))
		return part || job->read == why->now;
	return part || message->time < connection->last_read[!connection->client_end] + PAUSE;
}

static void taken_up(struct why *why, struct why_thread *thread, struct job *job,
		     const struct message *message)
{
	job->unread = job->server_unseen = false;
	job->reader = thread->id;
	job->read = job->active = why->now;
	if (message->arrived >= job->sent + NOTABLE_DELAY) {
		job->arrived = message->arrived;
		job->arrival_guessed = message->arrival_guessed;
	}
	job->start_unknown = !message->sender && !message->arrived;
	if (is_open_call(job)) {
		job->counted = true;
		thread->open_jobs++;
	}
}

/* A server that sleeps until the rest of a request arrives is waiting for the network. */
static void note_late_rest(struct why *why, const struct why_thread *thread,
			   struct connection *connection, const struct job *job,
			   const struct message *message)
{
	const struct segment *sleep = why_last_sleep(thread);
	struct overlay late = { .end = message->arrived,
				.state = WHY_ON_THE_WIRE,
				.guess = message->arrival_guessed };

	if (!sleep || sleep == last_segment(thread) || sleep[1].start < message->arrived)
		return;
	late.start = later(later(message->time, job->active), sleep->start);
	if (late.end >= late.start + NOTABLE_DELAY)
		why_trouble(why, connection, LANE_SERVER, late);
}

/* A message that is no request as a rule goes on with the one that was read just before. */
static bool passes_over(struct why *why, struct why_thread *thread, struct connection *connection,
			const struct message *message)
{
	struct job *latest = why_job(why, connection->job);

	if (!connection->operations)
		return false;
	connection->operations->read_passed_over =
		why_needs_operation(why, connection) &&
		!why_has_unread_operation(connection, message->time);
	if (connection->operations->read_passed_over && !why_has_streams(connection))
		why_request_grows(latest, message->bytes);
	if (connection->operations->read_passed_over && is_open_call(latest) &&
	    thread->job != latest->id && why->now < latest->read + PAUSE)
		why_mark(why, thread, latest->id, SEGMENT_READ);
	return connection->operations->read_passed_over;
}

void why_request_read(struct why *why, struct why_thread *thread, struct connection *connection,
		      const struct message *message, bool part)
{
	struct job *job = why_job(why, connection->job);
	struct job *unread = why_job(why, connection->unread_job);

	why_serves(thread, connection);
	thread->read_request = true;
	connection->service->reader = thread->id;
	if (passes_over(why, thread, connection, message))
		return;
	if (!unread && continues(why, connection, job, message, part)) {
		note_late_rest(why, thread, connection, job, message);
		why_request_grows(job, message->bytes);
		job->messages += !part;
		job->active = why->now;
	} else if (!unread && part && job && job->end && !job->closed) {
		/* The rest of a pipeline, of which the server has answered the first commands. */
		why_request_grows(job, message->bytes);
		job->active = why->now;
		job->messages++;
	} else {
		job = unread ?: why_exchange_start(why, connection, message);
		why_take_turn(why, connection, job);
		taken_up(why, thread, job, message);
		why_locate(job, connection, message);
		job->peer = connection->peer_known_remote ? connection->peer : 0;
		job->name = connection->name;
	}
	why_operations_take(why, connection, job, message->time);
	connection->asked.time = 0;
	connection->pushed = false;
	if (thread->job != job->id)
		why_mark(why, thread, job->id, SEGMENT_READ);
}
