// SPDX-License-Identifier: MIT
/* Prints a record as a line of JSON. */
#include "print/dump/fields.h"

static void put_key(struct json *json, const struct piece *key)
{
	put_piece(json_prepared_key(json), key);
}

static void put_value(struct json *json, const struct piece *value)
{
	put_piece(json_value(json, NULL), value);
}

static void put_name(const struct printer *printer, struct json *json, unsigned int kind,
		     uint64_t key)
{
	const struct trace_name *name =
		trace_name(printer->trace, kind, key, printer->record->time);

	if (name)
		json_text(json, NULL, name->data);
	else
		json_address(json, NULL, key);
}

static void put_flags(struct json *json, const struct field_style *style, uint64_t bits)
{
	json_array(json, NULL);
	for (; bits; bits &= bits - 1) {
		const struct piece *label = field_label(style, __builtin_ctzll(bits));

		if (label)
			put_value(json, label);
		else
			json_address(json, NULL, bits & -bits);
	}
	json_end_array(json);
}

static void put_thread(struct printer *printer, struct json *json, const struct field_style *style,
		       uint32_t key)
{
	const struct task_style *task =
		task_style(printer, trace_task(printer->trace, key, printer->record->time));
	const struct piece *comm = thread_comm(printer, style, task, key);

	put_value(json, &task->id);
	if (style->field->type == ETAP_TYPE_WORDS)
		return;
	put_key(json, &style->comm_key);
	if (json_known(json, NULL, comm))
		put_value(json, comm);
}

static void put_number(struct printer *printer, struct json *json, const struct field_style *style,
		       uint64_t value)
{
	const struct trace_field *field = style->field;

	if (field->format == ETAP_FORMAT_HEX)
		json_address(json, NULL, value);
	else if (field->format == ETAP_FORMAT_BOOL)
		json_bool(json, NULL, value);
	else if (field->format == ETAP_FORMAT_THREAD)
		put_thread(printer, json, style, value);
	else if (field->format == ETAP_FORMAT_ENUM && field_label(style, value))
		put_value(json, field_label(style, value));
	else if (field->format == ETAP_FORMAT_FLAGS)
		put_flags(json, style, value);
	else if (field->format == ETAP_FORMAT_SYMBOL)
		put_name(printer, json, ETAP_NAME_SYMBOL, value);
	else if (field->format == ETAP_FORMAT_NAME && !value && field_label(style, 0))
		put_value(json, field_label(style, 0));
	else if (field->format == ETAP_FORMAT_NAME)
		put_name(printer, json, field->name_kind, value);
	else if (field->format == ETAP_FORMAT_VOUCHER)
		json_hex_upper(json, NULL, value, 16);
	else if (field->type == ETAP_TYPE_SIGNED)
		json_i64(json, NULL, (int64_t)value);
	else
		json_u64(json, NULL, value);
}

static void put_content(struct printer *printer, struct json *json, const struct field_style *style,
			struct trace_bytes bytes)
{
	uint64_t word;

	if (style->field->type == ETAP_TYPE_WORDS) {
		json_array(json, NULL);
		for (size_t at = 0; at + sizeof(word) <= bytes.size; at += sizeof(word)) {
			memcpy(&word, (const char *)bytes.data + at, sizeof(word));
			put_number(printer, json, style, word);
		}
		json_end_array(json);
	} else if (style->field->type == ETAP_TYPE_BYTES) {
		json_hex_bytes(json, NULL, bytes.data, bytes.size);
	} else {
		json_text_n(json, NULL, bytes.data, bytes.size);
	}
	if (bytes.cut) {
		put_key(json, &style->cut_key);
		json_bool(json, NULL, true);
	}
}

/* Leaves the object "fields" open. */
static void start_line(struct printer *printer, struct json *json, const struct trace_task *task,
		       const struct event_style *event)
{
	json_object(json, NULL);
	json_u64(json, "time", printer->record->time);
	json_u64(json, "cpu", printer->record->cpu);
	json_u64(json, "pid", task->pid);
	json_u64(json, "tid", task->tid);
	put_piece(json_value(json, "comm"), &task_style(printer, task)->name);
	put_piece(json_value(json, "event"), &event->title);
	json_object(json, "fields");
}

static void end_line(const struct printer *printer, struct json *json)
{
	json_end_object(json);
	if (printer->record->flags & TRACE_RECORD_LATE)
		json_bool(json, "late", true);
	json_end_object(json);
	json_end_line(json);
}

void print_missing_end_json(struct printer *printer, const struct span *span)
{
	struct json json = { .out = printer->out };

	start_line(printer, &json, &span->task, event_style(printer, span->event));
	json_text(&json, "phase", "missing");
	if (span->has_handle)
		json_u64(&json, "handle", span->number);
	else
		json_u64(&json, "depth", span->depth);
	json_bool(&json, "incomplete", true);
	end_line(printer, &json);
}

void print_record_json(struct printer *printer, const struct event_style *event,
		       const struct span *ended)
{
	const struct trace_record *record = printer->record;
	struct json json = { .out = printer->out };

	start_line(printer, &json, record->task, event);
	for (unsigned int i = 0; i < record->event->nfields; i++) {
		const struct field_style *style = &event->fields[i];
		const struct trace_field *field = style->field;

		put_key(&json, &style->key);
		if (field->type <= ETAP_TYPE_SIGNED)
			put_number(printer, &json, style, trace_field_u64(record, field));
		else if (field->type == ETAP_TYPE_FLOAT)
			json_double(&json, NULL, trace_field_f64(record, field));
		else
			put_content(printer, &json, style, trace_field_bytes(record, field));
	}
	if (ended && ended->flags)
		json_bool(&json, "incomplete", true);
	else if (ended)
		json_u64(&json, "duration", ended->end - ended->begin);
	end_line(printer, &json);
}
