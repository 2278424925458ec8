/* SPDX-License-Identifier: MIT */
/* Reads the rings of chunks, in order of time, while the kernel may be overwriting them. */
#ifndef ETAP_CAPTURE_OPERATIONS_RINGS_H
#define ETAP_CAPTURE_OPERATIONS_RINGS_H

#include <stddef.h>
#include <stdint.h>

#include "bpf/chunks/wire.h"
#include "trace/heap.h"

struct rings {
	const void *memory;
	uint32_t count; /* one for each CPU */
	bool has_rare; /* the ring of rare chunks follows those */
	uint32_t size; /* of each */
	uint32_t secret;
};

struct ring_cursor {
	const struct chunk_ring *ring;
	uint64_t position;
	uint32_t serial; /* that the next chunk should have */
	uint32_t cpu;
};

struct ring_reader {
	struct rings rings;
	struct ring_cursor *cursors;
	uint32_t count;
	struct heap heap;
	uint64_t until;
	uint64_t lost; /* chunks that were overwritten unread; the caller resets it */
	uint64_t lost_at; /* none is missing from this time on */
	uint32_t cpu; /* of the latest chunk */
	uint64_t copy[CHUNK_BYTES(CHUNK_MAX_KEPT) / 8];
};

/* Reads @count rings from number @first, from their beginning. */
void ring_reader_init(struct ring_reader *reader, const struct rings *rings, uint32_t first,
		      uint32_t count);
/* Goes to the first chunks from @time on that the rings still hold. */
void ring_reader_seek(struct ring_reader *reader, uint64_t time);
/* Starts a round. @until must have passed, so that no chunk comes before the one that caused it. */
void ring_reader_start(struct ring_reader *reader, uint64_t until);
/* A copy, with its bytes, that lasts until the next call. NULL at the round's end. */
const struct chunk *ring_reader_next(struct ring_reader *reader);
void ring_reader_free(struct ring_reader *reader);

#endif
