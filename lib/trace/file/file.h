/* SPDX-License-Identifier: MIT */
/* The state of a recording that is being read. */
#ifndef ETAP_TRACE_FILE_H
#define ETAP_TRACE_FILE_H

#include <zstd.h>

#include "trace/file/format.h"
#include "trace/internal.h"

struct decoder_context {
	uint32_t head[HEAD_SIZE / 4];
	uint32_t key;
	uint32_t size;
	uint16_t event;
	uint16_t cpu;
	bool late;
} __attribute__((aligned(8)));

struct decoder {
	const uint8_t *at[COLUMNS], *end[COLUMNS];
	uint64_t time;
	uint32_t nr_contexts;
	struct decoder_context contexts[FRAME_MAX_CONTEXTS];
	/* For payloads longer than a head; also the slack of the last context. */
	uint64_t whole[(TRACE_MAX_PAYLOAD + TRACE_SLACK) / 8];
};

/* A record's columns are checked after it was decoded, so it may read this far past them. */
#define DECODER_OVERRUN 256

/* The records that damage has cost, until they are announced by etap.lost. */
struct file_gap {
	bool pending;
	uint64_t count; /* as far as sound headers tell */
	uint64_t until; /* 0 until a later frame is found */
	uint32_t cpu; /* the next to announce it for */
	uint64_t payload[(sizeof(struct trace_wide_gap) + TRACE_SLACK) / 8];
};

struct file_source {
	int fd;
	bool at_eof, closed, ended;
	uint64_t offset; /* of input[start] in the file */
	uint64_t section_offset;
	uint64_t damage_end; /* where the latest skipped stretch ends */
	uint64_t
		table_cost; /* about the memory that all sections but those of records have asked for */
	uint8_t *input, *body; /* as large as the sections so far have needed */
	size_t input_room, body_room;
	size_t start, filled;
	struct section_header section;
	struct file_gap gap;
	ZSTD_DCtx *zstd;
	bool seekable, index_sought;
	bool reads_lead; /* frames before the time that is wanted are decoded too, for their state */
	struct index_entry *index;
	size_t index_size; /* in entries; 0 if there is none */
	struct trace_counts counts_at_leap;
	struct decoder decoder;
};

/* Reads on to the next frame and starts the decoder on it. Returns 1, or 0 at the end. */
int file_next_frame(struct trace *trace);
bool file_header_is_sound(const struct section_header *section);
/* Checks a section's body, and leaves it at @body. */
bool file_unpack(struct file_source *file, const struct section_header *section, const void *stored,
		 void *body);
/* Counts the current section as damaged. */
void file_reject_section(struct trace *trace);
/* Notes that records are missing here: @count of them, or 0 if that is unknown. */
void file_note_gap(struct trace *trace, uint32_t count);
/* Makes the pending gap the current record, once for each CPU. Returns false when that is done. */
bool file_next_gap(struct trace *trace);
/* For a gap that was found while the file was opened. */
void file_start_with_gap(struct trace *trace);

/* seek.c: the carried records have all been given. They count neither as read nor as left out. */
void file_end_resumption(struct trace *trace);
/* Leaps to the file's end, if a checkpoint starts here and no record after it is wanted. */
void file_skip_rest(struct trace *trace);

/* Returns false if the frame's sizes make no sense. */
bool decoder_start(struct decoder *decoder, const uint8_t *body, size_t size);
int file_next_record(struct trace *trace);

#endif
