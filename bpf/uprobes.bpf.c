// SPDX-License-Identifier: MIT
/*
 * Reads the arguments of a uprobe or USDT probe as its plan says, and sends them to the ring. The
 * program may sleep, so that a string is read even from a page that was never touched.
 */
#include <linux/bpf.h>
#include <linux/ptrace.h>
#include <stdbool.h>

#include <bpf/bpf_helpers.h>

#include "uprobes.h"

#define TRIES 8
#define LAST_TEXT_START (8 * PROBE_MAX_VALUES + PROBE_TEXT_ROOM)

char LICENSE[] SEC("license") = "Dual MIT/GPL";

/* A program that sleeps cannot keep a buffer of its CPU's, so it claims one of these. */
struct scratch {
	__u64 busy;
	__u64 used; /* from hit->values on; in memory, so that the verifier need not follow each sum */
	__u64 hit[(sizeof(struct probe_hit) + LAST_TEXT_START + PROBE_MAX_STRING) / 8];
};

#define ARRAY_MAP(name, row, rows)                \
	struct {                                  \
		__uint(type, BPF_MAP_TYPE_ARRAY); \
		__uint(max_entries, rows);        \
		__uint(key_size, sizeof(__u32));  \
		__uint(value_size, sizeof(row));  \
	} name SEC(".maps")

ARRAY_MAP(plans, struct probe_plan, 1); /* the loader sets the number of rows */
ARRAY_MAP(state, struct probe_state, 1);
ARRAY_MAP(scratches, struct scratch, PROBE_SCRATCHES);

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, PROBE_RING_SIZE);
} hits SEC(".maps");

static __always_inline struct scratch *claim(__u32 tid)
{
	for (__u32 i = 0; i < TRIES; i++) {
		__u32 index = (tid + 37 * i) % PROBE_SCRATCHES;
		struct scratch *scratch = bpf_map_lookup_elem(&scratches, &index);

		if (scratch && !__sync_val_compare_and_swap(&scratch->busy, 0, 1))
			return scratch;
	}
	return 0;
}

static __always_inline bool read_text(struct scratch *scratch, const char *text)
{
	char *room = (char *)((struct probe_hit *)scratch->hit)->values;
	__u64 used = *(volatile __u64 *)&scratch->used;
	long length;
	char byte;

	if (used >= LAST_TEXT_START || bpf_copy_from_user(&byte, 1, text))
		return false;
	length = bpf_probe_read_user_str(room + used, PROBE_MAX_STRING, text);
	/* It may run on into further pages that are not there yet. */
	for (int page = 1; length < 0 && page <= PROBE_MAX_STRING / 4096; page++) {
		bpf_copy_from_user(&byte, 1, text + 4096 * page - 1);
		length = bpf_probe_read_user_str(room + used, PROBE_MAX_STRING, text);
	}
	if (length <= 0)
		return false;
	*(volatile __u64 *)&scratch->used = used + length;
	return true;
}

static __always_inline __u64 read_register(const struct pt_regs *registers, __u16 offset)
{
	__u64 value = 0;

	if (offset != PROBE_NO_REGISTER)
		bpf_probe_read_kernel(&value, sizeof(value), (const char *)registers + offset);
	return value;
}

static __always_inline bool read_value(const struct pt_regs *registers,
				       const struct probe_source *source, __u64 *value)
{
	const __u32 size = *(volatile const __u8 *)&source->size;
	__u64 sum;

	*value = 0;
	if (!size || size > 8)
		return false;
	sum = source->constant + read_register(registers, source->base) +
	      (read_register(registers, source->index) << source->shift);
	if (source->in_memory)
		return !bpf_copy_from_user(value, size, (const void *)sum);
	*value = sum & (~0ULL >> (64 - 8 * size));
	return true;
}

SEC("uprobe")
int on_hit(struct pt_regs *registers)
{
	const __u64 ids = bpf_get_current_pid_tgid();
	const __u32 zero = 0, number = bpf_get_attach_cookie(registers);
	const struct probe_plan *plan = bpf_map_lookup_elem(&plans, &number);
	struct probe_state *shared = bpf_map_lookup_elem(&state, &zero);
	struct bpf_pidns_info local;
	struct scratch *scratch;
	struct probe_hit *hit;
	__u64 used;

	if (!plan || !shared)
		return 0;
	bpf_get_ns_current_pid_tgid(shared->ns_device, shared->ns_inode, &local, sizeof(local));
	if (local.tgid == shared->loader)
		return 0;
	scratch = claim(ids);
	if (!scratch) {
		__sync_fetch_and_add(&shared->lost, 1);
		return 0;
	}
	scratch->used = 8 * plan->count;
	hit = (struct probe_hit *)scratch->hit;
	*hit = (struct probe_hit){ .plan = number,
				   .tid = ids,
				   .pid = ids >> 32,
				   .ns_tid = local.pid,
				   .ns_pid = local.tgid };
	for (unsigned int i = 0; i < PROBE_MAX_VALUES && i < plan->count; i++) {
		hit->is_known[i] = read_value(registers, &plan->sources[i], &hit->values[i]);
		if (plan->sources[i].is_text)
			hit->has_text[i] = read_text(scratch, (const char *)hit->values[i]);
	}
	bpf_get_current_comm(hit->comm, sizeof(hit->comm));
	hit->cpu = bpf_get_smp_processor_id();
	hit->time = bpf_ktime_get_ns();
	used = *(volatile __u64 *)&scratch->used;
	/* The loader empties the ring in each of its rounds, and is woken only if it is filling. */
	if (used > LAST_TEXT_START + PROBE_MAX_STRING ||
	    bpf_ringbuf_output(&hits, hit, sizeof(*hit) + used,
			       bpf_ringbuf_query(&hits, BPF_RB_AVAIL_DATA) > PROBE_RING_SIZE / 4 ?
				       BPF_RB_FORCE_WAKEUP :
				       BPF_RB_NO_WAKEUP))
		__sync_fetch_and_add(&shared->lost, 1);
	__sync_lock_test_and_set(&scratch->busy, 0);
	return 0;
}
