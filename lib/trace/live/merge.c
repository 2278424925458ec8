// SPDX-License-Identifier: MIT
/* The heap of runs, and the memory that they point into. */
#include <errno.h>
#include <stdlib.h>

#include "trace/live/merge.h"

/* More than new clock pairs can move a time. */
#define RETIMING_NS 1000000
#define RUN_BYTES (sizeof(struct run) + sizeof(struct heap_item))

struct chunk *merge_get_chunk(struct merge *merge, size_t size)
{
	struct chunk **link = &merge->free_chunks, *chunk;

	size = size <= CHUNK_SIZE ? CHUNK_SIZE : sizeof(struct etap_raw) + TRACE_MAX_PAYLOAD;
	while (*link && (*link)->size < size)
		link = &(*link)->next_free;
	chunk = *link;
	if (chunk) {
		*link = chunk->next_free;
	} else {
		chunk = malloc(sizeof(*chunk) + size + TRACE_SLACK);
		if (!chunk)
			return NULL;
		chunk->size = size;
	}
	chunk->users = 1;
	merge->bytes += chunk->size;
	return chunk;
}

void merge_put_chunk(struct merge *merge, struct chunk *chunk)
{
	if (--chunk->users)
		return;
	merge->bytes -= chunk->size;
	chunk->next_free = merge->free_chunks;
	merge->free_chunks = chunk;
}

/* By vector moves. At this size memcpy() takes a string instruction, which goes byte by byte. */
void merge_fill_chunk(struct chunk *chunk, const void *records, size_t size)
{
	const size_t step = 256;
	size_t done = 0;

	for (; done + step <= size; done += step)
		memcpy((char *)chunk->data + done, (const char *)records + done, step);
	memcpy((char *)chunk->data + done, (const char *)records + done, size - done);
}

void merge_drop_top(struct merge *merge)
{
	struct run *run = heap_pop(&merge->runs).value;

	merge_put_chunk(merge, run->chunk);
	run->next_free = merge->free_runs;
	merge->free_runs = run;
	merge->bytes -= RUN_BYTES;
}

static uint64_t run_time(const struct merge *merge, struct run *run)
{
	return etap_timeline_time(merge->timeline, &run->segment, run->clock, run->raw->time);
}

static int add_run(struct merge *merge, const struct run *model)
{
	struct run *run = merge->free_runs;

	if (run)
		merge->free_runs = run->next_free;
	else
		run = malloc(sizeof(*run));
	if (!run)
		return -ENOMEM;
	*run = *model;
	if (!heap_push(&merge->runs,
		       (struct heap_item){ run_time(merge, run), merge->order++, run })) {
		free(run);
		return -ENOMEM;
	}
	run->chunk->users++;
	merge->bytes += RUN_BYTES;
	return 0;
}

static int add_batch(struct merge *merge, struct chunk *chunk, const struct etap_raw *raw,
		     uint32_t clock)
{
	const struct etap_batch *batch = (const void *)(raw + 1);
	struct etap_segment segment;
	const uint64_t moved = etap_timeline_convert(merge->timeline, &segment, clock, raw->time);

	if (raw->words * 8 <= (int)sizeof(*batch))
		return 0;
	return add_run(merge, &(struct run){ .raw = (const void *)(batch + 1),
					     .end = raw_after(raw),
					     .ends_by = moved + RETIMING_NS,
					     .clock = batch->clock,
					     .owner = raw->who,
					     .staged = true,
					     .chunk = chunk });
}

int merge_add_block(struct merge *merge, struct chunk *chunk, size_t size, uint32_t cpu,
		    uint32_t clock, uint64_t *last_time)
{
	const struct etap_raw *raw = (const void *)chunk->data, *first, *last = NULL;
	const struct etap_raw *end = (const void *)((const char *)raw + size);
	struct etap_segment segment;
	int error = 0;

	for (; raw < end && raw->event == ETAP_RAW_BATCH && !error; raw = raw_after(raw))
		error = add_batch(merge, chunk, raw, clock);
	for (first = raw; raw < end && !error; raw = raw_after(raw)) {
		if (__builtin_expect(raw->event == ETAP_RAW_BATCH, 0))
			error = add_batch(merge, chunk, raw, clock);
		else
			last = raw;
	}
	if (error || !last)
		return error;
	*last_time = etap_timeline_convert(merge->timeline, &segment, clock, last->time);
	return add_run(merge, &(struct run){ .raw = first,
					     .end = raw_after(last),
					     .ends_by = *last_time + RETIMING_NS,
					     .clock = clock,
					     .owner = cpu,
					     .chunk = chunk });
}

int merge_end_pushes(struct merge *merge)
{
	struct run run = {
		.raw = merge->open_start,
		.end = merge->open_end,
		.ends_by = merge->open_time,
		.clock = ETAP_CLOCK_MONOTONIC,
		.owner = merge->open_cpu,
		.chunk = merge->open_chunk,
	};

	merge->open_start = merge->open_end;
	return run.chunk && run.raw != run.end ? add_run(merge, &run) : 0;
}

int merge_push(struct merge *merge, uint64_t time, uint32_t cpu, uint32_t key, uint16_t id,
	       const void *data, size_t size)
{
	size_t words = (size + 7) / 8, total = sizeof(struct etap_raw) + words * 8;
	struct chunk *chunk = merge->open_chunk;
	bool fits = chunk && (char *)merge->open_end - (char *)chunk->data + total <= chunk->size;
	struct etap_raw *raw;

	if ((!fits || cpu != merge->open_cpu || time < merge->open_time) && merge_end_pushes(merge))
		return -ENOMEM;
	if (!fits) {
		chunk = merge_get_chunk(merge, total);
		if (!chunk)
			return -ENOMEM;
		if (merge->open_chunk)
			merge_put_chunk(merge, merge->open_chunk);
		merge->open_chunk = chunk;
		merge->open_start = (void *)chunk->data;
		merge->open_end = merge->open_start;
	}
	raw = merge->open_end;
	*raw = (struct etap_raw){ .event = id, .words = words, .who = key, .time = time };
	if (size)
		memset(mempcpy(raw + 1, data, size), 0, words * 8 - size);
	merge->open_end = (void *)((char *)raw + total);
	merge->open_time = time;
	merge->open_cpu = cpu;
	return 0;
}

void merge_retime(struct merge *merge)
{
	for (size_t at = 1; at <= merge->runs.count; at++)
		merge->runs.items[at].key = run_time(merge, merge->runs.items[at].value);
	heap_rebuild(&merge->runs);
}

void merge_free(struct merge *merge)
{
	while (merge->runs.count)
		merge_drop_top(merge);
	if (merge->open_chunk)
		merge_put_chunk(merge, merge->open_chunk);
	while (merge->free_chunks) {
		struct chunk *chunk = merge->free_chunks;

		merge->free_chunks = chunk->next_free;
		free(chunk);
	}
	while (merge->free_runs) {
		struct run *run = merge->free_runs;

		merge->free_runs = run->next_free;
		free(run);
	}
	heap_free(&merge->runs);
}
