/* SPDX-License-Identifier: MIT */
/*
 * Merges runs of records, each in time order, by a heap. Runs point into chunks, which are copies
 * of buffers' blocks or hold what tools pushed. A zeroed merge is empty.
 */
#ifndef ETAP_TRACE_MERGE_H
#define ETAP_TRACE_MERGE_H

#include "etap/loan.h"
#include "trace/heap.h"
#include "trace/record.h"

#define CHUNK_SIZE ETAP_BLOCK_SIZE

struct chunk {
	struct chunk *next_free;
	size_t size;
	unsigned int users;
	uint64_t data[]; /* then TRACE_SLACK bytes */
};

struct run {
	const struct etap_raw *raw, *end;
	struct etap_segment segment;
	uint64_t ends_by; /* no record of it is later */
	uint32_t clock;
	uint32_t owner; /* the thread's key if staged, else the CPU */
	bool staged;
	struct chunk *chunk;
	struct run *next_free;
};

static inline uint32_t run_cpu(const struct run *run, const struct etap_raw *raw)
{
	return run->staged ? raw->who % TRACE_MAX_CPUS : run->owner;
}

static inline uint32_t run_key(const struct run *run, const struct etap_raw *raw)
{
	return run->staged ? run->owner : raw->who;
}

struct merge {
	struct heap runs; /* by the time of each one's next record */
	uint64_t order; /* breaks ties, so that records with one stamp stay as they were written */
	size_t bytes; /* in use by chunks and runs */
	const struct etap_timeline *timeline;
	struct chunk *free_chunks;
	struct run *free_runs;

	/* The run that pushed records are being added to. */
	struct chunk *open_chunk;
	struct etap_raw *open_start, *open_end;
	uint64_t open_time;
	uint32_t open_cpu;
};

/* The caller is its first user. */
struct chunk *merge_get_chunk(struct merge *merge, size_t size);
/* Its bytes stay as they are until the next chunk is taken. */
void merge_put_chunk(struct merge *merge, struct chunk *chunk);
/* Copies a block's records into a chunk. */
void merge_fill_chunk(struct chunk *chunk, const void *records, size_t size);
/* Adds a CPU's records, and the batches among them. Gives the time of the last in @last. */
int merge_add_block(struct merge *merge, struct chunk *chunk, size_t size, uint32_t cpu,
		    uint32_t clock, uint64_t *last);
int merge_push(struct merge *merge, uint64_t time, uint32_t cpu, uint32_t key, uint16_t id,
	       const void *data, size_t size);
/* Pushed records take part from now on. */
int merge_end_pushes(struct merge *merge);
/* Converts the waiting records' stamps again, after new clock pairs came. */
void merge_retime(struct merge *merge);
void merge_drop_top(struct merge *merge);
void merge_free(struct merge *merge);

static inline const struct etap_raw *raw_after(const struct etap_raw *raw)
{
	return (const void *)((const uint64_t *)(raw + 1) + raw->words);
}

/* Moves past the oldest record. Returns false if that ended its run. */
static inline bool merge_advance(struct merge *merge)
{
	struct heap_item *top = heap_top(&merge->runs);
	struct run *run = top->value;
	const struct etap_raw *raw = raw_after(run->raw);

	if (__builtin_expect(raw >= run->end, 0)) {
		merge_drop_top(merge);
		return false;
	}
	/* A run ends with a record of its own. */
	while (__builtin_expect(raw->event == ETAP_RAW_BATCH, 0))
		raw = raw_after(raw);
	run->raw = raw;
	top->key = etap_timeline_time(merge->timeline, &run->segment, run->clock, raw->time);
	heap_top_changed(&merge->runs);
	return true;
}

#endif
