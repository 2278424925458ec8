// SPDX-License-Identifier: MIT
/* Finds a time in the buffers, by the times at which their blocks were opened. */
#include "seek.h"

#include "reader.h"

static const struct etap_ring *newest(const struct etap_cursor *cursor)
{
	return cursor->later.ring ?: cursor->current.ring;
}

/* The writer is about to take the oldest block, so that one is left out. */
static uint64_t oldest_block(const struct etap_cursor *cursor)
{
	const struct etap_ring *ring = newest(cursor);
	const uint64_t head = __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE);
	const uint64_t oldest =
		head - ring->first + 2 > ring->nr_blocks ? head + 2 - ring->nr_blocks : ring->first;

	return oldest < cursor->limit.seq ? oldest : cursor->limit.seq;
}

/* Copies a block's header. Returns false if the block is gone. */
static bool read_header(const struct etap_ring *ring, uint64_t seq, struct etap_block *header)
{
	const struct etap_block *block = etap_ring_block(ring, seq);

	/* Pairs with the writer's release store of seq. */
	if (__atomic_load_n(&block->seq, __ATOMIC_ACQUIRE) != seq)
		return false;
	*header = *block;
	return etap_block_is(block, seq);
}

/* The last block that was opened by @time, or else the oldest. */
static uint64_t block_at(const struct etap_cursor *cursor, uint64_t time)
{
	uint64_t low = oldest_block(cursor), high = cursor->limit.seq;

	while (low < high) {
		const uint64_t middle = high - (high - low) / 2;
		struct etap_block header;

		if (!read_header(newest(cursor), middle, &header) || header.opened_ns <= time)
			low = middle;
		else
			high = middle - 1;
	}
	return low;
}

struct etap_history etap_reader_history(const struct etap_reader *reader, uint64_t time)
{
	struct etap_history history = { 0 };

	for (const struct etap_cursor *at = reader->cursors; at < reader->cursors + reader->cpus;
	     at++) {
		const struct etap_ring *ring = newest(at);
		uint64_t bytes;

		if (!ring)
			continue;
		bytes = (at->limit.seq - block_at(at, time)) * ETAP_BLOCK_SIZE;
		history.bytes += bytes;
		if (bytes > history.busiest_bytes)
			history.busiest_bytes = bytes;
		if (history.buffer_size < (uint64_t)ring->nr_blocks * ETAP_BLOCK_SIZE)
			history.buffer_size = (uint64_t)ring->nr_blocks * ETAP_BLOCK_SIZE;
	}
	return history;
}

static uint64_t seek(struct etap_cursor *cursor, uint64_t time)
{
	struct etap_block header;

	if (cursor->later.ring) {
		etap_unmap(&cursor->current);
		cursor->current = cursor->later;
		cursor->later.ring = NULL;
	}
	for (uint64_t seq = block_at(cursor, time); seq <= cursor->limit.seq; seq++) {
		if (!read_header(cursor->current.ring, seq, &header))
			continue;
		cursor->at = (struct etap_place){ seq, sizeof(header), 0, header.written_before,
						  header.dropped_before };
		return header.written_before && header.opened_ns > time ? header.opened_ns : time;
	}
	/* All up to the latest refresh is gone, so the next loan begins with a gap. */
	cursor->at = cursor->limit;
	return time;
}

uint64_t etap_reader_seek(struct etap_reader *reader, uint64_t time)
{
	uint64_t whole_from = time;

	for (unsigned int cpu = 0; cpu < reader->cpus; cpu++) {
		const uint64_t from =
			reader->cursors[cpu].current.ring ? seek(&reader->cursors[cpu], time) : 0;

		if (from > whole_from)
			whole_from = from;
	}
	return whole_from;
}
