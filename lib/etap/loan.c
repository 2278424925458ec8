// SPDX-License-Identifier: MIT
/* Lends stretches of a buffer, walks their records, and counts what was missed between them. */
#include <errno.h>
#include <string.h>

#include "reader.h"

_Static_assert(sizeof(struct etap_loan_state) <= sizeof(((struct etap_loan *)0)->opaque),
	       "a loan has room for its state");

static void skip_to(struct etap_cursor *cursor, uint64_t seq)
{
	cursor->at.seq = seq;
	cursor->at.offset = sizeof(struct etap_block);
	cursor->at.events = 0;
}

/* Moves the cursor into the generation and the blocks that still exist. */
static const struct etap_ring *catch_up(struct etap_cursor *cursor)
{
	const struct etap_ring *ring = cursor->current.ring;
	uint64_t head = __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE);

	if (cursor->later.ring && cursor->at.seq > head) {
		etap_unmap(&cursor->current);
		cursor->current = cursor->later;
		cursor->later.ring = NULL;
		ring = cursor->current.ring;
		head = __atomic_load_n(&ring->head, __ATOMIC_ACQUIRE);
	}
	if (cursor->at.seq < ring->first)
		skip_to(cursor, ring->first);
	if (cursor->at.seq + ring->nr_blocks <= head)
		skip_to(cursor, head - ring->nr_blocks + 1);
	return ring;
}

/* Returns false if the cursor's block has nothing more, or is gone. */
static bool lend_block(const struct etap_cursor *cursor, const struct etap_ring *ring,
		       struct etap_loan *loan)
{
	const struct etap_place *at = &cursor->at, *limit = &cursor->limit;
	const struct etap_block *block = etap_ring_block(ring, at->seq);
	struct etap_loan_state *state = etap_loan_state(loan);
	uint64_t final;

	/* These pair with the writer's release stores of seq and state. */
	if (__atomic_load_n(&block->seq, __ATOMIC_ACQUIRE) != at->seq)
		return false;
	final = __atomic_load_n(&block->state, __ATOMIC_ACQUIRE);
	*state = (struct etap_loan_state){
		.block = block,
		.seq = at->seq,
		.dropped =
			block->dropped_before > at->dropped ? block->dropped_before : at->dropped,
		.at = at->offset,
		.end = at->seq == limit->seq ? limit->offset : ETAP_BLOCK_END(final),
		.events = at->seq == limit->seq ? limit->events : ETAP_BLOCK_EVENTS(final),
		.clock = block->clock,
	};
	state->written = block->written_before + state->events;
	loan->events = state->events - at->events;
	loan->lost = state->written - loan->events - at->written + state->dropped - at->dropped;
	loan->opened = block->opened_ns;
	return etap_block_is(block, at->seq) && (state->at < state->end || loan->lost);
}

/* What is left of the counts when there is no block to read: it was dropped, or overwritten. */
static bool lend_loss(const struct etap_reader *reader, const struct etap_cursor *cursor,
		      struct etap_loan *loan)
{
	const struct etap_place *at = &cursor->at, *limit = &cursor->limit;
	struct etap_loan_state *state = etap_loan_state(loan);

	*state = (struct etap_loan_state){
		.written = limit->written > at->written ? limit->written : at->written,
		.dropped = limit->dropped > at->dropped ? limit->dropped : at->dropped,
	};
	loan->events = 0;
	loan->lost = state->written - at->written + state->dropped - at->dropped;
	loan->opened = reader->flush.now.monotonic;
	return loan->lost;
}

int etap_reader_borrow(struct etap_reader *reader, unsigned int cpu, struct etap_loan *loan)
{
	struct etap_cursor *cursor;

	if (cpu >= reader->cpus || loan->size < sizeof(*loan))
		return -EINVAL;
	cursor = &reader->cursors[cpu];
	if (!cursor->current.ring)
		return 0;
	loan->cpu = cpu;
	loan->reserved = 0;
	for (;;) {
		const struct etap_ring *ring = catch_up(cursor);

		if (cursor->at.seq > cursor->limit.seq)
			break;
		if (lend_block(cursor, ring, loan))
			return 1;
		if (cursor->at.seq == cursor->limit.seq)
			break;
		skip_to(cursor, cursor->at.seq + 1);
	}
	return lend_loss(reader, cursor, loan);
}

int etap_reader_return(struct etap_reader *reader, const struct etap_loan *loan)
{
	const struct etap_loan_state *state = etap_loan_state(loan);
	struct etap_place *at;

	if (loan->cpu >= reader->cpus)
		return -EINVAL;
	at = &reader->cursors[loan->cpu].at;
	if (state->block) {
		if (!etap_block_is(state->block, state->seq))
			return -ESTALE;
		at->seq = state->seq;
		at->offset = state->end;
		at->events = state->events;
	}
	at->written = state->written;
	at->dropped = state->dropped;
	return 0;
}

/* The block may be overwritten under us, so each header is copied once and then checked. */
int etap_reader_next(struct etap_reader *reader, struct etap_loan *loan, struct etap_record *record)
{
	struct etap_loan_state *state = etap_loan_state(loan);

	if (record->size < sizeof(*record))
		return -EINVAL;
	while (state->at + sizeof(struct etap_raw) <= state->end) {
		const volatile struct etap_raw *stored =
			(const void *)((const char *)state->block + state->at);
		struct etap_raw raw = *stored;
		uint32_t payload = state->at + sizeof(raw), end = payload + raw.words * 8;
		bool staged = state->at < state->batch_end;

		if (end > state->end)
			break;
		if (raw.event == ETAP_RAW_BATCH) {
			if (!raw.words)
				break;
			state->batch_clock =
				((const volatile struct etap_batch *)(stored + 1))->clock;
			state->batch_thread = raw.who;
			state->batch_end = end;
			state->at = payload + sizeof(struct etap_batch);
			continue;
		}
		record->time = etap_reader_time(reader, staged ? state->batch_clock : state->clock,
						raw.time);
		record->payload = (const char *)state->block + payload;
		record->payload_size = raw.words * 8;
		record->event = raw.event;
		record->cpu = staged ? raw.who : loan->cpu;
		record->thread = staged ? state->batch_thread : raw.who;
		state->at = end;
		return 1;
	}
	return 0;
}
