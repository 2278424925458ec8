// SPDX-License-Identifier: MIT
/* The table of conversations, and the matching of each one's replies with its requests. */
#include "capture/operations/conversation.h"

#include <stdlib.h>

#include "trace/clock.h"
#include "trace/limit.h"
#include "util/xtable.h"

/* A quiet connection takes about 250 bytes. When they all take more, the longest idle go. */
#define MAX_BYTES LIMIT(256UL << 20)
/* What malloc(), the table, and HPACK's usual two tables of 4 KiB add. */
#define OVERHEAD 64
#define HPACK_BYTES 16384
/* A deeper pipeline's replies are not matched. */
#define MAX_OPEN LIMIT(4096)

_Static_assert(CHUNK_TCP == (int)OPERATION_OVER_TCP && CHUNK_UNIX == (int)OPERATION_OVER_UNIX &&
		       CHUNK_UDP == (int)OPERATION_OVER_UDP && CHUNK_TLS == (int)OPERATION_OVER_TLS,
	       "a chunk's transport becomes a record's");

struct texts *conversation_texts(const struct conversation *conversation)
{
	return conversation->all->texts;
}

void conversation_record(struct conversation *conversation, bool is_reply,
			 struct operation_record record, const char *traceparent)
{
	const struct conversations *all = conversation->all;
	const struct chunk *chunk = all->chunk;
	const bool received = chunk->flags & CHUNK_RECEIVED;

	if (!is_reply && conversation->state && !conversation_follows_replies(conversation))
		record.flags = 0;
	record.conversation = conversation->id;
	record.transport = chunk->transport;
	record.flags |= received ? OPERATION_RECEIVED : 0;
	if (chunk->transport != CHUNK_TCP)
		record.bytes = chunk->offset + chunk->size;
	if (chunk->transport == CHUNK_TLS || (all->ends_apart && chunk->transport != CHUNK_UDP)) {
		const bool from_client = (chunk->flags & CHUNK_FROM_SERVER) == conversation->client;

		record.view = from_client != received ? OPERATION_AT_CLIENT : OPERATION_AT_SERVER;
	}
	all->texts->sink.record(all->texts->sink.context, is_reply, &record, traceparent);
}

static uint32_t count_open(const struct conversation *conversation)
{
	return conversation->next_number - conversation->oldest;
}

static struct open_request *open_request(const struct conversation *conversation, uint32_t number)
{
	return &conversation->open[number & (conversation->open_capacity - 1)];
}

static void grow_open(struct conversation *conversation)
{
	const uint32_t capacity = conversation->open_capacity ? 2 * conversation->open_capacity : 4;
	struct open_request *open = xcalloc(capacity, sizeof(*open));

	for (uint32_t number = conversation->oldest; number != conversation->next_number; number++)
		open[number & (capacity - 1)] = *open_request(conversation, number);
	free(conversation->open);
	conversation->all->bytes += (capacity - conversation->open_capacity) * sizeof(*open);
	conversation->open = open;
	conversation->open_capacity = capacity;
}

bool conversation_follows_replies(const struct conversation *conversation)
{
	return conversation->streams[!conversation->client].followed;
}

bool conversation_awaits_only_one(const struct conversation *conversation)
{
	return count_open(conversation) == 1 &&
	       !open_request(conversation, conversation->oldest)->overlapped;
}

/*
 * A client that has heard whole messages and then asks again has had its reply, whatever its parser
 * made of them. Were it still awaited, each later reply would go to the request before its own.
 */
static bool has_overlooked_an_end(const struct conversation *conversation)
{
	const struct stream *replies = &conversation->streams[!conversation->client];

	return conversation_awaits_only_one(conversation) && conversation->heard &&
	       !replies->skip && !replies->nr_held;
}

void conversation_ask(struct conversation *conversation, struct request request)
{
	struct operation_record record = { .number = conversation->next_number,
					   .text = request.text,
					   .protocol = conversation->protocol->id };
	bool overlaps;

	if (has_overlooked_an_end(conversation)) {
		memset(conversation->reply_state, 0, conversation->protocol->reply_state_size);
		conversation->oldest++;
		conversation->sure = false;
	}
	conversation->heard = false;
	if (count_open(conversation) == MAX_OPEN)
		conversation_lose_replies(conversation);
	if (count_open(conversation) == conversation->open_capacity)
		grow_open(conversation);
	overlaps = count_open(conversation);
	if (overlaps) {
		open_request(conversation, record.number - 1)->overlapped = true;
		record.flags = OPERATION_OVERLAPS | (conversation->sure ? 0 : OPERATION_UNSURE);
	}
	*open_request(conversation, conversation->next_number++) =
		(struct open_request){ request.kind, overlaps };
	if (!conversation_follows_replies(conversation))
		conversation->oldest = conversation->next_number;
	conversation_record(conversation, false, record, request.traceparent);
}

uint8_t *conversation_open(struct conversation *conversation, int index)
{
	const uint32_t place = index < 0 ? count_open(conversation) + index : (uint32_t)index;

	if (place >= count_open(conversation))
		return NULL;
	return &open_request(conversation, conversation->oldest + place)->kind;
}

static void record_reply(struct conversation *conversation, uint32_t text, uint8_t flags)
{
	conversation_record(conversation, true,
			    (struct operation_record){ .number = conversation->oldest,
						       .text = text,
						       .protocol = conversation->protocol->id,
						       .flags = flags },
			    NULL);
}

void conversation_status(struct conversation *conversation, uint32_t text, bool failed)
{
	if (count_open(conversation))
		record_reply(conversation, text,
			     OPERATION_GOES_ON | (failed ? OPERATION_FAILED : 0));
}

/* The messages themselves show where a reply ends that is the only one to be awaited. */
void conversation_answer(struct conversation *conversation)
{
	if (!count_open(conversation))
		return;
	if (open_request(conversation, conversation->oldest)->overlapped)
		record_reply(conversation, 0, 0);
	conversation->oldest++;
}

void conversation_answer_after(struct conversation *conversation)
{
	conversation->answers_after_skip = count_open(conversation);
}

void conversation_lose_replies(struct conversation *conversation)
{
	struct stream *replies = &conversation->streams[!conversation->client];
	const bool are_awaited = count_open(conversation) &&
				 open_request(conversation, conversation->oldest)->overlapped;

	if (conversation->state && replies->followed &&
	    (are_awaited || conversation->protocol->has_streams))
		record_reply(conversation, 0, OPERATION_LOST_TRACK);
	conversation->sure &= !are_awaited;
	conversation->oldest = conversation->next_number;
	conversation->answers_after_skip = replies->followed = false;
}

void conversation_ignore_replies(struct conversation *conversation)
{
	conversation_lose_replies(conversation);
	conversation->ignores_replies = true;
}

static uint64_t statement_key(const struct conversation *conversation, const void *name,
			      size_t size)
{
	const uint64_t parts[] = { conversation->key, intern_hash(name, size) };

	return intern_hash(parts, sizeof(parts));
}

void conversation_prepare(struct conversation *conversation, const void *name, size_t name_size,
			  const char *text, size_t size)
{
	statements_put(conversation->all->statements, statement_key(conversation, name, name_size),
		       conversation->all->chunk->time, text, size);
}

const char *conversation_prepared(struct conversation *conversation, const void *name,
				  size_t name_size)
{
	return statements_get(conversation->all->statements,
			      statement_key(conversation, name, name_size), conversation->gap_at,
			      conversation->all->chunk->time);
}

static size_t state_bytes(const struct protocol *protocol)
{
	return protocol->request_state_size + protocol->reply_state_size +
	       (protocol->release ? HPACK_BYTES : 0);
}

void conversation_start(struct conversation *conversation, const struct protocol *protocol)
{
	size_t aligned;

	if (conversation->state) {
		if (conversation->protocol->release)
			conversation->protocol->release(conversation->state);
		free(conversation->state);
		conversation->all->bytes -= state_bytes(conversation->protocol);
		conversation->state = NULL;
	}
	if (!protocol)
		return;
	conversation->protocol = protocol;
	aligned = (protocol->request_state_size + 7) & ~7UL;
	conversation->state = xcalloc(1, aligned + protocol->reply_state_size + 1);
	conversation->reply_state = (char *)conversation->state + aligned;
	conversation->all->bytes += state_bytes(protocol);
}

static void free_conversation(void *pointer)
{
	struct conversation *conversation = pointer;

	conversation_start(conversation, NULL);
	streams_free(conversation);
	conversation->all->bytes -= sizeof(*conversation) + OVERHEAD +
				    conversation->open_capacity * sizeof(*conversation->open);
	free(conversation->open);
	free(conversation);
}

static bool drop_if_idle(struct map_slot *slot, void *since)
{
	struct conversation *conversation = slot->pointer;

	if (conversation->used > *(uint64_t *)since)
		return false;
	free_conversation(conversation);
	return true;
}

static void make_room(struct conversations *all, uint64_t now)
{
	all->has_forgotten = true;
	for (uint64_t idle = 600 * NS_PER_S; all->bytes > MAX_BYTES / 2; idle /= 4) {
		uint64_t since = idle ? now - (idle < now ? idle : now) : UINT64_MAX;

		map_remove_if(&all->by_key, drop_if_idle, &since);
	}
}

/* TCP and unix sockets leave the top byte of a key free, and OpenSSL's addresses the low bits. */
static uint64_t key_of(const struct conversations *all, const struct chunk *chunk)
{
	const bool at_server =
		!(chunk->flags & CHUNK_RECEIVED) == !!(chunk->flags & CHUNK_FROM_SERVER);

	if (chunk->transport == CHUNK_TLS)
		return chunk->conversation ^ 7;
	return chunk->conversation | (uint64_t)chunk->transport << 56 |
	       (uint64_t)(all->ends_apart && at_server) << 60;
}

static __attribute__((noinline)) struct conversation *add(struct conversations *all, uint64_t key,
							  const struct chunk *chunk)
{
	struct conversation *conversation = xmalloc(sizeof(*conversation));

	*conversation = (struct conversation){
		.all = all,
		.key = key,
		.id = chunk->transport == CHUNK_TCP ? chunk->conversation : ++all->last_serial,
		.used = chunk->time,
		.latest = CHUNK_FROM_SERVER,
		.knows_client = chunk->transport != CHUNK_TLS,
		.sure = chunk->transport == CHUNK_TCP && !chunk->offset,
	};
	all->bytes += sizeof(*conversation) + OVERHEAD;
	xmap_insert(&all->by_key, key)->pointer = conversation;
	/* It may have been forgotten with requests open. */
	if (all->has_forgotten && chunk->offset && chunk->transport == CHUNK_TCP)
		conversation_record(conversation, true,
				    (struct operation_record){ .flags = OPERATION_LOST_TRACK },
				    NULL);
	return conversation;
}

static __attribute__((noinline)) void feed_datagram(struct conversations *all,
						    const struct chunk *chunk)
{
	struct conversation datagram = { .all = all };

	if ((chunk->flags & CHUNK_FIRST) && !(chunk->flags & CHUNK_UNREADABLE))
		dns_datagram(&datagram,
			     (struct view){ (const uint8_t *)(chunk + 1), chunk->kept, true });
}

void conversations_feed(struct conversations *all, const struct chunk *chunk)
{
	const uint64_t key = key_of(all, chunk);
	struct conversation *conversation;

	all->chunk = chunk;
	if (chunk->transport == CHUNK_UDP) {
		feed_datagram(all, chunk);
		return;
	}
	if (all->bytes > MAX_BYTES)
		make_room(all, chunk->time);
	conversation = map_get(&all->by_key, key);
	if (chunk->flags & CHUNK_CLOSED) {
		if (conversation)
			free_conversation(map_take(&all->by_key, key));
		return;
	}
	conversation = conversation ?: add(all, key, chunk);
	/* TCP's own numbers show what is missing. */
	if (conversation->used < all->lost_at && chunk->transport != CHUNK_TCP) {
		streams_lose(conversation);
		conversation->gap_at = all->sparse ? 0 : chunk->time;
	}
	conversation->used = chunk->time;
	if (chunk->time >= all->lost_at || chunk->transport == CHUNK_TCP)
		streams_feed(conversation, chunk);
}

void conversations_free(struct conversations *all)
{
	map_free_with(&all->by_key, free_conversation);
	all->lost_at = 0;
	all->has_forgotten = false;
}
