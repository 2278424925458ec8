/* SPDX-License-Identifier: MIT */
/* The printer's inside: texts that are escaped once and copied for each record. */
#ifndef ETAP_PRINT_DUMP_FIELDS_H
#define ETAP_PRINT_DUMP_FIELDS_H

#include "analysis/spans.h"
#include "print/dump/print.h"

/* A piece may be read this far past its end, so that short ones are copied without a call. */
#define PIECE_SLACK 32

struct piece {
	char *text;
	size_t size;
};

struct field_style {
	const struct trace_field *field;
	struct piece key; /* with what goes before it, up to the value */
	struct piece comm_key, cut_key;
	struct piece *labels;
	size_t nr_labels;
};

struct event_style {
	struct piece title;
	struct field_style fields[];
};

#define TASK_STYLES 512

struct task_style {
	uint32_t pid, tid;
	char comm[sizeof(((struct trace_task *)0)->comm)];
	struct piece columns; /* as the record's thread */
	struct piece id, name; /* as a field */
};

struct printer {
	struct out *out;
	struct out scratch;
	struct trace *trace;
	bool json, wall;
	struct event_style **events; /* by index */
	size_t events_capacity;
	size_t nr_labels;
	struct task_style tasks[TASK_STYLES];
	struct spans spans;
	const struct trace_record *record;
	uint64_t second; /* the whole seconds that second_text shows */
	struct piece second_text;
	char digits[1000][4];
};

static inline void put_piece(struct out *out, const struct piece *piece)
{
	char *at = out_room(out, piece->size + PIECE_SLACK);

	for (size_t done = 0; done < piece->size; done += PIECE_SLACK)
		memcpy(at + done, piece->text + done, PIECE_SLACK);
	out->pos += piece->size;
}

/* Replaces @piece with what was written to the printer's scratch, and empties that. */
void take_piece(struct printer *printer, struct piece *piece);
const struct event_style *event_style(struct printer *printer, const struct trace_event *event);
const struct task_style *task_style(struct printer *printer, const struct trace_task *task);
void free_styles(struct printer *printer);
/* Text from outside as one value: a JSON string, or a word that is quoted if it needs to be. */
void put_word(const struct printer *printer, struct out *out, const char *text, size_t size);

/* Prints the fields of the printer's current record. */
void print_fields(struct printer *printer, const struct event_style *event);
void print_duration(const struct printer *printer, uint64_t ns);

#endif
