// SPDX-License-Identifier: MIT
/* Joins receives to their sends, learns who woke a reader, and tells clients from servers. */
#include <stdio.h>

#include "analysis/why/operations.h"

/* The longest that a sender, if preempted, takes from a wake-up to the record of its signal. */
#define SIGNAL_LAG (NS_PER_S / 4)

static struct connection *connection_of(struct why *why, const struct etap_ev_message *data,
					bool sending)
{
	unsigned int end = data->end & 1;
	struct connection *connection;

	if (!data->channel)
		return NULL;
	connection = why_connection_of(why, data->channel, end, sending ? end : !end);
	/* If its name was lost, nothing says which end asks and which answers. */
	connection->oneway = (data->flags & ETAP_IPC_ONEWAY) || !connection->type;
	if (sending || !connection->peer_maybe_remote || connection->peer_known_remote)
		return connection;
	/* An end counts as remote only until a socket is seen there. */
	why_connection_rename(why, connection, end);
	connection->peer_maybe_remote &= !data->id;
	connection->peer_known_remote = connection->peer_maybe_remote;
	return connection;
}

static void swap_roles(struct why *why, struct connection *connection)
{
	why_job_close(why, why_job(why, connection->job));
	connection->job = connection->unread_job = 0;
	connection->asked.time = 0;
	connection->service = &connection->own_service;
	connection->pushed = false;
	connection->client_end ^= 1;
	connection->roles_guessed = true;
}

static void copy_text(struct message *message, const struct trace_record *record)
{
	const struct etap_ev_message *data = record->data;
	struct trace_bytes text = trace_slice(record, data->payload);

	message->text_size = earlier(text.size, sizeof(message->text));
	memcpy(message->text, text.data, message->text_size);
}

/* Whether @sleep, which may be NULL, is over, and no message or signal has shown what ended it. */
static bool has_ended_unexplained(const struct why_thread *thread, const struct segment *sleep)
{
	return sleep && sleep != last_segment(thread) && !(sleep->flags & SEGMENT_WAKER_CONFIRMED);
}

/* A signal's record follows the wake-up that it caused. */
static void signal_sent(struct why *why, struct why_thread *thread,
			const struct etap_ev_message *data)
{
	const struct why_thread *target = map_get(&why->threads_by_key, data->target);
	const struct why_thread *woken = why_thread(why, thread->woke);
	struct segment *sleep = woken ? why_last_sleep(woken) : NULL;
	const char *abbreviation = sigabbrev_np(data->signal);
	char text[16];

	thread->woke = 0;
	if (!has_ended_unexplained(woken, sleep) || why->now - sleep[1].start > SIGNAL_LAG)
		return;
	if (target && target->who.pid != woken->who.pid)
		return;
	if (sleep->state == WHY_ON_TIMER && (data->flags & ETAP_IPC_KERNEL)) {
		sleep->flags |= SEGMENT_BY_SIGNAL | SEGMENT_WAKER_CONFIRMED;
	} else if (sleep->state == WHY_WAITING && sleep->other == thread->id) {
		if (abbreviation)
			snprintf(text, sizeof(text), "SIG%s", abbreviation);
		else
			snprintf(text, sizeof(text), "signal %u", data->signal);
		sleep->flags |= SEGMENT_BY_SIGNAL | SEGMENT_WAKER_CONFIRMED;
		sleep->detail = why_text_id(why, text, strlen(text));
	}
}

/* The end that accepted is the client if it speaks first, for a request that it has just begun. */
static bool hands_out_work(const struct why *why, const struct why_thread *thread,
			   const struct connection *connection)
{
	const struct job *adopted = why_job(why, thread->voucher_job);

	return !connection->spoke[0] && !connection->spoke[1] && adopted &&
	       !adopted->began_earlier && adopted->client == thread->id &&
	       why->now - adopted->start < 10 * NS_PER_MS;
}

/* A child's standard output is a pipe, or one end of a socket pair. */
static bool may_carry_output(const struct connection *connection)
{
	return connection->oneway || (connection->roles_guessed && !connection->spoke[0] &&
				      !connection->spoke[1] && is_stream(connection));
}

void why_feed_send(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	const struct etap_ev_message *data = record->data;
	struct message message = { .time = why->now,
				   .sender = thread->id,
				   .bytes = bytes_of(record) };
	const bool part = data->flags & ETAP_IPC_PART;
	struct connection *connection;
	unsigned int end = data->end & 1;
	struct message *kept;

	if (data->signal)
		signal_sent(why, thread, data);
	if (data->signal || thread->idle || (data->flags & ETAP_IPC_KERNEL))
		return;
	why->counts.messages++;
	connection = connection_of(why, data, true);
	if (connection && may_carry_output(connection))
		message.job = why_errand(why, thread);
	message.reports = message.job;
	if (connection && !connection->oneway && !message.reports) {
		if (end != connection->client_end && hands_out_work(why, thread, connection))
			swap_roles(why, connection);
		why_first_word(why, connection, end);
		message.request = end == connection->client_end;
		if (message.request) {
			message.voucher = data->flags & ETAP_IPC_GUESS ? 0 : data->voucher;
			copy_text(&message, record);
			if (why_operations_ask(why, thread, connection, data, message.bytes) ||
			    !why_needs_operation(why, connection))
				why_request_sent(why, thread, connection, &message, part);
			why_unread_grows(why, connection, message.bytes);
		} else {
			struct job *job = why_operations_answer(why, thread, connection, data);

			why_reply_grows(job, data->bytes);
			message.job = job ? job->id : 0;
			connection->unread_reply += connection->peer_known_remote ? 0 : data->bytes;
		}
		connection->spoke[end] = true;
		connection->last_sent[end] = why->now;
	}
	if (!data->id || (connection && connection->peer_known_remote))
		return;
	kept = sends_add(&why->connections.sends, data->id, data->bytes);
	message.pending = kept->pending;
	*kept = message;
}

/*
 * The first message that a thread reads after a sleep shows what ended it. And if the network
 * did, that is when the message arrived.
 */
static void explain_sleep(struct why_thread *thread, const struct connection *connection,
			  struct message *message)
{
	struct segment *sleep = why_last_sleep(thread);
	bool by_network;

	if (!has_ended_unexplained(thread, sleep) || message->arrived > sleep[1].start)
		return;
	if (sleep->state == WHY_LOCKED_OUT || sleep->state == WHY_ON_DISK)
		return;
	by_network = sleep->flags & SEGMENT_BY_NETWORK;
	if (by_network && connection && connection->peer_known_remote) {
		sleep->state = WHY_ON_NETWORK;
		sleep->other = 0;
		sleep->detail = connection->peer;
		sleep->call = 0;
	} else if (message->sender && message->sender != thread->id &&
		   message->time <= sleep[1].start &&
		   (by_network || sleep->other == message->sender)) {
		/* The kernel delivers on the sender's own time, unless the network took its time. */
		by_network &= sleep->other != message->sender;
		sleep->state = WHY_WAITING;
		sleep->other = message->sender;
		sleep->detail = connection ? connection->kind : 0;
		sleep->sent = message->time;
		sleep->via = message->request ? 0 : message->job;
	} else if (message->sender || !by_network) {
		return;
	}
	sleep->flags = (sleep->flags & ~SEGMENT_GUESS) | SEGMENT_WAKER_CONFIRMED;
	if (by_network && !message->arrived && connection && connection->kind) {
		message->arrived = sleep[1].start;
		message->arrival_guessed = true;
	}
	if (sleep->via && message->arrived >= message->time + NOTABLE_DELAY)
		sleep->sent = message->arrived;
}

/* A new process that connects and then waits long for the first word is a worker. */
static bool waited_for_work(const struct why *why, const struct why_thread *thread,
			    const struct connection *connection, const struct message *message)
{
	const struct segment *sleep = why_last_sleep(thread);
	const struct job *job = why_job(why, message->job);

	return !connection->spoke[connection->client_end] && !connection->roles_guessed && job &&
	       job->began_earlier && thread->born > why->begin && sleep &&
	       sleep->start + NS_PER_S / 2 < message->time;
}

/* The recorder lets its COMMAND start with a message, before that is more than a copy of it. */
static bool is_recorders_handshake(const struct why *why, const struct trace_task *reader,
				   const struct connection *connection,
				   const struct message *message)
{
	const struct why_thread *sender;

	if (!connection->roles_guessed || reader->pid != trace_meta(why->trace)->command_pid)
		return false;
	sender = message->sender ? why_thread(why, message->sender) : NULL;
	if (sender)
		return sender->who.key == reader->parent;
	return !strcmp(reader->comm, trace_task(why->trace, reader->parent, why->now)->comm);
}

/* Takes the bytes of a read out of the table of sends, and says what is known of them. */
static struct message take(struct why *why, const struct trace_record *record)
{
	const struct etap_ev_message *data = record->data;
	struct message *kept = data->id ? sends_find(&why->connections.sends, data->id) : NULL;
	struct message message = kept ? *kept : (struct message){ .time = why->now };

	for (uint32_t bytes = data->bytes; kept;)
		kept = sends_take(&why->connections.sends, kept, &bytes);
	if (record->event->fixed_size >= sizeof(*data))
		message.arrived = earlier(data->arrived, why->now);
	message.bytes = bytes_of(record);
	if (!data->id)
		copy_text(&message, record);
	return message;
}

void why_feed_receive(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	const struct etap_ev_message *data = record->data;
	unsigned int end = data->end & 1;
	struct connection *connection;
	struct message message;

	if (data->signal || thread->idle)
		return;
	message = take(why, record);
	connection = connection_of(why, data, false);
	thread->caller.read_from = 0;
	explain_sleep(thread, connection, &message);
	if (connection && is_recorders_handshake(why, record->task, connection, &message)) {
		why->counts.messages -= !!message.sender;
		connection->asked.time = 0;
		return;
	}
	if (message.reports)
		why_errand_reports(why, thread, message.job, message.sender, message.time);
	if (!connection || connection->oneway || message.reports) {
		why_borrow(why, thread, data, message.sender, message.time);
		return;
	}
	if (!message.sender && message.arrived)
		message.time = message.arrived;
	if (end == connection->client_end && waited_for_work(why, thread, connection, &message)) {
		swap_roles(why, connection);
		message.job = 0;
	}
	why_first_word(why, connection, !end);
	connection->spoke[!end] = true;
	if (end == connection->client_end) {
		connection->unread_reply -= earlier(connection->unread_reply, data->bytes);
		why_reply_read(why, thread, connection, &message);
		if (!message.sender)
			why_reply_grows(why_job(why, connection->job), data->bytes);
	} else {
		why_request_read(why, thread, connection, &message, data->flags & ETAP_IPC_PART);
	}
	connection->last_read[end] = why->now;
	thread->caller.read_from = connection->key;
	thread->caller.read_as_server = end != connection->client_end;
	thread->caller.last_read = (struct message_brief){ message.time, message.arrived,
							   message.sender, message.bytes };
}
