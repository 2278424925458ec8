// SPDX-License-Identifier: MIT
/* Finds the message that each record of an operation is about: its thread's next send, or last read. */
#include <stdlib.h>

#include "analysis/why/operations.h"
#include "trace/limit.h"

/* One send holds no more, as only so many of its bytes are parsed. */
#define MAX_UNSENT LIMIT(32768)
#define MAX_CACHED_TEXTS LIMIT(65536)
/* A unix socket takes a longer send in pieces. */
#define LONGEST_WHOLE_SEND 2048

/* The records that wait for a thread's send. */
struct unsent {
	struct said *at;
	size_t count, capacity;
};

static void clear_unsent(struct unsent *unsent)
{
	while (unsent->count)
		free(unsent->at[--unsent->count].traceparent);
}

static void free_unsent(void *pointer)
{
	struct unsent *unsent = pointer;

	clear_unsent(unsent);
	free(unsent->at);
	free(unsent);
}

static uint32_t text_of(struct why *why, const struct trace_record *record, uint32_t key)
{
	struct map *cache = &why->connections.operation_texts;
	uint32_t text = key ? map_value(cache, key) : 0;
	const struct trace_name *name =
		key && !text ? trace_name(why->trace, OPERATION_NAME_TEXT, key, record->time) :
			       NULL;

	if (!name)
		return text;
	if (cache->count == MAX_CACHED_TEXTS)
		map_free(cache);
	text = why_text_id(why, name->data, strnlen(name->data, OPERATION_MAX_TEXT));
	xmap_insert(cache, key)->value = text;
	return text;
}

/* Whether the record can be about @connection at all. */
static bool fits(const struct connection *connection, const struct operation_record *record)
{
	switch (record->transport) {
	case OPERATION_OVER_TCP:
		return connection->first == record->conversation;
	case OPERATION_OVER_UNIX:
		return connection->type == ETAP_CHANNEL_UNIX_STREAM;
	case OPERATION_OVER_UDP:
		return connection->type == ETAP_CHANNEL_UDP;
	default:
		return connection->type == ETAP_CHANNEL_TCP ||
		       connection->type == ETAP_CHANNEL_UNIX_STREAM;
	}
}

/* A connection keeps to the view that gave its first request, unless it goes on in TLS. */
static bool is_of_its_view(struct why *why, struct connection *connection, const struct said *said)
{
	const struct operation_record *record = &said->record;
	struct operations *operations = connection->operations;
	const bool starts_tls = operations && record->transport == OPERATION_OVER_TLS &&
				operations->transport != OPERATION_OVER_TLS;

	if (!said->is_reply && (!operations || starts_tls)) {
		if (!operations) {
			operations = connection->operations = xcalloc(1, sizeof(*operations));
			why->grown += sizeof(*operations);
		}
		operations->conversation = record->conversation;
		operations->view = record->view;
		operations->transport = record->transport;
	}
	if (!operations || operations->view != record->view ||
	    operations->transport != record->transport)
		return false;
	/* A program that does its own writing may send for another of its TLS connections first. */
	return record->transport != OPERATION_OVER_TLS ||
	       operations->conversation == record->conversation;
}

static void take_received(struct why *why, struct why_thread *thread, struct said *said)
{
	const struct operation_record *record = &said->record;
	struct connection *connection = why_connection(why, thread->caller.read_from);
	const struct message_brief last = thread->caller.last_read;
	struct message message;

	if (!connection || !fits(connection, record))
		return;
	/* Its send has had the same record. */
	if (last.sender && record->view == OPERATION_AT_BOTH_ENDS)
		return;
	if ((!said->is_reply && !thread->caller.read_as_server) ||
	    !is_of_its_view(why, connection, said))
		return;
	if (said->is_reply) {
		why_operation_answered(why, connection, said, last, thread->caller.read_as_server);
		return;
	}
	message = (struct message){ .time = last.time,
				    .arrived = last.arrived,
				    .sender = last.sender,
				    .bytes = last.bytes,
				    .lost_before = why->counts.lost };
	why_operation_asked(why, connection, said, &message);
	if (connection->operations->read_passed_over)
		why_request_read(why, thread, connection, &message, false);
	else
		why_operations_take(why, connection, why_job(why, connection->job), last.time);
}

static void keep_for_send(struct why *why, const struct why_thread *thread, struct said *said)
{
	struct map_slot *slot = xmap_insert(&why->connections.unsent, thread->id);
	struct unsent *unsent = slot->pointer ?: xcalloc(1, sizeof(*unsent));

	slot->pointer = unsent;
	/* An earlier send has failed. */
	if (unsent->count && (unsent->at[0].record.conversation != said->record.conversation ||
			      unsent->at[0].record.bytes != said->record.bytes))
		clear_unsent(unsent);
	if (unsent->count == MAX_UNSENT)
		return;
	GROW(unsent->at, unsent->capacity, unsent->count + 1);
	unsent->at[unsent->count++] = *said;
	said->traceparent = NULL;
}

bool why_feed_operation(struct why *why, const struct trace_record *record)
{
	const struct trace_event *event = record->event;
	struct trace_bytes traceparent;
	struct why_thread *thread;
	struct said said;

	if (event->fixed_size < sizeof(said.record))
		return false;
	said = (struct said){ .is_reply = !strcmp(event->name, OPERATION_REPLY_EVENT) };
	if (!said.is_reply && strcmp(event->name, OPERATION_REQUEST_EVENT) != 0)
		return false;
	thread = why_thread_of(why, record);
	memcpy(&said.record, record->data, sizeof(said.record));
	if (thread->idle || (record->flags & TRACE_RECORD_LATE) ||
	    said.record.protocol >= OPERATION_PROTOCOLS)
		return true;
	said.text = text_of(why, record, said.record.text);
	traceparent = trace_slice(record, said.record.traceparent);
	if (traceparent.size == OPERATION_TRACEPARENT_SIZE)
		said.traceparent = xstrndup(traceparent.data, traceparent.size);
	if (said.record.flags & OPERATION_RECEIVED)
		take_received(why, thread, &said);
	else
		keep_for_send(why, thread, &said);
	free(said.traceparent);
	return true;
}

static bool has_size_of(const struct operation_record *record, const struct etap_ev_message *send)
{
	if (record->transport == OPERATION_OVER_UDP)
		return record->bytes == send->bytes;
	if (record->transport == OPERATION_OVER_UNIX)
		return record->bytes == send->bytes ||
		       (record->bytes > send->bytes && send->bytes > LONGEST_WHOLE_SEND);
	return true;
}

/* The records of @send, which the caller is to clear; or NULL. */
static struct unsent *records_of(const struct why *why, const struct why_thread *thread,
				 const struct connection *connection,
				 const struct etap_ev_message *send)
{
	struct unsent *unsent = map_get(&why->connections.unsent, thread->id);

	if (!unsent || !unsent->count)
		return NULL;
	if (fits(connection, &unsent->at[0].record) && has_size_of(&unsent->at[0].record, send))
		return unsent;
	clear_unsent(unsent);
	return NULL;
}

bool why_operations_ask(struct why *why, struct why_thread *thread, struct connection *connection,
			const struct etap_ev_message *send, struct byte_range bytes)
{
	struct unsent *unsent = records_of(why, thread, connection, send);
	const struct message message = {
		.bytes = bytes,
		.time = why->now,
		.sender = thread->id,
		.job = thread->job,
		.job_guessed = thread->open_jobs > 1 && thread->job != thread->voucher_job,
	};
	bool asked = false;

	for (size_t i = 0; unsent && i < unsent->count; i++) {
		struct said *said = &unsent->at[i];

		if (!is_of_its_view(why, connection, said))
			continue;
		if (said->is_reply)
			why_operation_answered(why, connection, said,
					       (struct message_brief){ .time = why->now }, true);
		else
			why_operation_asked(why, connection, said, &message);
		asked |= !said->is_reply;
	}
	if (unsent)
		clear_unsent(unsent);
	return asked;
}

/* A send that ends no reply is a piece of the oldest, unless replies come in any order. */
static struct job *framed_job(struct why *why, struct connection *connection,
			      const struct unsent *unsent)
{
	for (size_t i = 0; unsent && i < unsent->count; i++) {
		const struct said *said = &unsent->at[i];
		struct job *job = said->is_reply && is_of_its_view(why, connection, said) ?
					  why_operation_job(why, connection, said->record.number) :
					  NULL;

		if (job)
			return job;
	}
	return why_has_streams(connection) ? NULL : why_oldest_operation(why, connection);
}

struct job *why_operations_answer(struct why *why, struct why_thread *thread,
				  struct connection *connection, const struct etap_ev_message *send)
{
	struct unsent *unsent = records_of(why, thread, connection, send);
	const struct message_brief by = { .time = why->now, .sender = thread->id };
	struct job *job;

	if (why_is_framed(connection)) {
		job = framed_job(why, connection, unsent);
		why_framed_reply_sent(why, thread, connection, job);
	} else {
		job = why_reply_sent(why, thread, connection, send->flags & ETAP_IPC_PART);
	}
	for (size_t i = 0; unsent && i < unsent->count; i++)
		if (unsent->at[i].is_reply && is_of_its_view(why, connection, &unsent->at[i]))
			why_operation_answered(why, connection, &unsent->at[i], by, false);
	if (unsent)
		clear_unsent(unsent);
	return job;
}

static bool drop_if_unused(struct map_slot *slot, void *why)
{
	const struct unsent *unsent = slot->pointer;

	if (unsent->count && why_thread(why, slot->key))
		return false;
	free_unsent(slot->pointer);
	return true;
}

void why_operation_records_sweep(struct why *why)
{
	map_remove_if(&why->connections.unsent, drop_if_unused, why);
}

void why_operation_records_free(struct connections *connections)
{
	map_free_with(&connections->unsent, free_unsent);
	map_free(&connections->operation_texts);
}
