// SPDX-License-Identifier: MIT
/* A chunk is copied out, and counts only if its ring's head shows that it was still whole then. */
#include "capture/operations/rings.h"

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

static const struct chunk *chunk_at(const struct ring_reader *reader,
				    const struct ring_cursor *cursor)
{
	return (const void *)(cursor->ring->data + (cursor->position & (reader->rings.size - 1)));
}

/* The acquire pairs with the exchange in put_in_ring(). */
static bool is_chunk_at(const struct ring_reader *reader, const struct ring_cursor *cursor)
{
	return __atomic_load_n(&chunk_at(reader, cursor)->mark, __ATOMIC_ACQUIRE) ==
	       ((uint32_t)cursor->position ^ reader->rings.secret);
}

/* The fence orders all reads so far before that of the head. It pairs with the add in put_in_ring(). */
static uint64_t head_of(const struct ring_cursor *cursor)
{
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return __atomic_load_n(&cursor->ring->head, __ATOMIC_RELAXED);
}

static bool is_overwritten(const struct ring_reader *reader, const struct ring_cursor *cursor)
{
	return head_of(cursor) - cursor->position > reader->rings.size;
}

/* Goes to the oldest chunk that the writer will not reach at once. Returns it, or NULL. */
static const struct chunk *find_oldest(const struct ring_reader *reader, struct ring_cursor *cursor)
{
	const uint64_t head = head_of(cursor);

	cursor->position = head - reader->rings.size + reader->rings.size / 16;
	while (cursor->position < head && !is_chunk_at(reader, cursor))
		cursor->position += 8;
	return cursor->position < head ? chunk_at(reader, cursor) : NULL;
}

static __attribute__((noinline)) void catch_up(struct ring_reader *reader,
					       struct ring_cursor *cursor)
{
	uint64_t time;
	uint32_t serial;

	do {
		const struct chunk *oldest = find_oldest(reader, cursor);

		time = oldest ? oldest->time : reader->until;
		serial = oldest ? oldest->serial : cursor->ring->serial;
	} while (is_overwritten(reader, cursor));
	if ((int32_t)(serial - cursor->serial) > 0)
		reader->lost += serial - cursor->serial;
	cursor->serial = serial;
	if (reader->lost_at < time)
		reader->lost_at = time;
}

/* The time of the cursor's chunk, or UINT64_MAX if none is ready. */
static inline uint64_t next_time(struct ring_reader *reader, struct ring_cursor *cursor)
{
	if (!is_chunk_at(reader, cursor) && is_overwritten(reader, cursor))
		catch_up(reader, cursor);
	return is_chunk_at(reader, cursor) ? chunk_at(reader, cursor)->time : UINT64_MAX;
}

void ring_reader_init(struct ring_reader *reader, const struct rings *rings, uint32_t first,
		      uint32_t count)
{
	*reader = (struct ring_reader){ .rings = *rings,
					.cursors = xcalloc(count, sizeof(*reader->cursors)),
					.count = count };
	for (uint32_t i = 0; i < count; i++) {
		reader->cursors[i].ring =
			(const void *)((const char *)rings->memory +
				       (first + i) * CHUNK_RING_BYTES(rings->size));
		reader->cursors[i].cpu = i;
	}
}

void ring_reader_seek(struct ring_reader *reader, uint64_t time)
{
	reader->lost_at = 0;
	reader->until = time;
	for (struct ring_cursor *cursor = reader->cursors; cursor < reader->cursors + reader->count;
	     cursor++) {
		cursor->position = 0;
		if (is_overwritten(reader, cursor))
			catch_up(reader, cursor);
		while (next_time(reader, cursor) < time) {
			const uint32_t kept = chunk_at(reader, cursor)->kept;

			if (is_overwritten(reader, cursor))
				catch_up(reader, cursor);
			else
				cursor->position += CHUNK_BYTES(kept);
		}
		cursor->serial = is_chunk_at(reader, cursor) ? chunk_at(reader, cursor)->serial :
							       cursor->ring->serial;
	}
	reader->lost = 0;
}

void ring_reader_start(struct ring_reader *reader, uint64_t until)
{
	reader->until = until;
	for (struct ring_cursor *cursor = reader->cursors; cursor < reader->cursors + reader->count;
	     cursor++) {
		uint64_t time;

		if (is_overwritten(reader, cursor))
			catch_up(reader, cursor);
		time = next_time(reader, cursor);
		if (time <= until &&
		    !heap_push(&reader->heap, (struct heap_item){ time, cursor->cpu, cursor }))
			out_of_memory();
	}
}

const struct chunk *ring_reader_next(struct ring_reader *reader)
{
	struct chunk *copy = (struct chunk *)reader->copy;

	while (reader->heap.count) {
		struct heap_item *top = heap_top(&reader->heap);
		struct ring_cursor *cursor = top->value;
		const struct chunk *chunk = chunk_at(reader, cursor);
		const uint32_t kept = __atomic_load_n(&chunk->kept, __ATOMIC_RELAXED);
		const size_t bytes = CHUNK_BYTES(kept <= CHUNK_MAX_KEPT ? kept : 0);
		bool is_whole;

		memcpy(copy, chunk, bytes);
		is_whole = !is_overwritten(reader, cursor);
		if (is_whole) {
			cursor->position += bytes;
			cursor->serial = copy->serial + 1;
			reader->cpu = cursor->cpu;
		} else {
			catch_up(reader, cursor);
		}
		top->key = next_time(reader, cursor);
		if (top->key > reader->until)
			heap_pop(&reader->heap);
		else
			heap_top_changed(&reader->heap);
		if (is_whole)
			return copy;
	}
	return NULL;
}

void ring_reader_free(struct ring_reader *reader)
{
	free(reader->cursors);
	heap_free(&reader->heap);
}
