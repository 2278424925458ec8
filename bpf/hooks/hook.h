/* SPDX-License-Identifier: MIT */
/*
 * What a file of bpf/hooks is written with. All of them are compiled as one unit, so the names of
 * their programs, maps and functions must differ.
 */
#ifndef ETAP_BPF_HOOKS_HOOK_H
#define ETAP_BPF_HOOKS_HOOK_H

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "wire.h"

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/*
 * Marks a struct of the kernel's. Declare only the members that are used, in any order: the loader
 * finds them by name. It ignores a name from three underscores on, so `struct rq___quota` is one
 * file's own view of `struct rq`. Only types and functions of vmlinux are found, none of modules,
 * and bpf_core_type_id_kernel() does not work.
 */
#define KERNEL_TYPE __attribute__((preserve_access_index))

#define HOOK_USE(program, event, variable, optional) \
	struct hook_use variable SEC(HOOK_USES) = { #program, event, optional }

/*
 * Defines a program that @event needs; the rest are its arguments, and its body follows. @place is
 * "tp_btf/NAME", "fentry/NAME" or "fexit/NAME". NAME may be a list with commas, of which the first
 * that the kernel has is taken. An event is unavailable unless all its programs attach.
 */
#define HOOK(program, event, place, ...)                \
	HOOK_USE(program, event, program##_use, false); \
	SEC(HOOK_SECTION "/" place) int BPF_PROG(program, ##__VA_ARGS__)

/* The same, for a place that only some kernels have, while the others have nothing to tell there. */
#define OPTIONAL_HOOK(program, event, place, ...)      \
	HOOK_USE(program, event, program##_use, true); \
	SEC(HOOK_SECTION "/" place) int BPF_PROG(program, ##__VA_ARGS__)

/* Says that one more event needs a program. */
#define HOOK_ALSO(program, event) HOOK_USE(program, event, program##_use_##event, false)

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
