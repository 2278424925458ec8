/* SPDX-License-Identifier: MIT */
/* The printer's inside: texts that are escaped once and copied for each record. */
#ifndef ETAP_PRINT_DUMP_FIELDS_H
#define ETAP_PRINT_DUMP_FIELDS_H

#include "analysis/spans.h"
#include "print/dump/print.h"
#include "util/json.h"

/* A piece may be read this far past its end, so that short ones are copied without a call. */
#define PIECE_SLACK 32

struct piece {
	char *text;
	size_t size;
};

struct field_style {
	const struct trace_field *field;
	struct piece key; /* up to the value; in text, with the blank before it */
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
	struct piece columns; /* as the record's thread, in text */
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

/* NULL if the value or bit @n has no label. */
static inline const struct piece *field_label(const struct field_style *style, uint64_t n)
{
	return n < style->nr_labels && style->labels[n].size ? &style->labels[n] : NULL;
}

/*
 * The name to show for the thread @key in a field, or NULL. Only a switch goes to the idle thread.
 * Elsewhere 0 is nobody, or what its label says.
 */
static inline const struct piece *thread_comm(const struct printer *printer,
					      const struct field_style *style,
					      const struct task_style *task, uint32_t key)
{
	if (key || printer->record->id == ETAP_EV_SCHED_SWITCH)
		return &task->name;
	return field_label(style, 0);
}

/* Replaces @piece with what was written to the printer's scratch, and empties that. */
void take_piece(struct printer *printer, struct piece *piece);
const struct event_style *event_style(struct printer *printer, const struct trace_event *event);
const struct task_style *task_style(struct printer *printer, const struct trace_task *task);
void free_styles(struct printer *printer);
/* Text from outside as one value: a JSON string, or a word that is quoted if it needs to be. */
void put_word(const struct printer *printer, struct out *out, const char *text, size_t size);

/* Prints the fields of the printer's current record, as text. */
void print_fields(struct printer *printer, const struct event_style *event);
void print_duration(const struct printer *printer, uint64_t ns);

/* Prints the current record. @ended is the span that it ends, or NULL. */
void print_record_json(struct printer *printer, const struct event_style *event,
		       const struct span *ended);
void print_missing_end_json(struct printer *printer, const struct span *span);

#endif
