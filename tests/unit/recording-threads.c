// SPDX-License-Identifier: MIT
/* However many threads pack a live trace, its file has each record once, and in order. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "trace/limit.h"
#include "trace/live/live.h"
#include "trace/writer.h"
#include "unit.h"

#define CPUS 5
#define RECORDS 120000
#define SHOWN 2000
#define HIDDEN 2001

/* Record number n has the time start + n, and n in its payload. */
static struct truth {
	uint16_t event, cpu, words;
	uint32_t key;
} truths[RECORDS];
static uint64_t start;

struct block {
	struct chunk *chunk;
	size_t size;
	struct etap_raw *batch; /* that is still open */
};

static struct etap_raw *add_raw(struct block *block, struct etap_raw header)
{
	struct etap_raw *raw = (void *)((char *)block->chunk->data + block->size);

	*raw = header;
	memset(raw + 1, 0, header.words * 8UL);
	block->size += sizeof(*raw) + header.words * 8UL;
	return raw;
}

static void close_block(struct merge *merge, struct block *block, uint32_t cpu)
{
	uint64_t last;

	ck_assert_int_eq(
		merge_add_block(merge, block->chunk, block->size, cpu, ETAP_CLOCK_MONOTONIC, &last),
		0);
	merge_put_chunk(merge, block->chunk);
	*block = (struct block){ 0 };
}

/* As the module does, it puts some records into batches. */
static void add_record(struct block *block, uint64_t n)
{
	struct truth *truth = &truths[n];
	const uint64_t time = start + n * 10000;
	uint64_t *payload;

	if (unit_random() % 8 == 0)
		block->batch = NULL;
	if (!block->batch && unit_random() % 50 == 0) {
		block->batch =
			add_raw(block, (struct etap_raw){ ETAP_RAW_BATCH, 1, truth->key, 0 });
		*(struct etap_batch *)(block->batch + 1) =
			(struct etap_batch){ .clock = ETAP_CLOCK_MONOTONIC };
	}
	payload = (void *)(add_raw(block, (struct etap_raw){ truth->event, truth->words,
							     block->batch ? truth->cpu : truth->key,
							     time }) +
			   1);
	payload[0] = n;
	if (!block->batch)
		return;
	truth->key = block->batch->who;
	block->batch->words += 2 + truth->words;
	block->batch->time = time;
}

static int drain(void *context, struct trace *trace)
{
	struct merge *merge = &trace->live->merge;
	struct block blocks[CPUS] = { 0 };

	(void)context;
	for (uint64_t n = 0; n < RECORDS; n++) {
		const uint64_t dice = unit_random() % 1000;
		const uint16_t cpu = n % 100 < 50 ? n / 100 % CPUS : unit_random() % CPUS;

		truths[n] =
			(struct truth){ dice == 0 ? ETAP_EV_LOST :
					dice < 20 ? HIDDEN :
						    SHOWN,
					cpu, dice % 7 ? 2 : 2 + dice % 10, 1 + unit_random() % 4 };
		truths[n].words = dice ? truths[n].words : 2;
		if (blocks[cpu].size > CHUNK_SIZE - 256)
			close_block(merge, &blocks[cpu], cpu);
		blocks[cpu].chunk = blocks[cpu].chunk ?: merge_get_chunk(merge, CHUNK_SIZE);
		add_record(&blocks[cpu], n);
	}
	for (uint32_t cpu = 0; cpu < CPUS; cpu++)
		close_block(merge, &blocks[cpu], cpu);
	return 0;
}

/* Returns how many records came by trace_next(), and so were not packed in bulk. */
static uint64_t record(int fd, unsigned int threads, struct trace_counts *counts)
{
	const struct trace_record *record;
	struct trace_writer *writer;
	struct trace *trace;
	uint64_t singly = 0;

	ck_assert_int_eq(trace_open_live(&trace, TRACE_LIVE_NO_MODULE | TRACE_LIVE_ALL), 0);
	start = trace_meta(trace)->start;
	trace->meta.cpus = CPUS;
	trace_define(trace, &(struct trace_event){ .id = SHOWN, .name = "user.shown" });
	trace_define(trace, &(struct trace_event){ .id = HIDDEN, .name = "user.hidden" });
	trace_leave_positions(trace);
	trace_exclude_event(trace, "user.hidden");
	trace_add_producer(trace, &(struct trace_producer){ .fd = -1, .drain = drain });
	ck_assert_int_eq(trace_writer_open(&writer, fd, trace), 0);
	trace_writer_threads(writer, threads);
	trace_stop(trace);
	for (; trace_next(trace, &record) > 0; singly++) {
		if (trace_writer_record(writer, record) || trace_writer_catch_up(writer))
			ck_abort_msg("cannot write");
	}
	ck_assert_int_eq(trace_writer_close(writer), 0);
	*counts = *trace_counts(trace);
	trace_close(trace);
	return singly;
}

static void check_file(int fd, const struct trace_counts *counted)
{
	struct trace_counts wanted = { 0 };
	const struct trace_record *record;
	struct trace *trace;

	lseek(fd, 0, SEEK_SET);
	ck_assert_int_eq(trace_open_fd(&trace, fd), 0);
	for (uint64_t n = 0; n < RECORDS; n++) {
		const struct truth *truth = &truths[n];

		wanted.filtered += truth->event == HIDDEN;
		wanted.read += truth->event == SHOWN;
		wanted.lost += truth->event == ETAP_EV_LOST ? n : 0;
		if (truth->event == HIDDEN)
			continue;
		if (trace_next(trace, &record) != TRACE_RECORD || record->id != truth->event ||
		    record->time != start + n * 10000 || record->cpu != truth->cpu ||
		    record->task->key != truth->key || record->size != truth->words * 8U ||
		    *(const uint64_t *)record->data != n || record->flags)
			ck_abort_msg("record %llu is wrong", (unsigned long long)n);
	}
	ck_assert_int_eq(trace_next(trace, &record), TRACE_END);
	ck_assert_mem_eq(counted, &wanted, offsetof(struct trace_counts, cut));
	trace_close(trace);
}

TEST(every_record_is_written_once_and_in_order)
{
	for (unsigned int threads = 1; threads <= 7; threads += 2) {
		const int fd = memfd_create("recording", 0);
		struct trace_counts counts;
		uint64_t singly;

		limit_ceiling = threads == 1 ? 0 : 4;
		singly = record(fd, threads, &counts);
		limit_ceiling = 0;
		check_file(fd, &counts);
		ck_assert(threads == 1 ? singly > 100 : singly == 1);
	}
}
