/* SPDX-License-Identifier: MIT */
/* Copies the first bytes of a call from a program's memory to the rings. */
#ifndef ETAP_BPF_CHUNKS_RING_H
#define ETAP_BPF_CHUNKS_RING_H

#include <linux/bpf.h>
#include <stdbool.h>

#include <bpf/bpf_core_read.h>
#include <bpf/bpf_helpers.h>
#include <bpf/bpf_tracing.h>

#include "wire.h"

/* A call gives so many chunks at most: one for each buffer, and for each CHUNK_MAX_KEPT bytes. */
#define MAX_CHUNKS 64
#define HTTP2_SLOTS 4096
#define DNS_HEADER 12
#define DNS_MAX_QUESTION 272
/* A driver sends BEGIN, or closes a statement, in the call in which it prepares another. */
#define POSTGRES_REACH 8

const volatile struct chunk_settings settings;

/* The loader makes it. */
struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__type(key, __u32);
} rings SEC(".maps");

/* The conversations that began with HTTP/2's preface. A later one may take the slot. */
__u64 http2_conversations[HTTP2_SLOTS];

struct user_buffer {
	__u64 start, size;
};

/* What is left of a call. */
struct call {
	__u64 conversation;
	struct user_buffer buffer;
	__u64 next_buffers; /* the kernel's array of those that follow, or 0 */
	__u32 offset, size, replied;
	__u32 budget; /* of bytes to keep */
	__u8 flags, transport;
};

static __always_inline __u64 *http2_slot(__u64 conversation)
{
	return &http2_conversations[(conversation * 0x9e3779b97f4a7c15ULL >> 32) % HTTP2_SLOTS];
}

/* Programs that preempt each other share a ring, so the room is taken atomically. */
static __always_inline const __u8 *put_in_ring(__u32 index, const struct call *call, __u64 kept,
					       __u8 flags)
{
	struct chunk_ring *ring = bpf_map_lookup_elem(&rings, &index);
	struct chunk *chunk;
	__u32 position;

	if (!ring)
		return 0;
	position = __sync_fetch_and_add(&ring->head, CHUNK_BYTES(kept));
	chunk = (struct chunk *)(ring->data + (position & settings.ring_mask));
	chunk->serial = __sync_fetch_and_add(&ring->serial, 1);
	chunk->time = bpf_ktime_get_ns();
	chunk->conversation = call->conversation;
	chunk->offset = call->offset;
	chunk->size = call->size;
	chunk->replied = call->replied;
	chunk->tid = bpf_get_current_pid_tgid();
	chunk->kept = kept;
	chunk->transport = call->transport;
	if (bpf_probe_read_user(chunk + 1, kept, (void *)call->buffer.start))
		flags |= CHUNK_UNREADABLE;
	chunk->flags = flags;
	/* A full barrier. It pairs with the acquire in is_chunk_at() of the reader. */
	__sync_lock_test_and_set(&chunk->mark, position ^ settings.secret);
	return (const __u8 *)(chunk + 1);
}

/* PostgreSQL's Parse with a name. */
static __always_inline bool names_a_statement(const __u8 *data, __u64 kept)
{
	__u64 at = 0;

	for (int i = 0; i < POSTGRES_REACH && at + 6 <= kept && at < CHUNK_MAX_KEPT - 6; i++) {
		const __u8 *message = data + at;

		if (message[0] < 'B' || message[0] > 'S' || message[1])
			return false;
		if (message[0] == 'P' && message[5])
			return true;
		at += 1 + (message[3] << 8 | message[4]);
	}
	return false;
}

/* Whether later requests depend on it. The first two are MySQL's COM_STMT_PREPARE and its reply. */
static __always_inline bool is_rare(const __u8 *data, __u64 kept, __u8 flags)
{
	if (flags & CHUNK_FROM_SERVER)
		return kept >= 16 && *(const __u32 *)data == 0x0100000c && !data[4];
	return (kept > 5 && !data[3] && data[4] == 0x16) || names_a_statement(data, kept);
}

/* @kept is at most CHUNK_MAX_KEPT. */
static __always_inline void put_chunk(const struct call *call, __u64 kept, __u8 flags)
{
	const __u64 http2_preface = 0x5448202a20495250; /* "PRI * HT" */
	const __u8 *data = put_in_ring(bpf_get_smp_processor_id(), call, kept, flags);

	if (!data)
		return;
	if (settings.whole_http2 && *(const __u64 *)data == http2_preface)
		*http2_slot(call->conversation) = call->conversation;
	if (settings.rare_ring && (flags & CHUNK_FIRST) && is_rare(data, kept, flags))
		put_in_ring(settings.rare_ring, call, kept, flags);
}

static __always_inline __u64 smaller(__u64 a, __u64 b)
{
	return a < b ? a : b;
}

static long put_next_chunk(__u32 index, struct call *call)
{
	__u64 kept;
	bool last;

	if (!call->buffer.size && call->next_buffers) {
		bpf_probe_read_kernel(&call->buffer, sizeof(call->buffer),
				      (void *)call->next_buffers);
		call->next_buffers += sizeof(call->buffer);
	}
	kept = smaller(smaller(call->buffer.size, call->size), call->budget);
	/* Or the compiler would test a copy, and the verifier would not see the bound. */
	barrier_var(kept);
	if (kept > CHUNK_MAX_KEPT)
		kept = CHUNK_MAX_KEPT;
	last = kept == call->size || kept == call->budget || index == MAX_CHUNKS - 1;
	put_chunk(call, kept, call->flags | (last ? CHUNK_LAST : 0));
	call->flags &= ~CHUNK_FIRST;
	call->buffer.start += kept;
	call->buffer.size -= kept;
	call->offset += kept;
	call->size -= kept;
	call->budget -= kept;
	return last;
}

static __always_inline bool looks_like_dns(const __u8 *header)
{
	const bool is_standard_query = !(header[2] & 0x78);

	return is_standard_query && !header[4] && header[5] == 1 && !header[6] && !header[8] &&
	       !header[10];
}

/* Ciphertext and the bulk of a long reply would only flush the ring. */
static __always_inline __u32 budget_of(const struct call *call)
{
	__u8 start[DNS_HEADER];

	if (call->buffer.size < sizeof(start) ||
	    bpf_probe_read_user(start, sizeof(start), (void *)call->buffer.start))
		__builtin_memset(start, 0, sizeof(start));
	if (call->transport == CHUNK_UDP)
		return looks_like_dns(start) ? DNS_MAX_QUESTION : 0;
	if (settings.whole_http2 && *http2_slot(call->conversation) == call->conversation)
		return MAX_CHUNKS * CHUNK_MAX_KEPT;
	if (start[0] == 0x17 && start[1] == 3 && start[2] == 3)
		return sizeof(start);
	if (call->transport != CHUNK_TLS && (call->flags & CHUNK_FROM_SERVER) &&
	    call->size > CHUNK_MAX_KEPT)
		return CHUNK_REPLY_START;
	return CHUNK_MAX_KEPT;
}

/*
 * A global function, which the verifier checks once and for any call. Bytes that are in no buffer of
 * the program's, as with sendfile(), give a chunk that only counts them.
 */
__noinline int put_long_call(struct call *given)
{
	struct call call;

	if (!given)
		return 0;
	call = *given;
	call.budget = call.buffer.size || call.next_buffers ? budget_of(&call) : 0;
	if (call.budget || call.transport != CHUNK_UDP)
		bpf_loop(MAX_CHUNKS, put_next_chunk, &call, 0);
	return 0;
}

static __always_inline void put_call(const struct call *call)
{
	__u64 size = call->size;

	barrier_var(size);
	if (size <= CHUNK_REPLY_START && size <= call->buffer.size) {
		put_chunk(call, size, call->flags | CHUNK_LAST);
	} else {
		/* With a copy, the usual call can stay in registers. */
		struct call copy = *call;

		put_long_call(&copy);
	}
}

/* For CHUNK_SHORT and CHUNK_CLOSED. */
static __always_inline void put_notice(const struct call *call)
{
	put_in_ring(bpf_get_smp_processor_id(), call, 0, call->flags);
}

#endif
