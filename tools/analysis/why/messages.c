// SPDX-License-Identifier: MIT
/* Joins receives to their sends, learns who woke a reader, and tells clients from servers. */
#include <arpa/inet.h>
#include <stdio.h>
#include <stdlib.h>

#include "analysis/why/exchange.h"

/* Unread messages and idle connections are forgotten after this, or when there are too many. */
#define STALE (600 * NS_PER_S)
#define MAX_REMEMBERED 200000

static bool is_inet(const struct etap_channel_name *name)
{
	return name->type == ETAP_CHANNEL_TCP || name->type == ETAP_CHANNEL_UDP;
}

static bool is_loopback(const struct etap_channel_end *end)
{
	struct in6_addr address;

	memcpy(&address, end->address, sizeof(address));
	return IN6_IS_ADDR_LOOPBACK(&address) ||
	       (IN6_IS_ADDR_V4MAPPED(&address) && end->address[12] == IN_LOOPBACKNET);
}

static const char *address_of(const struct etap_channel_end *end, char text[INET6_ADDRSTRLEN + 2])
{
	struct in6_addr address;

	memcpy(&address, end->address, sizeof(address));
	if (IN6_IS_ADDR_V4MAPPED(&address))
		return inet_ntop(AF_INET, end->address + 12, text, INET6_ADDRSTRLEN);
	text[0] = '[';
	inet_ntop(AF_INET6, &address, text + 1, INET6_ADDRSTRLEN);
	memcpy(text + strlen(text), "]", 2);
	return text;
}

static const char *kind_of(const struct etap_channel_name *name)
{
	switch (name->type) {
	case ETAP_CHANNEL_PIPE:
		return "pipe";
	case ETAP_CHANNEL_FIFO:
		return "fifo";
	case ETAP_CHANNEL_TCP:
		return "tcp";
	case ETAP_CHANNEL_UDP:
		return "udp";
	case ETAP_CHANNEL_POSIX_QUEUE:
	case ETAP_CHANNEL_SYSV_QUEUE:
		return "queue";
	default:
		return "unix";
	}
}

/* @end is the one that a thread of this machine uses. */
static void name_connection(struct why *why, struct connection *connection,
			    const struct etap_channel_name *name, unsigned int end)
{
	const struct etap_channel_end *server = &name->ends[!connection->client_end];
	const struct etap_channel_end *peer = &name->ends[!end];
	char text[2 * WHY_TEXT_SIZE], address[INET6_ADDRSTRLEN + 2];
	const char *kind = kind_of(name);

	connection->remote = is_inet(name) && (peer->flags & ETAP_END_REMOTE) &&
			     !is_loopback(peer) &&
			     memcmp(peer->address, name->ends[end].address, 16) != 0;
	if (is_inet(name))
		snprintf(text, sizeof(text), "%s %s:%u", kind,
			 connection->remote && peer == server ? address_of(peer, address) : "",
			 server->port);
	else
		snprintf(text, sizeof(text), "%s %.*s", kind, (int)sizeof(name->path),
			 name->path[0] ? name->path : "socket pair");
	connection->kind = why_text_id(why, kind, strlen(kind));
	connection->name = why_text_id(why, text, strlen(text));
	if (connection->remote) {
		address_of(peer, address);
		connection->peer = why_text_id(why, address, strlen(address));
	}
}

static const struct etap_channel_name *channel_name(struct why *why, uint64_t key)
{
	const struct trace_name *name = trace_name(why->trace, ETAP_NAME_CHANNEL, key, why->now);

	return name ? name->data : NULL;
}

static struct connection *connection_of(struct why *why, const struct etap_ev_message *data,
					bool sending)
{
	struct connection *connection = map_get(&why->connections.by_key, data->channel);
	const struct etap_channel_name *name;
	unsigned int end = data->end & 1;

	if (!data->channel)
		return NULL;
	if (connection) {
		connection->used = why->now;
		/* An end counts as remote only until a socket is seen there. */
		if (connection->remote && !connection->far && !sending && data->id) {
			name = channel_name(why, data->channel);
			if (name)
				name_connection(why, connection, name, end);
			connection->remote = false;
		}
		return connection;
	}
	name = channel_name(why, data->channel);
	connection = xcalloc(1, sizeof(*connection));
	connection->key = data->channel;
	connection->used = why->now;
	connection->oneway = data->flags & ETAP_IPC_ONEWAY;
	connection->client_end = sending ? end : !end;
	connection->roles_guessed = true;
	for (unsigned int i = 0; name && i < 2; i++) {
		if ((name->ends[i].flags & ETAP_END_CONNECTED) ||
		    (name->ends[!i].flags & ETAP_END_ACCEPTED)) {
			connection->client_end = i;
			connection->roles_guessed = false;
		}
	}
	if (name)
		name_connection(why, connection, name, end);
	xmap_insert(&why->connections.by_key, data->channel)->pointer = connection;
	why->grown += sizeof(*connection);
	return connection;
}

static void swap_roles(struct why *why, struct connection *connection)
{
	why_job_close(why, why_job(why, connection->job));
	connection->job = 0;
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
	if (!sleep || (sleep->flags & SEGMENT_WAKER_CONFIRMED) || sleep == last_segment(woken) ||
	    (target && target->who.pid != woken->who.pid) ||
	    why->now - sleep[1].start > NS_PER_S / 4)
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

void why_feed_send(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	const struct etap_ev_message *data = record->data;
	struct message message = { .time = why->now, .sender = thread->id, .unread = data->bytes };
	struct connection *connection;
	unsigned int end = data->end & 1;
	struct message *kept;

	if (data->signal)
		signal_sent(why, thread, data);
	if (data->signal || thread->idle || (data->flags & ETAP_IPC_KERNEL))
		return;
	why->counts.messages++;
	connection = connection_of(why, data, true);
	if (connection && !connection->oneway) {
		if (end != connection->client_end && hands_out_work(why, thread, connection))
			swap_roles(why, connection);
		message.request = end == connection->client_end;
		if (message.request) {
			message.job = thread->job;
			message.job_guessed =
				thread->open_jobs > 1 && thread->job != thread->voucher_job;
			message.voucher = data->flags & ETAP_IPC_GUESS ? 0 : data->voucher;
			message.lost_before = why->counts.lost;
			message.answers_push = thread->read_push && connection->pushed;
			copy_text(&message, record);
			if (connection->remote && !connection->asked.sender) {
				connection->asked = message;
				connection->asked_id = data->id;
			}
		} else {
			const struct job *job = why_reply_sent(why, thread, connection);

			message.job = job ? job->id : 0;
			connection->unread_reply += connection->far ? 0 : data->bytes;
		}
		connection->spoke[end] = true;
	}
	if (!data->id || (connection && connection->far))
		return;
	kept = map_get(&why->connections.messages, data->id);
	if (kept) {
		kept->unread += data->bytes;
		return;
	}
	kept = xmalloc(sizeof(*kept));
	*kept = message;
	xmap_insert(&why->connections.messages, data->id)->pointer = kept;
	why->grown += sizeof(*kept) / 4;
}

/* The first message that a thread reads after a sleep shows what ended it. */
static void explain_sleep(struct why_thread *thread, const struct connection *connection,
			  const struct message *message)
{
	struct segment *sleep = why_last_sleep(thread);
	bool by_network;

	if (!sleep || (sleep->flags & SEGMENT_WAKER_CONFIRMED) || sleep == last_segment(thread) ||
	    sleep->state == WHY_LOCKED_OUT || sleep->state == WHY_ON_DISK)
		return;
	by_network = sleep->flags & SEGMENT_BY_NETWORK;
	if (by_network && connection && connection->far) {
		sleep->state = WHY_ON_NETWORK;
		sleep->other = 0;
		sleep->detail = connection->peer;
	} else if (message->sender && message->sender != thread->id &&
		   message->time <= sleep[1].start &&
		   (by_network || sleep->other == message->sender)) {
		sleep->state = WHY_WAITING;
		sleep->other = message->sender;
		sleep->detail = connection ? connection->kind : 0;
		sleep->sent = message->time;
		sleep->via = message->request ? 0 : message->job;
	} else {
		return;
	}
	sleep->flags = (sleep->flags & ~SEGMENT_GUESS) | SEGMENT_WAKER_CONFIRMED;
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

void why_feed_receive(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	const struct etap_ev_message *data = record->data;
	struct message *kept = map_get(&why->connections.messages, data->id);
	struct message message = kept ? *kept : (struct message){ .time = why->now };
	unsigned int end = data->end & 1;
	struct connection *connection;

	if (data->signal || thread->idle)
		return;
	if (kept && kept->unread <= data->bytes)
		free(map_take(&why->connections.messages, data->id));
	else if (kept)
		kept->unread -= data->bytes;
	connection = connection_of(why, data, false);
	if (connection && connection->remote && !data->id) {
		connection->far = true;
		free(map_take(&why->connections.messages, connection->asked_id));
	}
	if (!data->id)
		copy_text(&message, record);
	explain_sleep(thread, connection, &message);
	if (!connection || connection->oneway) {
		why_borrow(why, thread, data, message.sender, message.time);
		return;
	}
	if (end == connection->client_end && waited_for_work(why, thread, connection, &message)) {
		swap_roles(why, connection);
		message.job = 0;
	}
	connection->spoke[!end] = true;
	if (end == connection->client_end) {
		connection->unread_reply -= earlier(connection->unread_reply, data->bytes);
		why_reply_read(why, thread, connection, &message);
		return;
	}
	/* Bytes whose send has no record were queued before the capture, unless it was lost. */
	if (!data->id && !connection->far && !why->blind_until && !connection->job)
		message.time = why->begin;
	why_request_read(why, thread, connection, &message, data->flags & ETAP_IPC_PART);
}

void why_connections_start(struct connections *connections)
{
	*connections = (struct connections){ 0 };
}

void why_connections_free(struct connections *connections)
{
	map_free_with(&connections->by_key, free);
	map_free_with(&connections->messages, free);
}

struct staleness {
	uint64_t before, oldest;
};

static bool drop_message(struct map_slot *slot, void *context)
{
	struct staleness *stale = context;
	struct message *message = slot->pointer;

	if (message->time < stale->before) {
		free(message);
		return true;
	}
	if (message->request)
		stale->oldest = earlier(stale->oldest, message->time);
	return false;
}

static bool drop_connection(struct map_slot *slot, void *context)
{
	struct staleness *stale = context;
	struct connection *connection = slot->pointer;

	if (connection->used < stale->before) {
		free(connection);
		return true;
	}
	if (connection->asked.sender && connection->remote)
		stale->oldest = earlier(stale->oldest, connection->asked.time);
	return false;
}

static uint64_t sweep(struct why *why, struct map *map, bool (*drop)(struct map_slot *, void *))
{
	struct staleness stale;
	uint64_t age = earlier(STALE, why->now - why->begin);

	do {
		stale.before = why->now - age + !age;
		stale.oldest = why->now;
		map_remove_if(map, drop, &stale);
		age /= 2;
	} while (map->count > MAX_REMEMBERED);
	return stale.oldest;
}

uint64_t why_messages_sweep(struct why *why)
{
	uint64_t oldest = sweep(why, &why->connections.messages, drop_message);

	return earlier(oldest, sweep(why, &why->connections.by_key, drop_connection));
}
