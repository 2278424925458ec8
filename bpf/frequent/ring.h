/* SPDX-License-Identifier: MIT */
/*
 * Writing records, for the files of bpf/frequent. All of those are compiled as one unit, so the names
 * of their programs, maps and functions must differ.
 */
#ifndef ETAP_BPF_FREQUENT_RING_H
#define ETAP_BPF_FREQUENT_RING_H

#include "bpf/frequent/wire.h"
#include "bpf/hooks/program.h"

#define likely(condition) __builtin_expect(!!(condition), 1)
#define unlikely(condition) __builtin_expect(!!(condition), 0)

/* The loader sizes these two. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, ETAP_BLOCK_SIZE);
} ring_blocks SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct cpu_state));
} ring_cpus SEC(".maps");

volatile struct frequent_shared shared SEC(FREQUENT_SHARED);

/* A program is attached only once an event needs it, so only one that serves several must ask. */
static __always_inline bool wanted(const unsigned int event)
{
	return shared.on[event];
}

/* The clock of records and names. It takes about 50 instructions. */
static __always_inline __u64 now_ns(void)
{
	return bpf_ktime_get_ns();
}

static __always_inline __u32 current_tid(void)
{
	return bpf_get_current_pid_tgid();
}

/* Never NULL, though the verifier must see that checked. A program stays on its CPU. */
static __always_inline struct cpu_state *this_cpu(void)
{
	const __u32 cpu = bpf_get_smp_processor_id();

	return bpf_map_lookup_elem(&ring_cpus, &cpu);
}

static __always_inline void *ring_row(__u32 row)
{
	return bpf_map_lookup_elem(&ring_blocks, &row);
}

/* Defines a map that has one @row for each CPU. */
#define PER_CPU(row, name)                               \
	struct {                                         \
		__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY); \
		__uint(max_entries, 1);                  \
		__uint(key_size, sizeof(__u32));         \
		__uint(value_size, sizeof(row));         \
	} name SEC(".maps")

static __always_inline void *this_cpu_row(void *map)
{
	const __u32 zero = 0;

	return bpf_map_lookup_elem(map, &zero);
}

/* BPF has no barrier but that of an exchange, which x86 does not need between stores. */
static __always_inline void store_release(__u64 *place, __u64 value)
{
	barrier();
#ifdef __TARGET_ARCH_x86
	*(volatile __u64 *)place = value;
#else
	__sync_lock_test_and_set(place, value);
#endif
	barrier();
}

/* A record between its reservation and its commit. */
struct ring_write {
	struct lane *lane;
	struct etap_block *block;
	struct etap_raw *raw; /* raw->time is the record's time */
	__u64 state; /* of the block, without this record */
};

/* ring.c. The number of a lane that is now taken and has room; or -1, and the drop is counted. */
int ring_find_room(__u64 state_of_first, __u32 size);
/* Counts a record that should have been made. Readers get an etap.lost. */
int ring_drop(void);

/* As ring_reserve(), for a caller that has the CPU's state and the thread's id at hand. */
static __always_inline void *ring_reserve_on(struct cpu_state *cpu, struct ring_write *write,
					     __u16 event, __u32 tid, const __u32 size)
{
	const __u32 total = sizeof(struct etap_raw) + (size + 7) / 8 * 8;
	struct lane *lane = cpu->lanes;
	__u64 state = __sync_lock_test_and_set(&lane->state, LANE_TAKEN), end = (__u32)state;
	struct etap_block *block;

	barrier_var(end);
	if (likely(end <= ETAP_BLOCK_SIZE - total)) {
		block = ring_row(lane->open_row);
		if (!block)
			return 0;
	} else {
		const int number = ring_find_room(state, total);

		if (number < 0)
			return 0;
		lane += number & (LANES - 1);
		block = ring_row(lane->open_row);
		if (!block)
			return 0;
		state = block->state;
		end = (__u32)state;
		barrier_var(end);
		if (end > ETAP_BLOCK_SIZE - total)
			return 0;
	}
	*write = (struct ring_write){ lane, block, (void *)block + end, state };
	/* Read with the lane taken, so that a lane is in time order, and a reader can wait for it. */
	write->raw->time = now_ns();
	write->raw->event = event;
	write->raw->who = tid;
	return write->raw + 1;
}

/*
 * Starts a record of the current thread, now, and gives room for @size bytes of payload, a constant.
 * NULL: it was dropped, and counted. The caller sets every byte, as nothing is zeroed, and must
 * commit or cancel on every path. Any context; in between, it may be interrupted or preempted.
 */
static __always_inline void *ring_reserve(struct ring_write *write, __u16 event, const __u32 size)
{
	struct cpu_state *cpu = this_cpu();

	return cpu ? ring_reserve_on(cpu, write, event, current_tid(), size) : 0;
}

/* @size is at most what was reserved. The caller has zeroed the rest of its last word. */
static __always_inline void ring_commit(const struct ring_write *write, __u32 size)
{
	const __u32 words = (size + 7) / 8;
	const __u64 state = write->state + (sizeof(struct etap_raw) + words * 8 + (1ULL << 32));

	write->raw->words = words;
	/* Pairs with the reader's acquire load of state. */
	store_release(&write->block->state, state);
	store_release(&write->lane->state, state);
}

static __always_inline void ring_cancel(const struct ring_write *write)
{
	store_release(&write->lane->state, write->state);
}

/* Records a payload that is ready. @size is a constant, and a multiple of 8. */
static __always_inline void ring_emit(__u16 event, const void *payload, const __u32 size)
{
	struct ring_write write;
	void *room = ring_reserve(&write, event, size);

	if (!room)
		return;
	__builtin_memcpy(__builtin_assume_aligned(room, 8), payload, size);
	ring_commit(&write, size);
}

#endif
