// SPDX-License-Identifier: MIT
/* Opens a recording and walks its sections, past damage and up to a cut. */
#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "trace/file/file.h"

#define READ_SIZE (256U << 10)

/* Names and definitions stay in memory, so they may cost only this much for a file of some size. */
#define TABLE_ALLOWANCE (64U << 20)
#define TABLE_COST_PER_BYTE 256
#define ENTRY_COST 320 /* beside its bytes */

static int reserve(uint8_t **buffer, size_t *room, size_t size)
{
	uint8_t *larger;

	if (size <= *room)
		return 0;
	larger = realloc(*buffer, size);
	if (!larger)
		return -ENOMEM;
	*buffer = larger;
	*room = size;
	return 0;
}

/* Makes @size bytes readable at input[start]. Returns 1, or 0 if the file ends before. */
static int need(struct file_source *file, size_t size)
{
	const size_t wanted = size > READ_SIZE ? size : READ_SIZE;

	if (file->filled - file->start >= size)
		return 1;
	if (reserve(&file->input, &file->input_room, wanted))
		return -ENOMEM;
	memmove(file->input, file->input + file->start, file->filled - file->start);
	file->filled -= file->start;
	file->start = 0;
	while (file->filled < size && !file->at_eof) {
		ssize_t got = read(file->fd, file->input + file->filled, wanted - file->filled);

		if (got < 0 && errno != EINTR)
			return -errno;
		if (got > 0)
			file->filled += got;
		file->at_eof = !got;
	}
	return file->filled >= size;
}

static void advance(struct trace *trace, size_t size)
{
	trace->file->start += size;
	trace->file->offset += size;
	trace->done = trace->file->offset;
}

static void count_damage(struct trace *trace, uint64_t from)
{
	struct file_source *file = trace->file;

	if (from != file->damage_end && !trace->counts.damaged++)
		trace->counts.damaged_at = from;
	trace->counts.damaged_bytes += file->offset - from;
	file->damage_end = file->offset;
}

void file_reject_section(struct trace *trace)
{
	count_damage(trace, trace->file->section_offset);
}

static bool crc_matches(const void *data, size_t size, uint32_t crc)
{
#ifdef FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION
	/* A hostile file has right checksums, but a fuzzer cannot find them. */
	if (!crc)
		return true;
#endif
	return libdeflate_crc32(0, data, size) == crc;
}

bool file_header_is_sound(const struct section_header *section)
{
	return !memcmp(section->sync, SECTION_SYNC, sizeof(section->sync)) &&
	       section->stored_size <= SECTION_MAX_SIZE && section->size <= SECTION_MAX_SIZE &&
	       crc_matches(section, offsetof(struct section_header, header_crc),
			   section->header_crc);
}

/* Finds the next whole section. Returns 1 with @stored set, or 0 at the end of the file. */
static int next_section(struct trace *trace, const uint8_t **stored)
{
	struct file_source *file = trace->file;
	struct section_header *section = &file->section;
	int result;

	while ((result = need(file, sizeof(*section))) > 0) {
		const uint8_t *start = file->input + file->start, *sync;
		size_t size = file->filled - file->start;

		file->section_offset = file->offset;
		memcpy(section, start, sizeof(*section));
		if (!file->closed && file_header_is_sound(section))
			break;
		sync = file->closed ? NULL : memchr(start + 1, SECTION_SYNC[0], size - 1);
		advance(trace, sync ? (size_t)(sync - start) : size);
		file_reject_section(trace);
		file_note_gap(trace, 0);
	}
	if (result > 0)
		result = need(file, sizeof(*section) + section->stored_size);
	if (result <= 0)
		return result;
	*stored = file->input + file->start + sizeof(*section);
	advance(trace, sizeof(*section) + section->stored_size);
	return 1;
}

bool file_unpack(struct file_source *file, const struct section_header *section, const void *stored,
		 void *body)
{
	if (!crc_matches(stored, section->stored_size, section->body_crc))
		return false;
	if (section->flags & SECTION_ZSTD)
		return ZSTD_decompressDCtx(file->zstd, body, section->size, stored,
					   section->stored_size) == section->size;
	if (section->size != section->stored_size)
		return false;
	memcpy(body, stored, section->size);
	return true;
}

static bool is_overdrawn(const struct file_source *file)
{
	return file->table_cost > TABLE_ALLOWANCE + file->offset * TABLE_COST_PER_BYTE;
}

static bool afford_entry(struct file_source *file)
{
	file->table_cost += ENTRY_COST;
	return !is_overdrawn(file);
}

static bool read_meta(struct trace *trace, const char *at, const char *end)
{
	if (at < end && end[-1])
		return false;
	while (at < end) {
		const char *key = at, *value = key + strlen(key) + 1;

		if (value == end || !afford_entry(trace->file))
			return false;
		at = value + strlen(value) + 1;
		if (!strcmp(key, "lost_names"))
			trace->counts.lost_names += strtoull(value, NULL, 10);
		else if (!strcmp(key, "malformed"))
			trace->counts.malformed += strtoull(value, NULL, 10);
		else
			trace_meta_set(&trace->meta, key, value);
	}
	return true;
}

static bool read_events(struct trace *trace, const char *at, const char *end)
{
	struct stored_event stored;

	for (; (size_t)(end - at) >= sizeof(stored); at += stored.size) {
		struct trace_event *event;

		memcpy(&stored, at, sizeof(stored));
		at += sizeof(stored);
		if (stored.size > (size_t)(end - at) || !afford_entry(trace->file) ||
		    trace_add_event(trace, stored.id, at, stored.size))
			return false;
		event = &trace->by_id[stored.id]->event;
		event->on = stored.flags & STORED_EVENT_ON;
		event->unavailable = stored.flags & STORED_EVENT_UNAVAILABLE;
		event->obstacle = stored.flags >> STORED_EVENT_OBSTACLE_SHIFT;
	}
	return at == end;
}

static bool read_names(struct trace *trace, const char *at, const char *end)
{
	struct stored_name stored;

	for (; (size_t)(end - at) >= sizeof(stored); at += stored.size) {
		memcpy(&stored, at, sizeof(stored));
		at += sizeof(stored);
		if (stored.size > (size_t)(end - at) || !afford_entry(trace->file))
			return false;
		trace_add_name(trace, &(struct trace_name){ stored.key, stored.from, stored.until,
							    stored.kind, stored.size, at });
	}
	return at == end;
}

static bool read_section(struct trace *trace)
{
	struct file_source *file = trace->file;
	const char *start = (const char *)file->body, *end = start + file->section.size;

	switch (file->section.type) {
	case SECTION_EVENTS:
		return read_events(trace, start, end);
	case SECTION_NAMES:
		return read_names(trace, start, end);
	case SECTION_RECORDS:
		return decoder_start(&file->decoder, file->body, file->section.size);
	case SECTION_END:
		file->closed = true;
		return read_meta(trace, start, end);
	default:
		return read_meta(trace, start, end);
	}
}

/* After a leap, the sections of that checkpoint are read as those of their kinds. */
static void resume(struct trace *trace, struct section_header *section)
{
	if (section->type == SECTION_CARRIED_NAMES)
		section->type = SECTION_NAMES;
	else if (section->type == SECTION_CARRIED_RECORDS)
		section->type = SECTION_RECORDS;
	else if (section->type == SECTION_RECORDS || section->type == SECTION_END)
		file_end_resumption(trace);
}

static bool is_wanted(struct trace *trace, struct section_header *section)
{
	struct file_gap *gap = &trace->file->gap;

	if (trace->meta.resuming)
		resume(trace, section);
	if (section->type != SECTION_RECORDS)
		return section->type >= SECTION_META && section->type <= SECTION_END;
	if (!gap->until && section->first <= INT64_MAX)
		gap->until = section->first;
	if (section->last <= INT64_MAX && section->last > trace->meta.end)
		trace->meta.end = section->last;
	if (section->first <= trace->filter.to &&
	    (section->last >= trace->filter.from || (section->flags & SECTION_HAS_LOSS) ||
	     trace->file->reads_lead))
		return true;
	trace->counts.filtered += section->count;
	trace_settle_names(trace);
	if (section->last > trace->latest && section->last < trace->filter.from)
		trace->latest = section->last;
	/* Past the stretch that is wanted no name is needed, and none may pile up. */
	if (section->first > trace->filter.to) {
		names_expire(&trace->names, section->first);
		file_skip_rest(trace);
	}
	return false;
}

static void finish(struct trace *trace)
{
	struct file_source *file = trace->file;

	file->ended = true;
	if (!file->closed) {
		trace->counts.cut = true;
		trace->counts.cut_at = file->offset;
	} else if (file->filled > file->start) {
		file->section_offset = file->offset;
		advance(trace, file->filled - file->start);
		file_reject_section(trace);
	}
	if (trace->meta.end < trace->meta.start)
		trace->meta.end = trace->meta.start;
	trace_settle_names(trace);
}

/* Returns 1 if the section is a frame that can now be decoded, and 0 if reading goes on. */
static int take_section(struct trace *trace, const uint8_t *stored)
{
	struct file_source *file = trace->file;
	const struct section_header *section = &file->section;
	bool sound;

	if (reserve(&file->body, &file->body_room, section->size + DECODER_OVERRUN))
		return -ENOMEM;
	sound = file_unpack(file, section, stored, file->body);
	if (sound && section->type != SECTION_RECORDS)
		file->table_cost += section->size;
	sound = sound && read_section(trace);
	if (is_overdrawn(file))
		return -E2BIG;
	if (!sound)
		file_reject_section(trace);
	if (!sound && section->type == SECTION_RECORDS)
		file_note_gap(trace, section->count);
	if (!sound || section->type != SECTION_RECORDS)
		return 0;
	trace_settle_names(trace);
	return 1;
}

/* A reader that passes over a part of the index still tells if it is damaged. */
static int pass_section(struct trace *trace, const uint8_t *stored)
{
	const struct section_header *section = &trace->file->section;

	if (section->type > SECTION_END &&
	    !crc_matches(stored, section->stored_size, section->body_crc))
		file_reject_section(trace);
	return 0;
}

int file_next_frame(struct trace *trace)
{
	struct file_source *file = trace->file;
	int result = 0;

	while (!result && !file->ended) {
		const uint8_t *stored = NULL;

		result = next_section(trace, &stored);
		if (!result)
			finish(trace);
		else if (result > 0)
			result = is_wanted(trace, &file->section) ? take_section(trace, stored) :
								    pass_section(trace, stored);
	}
	return result;
}

static int read_header(struct trace *trace)
{
	struct file_source *file = trace->file;
	struct file_header header;
	int result = need(file, sizeof(header));

	if (result < 0)
		return result;
	if (memcmp(file->input, FILE_MAGIC,
		   file->filled < sizeof(header.magic) ? file->filled : sizeof(header.magic)))
		return -ENOEXEC;
	if (!result)
		return -ENODATA;
	memcpy(&header, file->input, sizeof(header));
	if (header.version < FILE_OLDEST_VERSION || header.version > FILE_VERSION)
		return -EPROTONOSUPPORT;
	advance(trace, sizeof(header));
	return 0;
}

static void close_file(struct trace *trace)
{
	close(trace->file->fd);
	ZSTD_freeDCtx(trace->file->zstd);
	free(trace->file->index);
	free(trace->file->input);
	free(trace->file->body);
	free(trace->file);
}

int trace_open_fd(struct trace **result, int fd)
{
	struct file_source *file = calloc(1, sizeof(*file));
	struct trace *trace = file ? trace_new() : NULL;
	struct stat status;
	int error;

	if (!trace) {
		free(file);
		close(fd);
		return -ENOMEM;
	}
	trace->file = file;
	trace->next = file_next_record;
	trace->close = close_file;
	file->fd = fd;
	file->zstd = ZSTD_createDCtx();
	if (!fstat(fd, &status) && S_ISREG(status.st_mode))
		trace->total = status.st_size;
	file->seekable = trace->total && !lseek(fd, 0, SEEK_CUR);
	error = file->zstd ? read_header(trace) : -ENOMEM;
	/* Reading up to the first frame gives the caller the metadata, events and names. */
	if (!error)
		error = file_next_frame(trace);
	if (error < 0) {
		trace_close(trace);
		return error;
	}
	if (file->gap.pending)
		file_start_with_gap(trace);
	*result = trace;
	return 0;
}

int trace_open_file(struct trace **trace, const char *path)
{
	int fd = strcmp(path, "-") ? open(path, O_RDONLY | O_CLOEXEC) :
				     fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 3);

	return fd < 0 ? -errno : trace_open_fd(trace, fd);
}
