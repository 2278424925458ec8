/* SPDX-License-Identifier: MIT */
/* A reader's place in each CPU's buffer. */
#ifndef ETAP_LIB_READER_H
#define ETAP_LIB_READER_H

#include <stdbool.h>

#include "loan.h"

struct etap_mapping {
	const struct etap_ring *ring; /* or NULL */
	size_t size;
};

/* A place in a CPU's stream of events. */
struct etap_place {
	uint64_t seq;
	uint32_t offset, events; /* within that block */
	uint64_t written, dropped; /* all before it */
};

struct etap_cursor {
	struct etap_mapping current,
		later; /* later: the newest generation, while current is older */
	struct etap_place at; /* all before it was read or counted as lost */
	struct etap_place limit; /* the buffer's end at the latest refresh */
};

struct etap_reader {
	struct etap_control *control; /* or NULL, and then: */
	struct etap_buffer_owner owner;
	struct etap_cursor *cursors;
	uint64_t *needed; /* for the hold */
	unsigned int cpus;
	unsigned int hold_ms;
	bool mapped;
	struct etap_ioc_flush flush;
	struct etap_timeline timeline;
	struct etap_segment segment;
	uint32_t segment_clock;
};

static inline const struct etap_block *etap_ring_block(const struct etap_ring *ring, uint64_t seq)
{
	return (const void *)((const char *)ring + ring->blocks_offset +
			      (size_t)(seq % ring->nr_blocks) * ETAP_BLOCK_SIZE);
}

/* Whether all that was read from the block since its seq was loaded is of that block. */
static inline bool etap_block_is(const struct etap_block *block, uint64_t seq)
{
	/* Pairs with the writer's barrier between clearing seq and reusing the block. */
	__atomic_thread_fence(__ATOMIC_ACQUIRE);
	return __atomic_load_n(&block->seq, __ATOMIC_RELAXED) == seq;
}

void etap_unmap(struct etap_mapping *mapping);

#endif
