// SPDX-License-Identifier: MIT
/* Prepares the fixed texts of events and threads. */
#include <stdlib.h>

#include "util/alloc.h"
#include "print/dump/fields.h"
#include "trace/limit.h"

#define COMM_WIDTH 16
#define EVENT_WIDTH 16
/* Of all events together. Values whose labels come later print as numbers. */
#define MAX_LABELS LIMIT(1U << 18)

void take_piece(struct printer *printer, struct piece *piece)
{
	free(piece->text);
	piece->size = out_size(&printer->scratch);
	piece->text = memcpy(xcalloc(1, piece->size + PIECE_SLACK), out_string(&printer->scratch),
			     piece->size);
	out_reset(&printer->scratch);
}

void put_word(const struct printer *printer, struct out *out, const char *text, size_t size)
{
	bool plain = size;

	if (printer->json) {
		out_json_n(out, text, size);
		return;
	}
	for (size_t i = 0; i < size && plain; i++)
		plain = text[i] > ' ' && text[i] < 0x7f && text[i] != '"' && text[i] != '\\' &&
			text[i] != '=';
	if (plain)
		out_bytes(out, text, size);
	else
		out_quoted_n(out, text, size);
}

static void make_key(struct printer *printer, struct piece *piece, const char *name,
		     const char *suffix)
{
	char *key = xasprintf("%s%s", name, suffix);

	if (printer->json) {
		json_key(&(struct json){ .out = &printer->scratch }, key);
	} else {
		out_char(&printer->scratch, ' ');
		put_word(printer, &printer->scratch, key, strlen(key));
		out_char(&printer->scratch, '=');
	}
	take_piece(printer, piece);
	free(key);
}

static void make_labels(struct printer *printer, struct field_style *style)
{
	size_t capacity = 0;

	for (const char *label = style->field->labels; label; style->nr_labels++) {
		const char *end = strchrnul(label, ',');

		if (++printer->nr_labels > MAX_LABELS)
			return;
		GROW(style->labels, capacity, style->nr_labels + 1);
		if (end > label) {
			put_word(printer, &printer->scratch, label, end - label);
			take_piece(printer, &style->labels[style->nr_labels]);
		}
		label = *end ? end + 1 : NULL;
	}
}

static struct event_style *make_event(struct printer *printer, const struct trace_event *event)
{
	struct event_style *style =
		xcalloc(1, sizeof(*style) + event->nfields * sizeof(style->fields[0]));

	if (printer->json)
		out_json(&printer->scratch, event->name);
	else
		out_text_pad(&printer->scratch, event->name, event->nfields ? -EVENT_WIDTH : 0);
	take_piece(printer, &style->title);
	for (unsigned int i = 0; i < event->nfields; i++) {
		const struct trace_field *field = &event->fields[i];

		style->fields[i].field = field;
		make_key(printer, &style->fields[i].key, field->name, "");
		make_key(printer, &style->fields[i].comm_key, field->name, "_comm");
		make_key(printer, &style->fields[i].cut_key, field->name, "_cut");
		make_labels(printer, &style->fields[i]);
	}
	return style;
}

const struct event_style *event_style(struct printer *printer, const struct trace_event *event)
{
	GROW(printer->events, printer->events_capacity, event->index + 1);
	if (!printer->events[event->index])
		printer->events[event->index] = make_event(printer, event);
	return printer->events[event->index];
}

static __attribute__((noinline)) void make_task(struct printer *printer, struct task_style *style,
						const struct trace_task *task)
{
	struct out *out = &printer->scratch;

	style->pid = task->pid;
	style->tid = task->tid;
	memcpy(style->comm, task->comm, sizeof(style->comm));
	out_printf(out, " %7u %7u ", task->pid, task->tid);
	out_text_pad(out, task->comm, -COMM_WIDTH);
	out_char(out, ' ');
	take_piece(printer, &style->columns);
	out_u64(out, task->tid);
	take_piece(printer, &style->id);
	put_word(printer, out, task->comm, strlen(task->comm));
	take_piece(printer, &style->name);
}

const struct task_style *task_style(struct printer *printer, const struct trace_task *task)
{
	struct task_style *style = &printer->tasks[task->key % TASK_STYLES];

	if (style->tid != task->tid || style->pid != task->pid || !style->columns.text ||
	    memcmp(style->comm, task->comm, sizeof(style->comm)))
		make_task(printer, style, task);
	return style;
}

void free_styles(struct printer *printer)
{
	for (size_t i = 0; i < printer->events_capacity; i++) {
		struct event_style *style = printer->events[i];

		if (!style)
			continue;
		for (unsigned int f = 0; f < trace_event_at(printer->trace, i)->nfields; f++) {
			for (size_t label = 0; label < style->fields[f].nr_labels; label++)
				free(style->fields[f].labels[label].text);
			free(style->fields[f].labels);
			free(style->fields[f].key.text);
			free(style->fields[f].comm_key.text);
			free(style->fields[f].cut_key.text);
		}
		free(style->title.text);
		free(style);
	}
	free(printer->events);
	for (size_t i = 0; i < TASK_STYLES; i++) {
		free(printer->tasks[i].columns.text);
		free(printer->tasks[i].id.text);
		free(printer->tasks[i].name.text);
	}
}
