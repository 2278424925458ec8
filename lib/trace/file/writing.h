/* SPDX-License-Identifier: MIT */
/* The state of a recording that is being written. */
#ifndef ETAP_TRACE_WRITING_H
#define ETAP_TRACE_WRITING_H

#include "trace/file/builder.h"
#include "trace/file/states.h"
#include "trace/writer.h"

#define TABLE_SIZE (256U << 10)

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
	struct table names, other;
	struct builder builder;
	uint64_t padded[TRACE_MAX_PAYLOAD / 8];

	struct states states;
	uint64_t records, newest; /* of the frames that were written */
	struct index_entry *index;
	size_t nr_checkpoints, index_capacity;
	uint64_t index_offset;

	struct worker **workers;
	size_t nr_workers;
	unsigned int max_threads;
};

/* A frame that is ready to be written, and the latest record of each of its contexts. */
struct built_frame {
	const struct section_header *section;
	const struct encoder_context *contexts;
	size_t nr_contexts;
};

/* writer.c */
/* Writes what the writer's builder holds. */
void writer_put_built(struct trace_writer *writer, size_t size);
/* Writes a frame, after the definitions and names that it needs. */
void writer_put_frame(struct trace_writer *writer, const struct built_frame *frame);
/* Writes the definitions that the file lacks, of these contexts and of all events that are on. */
void writer_put_events(struct trace_writer *writer, const struct encoder_context *contexts,
		       size_t count);
/* Writes every name that the source knows, in sections of this type. */
void writer_put_all_names(struct trace_writer *writer, enum section_type type);

/* index.c */
void index_note_frame(struct trace_writer *writer, const struct built_frame *frame);
/* Call it between frames, while the writer's encoder is empty. */
void index_checkpoint_if_due(struct trace_writer *writer);
/* Returns the offset of the index. */
uint64_t index_write(struct trace_writer *writer);

/* workers.c */
/* Packs a live source's backlog on several threads. Returns false if that would not pay. */
bool workers_pack(struct trace_writer *writer);
void workers_free(struct trace_writer *writer);

#endif
