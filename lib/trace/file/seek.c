// SPDX-License-Identifier: MIT
/* Finds a recording's index, and leaps by it. An index that makes no sense is as good as none. */
#include <stdlib.h>
#include <unistd.h>

#include "trace/file/file.h"
#include "trace/limit.h"

/* The end section is a few short texts. */
#define END_REACH 16384
/* A leap makes answers a little poorer, and for fewer records than this it saves no second. */
#define WORTH_A_LEAP LIMIT(2000000)
/* Reading starts at least so long, or else a whole stretch, before the time that is wanted. */
#define LEAD_NS 10000000000ULL

static bool read_at(const struct file_source *file, void *to, size_t size, uint64_t offset)
{
	return offset <= INT64_MAX && pread(file->fd, to, size, (off_t)offset) == (ssize_t)size;
}

/* 0 if the file has no end section that names one. */
static uint64_t find_index(const struct trace *trace)
{
	const size_t size = trace->total < END_REACH ? trace->total : END_REACH;
	struct section_header end;
	uint8_t tail[END_REACH];

	if (!read_at(trace->file, tail, size, trace->total - size))
		return 0;
	for (size_t length = sizeof(end); length <= size; length++) {
		memcpy(&end, tail + size - length, sizeof(end));
		if (end.type == SECTION_END && sizeof(end) + end.stored_size == length &&
		    file_header_is_sound(&end))
			return end.first;
	}
	return 0;
}

static bool makes_sense(const struct index_entry *index, size_t count, uint64_t own_offset)
{
	for (size_t i = 1; i < count; i++) {
		if (index[i].offset <= index[i - 1].offset ||
		    index[i].records_before < index[i - 1].records_before)
			return false;
	}
	return count && index[count - 1].offset == own_offset;
}

/* Returns whether the file has an index. */
static bool load_index(struct trace *trace)
{
	struct file_source *file = trace->file;
	struct section_header header;
	uint64_t offset;
	void *stored;

	if (file->index_sought || !file->seekable)
		return file->index_size;
	file->index_sought = true;
	offset = find_index(trace);
	if (!offset || !read_at(file, &header, sizeof(header), offset) ||
	    !file_header_is_sound(&header) || header.type != SECTION_INDEX)
		return false;
	stored = malloc(header.stored_size + 1);
	file->index = calloc(1, header.size + 1);
	if (stored && file->index &&
	    read_at(file, stored, header.stored_size, offset + sizeof(header)) &&
	    file_unpack(file, &header, stored, file->index) &&
	    makes_sense(file->index, header.size / sizeof(*file->index), offset))
		file->index_size = header.size / sizeof(*file->index);
	free(stored);
	return file->index_size;
}

static bool leap(struct trace *trace, uint64_t offset)
{
	struct file_source *file = trace->file;

	if (offset < file->offset || lseek(file->fd, (off_t)offset, SEEK_SET) < 0)
		return false;
	file->start = file->filled = 0;
	file->at_eof = false;
	file->offset = trace->done = offset;
	return true;
}

void trace_skip_to(struct trace *trace, uint64_t time)
{
	struct file_source *file = trace->file;
	const struct index_entry *entry;
	size_t before = 0;

	if (!file || !time || file->gap.pending || !load_index(trace))
		return;
	file->reads_lead = true;
	while (before + 1 < file->index_size && file->index[before].newest_before < time)
		before++;
	if (before && time - file->index[before - 1].newest_before < LEAD_NS)
		before--;
	entry = before ? &file->index[before - 1] : NULL;
	if (!entry || entry->records_before < WORTH_A_LEAP || !leap(trace, entry->offset))
		return;
	file->decoder.at[COLUMN_TIME_LOW] = file->decoder.end[COLUMN_TIME_LOW];
	trace->counts.filtered += entry->records_before;
	file->counts_at_leap = trace->counts;
	trace->meta.resuming = true;
	trace->meta.resumed = entry->newest_before;
}

void file_end_resumption(struct trace *trace)
{
	const struct trace_counts *before = &trace->file->counts_at_leap;

	trace->counts.read = before->read;
	trace->counts.filtered = before->filtered;
	trace->counts.late = before->late;
	trace->meta.resuming = false;
}

static int by_offset(const void *offset, const void *entry)
{
	const uint64_t a = *(const uint64_t *)offset,
		       b = ((const struct index_entry *)entry)->offset;

	return (a > b) - (a < b);
}

void file_skip_rest(struct trace *trace)
{
	const struct file_source *file = trace->file;
	const struct index_entry *here, *last;

	if (!load_index(trace))
		return;
	here = bsearch(&file->offset, file->index, file->index_size, sizeof(*here), by_offset);
	last = &file->index[file->index_size - 1];
	if (here && here->oldest_after > trace->filter.to && leap(trace, last->offset))
		trace->counts.filtered += last->records_before - here->records_before;
}
