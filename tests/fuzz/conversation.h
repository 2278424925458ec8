/* SPDX-License-Identifier: MIT */
/*
 * Feeds the calls of one connection to the parsers of operations. As input, a call is a byte of the
 * flags below, its size in two bytes with the low one first, and its bytes.
 */
#ifndef TESTS_FUZZ_CONVERSATION_H
#define TESTS_FUZZ_CONVERSATION_H

#include "capture/operations/conversation.h"

#define CALL_FROM_SERVER 0x1
#define CALL_MISSED 0x2 /* it takes its place in the stream, and gives no chunk */
#define CALL_HALF_KEPT 0x4
#define CALL_DATAGRAM 0x8
#define CALL_IN_TLS 0x10
#define CALL_HEADER 3

struct heard_request {
	char *text, *status; /* never NULL */
	char traceparent[OPERATION_TRACEPARENT_SIZE + 1];
	uint32_t number;
	bool overlaps, failed, ended;
};

struct listener {
	struct texts texts;
	struct statements statements;
	struct conversations conversations;
	struct map known_texts;
	struct heard_request *requests;
	size_t count, capacity;
	uint32_t offsets[2];
	uint64_t time;
	const char *fault; /* a rule that the parser has broken, or NULL */
};

/* @only may be NULL. */
void listener_start(struct listener *listener, const struct protocol *only);
void listener_call(struct listener *listener, uint8_t flags, const uint8_t *data, size_t size);
void listener_free(struct listener *listener);
/* A fuzz target's whole work. */
int fuzz_conversation(const struct protocol *only, const uint8_t *data, size_t size);

#endif
