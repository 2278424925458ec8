// SPDX-License-Identifier: MIT
/* Makes chunks of calls as the BPF programs would, and checks all that the parsers pass on. */
#include "fuzz/conversation.h"

#include "fuzz/target.h"
#include "util/xtable.h"

static void hear_text(void *context, uint32_t id, const char *text, size_t size)
{
	struct listener *listener = context;

	if (!size || size > OPERATION_MAX_TEXT || map_get(&listener->known_texts, id))
		listener->fault = "a text is empty or too long, or its number was taken";
	for (size_t i = 0; i < size; i++)
		if (text[i] < ' ' || text[i] > '~' || text[i] == '\'' || text[i] == '\\')
			listener->fault = "a text has a byte that no allow-list has";
	xmap_insert(&listener->known_texts, id)->pointer = xstrndup(text, size);
}

static void hear_texts_end(void *context)
{
	(void)context;
}

static void hear_reply(struct listener *listener, const struct operation_record *record,
		       const char *status)
{
	for (size_t i = listener->count; i-- && !(record->flags & OPERATION_LOST_TRACK);) {
		struct heard_request *request = &listener->requests[i];

		if (request->number != record->number)
			continue;
		if (*status && !request->ended) {
			free(request->status);
			request->status = xstrdup(status);
		}
		request->failed |= !request->ended && (record->flags & OPERATION_FAILED);
		request->ended |= !(record->flags & OPERATION_GOES_ON);
		return;
	}
}

static void hear_record(void *context, bool is_reply, const struct operation_record *record,
			const char *traceparent)
{
	struct listener *listener = context;
	const char *text = record->text ? map_get(&listener->known_texts, record->text) : "";
	struct heard_request *request;

	if (!text) {
		listener->fault = "a record names a text that was not given";
		return;
	}
	if (is_reply) {
		hear_reply(listener, record, text);
		return;
	}
	GROW(listener->requests, listener->capacity, listener->count + 1);
	request = &listener->requests[listener->count++];
	*request = (struct heard_request){ .text = xstrdup(text),
					   .status = xstrdup(""),
					   .number = record->number,
					   .overlaps = record->flags & OPERATION_OVERLAPS };
	if (traceparent)
		memcpy(request->traceparent, traceparent, OPERATION_TRACEPARENT_SIZE);
	if (request->traceparent[strspn(request->traceparent, "0123456789abcdef-")])
		listener->fault = "a traceparent is not hex";
}

void listener_start(struct listener *listener, const struct protocol *only)
{
	*listener = (struct listener){
		.texts.sink = { listener, hear_text, hear_texts_end, hear_record },
		.conversations = { .texts = &listener->texts,
				   .statements = &listener->statements,
				   .only = only },
	};
}

void listener_call(struct listener *listener, uint8_t flags, const uint8_t *data, size_t size)
{
	const unsigned int side = flags & CALL_FROM_SERVER;
	const size_t most = flags & CALL_HALF_KEPT ? size / 2 : size;
	const size_t kept = most < CHUNK_MAX_KEPT ? most : CHUNK_MAX_KEPT;
	/* Of the exact size, so that a read past the bytes is found. */
	struct chunk *chunk = xmalloc(sizeof(*chunk) + kept);

	*chunk = (struct chunk){ .time = ++listener->time,
				 .conversation = 8,
				 .size = size,
				 .kept = kept,
				 .flags = CHUNK_FIRST | CHUNK_LAST | side };
	if (flags & (CALL_DATAGRAM | CALL_IN_TLS)) {
		chunk->transport = flags & CALL_DATAGRAM ? CHUNK_UDP : CHUNK_TLS;
	} else {
		chunk->offset = listener->offsets[side];
		chunk->replied = side ? 0 : listener->offsets[CALL_FROM_SERVER];
		listener->offsets[side] += size;
	}
	memcpy(chunk + 1, data, kept);
	if (size && !(flags & CALL_MISSED))
		conversations_feed(&listener->conversations, chunk);
	free(chunk);
}

void listener_free(struct listener *listener)
{
	conversations_free(&listener->conversations);
	if (listener->conversations.bytes)
		listener->fault = "the count of memory is off";
	texts_free(&listener->texts);
	statements_free(&listener->statements);
	map_free_with(&listener->known_texts, free);
	for (size_t i = 0; i < listener->count; i++) {
		free(listener->requests[i].text);
		free(listener->requests[i].status);
	}
	free(listener->requests);
}

int fuzz_conversation(const struct protocol *only, const uint8_t *data, size_t size)
{
	struct listener listener;

	listener_start(&listener, only);
	while (size > CALL_HEADER) {
		size_t length = data[1] | data[2] << 8;

		length = length < size - CALL_HEADER ? length : size - CALL_HEADER;
		listener_call(&listener, data[0], data + CALL_HEADER, length);
		data += CALL_HEADER + length;
		size -= CALL_HEADER + length;
	}
	listener_free(&listener);
	return target_verdict("operations", listener.fault);
}
