// SPDX-License-Identifier: MIT
/* The writer's slow path: another lane, the next block, or a drop. */
#include "bpf/frequent/ring.h"

/*
 * Only the writer of a CPU's first lane uses it. A hook on its own lock's contention finds that lane
 * taken, and so cannot ask for the lock a second time.
 */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, 1 << 16);
} ring_wakeups SEC(".maps");

static __always_inline int drop_in_lane(const struct cpu_state *cpu, __u32 number)
{
	struct etap_ring *ring = cpu ? ring_row(cpu->lanes[number & (LANES - 1)].ring_row) : 0;

	if (ring)
		__sync_fetch_and_add(&ring->dropped, 1);
	return -1;
}

__noinline int ring_drop(void)
{
	return drop_in_lane(this_cpu(), 0);
}

/* With the lane taken. Returns false if the reader has pinned the block that would be reused. */
__noinline int ring_next_block(__u32 number)
{
	struct cpu_state *cpu = this_cpu();
	struct etap_block *block, *before;
	struct etap_ring *ring;
	struct lane *lane;
	__u64 seq;
	__u32 row;

	if (!cpu)
		return false;
	lane = &cpu->lanes[number & (LANES - 1)];
	ring = ring_row(lane->ring_row);
	before = ring_row(lane->open_row);
	if (!ring || !before)
		return false;
	seq = ring->head + 1;
	row = lane->ring_row + 1 + seq % ring->nr_blocks;
	block = ring_row(row);
	if (!block || (seq > ring->nr_blocks && seq - ring->nr_blocks >= lane->pinned_from))
		return false;
	/* Its barrier pairs with the one before a reader's second look at seq. */
	__sync_lock_test_and_set(&block->seq, 0);
	block->written_before = before->written_before + ETAP_BLOCK_EVENTS(before->state);
	block->dropped_before = ring->dropped;
	block->opened_ns = now_ns();
	block->clock = before->clock;
	block->state = sizeof(*block);
	/* Both pair with a reader's acquire load. */
	store_release(&block->seq, seq);
	store_release(&ring->head, seq);
	lane->open_row = row;
	if (!number && shared.wakes_reader && seq % (ring->nr_blocks / 4) == 0)
		bpf_ringbuf_output(&ring_wakeups, &seq, sizeof(seq), BPF_RB_FORCE_WAKEUP);
	return true;
}

__noinline int ring_find_room(__u64 state_of_first, __u32 size)
{
	struct cpu_state *cpu = this_cpu();
	__u64 state = state_of_first;
	__u32 number = 0;

	if (!cpu)
		return -1;
	while (state == LANE_TAKEN) {
		if (++number == LANES)
			return ring_drop();
		state = __sync_lock_test_and_set(&cpu->lanes[number].state, LANE_TAKEN);
	}
	if ((__u32)state + size <= ETAP_BLOCK_SIZE || ring_next_block(number))
		return number;
	/* No smaller record may follow the dropped one into this block, or the gap would be misplaced. */
	store_release(&cpu->lanes[number & (LANES - 1)].state, ETAP_BLOCK_SIZE);
	return drop_in_lane(cpu, number);
}
