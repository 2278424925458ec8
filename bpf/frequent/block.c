// SPDX-License-Identifier: MIT
/*
 * block.issue and block.complete. A request is often issued by a worker and completed by an
 * interrupt, so its maker is noted when its first bio becomes a request, and handed on from there.
 */
#include "bpf/frequent/interrupt.h"

#define REQ_OP_MASK 0xff
/* The first four operations have the numbers of enum etap_block_op. From here on, a driver's own. */
#define REQ_OP_DRV_IN 34
#define MINOR_BITS 20
#define MAX_BIOS 4096

#pragma clang attribute push(KERNEL_TYPE, apply_to = record)

struct bio___block {
	struct bio___block *bi_next;
};

struct gendisk___block {
	int major, first_minor;
	char disk_name[32];
};

struct request_queue___block {
	struct gendisk___block *disk;
};

struct request___block {
	struct request_queue___block *q;
	unsigned int cmd_flags, __data_len;
	__u64 __sector;
	struct bio___block *bio;
};

#pragma clang attribute pop

struct block_note {
	__u64 since;
	__u64 owner;
};

/* Both by address. A bio that fails before its issue leaves its note behind, to be pushed out. */
struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 8192);
	__uint(key_size, sizeof(__u64));
	__uint(value_size, sizeof(struct block_note));
} queued_bios SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_HASH);
	__uint(max_entries, 16384);
	__uint(key_size, sizeof(__u64));
	__uint(value_size, sizeof(struct block_note));
} issued_requests SEC(".maps");

struct bio_walk {
	const struct bio___block *bio;
	struct block_note oldest;
};

static long take_bio(__u32 index, struct bio_walk *walk)
{
	const struct bio___block *bio = walk->bio;
	const struct block_note *note;

	if (!bio)
		return 1;
	note = bpf_map_lookup_elem(&queued_bios, &bio);
	if (note) {
		if (!walk->oldest.since || note->since < walk->oldest.since)
			walk->oldest = *note;
		bpf_map_delete_elem(&queued_bios, &bio);
	}
	walk->bio = BPF_CORE_READ(bio, bi_next);
	return 0;
}

/* Requests that were merged have a note each: the oldest tells whose the whole is. */
static __always_inline struct block_note take_oldest_bio(const struct request___block *request)
{
	struct bio_walk walk = { BPF_CORE_READ(request, bio) };

	/* Read from memory, its values are unknown to the verifier, which then follows one turn alone. */
	bpf_probe_read_kernel(&walk.oldest, sizeof(walk.oldest), 0);
	bpf_loop(MAX_BIOS, take_bio, &walk, 0);
	return walk.oldest;
}

static __always_inline void record_request(__u16 id, const struct request___block *request,
					   struct etap_ev_block *event)
{
	const struct gendisk___block *disk = request->q->disk;
	const __u32 op = request->cmd_flags & REQ_OP_MASK;
	char name[sizeof(event->disk) + 1] = {};

	if (!wanted(id))
		return;
	event->op = op < ETAP_BLOCK_OP_OTHER ? op : ETAP_BLOCK_OP_OTHER;
	if (event->bytes && op < REQ_OP_DRV_IN)
		event->sector = request->__sector;
	if (disk) {
		event->device = disk->major << MINOR_BITS | disk->first_minor;
		bpf_probe_read_kernel_str(name, sizeof(name), disk->disk_name);
		__builtin_memcpy(event->disk, name, sizeof(event->disk));
	}
	ring_emit(id, event, sizeof(*event));
}

/* If that is in an interrupt, its wake-ups are now the disk's. */
static __always_inline void served_disk(void)
{
	const enum etap_context context = current_context();
	struct cpu_state *cpu = this_cpu();

	if (cpu && context != ETAP_BY_TASK &&
	    running_interrupt(cpu, context)->task == bpf_get_current_task())
		running_interrupt(cpu, context)->source = ETAP_WOKEN_BY_DISK;
}

HOOK(block_on_complete, ETAP_EV_BLOCK_COMPLETE, "tp_btf/block_rq_complete",
     struct request___block *request, __u8 status, unsigned int bytes)
{
	const __u64 key = (__u64)request;
	const struct block_note *note = bpf_map_lookup_elem(&issued_requests, &key);
	struct etap_ev_block event = { .bytes = bytes, .failed = status != 0 };

	/* An empty flush completes without having been issued: the queue sent one of its own. */
	if (!note) {
		take_oldest_bio(request);
		return 0;
	}
	event.ns = elapsed(note->since, now_ns());
	event.owner = note->owner;
	if (bytes >= request->__data_len)
		bpf_map_delete_elem(&issued_requests, &key);
	record_request(ETAP_EV_BLOCK_COMPLETE, request, &event);
	served_disk();
	return 0;
}
HOOK_ALSO(block_on_complete, ETAP_EV_BLOCK_ISSUE);

HOOK(block_on_issue, ETAP_EV_BLOCK_ISSUE, "tp_btf/block_rq_issue", struct request___block *request)
{
	const __u64 key = (__u64)request;
	struct etap_ev_block event = { .bytes = request->__data_len };
	struct block_note note = take_oldest_bio(request);
	/* The driver may have handed it back before. */
	const struct block_note *earlier = bpf_map_lookup_elem(&issued_requests, &key);

	if (note.since)
		event.ns = elapsed(note.since, now_ns());
	else if (earlier)
		note.owner = earlier->owner;
	event.owner = note.owner;
	record_request(ETAP_EV_BLOCK_ISSUE, request, &event);
	note.since = now_ns();
	if (bpf_map_update_elem(&issued_requests, &key, &note, BPF_ANY) &&
	    wanted(ETAP_EV_BLOCK_COMPLETE))
		ring_drop();
	return 0;
}
HOOK_ALSO(block_on_issue, ETAP_EV_BLOCK_COMPLETE);

HOOK(block_on_request, ETAP_EV_BLOCK_ISSUE, "tp_btf/block_getrq", struct bio___block *bio)
{
	const struct block_note note = { now_ns(), in_task() ? current_tid() : 0 };
	const __u64 key = (__u64)bio;

	bpf_map_update_elem(&queued_bios, &key, &note, BPF_ANY);
	return 0;
}
HOOK_ALSO(block_on_request, ETAP_EV_BLOCK_COMPLETE);
