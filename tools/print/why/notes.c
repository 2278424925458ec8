// SPDX-License-Identifier: MIT
/* A span's fields and the events inside it, as text and as JSON. */
#include "print/why/notes.h"

#include <stdio.h>
#include <sys/param.h>

#include "analysis/stat/stats.h"

/* A title has room for so many fields, and so many bytes of each. */
#define BRIEF_FIELDS 4
#define BRIEF_VALUE 32
#define ALL_FIELDS (2 * ETAP_MAX_FIELDS)
/* The table, unless it is to be whole. */
#define FEW_ROWS 20
#define ROW_VALUE 100

struct field_list {
	struct out *out;
	struct trace *trace;
	unsigned int most_fields, count;
	size_t longest_value;
	bool shortened;
};

static bool is_text(const struct trace_field *field)
{
	return field->type == ETAP_TYPE_STRING || field->type == ETAP_TYPE_CHARS;
}

static struct trace_bytes value_of(struct trace *trace, const struct trace_record *record,
				   const struct trace_field *field, char room[STAT_TEXT_SIZE])
{
	const struct trace_bytes bytes = trace_field_bytes(record, field);
	size_t size;

	if (is_text(field))
		return bytes;
	size = MIN(stat_field_text(trace, record, field, room), STAT_TEXT_SIZE - 1);
	return (struct trace_bytes){ room, size, bytes.cut || size / 2 < bytes.size };
}

static void put_word(struct out *out, const char *text, size_t size)
{
	bool plain = size;

	for (size_t i = 0; i < size && plain; i++)
		plain = text[i] > ' ' && text[i] < 0x7f && !strchr("\"\\=", text[i]);
	if (plain)
		out_bytes(out, text, size);
	else
		out_quoted_n(out, text, size);
}

static void put_field(void *context, const struct trace_record *record,
		      const struct trace_field *field)
{
	struct field_list *list = context;
	char room[STAT_TEXT_SIZE];
	const struct trace_bytes value = value_of(list->trace, record, field, room);
	const char *text = value.data;
	size_t size = MIN(value.size, list->longest_value);

	if (list->count++ >= list->most_fields) {
		out_str(list->out, list->count == list->most_fields + 1 ? " ..." : "");
		list->shortened = true;
		return;
	}
	/* Cuts between characters. */
	while (size && size < value.size && (text[size] & 0xc0) == 0x80)
		size--;
	out_char(list->out, ' ');
	put_word(list->out, field->name, strlen(field->name));
	out_char(list->out, '=');
	put_word(list->out, text, size);
	out_str(list->out, value.cut || size < value.size ? "..." : "");
	list->shortened |= size < value.size;
}

/* Returns whether it left something out. */
static bool put_fields(struct out *out, const struct why_notes *notes, const struct why_note *note,
		       unsigned int most_fields, size_t longest_value)
{
	struct field_list list = { .out = out,
				   .trace = notes->trace,
				   .most_fields = most_fields,
				   .longest_value = longest_value };

	why_note_fields(notes, note, put_field, &list);
	return list.shortened;
}

void notes_in_brief(struct out *out, const struct why_request *request)
{
	if (request->notes)
		put_fields(out, request->notes, why_own_note(request->notes), BRIEF_FIELDS,
			   BRIEF_VALUE);
}

static void put_own_fields(struct out *out, const struct why_notes *notes)
{
	struct out title;

	out_memory(&title);
	if (put_fields(&title, notes, why_own_note(notes), BRIEF_FIELDS, BRIEF_VALUE)) {
		out_str(out, "\nIts fields:");
		put_fields(out, notes, why_own_note(notes), ALL_FIELDS, SIZE_MAX);
		out_char(out, '\n');
	}
	out_close(&title);
}

static const char *name_of(const struct trace_event *event)
{
	return strcmp(event->subsystem, "user") != 0 ? event->name : event->short_name;
}

static void put_row(struct out *out, const struct why_request *request, const struct why_note *note,
		    bool whole)
{
	out_duration(out, note->time - MIN(note->time, request->start), 9);
	if (note->ended)
		out_duration(out, note->ns, 10);
	else
		out_str_pad(out, note->kind == WHY_NOTE_BEGIN ? "no end" : "", 10);
	out_str(out, "  ");
	out_text(out, name_of(note->event));
	put_fields(out, request->notes, note, ALL_FIELDS, whole ? SIZE_MAX : ROW_VALUE);
	out_str(out, note->guess ? " (guess)\n" : "\n");
}

void notes_in_full(struct out *out, const struct why_request *request, bool whole)
{
	const struct why_notes *notes = request->notes;
	const struct why_note *note;
	uint64_t rows = 0;

	if (!notes)
		return;
	put_own_fields(out, notes);
	if (!notes->count)
		return;
	out_printf(out, "\n%9s %9s  inside the span\n", "after", "lasting");
	note = why_next_note(notes, why_own_note(notes));
	for (; note && (whole || rows < FEW_ROWS); note = why_next_note(notes, note), rows++)
		put_row(out, request, note, whole);
	if (rows < notes->count + notes->left_out)
		out_printf(out, "%21sand %s more\n", "",
			   COUNT(notes->count + notes->left_out - rows));
}

struct json_fields {
	struct json *json;
	struct trace *trace;
};

static void put_json_field(void *context, const struct trace_record *record,
			   const struct trace_field *field)
{
	const struct json_fields *fields = context;
	struct json *json = fields->json;
	const bool is_integer =
		field->type == ETAP_TYPE_UNSIGNED || field->type == ETAP_TYPE_SIGNED;
	const bool is_amount = is_integer && (field->format == ETAP_FORMAT_PLAIN ||
					      field->format == ETAP_FORMAT_NANOSECONDS);
	char room[STAT_TEXT_SIZE];
	struct trace_bytes value = trace_field_bytes(record, field);

	json_key(json, field->name);
	if (field->type == ETAP_TYPE_FLOAT) {
		json_double(json, NULL, trace_field_f64(record, field));
	} else if (is_amount && field->type == ETAP_TYPE_SIGNED) {
		json_i64(json, NULL, (int64_t)trace_field_u64(record, field));
	} else if (is_amount) {
		json_u64(json, NULL, trace_field_u64(record, field));
	} else if (is_integer && field->format == ETAP_FORMAT_BOOL) {
		json_bool(json, NULL, trace_field_u64(record, field));
	} else if (is_integer || is_text(field)) {
		value = value_of(fields->trace, record, field, room);
		json_text_n(json, NULL, value.data, value.size);
	} else {
		json_hex_bytes(json, NULL, value.data, value.size);
	}
	if (value.cut) {
		snprintf(room, sizeof(room), "%s_cut", field->name);
		json_key(json, room);
		json_bool(json, NULL, true);
	}
}

static void put_json_fields(struct json *json, const struct why_notes *notes,
			    const struct why_note *note)
{
	json_object(json, "fields");
	why_note_fields(notes, note, put_json_field, &(struct json_fields){ json, notes->trace });
	json_end_object(json);
}

void notes_json(struct json *json, const struct why_request *request)
{
	const struct why_notes *notes = request->notes;

	if (!notes) {
		json_null(json, "fields");
		json_null(json, "events");
		json_null(json, "events_left_out");
		return;
	}
	put_json_fields(json, notes, why_own_note(notes));
	json_array(json, "events");
	for (const struct why_note *note = why_next_note(notes, why_own_note(notes)); note;
	     note = why_next_note(notes, note)) {
		json_object(json, NULL);
		json_text(json, "event", note->event->name);
		json_u64(json, "time", note->time);
		json_u64(json, "tid", note->tid);
		json_u64_or_null(json, "duration", note->ended, note->ns);
		put_json_fields(json, notes, note);
		json_bool(json, "guess", note->guess);
		json_end_object(json);
	}
	json_end_array(json);
	json_u64(json, "events_left_out", notes->left_out);
}
