/* SPDX-License-Identifier: MIT */
/* The table that joins receives to sends: it holds each send until all its bytes have been read. */
#ifndef ETAP_ANALYSIS_MESSAGES_SENDS_H
#define ETAP_ANALYSIS_MESSAGES_SENDS_H

#include "trace/map.h"
#include "trace/limit.h"

/* Past this many sends that are not wholly received, the oldest is forgotten. */
#define MESSAGES_MAX_PENDING LIMIT(131072)

/* One ipc.send: a message, or a piece of a long one. It is the first member of the user's entry. */
struct pending_send {
	uint64_t id;
	uint32_t unread; /* bytes */
	struct pending_send *older, *newer;
	struct pending_send *next_piece; /* a ring; the table holds the latest piece */
};

struct sends {
	size_t entry_size;
	/* Or NULL. Gets each entry as it leaves: wholly read, dropped, forgotten or left over. */
	void (*done)(void *context, const void *entry);
	void *context;

	struct map by_id;
	struct pending_send *oldest, *newest, *spare;
	uint32_t count;
};

static inline bool sends_are_full(const struct sends *sends)
{
	return sends->count == MESSAGES_MAX_PENDING;
}

/* Returns a new entry. The caller fills in all that follows its struct pending_send. */
void *sends_add(struct sends *sends, uint64_t id, uint32_t bytes);
/* The entry of the first piece of message @id that is not wholly read, or NULL. */
void *sends_find(const struct sends *sends, uint64_t id);
/*
 * Charges a read of *@bytes to @entry, which sends_find() gave. If the read goes on into the next
 * piece, returns that, and leaves in *@bytes what is yet to be charged.
 */
void *sends_take(struct sends *sends, void *entry, uint32_t *bytes);
/* Removes what sends_find() gave. */
void sends_drop(struct sends *sends, void *entry);
/* Hands all that is pending to done, oldest first, and frees it. */
void sends_finish(struct sends *sends);

#endif
