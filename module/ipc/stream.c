// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Queues of marks. The oldest is kept in place, so a request and its reply allocate nothing. */
#include "stream.h"

#include "message.h"
#include "pool.h"

#define CHUNK_MARKS 25
#define SPARE_CHUNKS 1024
#define MAX_CHUNKS 32768
/* So that one stalled reader leaves room for the others. */
#define MAX_STREAM_CHUNKS (MAX_CHUNKS / 4)

struct etap_mark_chunk {
	struct etap_mark_chunk *next;
	struct etap_mark marks[CHUNK_MARKS];
};

static struct etap_pool chunk_pool;

static struct etap_mark *new_mark(struct etap_stream *stream)
{
	struct etap_mark_chunk *chunk = stream->spare;

	if (stream->tail && stream->tail_at < CHUNK_MARKS)
		return &stream->tail->marks[stream->tail_at++];
	if (stream->chunks == MAX_STREAM_CHUNKS)
		return NULL;
	if (!chunk)
		chunk = etap_pool_get(&chunk_pool);
	if (!chunk)
		return NULL;
	stream->spare = NULL;
	chunk->next = NULL;
	if (stream->tail)
		stream->tail->next = chunk;
	else
		stream->head = chunk;
	stream->tail = chunk;
	stream->tail_at = 1;
	stream->chunks++;
	return chunk->marks;
}

static void advance(struct etap_stream *stream)
{
	struct etap_mark_chunk *chunk = stream->head;

	if (!chunk) {
		stream->first.note.id = 0;
		return;
	}
	stream->first = chunk->marks[stream->head_at++];
	if (stream->head_at < (chunk == stream->tail ? stream->tail_at : CHUNK_MARKS))
		return;
	stream->head = chunk->next;
	stream->head_at = 0;
	if (!stream->head)
		stream->tail = NULL;
	stream->chunks--;
	etap_stream_shrink(stream);
	stream->spare = chunk;
}

void etap_stream_append(struct etap_stream *stream, const struct etap_note *note, u32 start,
			u32 end)
{
	struct etap_mark *mark =
		stream->tail ? &stream->tail->marks[stream->tail_at - 1] : &stream->first;

	if (mark->note.id == note->id && mark->end == start) {
		mark->end = end;
		return;
	}
	mark = new_mark(stream);
	if (mark)
		*mark = (struct etap_mark){ *note, start, end };
	else if (READ_ONCE(etap_status[ETAP_EV_IPC_RECV]))
		etap_ipc_lose(ETAP_IPC_FORGOTTEN);
	else
		etap_ipc_count(forgotten); /* Its position still pairs; only borrowing is lost. */
}

void etap_stream_skip(struct etap_stream *stream, u32 position)
{
	while (stream->first.note.id && !etap_before(position, stream->first.end))
		advance(stream);
}

u32 etap_stream_take_any(struct etap_stream *stream, u32 start, u32 end, struct etap_note *note)
{
	struct etap_mark *mark = &stream->first;

	etap_stream_skip(stream, start);
	if (!mark->note.id || etap_before(start, mark->start)) {
		*note = (struct etap_note){};
		return (mark->note.id && etap_before(mark->start, end) ? mark->start : end) - start;
	}
	*note = mark->note;
	if (etap_before(end, mark->end)) {
		mark->note.flags |= ETAP_IPC_PART;
		mark->start = end;
	} else {
		end = mark->end;
		advance(stream);
	}
	return end - start;
}

void etap_stream_shrink(struct etap_stream *stream)
{
	if (stream->spare)
		etap_pool_put(&chunk_pool, stream->spare);
	stream->spare = NULL;
}

void etap_stream_clear(struct etap_stream *stream)
{
	etap_stream_shrink(stream);
	while (stream->head) {
		struct etap_mark_chunk *chunk = stream->head;

		stream->head = chunk->next;
		etap_pool_put(&chunk_pool, chunk);
	}
	*stream = (struct etap_stream){};
}

int etap_streams_start(void)
{
	return etap_pool_reserve(&chunk_pool, 0);
}

void etap_streams_stop(void)
{
	etap_pool_drain(&chunk_pool);
}

void etap_streams_memory(u64 *used, u64 *limit)
{
	*used += etap_pool_bytes(&chunk_pool);
	*limit += (u64)MAX_CHUNKS * chunk_pool.size;
}

void etap_streams_init(void)
{
	etap_pool_init(&chunk_pool, sizeof(struct etap_mark_chunk), SPARE_CHUNKS, MAX_CHUNKS);
}
