// SPDX-License-Identifier: MIT
/* An external sort: compressed runs in a temporary file, merged through a heap. */
#include "print/why/spool.h"

#include <fcntl.h>
#include <stdlib.h>
#include <unistd.h>
#include <zstd.h>

#include "trace/heap.h"
#include "trace/limit.h"
#include "util/cli.h"
#include "print/why/print.h"

#define CHUNK_SIZE LIMIT(65536)
/* Lines repeat each other at length, which even this level finds. */
#define QUICK_LEVEL (-7)

/* Followed by its text, and padding to 8. */
struct line {
	uint64_t latency, number;
	const struct why_group *group;
	uint64_t size;
};

struct run {
	uint64_t offset, end; /* of its chunks in the file; each starts with its size */
	struct out chunk;
	size_t at;
};

struct spool {
	struct out lines, file;
	size_t memory;
	size_t *offsets, nr_lines, offsets_capacity;
	struct run *runs;
	size_t nr_runs, runs_capacity;
	const char *folder;
	const struct trace_losses *losses; /* while lines are printed */
};

static size_t size_of(const struct line *line)
{
	return sizeof(*line) + (line->size + 7) / 8 * 8;
}

static int order(const struct line *a, const struct line *b)
{
	if (a->latency != b->latency)
		return a->latency > b->latency ? -1 : 1;
	return (a->number > b->number) - (a->number < b->number);
}

static const struct line *line_at(const struct out *out, size_t offset)
{
	return (const struct line *)(out->data + offset);
}

static int by_line(const void *a, const void *b, void *lines)
{
	return order(line_at(lines, *(const size_t *)a), line_at(lines, *(const size_t *)b));
}

static void sort(struct spool *spool)
{
	if (spool->nr_lines)
		qsort_r(spool->offsets, spool->nr_lines, sizeof(size_t), by_line, &spool->lines);
}

static _Noreturn void fail(const struct spool *spool)
{
	cli_die("cannot sort the requests in %s: %m; set TMPDIR to a folder with room, or use --slowest",
		spool->folder);
}

static void write_chunk(struct spool *spool, ZSTD_CCtx *context, struct out *chunk)
{
	size_t room = ZSTD_compressBound(out_size(chunk));
	char *place = out_room(&spool->file, sizeof(uint64_t) + room);
	uint64_t size = ZSTD_compressCCtx(context, place + sizeof(size), room, chunk->data,
					  out_size(chunk), QUICK_LEVEL);

	if (ZSTD_isError(size))
		out_of_memory();
	memcpy(place, &size, sizeof(size));
	spool->file.pos += sizeof(size) + size;
	out_reset(chunk);
}

static void spill(struct spool *spool)
{
	ZSTD_CCtx *context = ZSTD_createCCtx();
	struct run run = { 0 };

	if (!context)
		out_of_memory();
	if (!spool->nr_runs) {
		char *path = xasprintf("%s/etap-why-XXXXXX", spool->folder);
		int fd = mkostemp(path, O_CLOEXEC);

		if (fd < 0 || unlink(path))
			fail(spool);
		free(path);
		out_open(&spool->file, fd, spool->folder);
	}
	sort(spool);
	run.offset = out_offset(&spool->file);
	out_memory(&run.chunk);
	for (size_t i = 0; i < spool->nr_lines; i++) {
		const struct line *line = line_at(&spool->lines, spool->offsets[i]);

		out_bytes(&run.chunk, line, size_of(line));
		if (out_size(&run.chunk) >= CHUNK_SIZE || i + 1 == spool->nr_lines)
			write_chunk(spool, context, &run.chunk);
	}
	ZSTD_freeCCtx(context);
	if (!out_flush(&spool->file))
		fail(spool);
	run.end = out_offset(&spool->file);
	GROW(spool->runs, spool->runs_capacity, spool->nr_runs + 1);
	spool->runs[spool->nr_runs++] = run;
	spool->nr_lines = 0;
	out_reset(&spool->lines);
}

struct spool *spool_new(size_t memory)
{
	struct spool *spool = xcalloc(1, sizeof(*spool));
	const char *folder = getenv("TMPDIR");

	spool->memory = memory;
	spool->folder = folder && *folder ? folder : "/tmp";
	out_memory(&spool->lines);
	return spool;
}

void spool_add(struct spool *spool, const struct why_request *request,
	       const struct why_group *group)
{
	struct line line = { request->latency, request->number, group, 0 };
	size_t offset;

	if (out_size(&spool->lines) > spool->memory)
		spill(spool);
	offset = out_size(&spool->lines);
	out_bytes(&spool->lines, &line, sizeof(line));
	print_json_start(&spool->lines, request);
	line.size = out_size(&spool->lines) - offset - sizeof(line);
	memcpy(spool->lines.data + offset, &line, sizeof(line));
	out_repeat(&spool->lines, ' ', -line.size % 8);
	GROW(spool->offsets, spool->offsets_capacity, spool->nr_lines + 1);
	spool->offsets[spool->nr_lines++] = offset;
}

static void print_line(const struct spool *spool, struct out *out, const struct line *line)
{
	out_bytes(out, line + 1, line->size);
	print_json_end(out, why_group_usual(line->group), NULL, spool->losses);
}

/* Returns false at the run's end. */
static bool fill(struct spool *spool, ZSTD_DCtx *context, struct run *run)
{
	int fd = spool->file.fd;
	size_t whole;
	uint64_t size;
	char *packed;

	if (run->at < out_size(&run->chunk))
		return true;
	if (run->offset == run->end)
		return false;
	if (pread(fd, &size, sizeof(size), (off_t)run->offset) != sizeof(size))
		fail(spool);
	packed = out_room(&spool->lines, size);
	if (pread(fd, packed, size, (off_t)(run->offset + sizeof(size))) != (ssize_t)size)
		fail(spool);
	run->offset += sizeof(size) + size;
	run->at = 0;
	out_reset(&run->chunk);
	whole = ZSTD_getFrameContentSize(packed, size);
	if (ZSTD_isError(whole) || ZSTD_decompressDCtx(context, out_room(&run->chunk, whole), whole,
						       packed, size) != whole)
		fail(spool);
	run->chunk.pos += whole;
	return true;
}

/* Puts the run into the heap at its next line, in the sense of order(), or closes it at its end. */
static void queue(struct spool *spool, ZSTD_DCtx *context, struct heap *heap, struct run *run)
{
	const struct line *line;

	if (!fill(spool, context, run)) {
		out_close(&run->chunk);
		return;
	}
	line = line_at(&run->chunk, run->at);
	if (!heap_push(heap, (struct heap_item){ ~line->latency, line->number, run }))
		out_of_memory();
}

static void merge(struct spool *spool, struct out *out, uint64_t count)
{
	ZSTD_DCtx *context = ZSTD_createDCtx();
	struct heap heap = { 0 };

	if (!context)
		out_of_memory();
	spill(spool);
	for (size_t i = 0; i < spool->nr_runs; i++)
		queue(spool, context, &heap, &spool->runs[i]);
	for (; heap.count && count && !out->error; count--) {
		struct run *run = heap_pop(&heap).value;
		const struct line *line = line_at(&run->chunk, run->at);

		print_line(spool, out, line);
		run->at += size_of(line);
		queue(spool, context, &heap, run);
	}
	while (heap.count)
		out_close(&((struct run *)heap_pop(&heap).value)->chunk);
	heap_free(&heap);
	ZSTD_freeDCtx(context);
	close(spool->file.fd);
	out_close(&spool->file);
}

void spool_finish(struct spool *spool, struct out *out, uint64_t count,
		  const struct trace_losses *losses)
{
	spool->losses = losses;
	if (spool->nr_runs)
		merge(spool, out, count);
	sort(spool);
	for (size_t i = 0; i < spool->nr_lines && i < count; i++)
		print_line(spool, out, line_at(&spool->lines, spool->offsets[i]));
	out_close(&spool->lines);
	free(spool->offsets);
	free(spool->runs);
	free(spool);
}
