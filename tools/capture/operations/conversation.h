/* SPDX-License-Identifier: MIT */
/* Turns chunks into records of operations. All that is here runs in the parser's own process. */
#ifndef ETAP_CAPTURE_OPERATIONS_CONVERSATION_H
#define ETAP_CAPTURE_OPERATIONS_CONVERSATION_H

#include "bpf/chunks/wire.h"
#include "capture/operations/protocol.h"

/* Set the members down to @lost_at, and zero the rest. */
struct conversations {
	struct texts *texts;
	struct statements *statements;
	bool ends_apart; /* each end of a connection has chunks of both directions */
	bool sparse; /* most calls are left out, so each client's call starts anew */
	const struct protocol *only; /* or NULL for all */
	uint64_t lost_at; /* chunks from before this time are missing */

	const struct chunk *chunk; /* that is being parsed */
	struct map by_key;
	size_t bytes; /* of memory */
	uint32_t last_serial;
	bool has_forgotten; /* conversations, for want of room */
};

/* The kept bytes follow @chunk. Chunks come in order of time. */
void conversations_feed(struct conversations *all, const struct chunk *chunk);
/* Forgets all. It may be used again. */
void conversations_free(struct conversations *all);

/* ---- For streams.c and conversation.c. ---- */

/* One direction of a connection. */
struct stream {
	uint8_t *held; /* the start of a message; NULL, or PROTOCOL_VIEW bytes */
	uint32_t nr_held;
	uint32_t position; /* of the next byte */
	uint32_t call_start, call_end; /* of the latest call, where the transport counts no bytes */
	bool started;
	bool followed; /* the parser knows where in a message it is */
	uint64_t skip;
};

struct open_request {
	uint8_t kind;
	bool overlapped;
};

struct conversation {
	struct conversations *all;
	uint64_t key, used;
	uint64_t gap_at; /* when calls of its client were last missed */
	uint32_t id; /* as in a record */
	const struct protocol *protocol; /* the latest that was recognised */
	void *state, *reply_state; /* NULL while no protocol is being parsed */
	struct stream streams[2]; /* by CHUNK_FROM_SERVER */
	uint8_t client; /* the index of its stream */
	uint8_t latest; /* of the stream that had the latest bytes */
	bool knows_client;
	bool sure; /* every request and reply so far has been seen */
	bool heard; /* the server has spoken since the latest request */
	bool ignores_replies;
	bool answers_after_skip;
	/* A ring, by their numbers. */
	struct open_request *open;
	uint32_t oldest, next_number, open_capacity;
};

/* conversation.c */
/* Starts to parse @protocol, or with NULL stops. */
void conversation_start(struct conversation *conversation, const struct protocol *protocol);
/* Whether one request is open, and has overlapped no other. */
bool conversation_awaits_only_one(const struct conversation *conversation);
/* The open requests will not be matched with replies. */
void conversation_lose_replies(struct conversation *conversation);

/* streams.c */
void streams_feed(struct conversation *conversation, const struct chunk *chunk);
/* An unknown number of bytes is missing from both directions. */
void streams_lose(struct conversation *conversation);
void streams_free(struct conversation *conversation);

#endif
