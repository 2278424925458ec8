// SPDX-License-Identifier: MIT
/*
 * Joins the chunks of each direction into a stream for its parser. After bytes that are missing or
 * fit nothing, parsing starts again only where a client begins a call after its server has spoken.
 */
#include <stdlib.h>

#include "capture/operations/conversation.h"
#include "util/alloc.h"

static const struct protocol *const protocols[] = {
	&http1_protocol, &http2_protocol,     &postgres_protocol, &mysql_protocol,
	&redis_protocol, &memcached_protocol, &dns_protocol,
};

static bool is_clients(const struct conversation *conversation, const struct stream *stream)
{
	return stream == &conversation->streams[conversation->client];
}

static void drop_held(struct conversation *conversation, struct stream *stream)
{
	conversation->all->bytes -= stream->held ? PROTOCOL_VIEW : 0;
	free(stream->held);
	stream->held = NULL;
	stream->nr_held = 0;
}

static void follow(struct conversation *conversation, struct stream *stream)
{
	drop_held(conversation, stream);
	stream->skip = 0;
	stream->followed = true;
}

static void lose(struct conversation *conversation, struct stream *stream)
{
	if (!is_clients(conversation, stream))
		conversation_lose_replies(conversation);
	else if (conversation->state && conversation->protocol->has_streams)
		conversation_lose_replies(conversation);
	stream->followed = false;
}

/* A connection keeps its protocol, so that no value in it can pass for another. HTTP may upgrade. */
static bool may_speak(const struct conversation *conversation, const struct protocol *protocol)
{
	const struct protocol *known = conversation->all->only ?: conversation->protocol;

	return !known || known == protocol ||
	       (known == &http1_protocol && protocol == &http2_protocol);
}

static enum fit recognise(struct conversation *conversation, struct view in)
{
	enum fit best = FITS_NOT;

	for (size_t i = 0; i < ARRAY_SIZE(protocols) && in.size; i++) {
		const enum fit fit = may_speak(conversation, protocols[i]) ?
					     protocols[i]->recognise(in) :
					     FITS_NOT;

		if (fit == FITS) {
			conversation_start(conversation, protocols[i]);
			conversation->knows_client = true;
			if (!conversation->ignores_replies)
				follow(conversation, &conversation->streams[!conversation->client]);
			return FITS;
		}
		best = fit > best ? fit : best;
	}
	return best;
}

static int64_t parse_once(struct conversation *conversation, const struct stream *stream,
			  struct view in)
{
	if (!is_clients(conversation, stream))
		return conversation->protocol->reply(conversation, conversation->reply_state, in);
	if (!conversation->state) {
		const enum fit fit = recognise(conversation, in);

		if (fit != FITS)
			return fit == MAY_FIT ? NEED_MORE : NO_FIT;
	}
	return conversation->protocol->request(conversation, conversation->state, in);
}

/* Passes over up to @size bytes that the parser has no use for. Returns how many. */
static inline size_t pass_over(struct conversation *conversation, struct stream *stream,
			       size_t size)
{
	if (size > stream->skip)
		size = stream->skip;
	stream->skip -= size;
	if (!stream->skip && conversation->answers_after_skip &&
	    !is_clients(conversation, stream)) {
		conversation->answers_after_skip = false;
		conversation_answer(conversation);
	}
	return size;
}

/* Returns how many of the bytes are used up. With @at_gap, the parser also learns that none follow. */
static size_t parse(struct conversation *conversation, struct stream *stream, const uint8_t *data,
		    size_t size, bool at_gap)
{
	size_t done = stream->skip ? pass_over(conversation, stream, size) : 0;

	while (stream->followed && !stream->skip && (done < size || at_gap)) {
		const bool fills_view = size - done >= PROTOCOL_VIEW;
		const struct view in = { data + done, fills_view ? PROTOCOL_VIEW : size - done,
					 fills_view || at_gap };
		const int64_t used = parse_once(conversation, stream, in);

		if (used == NEED_MORE && !in.cut)
			return done;
		if (used <= 0) {
			lose(conversation, stream);
			break;
		}
		stream->skip = used;
		done += pass_over(conversation, stream, size - done);
	}
	return size;
}

static void hold(struct conversation *conversation, struct stream *stream, const uint8_t *data,
		 size_t size)
{
	if (!stream->held) {
		stream->held = xmalloc(PROTOCOL_VIEW);
		conversation->all->bytes += PROTOCOL_VIEW;
	}
	memcpy(stream->held + stream->nr_held, data, size);
	stream->nr_held += size;
}

static void parse_held(struct conversation *conversation, struct stream *stream, bool at_gap)
{
	const size_t used = parse(conversation, stream, stream->held ?: (const uint8_t *)"",
				  stream->nr_held, at_gap);

	stream->nr_held -= used;
	if (stream->nr_held)
		memmove(stream->held, stream->held + used, stream->nr_held);
	else
		drop_held(conversation, stream);
}

static void take_bytes(struct conversation *conversation, struct stream *stream,
		       const uint8_t *data, size_t size)
{
	size_t used;

	while (stream->nr_held && size && stream->followed) {
		used = PROTOCOL_VIEW - stream->nr_held;
		used = used < size ? used : size;
		hold(conversation, stream, data, used);
		parse_held(conversation, stream, false);
		data += used;
		size -= used;
	}
	used = parse(conversation, stream, data, size, false);
	if (used < size)
		hold(conversation, stream, data + used, size - used);
}

/* Bytes that were not kept do no harm where the parser would have skipped them. */
static void take_gap(struct conversation *conversation, struct stream *stream, size_t size)
{
	if (stream->followed && !stream->skip)
		parse_held(conversation, stream, true);
	if (stream->followed && pass_over(conversation, stream, size) < size)
		lose(conversation, stream);
}

void streams_lose(struct conversation *conversation)
{
	lose(conversation, &conversation->streams[!conversation->client]);
	lose(conversation, &conversation->streams[conversation->client]);
	conversation->sure = false;
	conversation->latest = conversation->client;
}

/* A call begins at the stream's position, and the other end has spoken since the last one. */
static void take_turn(struct conversation *conversation, struct stream *stream)
{
	struct stream *other = &conversation->streams[stream == conversation->streams];

	if (!conversation->knows_client) {
		other->followed = false;
		conversation->client = stream - conversation->streams;
	}
	if (!is_clients(conversation, stream))
		return;
	if (!stream->followed || !conversation->state) {
		conversation_lose_replies(conversation);
		conversation_start(conversation, NULL);
		follow(conversation, stream);
	} else if (!other->followed && !conversation->ignores_replies &&
		   !conversation->protocol->has_streams) {
		memset(conversation->reply_state, 0, conversation->protocol->reply_state_size);
		follow(conversation, other);
	}
}

static uint32_t position_of(struct stream *stream, const struct chunk *chunk)
{
	if (chunk->transport == CHUNK_TCP)
		return chunk->offset;
	if (chunk->flags & CHUNK_FIRST) {
		stream->call_start = stream->call_end;
		stream->call_end += chunk->size;
	}
	return stream->call_start + chunk->offset;
}

static bool shows_missed_replies(const struct conversation *conversation, const struct chunk *chunk)
{
	return chunk->replied &&
	       (int32_t)(chunk->replied - conversation->streams[CHUNK_FROM_SERVER].position) > 0;
}

/*
 * Bytes of a reply may pass no hook, as with sendfile() before Linux 6.5. TCP says how many did. Elsewhere,
 * a client that speaks in the middle of its only reply has had the rest.
 */
static void catch_up_on_replies(struct conversation *conversation, const struct chunk *chunk)
{
	struct stream *replies = &conversation->streams[!conversation->client];

	if (chunk->transport != CHUNK_TCP) {
		if (replies->followed && replies->skip &&
		    conversation_awaits_only_one(conversation))
			lose(conversation, replies);
	} else if (shows_missed_replies(conversation, chunk)) {
		take_gap(conversation, replies, chunk->replied - replies->position);
		replies->position = chunk->replied;
		replies->started = true;
		conversation->latest = !conversation->client;
	}
}

/* Of a sparse conversation, only a request and the start of its reply belong together. */
static void leap(struct conversation *conversation, struct stream *stream)
{
	stream->started = false;
	if (is_clients(conversation, stream))
		streams_lose(conversation);
}

static __attribute__((noinline)) void feed_any(struct conversation *conversation,
					       const struct chunk *chunk)
{
	const uint8_t side = chunk->flags & CHUNK_FROM_SERVER;
	struct stream *stream = &conversation->streams[side];
	const uint32_t kept = chunk->flags & CHUNK_UNREADABLE ? 0 : chunk->kept;
	const uint32_t covered = chunk->flags & CHUNK_LAST ? chunk->size : chunk->kept;
	uint32_t position, seen;
	bool is_turn;

	if (chunk->flags & CHUNK_SHORT) {
		stream->call_end = stream->call_start + chunk->size;
		return;
	}
	if (conversation->all->sparse)
		leap(conversation, stream);
	else if (is_clients(conversation, stream))
		catch_up_on_replies(conversation, chunk);
	is_turn = conversation->latest != side;
	position = position_of(stream, chunk);
	if (!stream->started) {
		stream->started = true;
		stream->position = position;
		is_turn |= conversation->all->sparse || !conversation->streams[!side].started;
	}
	if ((int32_t)(position - stream->position) > 0) {
		take_gap(conversation, stream, position - stream->position);
		stream->position = position;
		if (is_clients(conversation, stream))
			conversation->gap_at = chunk->time;
		/* The missing bytes may have begun a message that goes on here. */
		is_turn = false;
	}
	/* What a send did not take is offered again, and what was sent here may be read here too. */
	seen = stream->position - position;
	if (seen >= covered)
		return;
	if (is_turn && !seen && (chunk->flags & CHUNK_FIRST))
		take_turn(conversation, stream);
	conversation->latest = side;
	conversation->heard |= !is_clients(conversation, stream);
	stream->position = position + covered;
	if (seen < kept && stream->followed)
		take_bytes(conversation, stream, (const uint8_t *)(chunk + 1) + seen, kept - seen);
	if (covered > kept)
		take_gap(conversation, stream, covered - (seen > kept ? seen : kept));
}

/* A whole call over TCP that starts a message, where both directions are being followed. */
static bool is_usual(const struct conversation *conversation, const struct stream *stream,
		     const struct chunk *chunk)
{
	return chunk->transport == CHUNK_TCP && chunk->offset == stream->position &&
	       !shows_missed_replies(conversation, chunk) && chunk->kept == chunk->size &&
	       !(chunk->flags & CHUNK_UNREADABLE) && conversation->state &&
	       conversation->streams[0].followed && conversation->streams[1].followed &&
	       stream->started && !stream->nr_held && !stream->skip && !conversation->all->sparse;
}

void streams_feed(struct conversation *conversation, const struct chunk *chunk)
{
	const uint8_t side = chunk->flags & CHUNK_FROM_SERVER;
	struct stream *stream = &conversation->streams[side];
	const struct view in = { (const uint8_t *)(chunk + 1), chunk->kept, false };
	int64_t used;

	if (!is_usual(conversation, stream, chunk)) {
		feed_any(conversation, chunk);
		return;
	}
	conversation->latest = side;
	conversation->heard |= side;
	stream->position += in.size;
	used = side ? conversation->protocol->reply(conversation, conversation->reply_state, in) :
		      conversation->protocol->request(conversation, conversation->state, in);
	if (used == NO_FIT) {
		lose(conversation, stream);
		return;
	}
	stream->skip = used;
	if ((size_t)used == in.size)
		pass_over(conversation, stream, used);
	else
		take_bytes(conversation, stream, in.data, in.size);
}

void streams_free(struct conversation *conversation)
{
	drop_held(conversation, &conversation->streams[0]);
	drop_held(conversation, &conversation->streams[1]);
}
