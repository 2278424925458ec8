/* SPDX-License-Identifier: MIT */
/*
 * What a file of bpf/hooks is written with. All of them are compiled as one unit, so the names of
 * their programs, maps and functions must differ.
 */
#ifndef ETAP_BPF_HOOKS_HOOK_H
#define ETAP_BPF_HOOKS_HOOK_H

#include "program.h"

/* The loader sizes it. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} hook_ring SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct hook_state));
} hook_state SEC(".maps");

/* Counts a record that should have been made. Readers get an etap.lost. */
static __always_inline void drop(void)
{
	const __u32 zero = 0;
	struct hook_state *state = bpf_map_lookup_elem(&hook_state, &zero);

	if (state)
		__sync_fetch_and_add(&state->dropped, 1);
}

/* The zeroed payload of a record of this thread, now; @size is a constant. NULL is counted. */
static __always_inline void *reserve(__u16 event, const __u32 size)
{
	struct hook_record *record = bpf_ringbuf_reserve(&hook_ring, sizeof(*record) + size, 0);

	if (!record) {
		drop();
		return 0;
	}
	record->time = bpf_ktime_get_ns();
	record->tid = (__u32)bpf_get_current_pid_tgid();
	record->event = event;
	record->cpu = bpf_get_smp_processor_id();
	/* Volatile, or the compiler would call memset(), which BPF lacks. */
	for (__u32 at = 0; at + sizeof(__u64) <= size; at += sizeof(__u64))
		((volatile __u64 *)(record + 1))[at / sizeof(__u64)] = 0;
	for (__u32 at = size - size % sizeof(__u64); at < size; at++)
		((__u8 *)(record + 1))[at] = 0;
	return record + 1;
}

/* The reader empties the ring in each of its rounds, and is woken only if it is filling. */
static __always_inline void commit(void *payload)
{
	const bool filling = bpf_ringbuf_query(&hook_ring, BPF_RB_AVAIL_DATA) >
			     bpf_ringbuf_query(&hook_ring, BPF_RB_RING_SIZE) / 4;

	bpf_ringbuf_submit((struct hook_record *)payload - 1,
			   filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

#endif
