// SPDX-License-Identifier: MIT
/* Writes the sections of a recording, each after those that it needs. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "trace/catalog.h"
#include "trace/file/writing.h"
#include "trace/limit.h"
#include "trace/live/pack.h"

/* Definitions are repeated this often, so that damage to one copy does not cost the whole file. */
#define REPEAT_BYTES LIMIT(8U << 20)

/* Few records take more of a file than this. */
#define AMPLE_RECORD_BYTES 64
#define MIN_FRAME_RECORDS 16
/* With less room left, no thread makes frames ahead. */
#define ROOM_FOR_WORKERS (16U << 20)

static uint64_t room_left(const struct trace_writer *writer)
{
	return writer->limit > writer->bytes ? writer->limit - writer->bytes : 0;
}

/* A frame is written whole or not at all, so near the file's limit frames get smaller. */
static void fit_frame(struct trace_writer *writer)
{
	const uint64_t records = room_left(writer) / AMPLE_RECORD_BYTES + MIN_FRAME_RECORDS;

	if (writer->encoder.limit > records)
		writer->encoder.limit = records;
}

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

void writer_put_built(struct trace_writer *writer, size_t size)
{
	if (writer->builder.failed)
		writer->error = writer->error ?: -ENOMEM;
	write_all(writer, builder_bytes(&writer->builder), size);
}

static void write_table(struct trace_writer *writer, struct table *table)
{
	const uint64_t first = table->type == SECTION_END ? writer->index_offset : 0;

	if (table->size)
		writer_put_built(writer, builder_table(&writer->builder, table->type, table->data,
						       table->size, first));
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

void writer_put_events(struct trace_writer *writer, const struct encoder_context *contexts,
		       size_t count)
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
	for (size_t i = 0; i < count; i++) {
		const struct event_entry *entry = source->by_id[context_event(&contexts[i])];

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

void writer_put_all_names(struct trace_writer *writer, enum section_type type)
{
	write_table(writer, &writer->names);
	writer->names.type = type;
	trace_each_name(writer->source, add_name, writer);
	write_table(writer, &writer->names);
	writer->names.type = SECTION_NAMES;
}

static void put_tables(struct trace_writer *writer, const struct encoder_context *contexts,
		       size_t count)
{
	writer_put_events(writer, contexts, count);
	write_table(writer, &writer->names);
}

void writer_put_frame(struct trace_writer *writer, const struct built_frame *frame)
{
	put_tables(writer, frame->contexts, frame->nr_contexts);
	write_all(writer, frame->section, sizeof(*frame->section) + frame->section->stored_size);
	index_note_frame(writer, frame);
}

int trace_writer_flush(struct trace_writer *writer)
{
	struct encoder *encoder = &writer->encoder;

	if (!writer->started) {
		if (writer->owns_source && encoder->count)
			writer->source->meta.start = encoder->first;
		write_meta(writer, SECTION_META);
		writer->started = true;
	}
	put_tables(writer, encoder->contexts, encoder->nr_contexts);
	if (!encoder->count)
		return writer->error;
	writer_put_built(writer, builder_frame(&writer->builder, SECTION_RECORDS, encoder));
	index_note_frame(writer,
			 &(struct built_frame){ &writer->builder.header, encoder_latest(encoder),
						encoder_latest_count(encoder) });
	encoder_reset(encoder);
	index_checkpoint_if_due(writer);
	fit_frame(writer);
	return writer->error;
}

int trace_writer_record(struct trace_writer *writer, const struct trace_record *record)
{
	if (TRACE_UNLIKELY(record->size % 8))
		return trace_writer_add(writer, record->time, record->cpu, record->task->key,
					record->id, record->data, record->size);
	encode(&writer->encoder, record->time, record->cpu, record->task->key, record->id,
	       record->data, record->size / 8);
	return encoder_is_full(&writer->encoder) ? trace_writer_flush(writer) : writer->error;
}

int trace_writer_catch_up(struct trace_writer *writer)
{
	if (!writer->source->live || (writer->max_threads > 1 &&
				      room_left(writer) > ROOM_FOR_WORKERS && workers_pack(writer)))
		return writer->error;
	while (!writer->error && live_pack(writer->source, &writer->encoder))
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
	encode(&writer->encoder, time, cpu, key, id, writer->padded, words);
	return encoder_is_full(&writer->encoder) ? trace_writer_flush(writer) : writer->error;
}

static void free_writer(struct trace_writer *writer)
{
	if (writer->owns_source)
		trace_close(writer->source);
	else
		writer->source->names.watch = NULL;
	workers_free(writer);
	builder_free(&writer->builder);
	states_free(&writer->states);
	free(writer->index);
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
	writer->builder.hurried = source && source->live;
	writer->source = source ?: trace_new();
	writer->names.type = SECTION_NAMES;
	if (!writer->source) {
		free_writer(writer);
		return -ENOMEM;
	}
	encoder_reset(&writer->encoder);
	memcpy(header.magic, FILE_MAGIC, sizeof(header.magic));
	write_all(writer, &header, sizeof(header));
	trace_each_name(writer->source, add_name, writer);
	writer->source->names.watch = source ? watch_name : NULL;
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
	writer->index_offset = index_write(writer);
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
	fit_frame(writer);
}

void trace_writer_threads(struct trace_writer *writer, unsigned int count)
{
	writer->max_threads = count < TRACE_WRITER_MAX_THREADS ? count : TRACE_WRITER_MAX_THREADS;
	if (writer->source->live)
		live_widen_window(writer->source, writer->max_threads);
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

void trace_writer_meta(struct trace_writer *writer, const char *key, const char *value)
{
	trace_meta_set(&writer->source->meta, key, value);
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
	/* Checkpoints repeat the names that the source knows. */
	if (writer->owns_source)
		names_add(&writer->source->names, name, 0);
	return add_name(writer, name);
}

int trace_writer_thread(struct trace_writer *writer, uint32_t pid, uint32_t tid, const char *comm)
{
	struct etap_thread_name thread = { .serial = tid, .pid = pid, .tid = tid, .process = pid };
	struct trace_name name = {
		.kind = ETAP_NAME_THREAD, .key = tid, .size = sizeof(thread), .data = &thread
	};

	memcpy(thread.comm, comm, strnlen(comm, sizeof(thread.comm)));
	return trace_writer_name(writer, &name);
}
