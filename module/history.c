// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Blocks keep their numbers, so a reader that changes buffers goes on where it was. A block that
 * cannot be copied moves the new buffer's first block past it, and readers count it as lost.
 */
#include "history.h"

#include <linux/sched.h>

#include "buffer.h"

/* The most that is copied with interrupts off: 128 KiB, or some tens of microseconds. */
#define LAST_BLOCKS 4

/* Follows the protocol of a reader. */
static void copy_block(struct etap_ring *to, const struct etap_ring *from, u64 seq)
{
	const struct etap_block *block = etap_block_at(from, seq);
	const u32 used = ETAP_BLOCK_END(READ_ONCE(block->state));

	memcpy(etap_block_at(to, seq), block, used);
	smp_rmb(); /* Pairs with the write barrier in start_block(). */
	if (READ_ONCE(block->seq) != seq) {
		etap_block_at(to, seq)->seq = 0;
		to->first = seq + 1;
	}
}

/* Gives up the blocks from next on that are not among the count that end with head. */
static u64 keep_only(struct etap_ring *to, u64 next, u64 head, u32 count)
{
	if (head - next >= count)
		next = to->first = head + 1 - count;
	return next;
}

u64 etap_history_copy(struct etap_ring *to, const struct etap_ring *from, u64 next)
{
	/* Pairs with the release in start_block(): the blocks before head are final. */
	const u64 head = smp_load_acquire(&from->head);

	if (!next)
		next = to->first = from->first;
	for (next = keep_only(to, next, head, min(to->nr_blocks, from->nr_blocks)); next < head;
	     next++) {
		copy_block(to, from, next);
		cond_resched();
	}
	return next;
}

bool etap_history_can_finish(const struct etap_ring *from, u64 next)
{
	return from->head - next < LAST_BLOCKS;
}

void etap_history_finish(struct etap_ring *to, const struct etap_ring *from, u64 next)
{
	for (next = keep_only(to, next, from->head, LAST_BLOCKS); next <= from->head; next++)
		copy_block(to, from, next);
}
