// SPDX-License-Identifier: MIT
/* The table of sends that wait for their receives. */
#include "analysis/messages/sends.h"

#include <stdlib.h>

#include "util/xtable.h"

void sends_drop(struct sends *sends, void *entry)
{
	struct pending_send *send = entry;
	struct pending_send *latest = map_get(&sends->by_id, send->id);

	if (latest == send)
		map_remove(&sends->by_id, send->id);
	else
		latest->next_piece = send->next_piece;
	*(send->older ? &send->older->newer : &sends->oldest) = send->newer;
	*(send->newer ? &send->newer->older : &sends->newest) = send->older;
	sends->count--;
	if (sends->done)
		sends->done(sends->context, send);
	send->newer = sends->spare;
	sends->spare = send;
}

void *sends_add(struct sends *sends, uint64_t id, uint32_t bytes)
{
	struct pending_send *send, *latest;
	struct map_slot *slot;

	if (sends_are_full(sends))
		sends_drop(sends, sends->oldest);
	send = sends->spare;
	if (send)
		sends->spare = send->newer;
	else
		send = xmalloc(sends->entry_size);
	slot = xmap_insert(&sends->by_id, id);
	latest = slot->pointer;
	*send = (struct pending_send){ .id = id,
				       .unread = bytes,
				       .older = sends->newest,
				       .next_piece = latest ? latest->next_piece : send };
	if (latest)
		latest->next_piece = send;
	slot->pointer = send;
	*(send->older ? &send->older->newer : &sends->oldest) = send;
	sends->newest = send;
	sends->count++;
	return send;
}

void *sends_find(const struct sends *sends, uint64_t id)
{
	const struct pending_send *latest = map_get(&sends->by_id, id);

	return latest ? latest->next_piece : NULL;
}

void *sends_take(struct sends *sends, void *entry, uint32_t *bytes)
{
	struct pending_send *send = entry;
	const uint64_t id = send->id;

	if (*bytes < send->unread) {
		send->unread -= *bytes;
		return NULL;
	}
	*bytes -= send->unread;
	send->unread = 0;
	sends_drop(sends, send);
	return *bytes ? sends_find(sends, id) : NULL;
}

void sends_finish(struct sends *sends)
{
	for (struct pending_send *send = sends->oldest, *next; send; send = next) {
		next = send->newer;
		if (sends->done)
			sends->done(sends->context, send);
		free(send);
	}
	for (struct pending_send *send = sends->spare, *next; send; send = next) {
		next = send->newer;
		free(send);
	}
	sends->oldest = sends->newest = sends->spare = NULL;
	sends->count = 0;
	map_free(&sends->by_id);
}
