// SPDX-License-Identifier: MIT
/*
 * recorder-replay FILE CPUS THREADS ROUNDS: records a made-up machine to standard output. In each
 * round, each of its CPUs gives the first 4 MiB of FILE's records, as blocks like the module's.
 * Prints the records, and for each the nanoseconds of the clock, of all threads and of the first.
 */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "trace/clock.h"
#include "trace/live/live.h"
#include "trace/writer.h"

#define MAX_BLOCKS 128

static struct block {
	size_t size;
	uint64_t data[CHUNK_SIZE / 8];
} blocks[MAX_BLOCKS];
static size_t nr_blocks = 1, next_copy;
static uint64_t length, start, rounds, round_number;
static unsigned int cpus;
static struct etap_clock_pair pairs[2];
static struct etap_timeline timeline;

static void load(struct trace *live, const char *path)
{
	const struct trace_record *record;
	struct trace *file;

	if (trace_open_file(&file, path))
		errx(1, "cannot read %s", path);
	trace_leave_positions(file);
	while (trace_next(file, &record) > 0) {
		const size_t size = sizeof(struct etap_raw) + record->size;
		struct block *block = &blocks[nr_blocks - 1];
		struct etap_raw *raw;

		if (block->size + size > CHUNK_SIZE && nr_blocks == MAX_BLOCKS)
			break;
		if (block->size + size > CHUNK_SIZE)
			block = &blocks[nr_blocks++];
		length = record->time - trace_meta(file)->start + 1;
		raw = (void *)((char *)block->data + block->size);
		*raw = (struct etap_raw){ record->id, record->size / 8, record->task->key, length };
		memcpy(raw + 1, record->data, record->size);
		block->size += size;
	}
	for (unsigned int i = 0; i < trace_event_count(file); i++) {
		struct trace_event event = *trace_event_at(file, i);

		trace_define(live, &event);
	}
	trace_close(file);
}

/* Every round has the same stamps, which a new line turns into later times. */
static int drain(void *context, struct trace *trace)
{
	const uint64_t from = start + round_number * (length + 1);

	(void)context;
	pairs[0] = (struct etap_clock_pair){ .clock = 1, .ticks = 0, .monotonic = from };
	pairs[1] = (struct etap_clock_pair){ .clock = 1,
					     .ticks = length + 1,
					     .monotonic = from + length + 1 };
	timeline = (struct etap_timeline){ .pairs = pairs, .count = 2 };
	trace->live->merge.timeline = &timeline;
	next_copy = 0;
	trace->live->last_round = ++round_number == rounds;
	/* So that the next round starts without a rest. */
	trace->live->round_started = 0;
	return 0;
}

static int refill(void *context, struct trace *trace)
{
	struct merge *merge = &trace->live->merge;
	uint64_t last;

	(void)context;
	for (; next_copy < nr_blocks * cpus && merge->bytes < trace->live->window; next_copy++) {
		const struct block *block = &blocks[next_copy / cpus];
		struct chunk *chunk = merge_get_chunk(merge, block->size);

		if (!chunk)
			err(1, "cannot copy a block");
		merge_fill_chunk(chunk, block->data, block->size);
		merge_add_block(merge, chunk, block->size, next_copy % cpus, 1, &last);
		merge_put_chunk(merge, chunk);
	}
	return next_copy < nr_blocks * cpus;
}

static uint64_t complete_to(void *context)
{
	(void)context;
	return pairs[1].monotonic - 1;
}

int main(int argc, char **argv)
{
	static const clockid_t clocks[] = { CLOCK_MONOTONIC, CLOCK_PROCESS_CPUTIME_ID,
					    CLOCK_THREAD_CPUTIME_ID };
	const struct trace_producer producer = {
		.fd = -1, .drain = drain, .refill = refill, .complete_to = complete_to
	};
	const struct trace_record *record;
	struct trace_writer *writer;
	struct trace *trace;
	uint64_t before[3];
	int step;

	if (argc != 5 || trace_open_live(&trace, TRACE_LIVE_NO_MODULE | TRACE_LIVE_ALL))
		return 2;
	trace->live->nr_producers = 0;
	trace_add_producer(trace, &producer);
	load(trace, argv[1]);
	trace->meta.cpus = cpus = strtoul(argv[2], NULL, 10);
	rounds = strtoull(argv[4], NULL, 10);
	start = trace->meta.start;
	trace_leave_positions(trace);
	if (trace_writer_open(&writer, STDOUT_FILENO, trace))
		return 1;
	trace_writer_threads(writer, strtoul(argv[3], NULL, 10));
	for (int i = 0; i < 3; i++)
		before[i] = clock_ns(clocks[i]);
	while ((step = trace_next(trace, &record)) > 0) {
		if (step == TRACE_RECORD && !trace_writer_record(writer, record))
			trace_writer_catch_up(writer);
	}
	fprintf(stderr, "%llu", (unsigned long long)trace->counts.read);
	for (int i = 0; i < 3; i++)
		fprintf(stderr, " %.2f",
			(double)(clock_ns(clocks[i]) - before[i]) / (double)trace->counts.read);
	fprintf(stderr, " %llu\n", (unsigned long long)trace->counts.late);
	return step || trace_writer_close(writer);
}
