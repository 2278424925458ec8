// SPDX-License-Identifier: MIT
/* Exchanges that get no reply: whether anybody waited for one, and how the wait ended. */
#include <stdlib.h>

#include "analysis/why/causes/detector.h"
#include "analysis/why/operations.h"

/* How far along a client's timeline its wait is followed. One that only waits has few segments. */
#define WAIT_REACH 1024
/* A request is a few messages. More, with never a reply, are a log. */
#define FEW_MESSAGES 8
/* A server answers as a rule if it does so for all but one in this many. */
#define AS_A_RULE 8

uint64_t why_time_waiting(struct why_thread *thread, uint64_t from, uint64_t to)
{
	const struct segment *segment = why_segment_before(thread, from + 1);
	uint64_t waited = 0;

	for (unsigned int i = 0; segment <= last_segment(thread) && segment->start < to;
	     i++, segment++) {
		const uint64_t start = later(segment->start, from);
		const uint64_t end = earlier(segment_end(thread, segment), to);

		if (segment->start > from && (segment->flags & SEGMENT_MARKS))
			return 0;
		if (is_asleep(segment) && !(segment->flags & SEGMENT_IN_NANOSLEEP) && start < end)
			waited += end - start;
		/* What it has done so far stands for the rest. */
		if (i == WAIT_REACH)
			return waited > (end - from) / 2 ? to - from : 0;
	}
	return waited;
}

/* The first sleep of at least @ns that @thread was in between @from and @to, or NULL. */
static const struct segment *first_sleep(struct why_thread *thread, uint64_t from, uint64_t to,
					 uint64_t ns)
{
	const struct segment *segment = why_segment_before(thread, from + 1);

	for (unsigned int i = 0;
	     i < WAIT_REACH && segment <= last_segment(thread) && segment->start < to;
	     i++, segment++)
		if (is_asleep(segment) && segment_end(thread, segment) - segment->start >= ns)
			return segment;
	return NULL;
}

bool why_stayed_awake(struct why_thread *thread, uint64_t from, uint64_t to)
{
	return !first_sleep(thread, from, to, 0);
}

static const struct segment *wait_for_reply(const struct why *why, const struct job *job)
{
	struct why_thread *client = job->client ? why_thread(why, job->client) : NULL;

	return client ? first_sleep(client, job->sent, why->now, PAUSE) : NULL;
}

/* No record shows the close of a datagram socket, so the timeout of its client's wait stands in. */
uint64_t why_datagram_timed_out(const struct why *why, const struct job *job)
{
	const struct connection *connection = why_connection(why, job->connection);
	const struct segment *wait =
		connection && !is_stream(connection) ? wait_for_reply(why, job) : NULL;

	if (!wait || !(wait->flags & SEGMENT_TIMED_OUT) || (wait->flags & SEGMENT_IN_NANOSLEEP))
		return 0;
	return earlier(segment_end(why_thread(why, job->client), wait), why->now);
}

void why_note_unread(const struct why *why, struct job *job, const struct connection *connection)
{
	const bool server_is_remote = connection->peer_maybe_remote && job->client;

	job->unread = true;
	job->server_unseen =
		server_is_remote || (connection->handshake.began && !connection->handshake.ended);
	job->messages = later(connection->asks, 1);
	if (job->server_unseen)
		return;
	job->reader = why_likely_reader(why, connection);
	job->server_unseen = !job->reader;
}

static bool answers_as_a_rule(const struct connection *connection)
{
	const struct service *service = connection->service;

	return service->answered && service->ignored <= service->answered / AS_A_RULE &&
	       (!connection->ignored || connection->multiplexed);
}

/* The server has yet to read it, has not been back to poll() since, or waits for a call of its own. */
static bool is_with_server(const struct why *why, const struct job *job)
{
	const struct why_thread *reader = job->reader ? why_thread(why, job->reader) : NULL;

	if (job->unread)
		return !job->server_unseen;
	if (job->calls > job->results)
		return true;
	return reader && !reader->dead && reader->job == job->id &&
	       !(last_segment(reader)->flags & SEGMENT_LISTENING);
}

static bool client_waits(const struct why *why, const struct job *job, uint64_t time)
{
	struct why_thread *client = job->client ? why_thread(why, job->client) : NULL;

	return client && why_time_waiting(client, job->sent, time) > (time - job->sent) / 2;
}

/* A loop that sends metrics also sleeps in poll() after each, so a wait alone shows little. */
static enum expectation expectation_of_datagram(const struct why *why, const struct job *job,
						const struct connection *connection, uint64_t time)
{
	const struct service *service = connection->service;
	const uint64_t timed_out = why_datagram_timed_out(why, job);
	const struct segment *wait = wait_for_reply(why, job);

	if (timed_out && time > timed_out + PAUSE)
		return WANTS_NO_REPLY;
	if (answers_as_a_rule(connection) && is_with_server(why, job))
		return WANTS_A_REPLY;
	if (!wait || !client_waits(why, job, time))
		return WANTS_NO_REPLY;
	if (connection->to_name_server)
		return WANTS_A_REPLY;
	if (service->answered && service->ignored <= service->answered)
		return MAY_WANT_A_REPLY;
	if (!job->unread || connection->asks > FEW_MESSAGES)
		return WANTS_NO_REPLY;
	return connection->closed || wait->subject == SUBJECT_RECEIVE ? MAY_WANT_A_REPLY :
									WANTS_NO_REPLY;
}

/*
 * A server may answer without reading the last bytes of a request, as FastCGI's do. Bytes like
 * those are a request of their own only if their client waits on after it has had that answer.
 */
static bool is_rest_of_request(const struct why *why, const struct job *job,
			       const struct connection *connection, uint64_t time)
{
	const uint64_t answered = connection->last_read[connection->client_end];
	struct why_thread *client = job->client ? why_thread(why, job->client) : NULL;

	if (!job->trails || !job->previous || connection->multiplexed || !client)
		return false;
	return answered < job->sent || time < answered + PAUSE ||
	       why_time_waiting(client, answered, time) < (time - answered) / 2;
}

/* A pool connects long before it has anything to say. */
static enum expectation expectation_of_greeting(const struct connection *connection, bool waits)
{
	if (connection->service->greets)
		return WANTS_A_REPLY;
	return connection->unaccepted && waits ? MAY_WANT_A_REPLY : WANTS_NO_REPLY;
}

/* A connection that has kept to one request and one reply for a while has no other messages. */
static bool may_acknowledge(const struct connection *connection)
{
	return !connection->closed && (connection->answered < AS_A_RULE || connection->multiplexed);
}

enum expectation why_expectation(const struct why *why, const struct job *job, uint64_t time)
{
	const struct connection *connection = why_connection(why, job->connection);
	bool waits, with_server;

	if (connection && job->framed && time >= job->sent + PAUSE)
		return WANTS_A_REPLY;
	if (!connection || job->doubtful || job->follows_push || time < job->sent + PAUSE)
		return WANTS_NO_REPLY;
	/* Its server may read it only after that close. */
	if (connection->client_left && connection->client_left < job->sent + PAUSE)
		return WANTS_NO_REPLY;
	if (connection->handshake.began && !connection->handshake.ended)
		return WANTS_A_REPLY;
	waits = client_waits(why, job, time);
	if (connection->awaits_greeting)
		return expectation_of_greeting(connection, waits);
	with_server = is_with_server(why, job);
	/* A protocol's own acknowledgements follow a read, and leave the server idle. */
	if (job->follows_read && !job->unread && !with_server && may_acknowledge(connection))
		return WANTS_NO_REPLY;
	if (!is_stream(connection))
		return expectation_of_datagram(why, job, connection, time);
	if (is_rest_of_request(why, job, connection, time))
		return WANTS_NO_REPLY;
	if (job->overtaken)
		return job->calls > job->results ||
				       (connection->multiplexed && !job->follows_read) ?
			       MAY_WANT_A_REPLY :
			       WANTS_NO_REPLY;
	if (answers_as_a_rule(connection) && (waits || with_server))
		return WANTS_A_REPLY;
	/* A client's goodbye wants no reply, and only the close that follows it shows that. */
	if (answers_as_a_rule(connection))
		return connection->closed || why_is_recorded(why, ETAP_EV_IPC_SOCKET) ?
			       MAY_WANT_A_REPLY :
			       WANTS_NO_REPLY;
	if (job->messages > FEW_MESSAGES || connection->asks > FEW_MESSAGES)
		return WANTS_NO_REPLY;
	if (connection->roles_guessed || connection->ignored)
		return WANTS_NO_REPLY;
	return waits || with_server ? MAY_WANT_A_REPLY : WANTS_NO_REPLY;
}

const struct job *why_open_request(const struct why *why, const struct connection *connection,
				   struct job *spare)
{
	const struct job *job;

	if (!connection)
		return NULL;
	if (connection->asked.time && !connection->unread_job) {
		*spare = (struct job){ .id = UINT32_MAX, .kind = WHY_EXCHANGE };
		why_exchange_describe(why, spare, connection, &connection->asked);
		why_note_unread(why, spare, connection);
		return spare;
	}
	job = why_job(why, connection->unread_job ?: connection->job);
	return job && !job->replies ? job : NULL;
}

/* Returns whether it was a request. If records were lost meanwhile, its reply may be among them. */
static bool end_without_reply(struct why *why, struct job *job, enum why_outcome outcome,
			      uint64_t time)
{
	const uint64_t timed_out = why_datagram_timed_out(why, job);
	enum expectation expectation;

	if (timed_out && timed_out < time) {
		outcome = WHY_ABANDONED;
		time = timed_out;
	}
	expectation = why_expectation(why, job, time);
	if (expectation == WANTS_NO_REPLY || job->lost_before != why->counts.lost)
		return false;
	job->guess |= expectation == MAY_WANT_A_REPLY;
	job->outcome = outcome;
	job->end = time;
	job->active = why->now;
	why_job_answered(why, job);
	return true;
}

bool why_leave_unanswered(struct why *why, struct job *job)
{
	const struct connection *connection = why_connection(why, job->connection);

	/* The job may be a copy, so its reader's count of open jobs is left alone. */
	const bool counted = job->counted;
	bool was_request;

	job->counted = false;
	if (connection && connection->client_finished > job->sent) {
		was_request =
			end_without_reply(why, job, WHY_ABANDONED, connection->client_finished);
	} else if (connection && connection->server_finished) {
		was_request =
			end_without_reply(why, job, WHY_UNANSWERED, connection->server_finished);
	} else {
		was_request = end_without_reply(why, job, WHY_UNANSWERED, why->now);
		job->unfinished = job->outcome == WHY_UNANSWERED;
	}
	job->counted = counted;
	return was_request;
}

/* Had any copy of the reply arrived, it would have woken the client. */
static bool reply_never_arrived(const struct why *why, const struct job *job)
{
	const struct connection *connection = why_connection(why, job->connection);

	return job->reply_resent && connection && connection->unread_reply &&
	       why->counts.lost == job->lost_before && client_waits(why, job, why->now);
}

void why_leave_half_answered(struct why *why, struct job *job, enum why_outcome outcome)
{
	const bool lost = reply_never_arrived(why, job);

	if (job->outcome != WHY_ANSWERED || !(lost || why_reply_is_cut_short(why, job)))
		return;
	why_job_reopen(job);
	job->outcome = outcome;
	job->unfinished = outcome == WHY_UNANSWERED;
	job->end = job->active = why->now;
	if (!lost) {
		job->replied = why->now;
		job->guess = true;
	}
}

void why_reply_refused(struct job *job, uint64_t time)
{
	const uint64_t first_reply = job->pieces ? job->pieces->first_replied : job->replied;

	if (job->closed || job->explained || time <= job->read || first_reply <= time)
		return;
	job->outcome = WHY_ABANDONED;
	job->end = time;
}

static void hang_up_on(struct why *why, struct job *job, enum why_outcome outcome, uint64_t time)
{
	if (!job || job->closed || job->outcome != WHY_ANSWERED)
		return;
	if (!job->end) {
		if (!end_without_reply(why, job, outcome, time) && !job->unread)
			why_job_close(why, job);
		return;
	}
	if (job->pieces)
		why_reply_ended(why, job, outcome == WHY_ABANDONED ? CLIENT_CLOSED : SERVER_CLOSED,
				time);
	if (outcome == WHY_ABANDONED)
		why_leave_half_answered(why, job, outcome);
	else if (time == why->now)
		why_reply_ends_with_close(why, job);
}

void why_hang_up(struct why *why, struct connection *connection, enum why_outcome outcome,
		 uint64_t time)
{
	if (connection->closed)
		return;
	connection->closed = true;
	connection->client_left = outcome == WHY_ABANDONED ? time : 0;
	if (connection->asked.time && time >= connection->asked.time + PAUSE)
		hang_up_on(why, why_exchange_unread(why, connection), outcome, time);
	else if (!connection->unread_job)
		connection->asked.time = 0;
	for (uint32_t i = 0; i < connection->nr_overtaken; i++)
		hang_up_on(why, why_job(why, connection->overtaken[i]), outcome, time);
	if (why_is_framed(connection))
		for (size_t i = connection->operations->first; i < connection->operations->end; i++)
			hang_up_on(why, why_job(why, connection->operations->at[i].job), outcome,
				   time);
	hang_up_on(why, why_job(why, connection->job), outcome, time);
}

static int by_time_asked(const void *a, const void *b)
{
	const struct connection *left = *(struct connection *const *)a;
	const struct connection *right = *(struct connection *const *)b;

	if (left->asked.time != right->asked.time)
		return left->asked.time < right->asked.time ? -1 : 1;
	return (left->key > right->key) - (left->key < right->key);
}

/* In order of time, so that every run gives the same numbers. */
void why_open_unread(struct why *why, uint64_t time)
{
	struct connection **found = NULL;
	size_t count = 0, capacity = 0;

	map_for_each(slot, &why->connections.by_key) {
		struct connection *connection = slot->pointer;

		if (connection->asked.time && connection->asked.time < time &&
		    !connection->unread_job) {
			GROW(found, capacity, count + 1);
			found[count++] = connection;
		}
	}
	if (count)
		qsort(found, count, sizeof(struct connection *), by_time_asked);
	for (size_t i = 0; i < count; i++)
		why_exchange_unread(why, found[i]);
	free(found);
}
