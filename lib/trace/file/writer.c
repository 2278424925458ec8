// SPDX-License-Identifier: MIT
/* Writes the sections of a recording, each after those that it needs. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

#include "trace/catalog.h"
#include "trace/file/encode.h"
#include "trace/internal.h"
#include "trace/live/pack.h"
#include "trace/writer.h"
#include "trace/limit.h"

#define LEVEL 1
/* For noise, which it gives up on quickly. */
#define NOISE_LEVEL (-1)
/* Shorter matches in a column are chance, and cost more time than they save space. */
#define MIN_MATCH 7
#define TABLE_SIZE (256U << 10)
/* Definitions are repeated this often, so that damage to one copy does not cost the whole file. */
#define REPEAT_BYTES LIMIT(8U << 20)

/* Entries that wait for their section. */
struct table {
	enum section_type type;
	size_t size;
	uint8_t data[TABLE_SIZE + TRACE_MAX_NAME_SIZE + TRACE_MAX_DEFINITION];
};

struct trace_writer {
	struct encoder encoder;
	int fd;
	int error;
	struct trace *source;
	bool owns_source; /* an empty trace that holds what the caller defines */
	bool started;
	uint64_t start, end; /* of the window, if one was given */
	uint64_t bytes, limit, repeat_at;
	unsigned int events_seen, event_changes;
	bool written[TRACE_EVENT_IDS];
	uint32_t cpus;
	ZSTD_CCtx *zstd;
	struct table names, other;
	struct section_header section;
	uint8_t body[SECTION_MAX_SIZE]; /* follows section, so that both go out in one write */
	uint64_t padded[TRACE_MAX_PAYLOAD / 8];
};

static void write_all(struct trace_writer *writer, const void *data, size_t size)
{
	if (writer->bytes + size > writer->limit)
		writer->error = writer->error ?: -EOVERFLOW;
	while (size && !writer->error) {
		ssize_t done = write(writer->fd, data, size);

		if (done < 0 && errno == EINTR)
			continue;
		if (done <= 0) {
			writer->error = done ? -errno : -ENOSPC;
			return;
		}
		data = (const char *)data + done;
		size -= done;
		writer->bytes += done;
	}
}

/* Each piece is a zstd frame of its own, as pieces differ too much to share statistics. */
static void add_piece(struct trace_writer *writer, const void *data, size_t size, int level)
{
	struct section_header *section = &writer->section;
	size_t stored;

	if (!size && section->stored_size)
		return;
	ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_compressionLevel, level);
	ZSTD_CCtx_setParameter(writer->zstd, ZSTD_c_minMatch, MIN_MATCH);
	stored = ZSTD_compress2(writer->zstd, writer->body + section->stored_size,
				sizeof(writer->body) - section->stored_size, data, size);
	if (ZSTD_isError(stored)) {
		writer->error = writer->error ?: -ENOMEM;
		return;
	}
	section->stored_size += stored;
	section->size += size;
}

static void write_section(struct trace_writer *writer, enum section_type type)
{
	struct section_header *section = &writer->section;

	memcpy(section->sync, SECTION_SYNC, sizeof(section->sync));
	section->type = type;
	section->flags |= SECTION_ZSTD;
	section->body_crc = crc32(0, writer->body, section->stored_size);
	section->header_crc =
		crc32(0, (const void *)section, offsetof(struct section_header, header_crc));
	write_all(writer, (char *)writer + offsetof(struct trace_writer, section),
		  sizeof(*section) + section->stored_size);
	memset(section, 0, sizeof(*section));
}

static void write_table(struct trace_writer *writer, struct table *table)
{
	if (!table->size)
		return;
	add_piece(writer, table->data, table->size, LEVEL);
	write_section(writer, table->type);
	table->size = 0;
}

static void add_entry(struct trace_writer *writer, struct table *table, const void *head,
		      size_t head_size, const void *data, size_t size)
{
	memcpy(mempcpy(table->data + table->size, head, head_size), data, size);
	table->size += head_size + size;
	/* A reader stops at the first end section, so that one stays whole. It is only a few pairs. */
	if (table->size >= LIMIT(TABLE_SIZE) && table->type != SECTION_END)
		write_table(writer, table);
}

static void add_pair(void *context, const char *key, const char *value)
{
	struct trace_writer *writer = context;

	add_entry(writer, &writer->other, key, strlen(key) + 1, value, strlen(value) + 1);
}

static void add_number(struct trace_writer *writer, const char *key, uint64_t value)
{
	char text[24];

	snprintf(text, sizeof(text), "%" PRIu64, value);
	add_pair(writer, key, text);
}

static void write_meta(struct trace_writer *writer, enum section_type type)
{
	const struct trace *source = writer->source;
	struct trace_meta meta = source->meta;

	if (writer->owns_source) {
		meta.cpus = writer->cpus;
		meta.covered = meta.start;
	}
	if (meta.end < writer->encoder.time)
		meta.end = writer->encoder.time;
	if (writer->end) {
		meta.start = writer->start;
		meta.end = writer->end;
		meta.covered = meta.covered > meta.start ? meta.covered : meta.start;
	}
	if (type != SECTION_END)
		meta.end = meta.start;
	writer->other.type = type;
	trace_meta_each(&meta, add_pair, writer);
	if (type == SECTION_END) {
		add_number(writer, "lost_names", source->counts.lost_names);
		add_number(writer, "malformed", source->counts.malformed);
	}
	write_table(writer, &writer->other);
}

static void add_event(struct trace_writer *writer, const struct trace_event *event)
{
	struct stored_event stored = {
		.size = event->def->size,
		.id = event->id,
		.flags = (event->on ? STORED_EVENT_ON : 0) |
			 (event->unavailable ? STORED_EVENT_UNAVAILABLE : 0) |
			 event->obstacle << STORED_EVENT_OBSTACLE_SHIFT,
	};

	if (writer->written[event->id])
		return;
	writer->written[event->id] = true;
	add_entry(writer, &writer->other, &stored, sizeof(stored), event->def, stored.size);
}

/* Writes the events that were asked for, and any other that the pending frame has records of. */
static void write_events(struct trace_writer *writer)
{
	const struct trace *source = writer->source;

	if (writer->event_changes != source->event_changes || writer->bytes >= writer->repeat_at) {
		writer->event_changes = source->event_changes;
		writer->repeat_at = writer->bytes + REPEAT_BYTES + source->event_bytes;
		writer->events_seen = 0;
		memset(writer->written, 0, sizeof(writer->written));
	}
	writer->other.type = SECTION_EVENTS;
	while (writer->events_seen < source->nr_events) {
		const struct trace_event *event = trace_event_at(source, writer->events_seen++);

		if (event->on || event->unavailable)
			add_event(writer, event);
	}
	for (uint32_t i = 0; i < writer->encoder.nr_contexts; i++) {
		const struct event_entry *entry =
			source->by_id[(uint16_t)(writer->encoder.contexts[i].identity >> 32)];

		if (entry)
			add_event(writer, &entry->event);
	}
	write_table(writer, &writer->other);
}

static int add_name(void *context, const struct trace_name *name)
{
	struct trace_writer *writer = context;
	struct stored_name stored = {
		.key = name->key,
		.from = name->from,
		.until = name->until == UINT64_MAX ? 0 : name->until,
		.size = name->size,
		.kind = name->kind,
	};

	add_entry(writer, &writer->names, &stored, sizeof(stored), name->size ? name->data : "",
		  name->size);
	return writer->error;
}

static void watch_name(void *context, const struct trace_name *name)
{
	add_name(context, name);
}

static void write_frame(struct trace_writer *writer)
{
	struct encoder *encoder = &writer->encoder;
	struct frame_header frame = { .time = encoder->base };
	const uint8_t *columns[COLUMNS];

	for (unsigned int i = 0; i < COLUMNS; i++) {
		size_t size;

		columns[i] = encoder_column(encoder, i, &size);
		frame.sizes[i] = size;
	}
	add_piece(writer, &frame, sizeof(frame), LEVEL);
	for (unsigned int i = 0; i < COLUMNS; i++)
		add_piece(writer, columns[i], frame.sizes[i],
			  i == COLUMN_TIME_LOW ? NOISE_LEVEL : LEVEL);
	writer->section.flags = encoder->has_loss ? SECTION_HAS_LOSS : 0;
	writer->section.first = encoder->first;
	writer->section.last = encoder->time;
	writer->section.count = encoder->count;
	write_section(writer, SECTION_RECORDS);
	encoder_reset(encoder);
}

int trace_writer_flush(struct trace_writer *writer)
{
	if (!writer->started) {
		if (writer->owns_source && writer->encoder.count)
			writer->source->meta.start = writer->encoder.first;
		write_meta(writer, SECTION_META);
		writer->started = true;
	}
	write_events(writer);
	write_table(writer, &writer->names);
	if (writer->encoder.count)
		write_frame(writer);
	return writer->error;
}

int trace_writer_record(struct trace_writer *writer, const struct trace_record *record)
{
	if (TRACE_UNLIKELY(record->size % 8))
		return trace_writer_add(writer, record->time, record->cpu, record->task->key,
					record->id, record->data, record->size);
	if (encode(&writer->encoder, record->time, record->cpu, record->task->key, record->id,
		   record->data, record->size / 8))
		return trace_writer_flush(writer);
	return writer->error;
}

int trace_writer_catch_up(struct trace_writer *writer)
{
	while (!writer->error && writer->source->live &&
	       live_pack(writer->source, &writer->encoder))
		trace_writer_flush(writer);
	return writer->error;
}

int trace_writer_add(struct trace_writer *writer, uint64_t time, uint32_t cpu, uint32_t key,
		     unsigned int id, const void *data, size_t size)
{
	uint32_t words = (size + 7) / 8;

	if (size > TRACE_MAX_PAYLOAD || cpu >= TRACE_MAX_CPUS || id >= TRACE_EVENT_IDS ||
	    time > INT64_MAX)
		return writer->error = writer->error ?: -EINVAL;
	if (size) {
		writer->padded[words - 1] = 0;
		memcpy(writer->padded, data, size);
	}
	if (cpu >= writer->cpus)
		writer->cpus = cpu + 1;
	if (encode(&writer->encoder, time, cpu, key, id, writer->padded, words))
		return trace_writer_flush(writer);
	return writer->error;
}

static void free_writer(struct trace_writer *writer)
{
	if (writer->owns_source)
		trace_close(writer->source);
	else
		writer->source->names.watch = NULL;
	ZSTD_freeCCtx(writer->zstd);
	free(writer);
}

int trace_writer_open(struct trace_writer **result, int fd, struct trace *source)
{
	struct file_header header = { .version = FILE_VERSION };
	struct trace_writer *writer = calloc(1, sizeof(*writer));
	int error;

	if (!writer)
		return -ENOMEM;
	writer->fd = fd;
	writer->limit = UINT64_MAX;
	writer->owns_source = !source;
	writer->source = source ?: trace_new();
	writer->zstd = ZSTD_createCCtx();
	writer->names.type = SECTION_NAMES;
	if (!writer->source || !writer->zstd) {
		free_writer(writer);
		return -ENOMEM;
	}
	encoder_reset(&writer->encoder);
	memcpy(header.magic, FILE_MAGIC, sizeof(header.magic));
	write_all(writer, &header, sizeof(header));
	trace_each_name(writer->source, add_name, writer);
	writer->source->names.watch = watch_name;
	writer->source->names.watch_context = writer;
	error = writer->error;
	if (error)
		free_writer(writer);
	else
		*result = writer;
	return error;
}

int trace_writer_close(struct trace_writer *writer)
{
	int error;

	trace_writer_flush(writer);
	write_meta(writer, SECTION_END);
	error = writer->error;
	free_writer(writer);
	return error;
}

uint64_t trace_writer_bytes(const struct trace_writer *writer)
{
	return writer->bytes;
}

void trace_writer_limit(struct trace_writer *writer, uint64_t bytes)
{
	writer->limit = bytes;
}

void trace_writer_window(struct trace_writer *writer, uint64_t start, uint64_t end)
{
	writer->start = start;
	writer->end = end;
}

int trace_writer_event(struct trace_writer *writer, const struct trace_event *spec)
{
	int id = trace_define(writer->source, spec);

	if (id < 0 && !writer->error)
		writer->error = id;
	return writer->error;
}

int trace_writer_builtin(struct trace_writer *writer, unsigned int id)
{
	const int result = trace_define_builtin(writer->source, id);

	if (result < 0 && !writer->error)
		writer->error = result;
	return writer->error;
}

int trace_writer_core_events(struct trace_writer *writer)
{
	static const uint16_t ids[] = {
		ETAP_EV_LOST,	      ETAP_EV_CORRUPT,	   ETAP_EV_SCHED_SWITCH,
		ETAP_EV_SCHED_WAKING, ETAP_EV_TASK_FORK,   ETAP_EV_TASK_EXEC,
		ETAP_EV_TASK_EXIT,    ETAP_EV_TASK_RENAME, ETAP_EV_USER_PROBE,
	};

	for (size_t i = 0; i < sizeof(ids) / sizeof(ids[0]); i++)
		trace_writer_builtin(writer, ids[i]);
	return writer->error;
}

int trace_writer_name(struct trace_writer *writer, const struct trace_name *name)
{
	if (name->size > TRACE_MAX_NAME_SIZE)
		return writer->error = writer->error ?: -EINVAL;
	return add_name(writer, name);
}

int trace_writer_thread(struct trace_writer *writer, uint32_t pid, uint32_t tid, const char *comm)
{
	struct etap_thread_name thread = { .serial = tid, .pid = pid, .tid = tid, .process = pid };
	struct trace_name name = {
		.kind = ETAP_NAME_THREAD, .key = tid, .size = sizeof(thread), .data = &thread
	};

	memcpy(thread.comm, comm, strnlen(comm, sizeof(thread.comm)));
	return add_name(writer, &name);
}
