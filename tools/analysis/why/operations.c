// SPDX-License-Identifier: MIT
/* The open operations of a connection, and the jobs that they become. */
#include "analysis/why/operations.h"

#include <stdlib.h>

#include "trace/limit.h"

/* As many as the parser follows. Past that, the oldest is left to end as it may. */
#define MAX_OPEN LIMIT(4096)

static struct job *open_job(const struct why *why, const struct operation *operation)
{
	struct job *job = why_job(why, operation->job);

	return job && !job->closed ? job : NULL;
}

static void drop(struct operations *operations, struct operation *operation)
{
	struct operation *first = &operations->at[operations->first];

	free(operation->traceparent);
	memmove(first + 1, first, (operation - first) * sizeof(*operation));
	operations->unread += (size_t)(operation - operations->at) >= operations->unread;
	if (++operations->first == operations->end)
		operations->first = operations->end = operations->unread = 0;
}

/* No record will end the oldest request. Its messages may, if it is an exchange of its own. */
static void release_oldest(struct why *why, struct connection *connection)
{
	struct operations *operations = connection->operations;
	struct job *job = open_job(why, &operations->at[operations->first]);
	const bool was_framed = job && job->framed;

	drop(operations, &operations->at[operations->first]);
	if (!was_framed)
		return;
	job->framed = false;
	if (job->id != connection->job && job->id != connection->unread_job)
		why_overtake(why, connection, job);
}

static void release_all(struct why *why, struct connection *connection)
{
	while (connection->operations->end)
		release_oldest(why, connection);
	connection->operations->framed = connection->operations->has_streams = false;
}

static void frame(const struct why *why, struct operations *operations)
{
	if (operations->framed)
		return;
	operations->framed = true;
	for (size_t i = operations->first; i < operations->end; i++) {
		struct job *job = open_job(why, &operations->at[i]);

		if (job)
			job->framed = true;
	}
}

static struct operation *append(struct why *why, struct connection *connection)
{
	struct operations *operations = connection->operations;

	if (operations->end - operations->first == MAX_OPEN)
		release_oldest(why, connection);
	if (operations->first && operations->first >= operations->end / 2) {
		operations->end -= operations->first;
		operations->unread -= operations->first;
		memmove(operations->at, operations->at + operations->first,
			operations->end * sizeof(*operations->at));
		operations->first = 0;
	}
	/* Most connections never have a second. */
	if (operations->end == operations->capacity) {
		operations->capacity = 2 * operations->capacity + 1;
		operations->at = xreallocarray(operations->at, operations->capacity,
					       sizeof(*operations->at));
	}
	return &operations->at[operations->end++];
}

static struct operation *find(const struct operations *operations, uint32_t number)
{
	for (size_t i = operations->first; i < operations->end; i++)
		if (operations->at[i].number == number)
			return &operations->at[i];
	return NULL;
}

void why_operation_asked(struct why *why, struct connection *connection, struct said *said,
			 const struct message *message)
{
	struct operations *operations = connection->operations;
	const uint8_t flags = said->record.flags;
	const bool is_numbered_on_wire = (flags & OPERATION_STREAM) || !is_stream(connection);

	/* A datagram that is sent again stands for all before it. */
	if (!(flags & OPERATION_OVERLAPS) ||
	    (!is_stream(connection) && find(operations, said->record.number)))
		release_all(why, connection);
	operations->has_streams = flags & OPERATION_STREAM;
	if (operations->end || operations->has_streams)
		frame(why, operations);
	*append(why, connection) =
		(struct operation){ .sent = message->time,
				    .bytes = message->bytes,
				    .number = said->record.number,
				    .stream = is_numbered_on_wire ? said->record.number + 1 : 0,
				    .text = said->text,
				    .client = message->sender,
				    .parent = message->job,
				    .parent_guessed = message->job_guessed,
				    .protocol = said->record.protocol,
				    .unsure = flags & OPERATION_UNSURE,
				    .traceparent = said->traceparent };
	said->traceparent = NULL;
}

static void copy_reading(struct job *rider, const struct job *carrier, uint64_t read)
{
	rider->unread = carrier->unread;
	rider->server_unseen = carrier->server_unseen;
	rider->reader = carrier->reader;
	rider->name = carrier->name;
	rider->peer = carrier->peer;
	rider->start_unknown = carrier->start_unknown;
	rider->arrived = later(carrier->arrived, rider->sent);
	rider->read = carrier->unread || carrier->server_unseen ? rider->arrived : read;
}

static struct job *add_rider(struct why *why, struct job *carrier,
			     const struct operation *operation)
{
	const uint64_t sent = later(operation->sent, carrier->sent);
	struct job *rider =
		why_job_new(why, WHY_EXCHANGE, sent == carrier->sent ? carrier->start : sent);

	rider->sent = sent;
	rider->carrier = carrier->id;
	rider->next_rider = carrier->next_rider;
	carrier->next_rider = rider->id;
	carrier->mixed |= operation->text != carrier->operation;
	rider->connection = carrier->connection;
	rider->lanes = carrier->lanes;
	rider->loopback = carrier->loopback;
	rider->voucher = carrier->voucher;
	rider->client = operation->client;
	rider->parent = sent == carrier->sent ? carrier->parent : operation->parent;
	rider->parent_guessed =
		sent == carrier->sent ? carrier->parent_guessed : operation->parent_guessed;
	rider->lost_before = carrier->lost_before;
	rider->messages = 1;
	return rider;
}

static void assign(struct why *why, const struct operations *operations, struct job *exchange,
		   struct operation *operation)
{
	struct job *job = exchange->has_operation ? add_rider(why, exchange, operation) : exchange;

	operation->job = job->id;
	why_locate_operation(why, job, operation);
	job->has_operation = true;
	job->operation = operation->text;
	job->protocol = operation->protocol;
	job->traceparent = operation->traceparent;
	job->framed = operations->framed;
	job->guess |= operation->unsure;
	operation->traceparent = NULL;
}

bool why_has_unread_operation(const struct connection *connection, uint64_t time)
{
	const struct operations *operations = connection->operations;

	return operations->unread < operations->end &&
	       operations->at[operations->unread].sent <= time;
}

void why_operations_take(struct why *why, struct connection *connection, struct job *job,
			 uint64_t time)
{
	struct operations *operations = connection->operations;

	if (!operations || !job || job->closed)
		return;
	for (size_t i = operations->unread; i < operations->end && operations->at[i].sent <= time;
	     i++) {
		struct job *rider;

		if (!operations->at[i].job)
			assign(why, operations, job, &operations->at[i]);
		rider = open_job(why, &operations->at[i]);
		if (rider && rider->carrier == job->id)
			copy_reading(rider, job, why->now);
		if (!job->unread)
			operations->unread = i + 1;
	}
}

struct job *why_operation_job(const struct why *why, const struct connection *connection,
			      uint32_t number)
{
	const struct operation *operation = find(connection->operations, number);

	return operation ? open_job(why, operation) : NULL;
}

struct job *why_oldest_operation(const struct why *why, const struct connection *connection)
{
	const struct operations *operations = connection->operations;

	return operations->end ? open_job(why, &operations->at[operations->first]) : NULL;
}

/* HTTP always ends with a status. What came before it, such as "100 Continue", has asked for more. */
bool why_needs_operation(const struct why *why, const struct connection *connection)
{
	const struct job *job =
		connection->operations ? why_oldest_operation(why, connection) : NULL;

	if (why_has_streams(connection))
		return true;
	return job && !job->framed && job->protocol == OPERATION_HTTP && job->replies == 1 &&
	       !job->status;
}

static void reply_reaches(struct why *why, struct job *job, struct message_brief by)
{
	job->unread &= !job->server_unseen;
	job->replies += !job->replies;
	if (job->outcome == WHY_ANSWERED && !job->unread)
		why_job_ends(why, job, by.sender ? why_thread(why, by.sender) : NULL, by.time);
}

/* A server that answers in order has, as a rule, all the replies that it owes in its long send. */
static void lose_track(struct why *why, struct connection *connection, struct message_brief by,
		       bool from_client)
{
	struct operations *operations = connection->operations;
	const bool ends_all = operations->framed && !operations->has_streams && !from_client;

	for (size_t i = operations->first; i < operations->end; i++) {
		struct job *job = open_job(why, &operations->at[i]);

		if (job && ends_all)
			reply_reaches(why, job, by);
		if (job)
			job->guess = true;
	}
	release_all(why, connection);
}

void why_operation_answered(struct why *why, struct connection *connection, const struct said *said,
			    struct message_brief by, bool from_client)
{
	struct operations *operations = connection->operations;
	struct operation *operation = find(operations, said->record.number);
	const uint8_t flags = said->record.flags;
	struct job *job = operation ? open_job(why, operation) : NULL;

	if (flags & OPERATION_LOST_TRACK) {
		lose_track(why, connection, by, from_client);
		return;
	}
	if (job && (said->text || (flags & OPERATION_FAILED))) {
		job->status = said->text;
		job->failed = flags & OPERATION_FAILED;
	}
	if (job && job->framed && from_client && !operations->has_streams) {
		/* Only the next request has shown that the reply is over. */
		reply_reaches(why, job,
			      (struct message_brief){ .time = job->active, .sender = job->reader });
		job->guess = true;
	} else if (job && job->framed && from_client) {
		job->outcome = WHY_ABANDONED;
		job->end = later(by.time, job->read);
	} else if (job && job->framed) {
		reply_reaches(why, job, by);
	}
	if (!operation || (flags & OPERATION_GOES_ON))
		return;
	drop(operations, operation);
	operations->framed &= operations->end || operations->has_streams;
	if (job && job->framed)
		why_job_close(why, job);
}

/* NOLINTNEXTLINE(misc-no-recursion): nothing rides on a rider */
void why_close_riders(struct why *why, const struct job *carrier)
{
	for (struct job *rider = why_job(why, carrier->next_rider); rider && !carrier->carrier;
	     rider = why_job(why, rider->next_rider)) {
		if (rider->closed || rider->framed || rider->overtaken)
			continue;
		if (!rider->end && carrier->end > rider->read) {
			rider->end = carrier->end;
			rider->replied = carrier->replied;
			rider->replier = carrier->replier;
			rider->replies = carrier->replies;
			rider->outcome = carrier->outcome;
			rider->unfinished = carrier->unfinished;
			rider->guess = true;
		}
		why_job_close(why, rider);
	}
}

void why_describe_operation(const struct why *why, const struct job *job,
			    struct why_operation *operation)
{
	static const char *const protocols[OPERATION_PROTOCOLS] = {
		[OPERATION_HTTP] = "http",
		[OPERATION_GRPC] = "grpc",
		[OPERATION_POSTGRESQL] = "postgresql",
		[OPERATION_MYSQL] = "mysql",
		[OPERATION_REDIS] = "redis",
		[OPERATION_MEMCACHED] = "memcached",
		[OPERATION_DNS] = "dns",
	};

	if (!job->has_operation)
		return;
	operation->text = why_text(why, job->operation);
	operation->protocol = protocols[job->protocol];
	operation->status = why_text(why, job->status);
	operation->failed = job->failed;
	if (job->traceparent)
		memcpy(operation->traceparent, job->traceparent, strlen(job->traceparent));
}

const char *why_operation_of(const struct why *why, uint64_t number)
{
	/* Ids count as numbers do, until they wrap. */
	const struct job *job = why_job(why, (uint32_t)number);

	return job && job->number == number && !job->mixed ? why_text(why, job->operation) : NULL;
}

void why_operations_free(struct operations *operations)
{
	if (!operations)
		return;
	for (size_t i = operations->first; i < operations->end; i++)
		free(operations->at[i].traceparent);
	free(operations->at);
	free(operations);
}
