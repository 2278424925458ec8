/* SPDX-License-Identifier: MIT */
/* Publishing names. They have a ring of their own, so they are not overwritten with records. */
#ifndef ETAP_BPF_FREQUENT_NAME_H
#define ETAP_BPF_FREQUENT_NAME_H

#include "bpf/frequent/ring.h"

/* The loader sizes it. */
struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
} name_ring SEC(".maps");

/*
 * Room for the data of a name that holds from @from on. @size is a constant, and the caller sets every
 * byte. NULL is counted. The ring has a lock, so this is not for a hook on the contention of locks.
 */
static __always_inline void *name_reserve(__u16 kind, __u64 key, __u64 from, const __u32 size)
{
	struct name_record *record = bpf_ringbuf_reserve(&name_ring, sizeof(*record) + size, 0);

	if (!record) {
		__sync_fetch_and_add(&shared.lost_names, 1);
		return 0;
	}
	*record = (struct name_record){ .key = key, .time = from, .kind = kind, .size = size };
	return record + 1;
}

/* The reader empties the ring in each of its rounds, and is woken only if it is filling. */
static __always_inline void name_commit(void *data)
{
	const bool filling = bpf_ringbuf_query(&name_ring, BPF_RB_AVAIL_DATA) >
			     bpf_ringbuf_query(&name_ring, BPF_RB_RING_SIZE) / 4;

	bpf_ringbuf_submit((struct name_record *)data - 1,
			   filling ? BPF_RB_FORCE_WAKEUP : BPF_RB_NO_WAKEUP);
}

/* Ends the latest name of @key. */
static __always_inline void name_end(__u16 kind, __u64 key, __u64 until)
{
	struct name_record *after = name_reserve(kind, key, until, 0);

	if (!after)
		return;
	after[-1].ends = true;
	name_commit(after);
}

/* Names that are published when they are first needed. One that is pushed out comes again. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 4096);
	__uint(key_size, sizeof(__u64));
	__uint(value_size, sizeof(__u32));
} names_known SEC(".maps");

static __always_inline bool name_is_known(__u16 kind, __u64 key)
{
	key ^= (__u64)kind << 56;
	return bpf_map_lookup_elem(&names_known, &key);
}

static __always_inline void name_set_known(__u16 kind, __u64 key)
{
	const __u32 nothing = 0;

	key ^= (__u64)kind << 56;
	bpf_map_update_elem(&names_known, &key, &nothing, BPF_ANY);
}

#endif
