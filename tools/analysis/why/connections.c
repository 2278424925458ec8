// SPDX-License-Identifier: MIT
/* The table of connections: their names, which end is the client, and the service that they reach. */
#include <stdio.h>
#include <stdlib.h>

#include "analysis/why/operations.h"
#include "util/address.h"
#include "trace/limit.h"

/* A connection with no open request is forgotten after this, or when there are too many. */
#define STALE (600 * NS_PER_S)
#define MAX_CONNECTIONS LIMIT(200000)
/* Past this, a connection knows of its server only what it has seen itself. */
#define MAX_SERVICES LIMIT(65536)
#define DNS_PORT 53
/* Marks the key of a connection that has no channel yet. */
#define DIALLED_KEY (0xd1a1edULL << 40)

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

/* Containers use the same ports, so the server's address is part of the key. */
static void find_service(struct why *why, struct connection *connection,
			 const struct etap_channel_end *server)
{
	struct map *services = &why->connections.services;
	uint64_t halves[2], key;

	memcpy(halves, server->address, sizeof(halves));
	key = (halves[0] * 31 + halves[1]) * 31 + connection->name;
	connection->service = map_get(services, key);
	if (!connection->service && services->count < MAX_SERVICES)
		xmap_insert(services, key)->pointer = connection->service =
			xcalloc(1, sizeof(struct service));
	connection->service = connection->service ?: &connection->own_service;
}

void why_connection_name(struct why *why, struct connection *connection,
			 const struct etap_channel_name *name, unsigned int end)
{
	const struct etap_channel_end *server = &name->ends[!connection->client_end];
	const struct etap_channel_end *peer = &name->ends[!end];
	char text[2 * WHY_TEXT_SIZE], address[ADDRESS_TEXT_SIZE];
	const char *kind = kind_of(name);

	connection->type = name->type;
	connection->to_name_server = name->type == ETAP_CHANNEL_UDP && server->port == DNS_PORT;
	connection->loopback = is_loopback(peer) || !memcmp(peer->address, name->ends[end].address,
							    sizeof(peer->address));
	connection->peer_maybe_remote =
		is_inet(name) && (peer->flags & ETAP_END_REMOTE) && !connection->loopback;
	if (connection->peer_maybe_remote && peer == server)
		snprintf(text, sizeof(text), "%s %s", kind,
			 address_text(address, server->address, server->port));
	else if (is_inet(name))
		snprintf(text, sizeof(text), "%s :%u", kind, server->port);
	else
		snprintf(text, sizeof(text), "%s %.*s", kind, (int)sizeof(name->path),
			 name->path[0] ? name->path : "socket pair");
	connection->kind = why_text_id(why, kind, strlen(kind));
	connection->name = why_text_id(why, text, strlen(text));
	if (connection->peer_maybe_remote) {
		address_text(address, peer->address, 0);
		connection->peer = why_text_id(why, address, strlen(address));
	}
	if (is_inet(name) || name->path[0])
		find_service(why, connection, server);
}

static void identify(struct connection *connection, const struct trace_name *name)
{
	const struct etap_channel_name *channel = name->data;
	const unsigned int client = connection->client_end;

	if (channel->type == ETAP_CHANNEL_UDP)
		connection->identity =
			(uint64_t)channel->ends[client].port << 16 | channel->ends[!client].port;
	else if (channel->type == ETAP_CHANNEL_TCP && name->size >= sizeof(*channel))
		connection->identity = (uint64_t)channel->first[0] << 32 | channel->first[1];
}

static const struct trace_name *channel_name(const struct why *why, uint64_t key)
{
	return trace_name(why->trace, ETAP_NAME_CHANNEL, key, why->now);
}

void why_connection_rename(struct why *why, struct connection *connection, unsigned int end)
{
	const struct trace_name *name = channel_name(why, connection->key);

	if (name)
		why_connection_name(why, connection, name->data, end);
}

static struct connection *create(struct why *why, uint64_t key)
{
	struct connection *connection = xcalloc(1, sizeof(*connection));

	connection->key = key;
	connection->used = why->now;
	connection->service = &connection->own_service;
	xmap_insert(&why->connections.by_key, key)->pointer = connection;
	why->grown += sizeof(*connection);
	return connection;
}

struct connection *why_connection_by_first(const struct why *why, uint32_t first)
{
	return map_get(&why->connections.by_first, first);
}

static void number(struct why *why, struct connection *connection, uint32_t first)
{
	connection->first = first;
	if (first)
		xmap_insert(&why->connections.by_first, first)->pointer = connection;
}

struct connection *why_connection_dialled(struct why *why, uint32_t first)
{
	struct connection *connection =
		why_connection(why, DIALLED_KEY | first) ?: create(why, DIALLED_KEY | first);

	number(why, connection, first);
	connection->type = ETAP_CHANNEL_TCP;
	connection->handshake = (struct handshake){ .began = why->now };
	return connection;
}

/* The number of the first byte that a TCP connection's client sent, or 0 if it is not known. */
static uint32_t first_of(const struct trace_name *name)
{
	const struct etap_channel_name *channel = name->data;

	return name->size >= sizeof(*channel) ? channel->first[0] : 0;
}

/* Carries on with the connection whose handshake was seen, if there is one. */
static struct connection *take_up(struct why *why, uint64_t channel, uint32_t first)
{
	struct connection *connection = map_take(&why->connections.by_key, DIALLED_KEY | first);

	if (connection) {
		connection->key = channel;
		xmap_insert(&why->connections.by_key, channel)->pointer = connection;
		why_handshake_ends(why, connection);
	} else {
		connection = create(why, channel);
		number(why, connection, first);
	}
	return connection;
}

struct connection *why_connection_of(struct why *why, uint64_t channel, unsigned int end,
				     unsigned int sender)
{
	struct connection *connection = why_connection(why, channel);
	const struct etap_channel_name *about;
	const struct trace_name *name;

	if (connection && connection->type) {
		connection->used = why->now;
		return connection;
	}
	name = channel_name(why, channel);
	about = name ? name->data : NULL;
	connection = connection ?: take_up(why, channel, name ? first_of(name) : 0);
	connection->used = why->now;
	connection->client_end = sender;
	connection->roles_guessed = true;
	for (unsigned int i = 0; about && i < 2; i++) {
		if ((about->ends[i].flags & ETAP_END_CONNECTED) ||
		    (about->ends[!i].flags & ETAP_END_ACCEPTED)) {
			connection->client_end = i;
			connection->roles_guessed = false;
		}
	}
	if (about) {
		why_connection_name(why, connection, about, end);
		identify(connection, name);
	}
	return connection;
}

uint32_t why_likely_reader(const struct why *why, const struct connection *connection)
{
	const struct job *before = why_job(why, connection->job);
	const struct trace_name *name = channel_name(why, connection->key);
	const struct etap_channel_name *about = name ? name->data : NULL;
	const struct why_thread *reader = NULL;

	if (before && before->reader)
		return before->reader;
	if (about && about->ends[!connection->client_end].owner)
		reader = map_get(&why->threads_by_key, about->ends[!connection->client_end].owner);
	if (connection->service->reader && why_thread(why, connection->service->reader)) {
		const struct why_thread *latest = why_thread(why, connection->service->reader);
		/* Until it is read from, a unix socket is owned by whoever listens: often a master. */
		const bool only_listens =
			reader && !reader->served && connection->type != ETAP_CHANNEL_TCP;

		if (!latest->dead &&
		    (!reader || only_listens || reader->who.pid == latest->who.pid))
			reader = latest;
	}
	return reader && reader->covered ? reader->id : 0;
}

static void free_connection(void *pointer)
{
	struct connection *connection = pointer;

	why_operations_free(connection->operations);
	free(connection->overtaken);
	free(connection);
}

struct staleness {
	struct why *why;
	uint64_t before, oldest;
	bool crowded;
};

static bool is_stale(const struct staleness *stale, const struct connection *connection)
{
	const struct why *why = stale->why;

	if (stale->crowded)
		return connection->used < stale->before;
	if (connection->used + (connection->closed ? QUIET : STALE) > why->now)
		return false;
	if (why_is_framed(connection) && is_open_call(why_oldest_operation(why, connection)))
		return false;
	for (uint32_t i = 0; i < connection->nr_overtaken; i++)
		if (is_open_call(why_job(why, connection->overtaken[i])))
			return false;
	return !is_open_call(why_job(why, connection->job)) &&
	       !is_open_call(why_job(why, connection->unread_job));
}

static bool drop_if_stale(struct map_slot *slot, void *context)
{
	struct staleness *stale = context;
	struct connection *connection = slot->pointer;
	struct map *by_first = &stale->why->connections.by_first;

	if (is_stale(stale, connection)) {
		if (map_get(by_first, connection->first) == connection)
			map_remove(by_first, connection->first);
		free_connection(connection);
		return true;
	}
	if (connection->asked.time && !connection->unread_job)
		stale->oldest = earlier(stale->oldest, connection->asked.time);
	return false;
}

uint64_t why_connections_sweep(struct why *why)
{
	struct map *all = &why->connections.by_key;
	struct staleness stale = { .why = why };
	uint64_t age = earlier(STALE, why->now - why->begin);

	do {
		stale.before = why->now - age + !age;
		stale.oldest = why->now;
		map_remove_if(all, drop_if_stale, &stale);
		stale.crowded = true;
		age /= 2;
	} while (all->count > MAX_CONNECTIONS);
	why_operation_records_sweep(why);
	return stale.oldest;
}

void why_connections_start(struct connections *connections)
{
	*connections = (struct connections){ .sends.entry_size = sizeof(struct message) };
}

void why_connections_free(struct connections *connections)
{
	map_free_with(&connections->by_key, free_connection);
	map_free_with(&connections->services, free);
	map_free(&connections->by_first);
	why_operation_records_free(connections);
	sends_finish(&connections->sends);
}
