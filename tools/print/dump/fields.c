// SPDX-License-Identifier: MIT
/* Prints one field's value as text, as its type and format ask. */
#include "print/dump/fields.h"

static void put_hex(const struct printer *printer, uint64_t value)
{
	out_str(printer->out, "0x");
	out_hex(printer->out, value, 1);
}

static void put_name(const struct printer *printer, unsigned int kind, uint64_t key)
{
	const struct trace_name *name =
		trace_name(printer->trace, kind, key, printer->record->time);

	if (name)
		put_word(printer, printer->out, name->data, strlen(name->data));
	else
		put_hex(printer, key);
}

static void put_flags(const struct printer *printer, const struct field_style *style, uint64_t bits)
{
	struct out *out = printer->out;

	if (!bits)
		out_char(out, '0');
	while (bits) {
		const struct piece *text = field_label(style, __builtin_ctzll(bits));

		if (text)
			put_piece(out, text);
		else
			put_hex(printer, bits & -bits);
		bits &= bits - 1;
		if (bits)
			out_char(out, '|');
	}
}

/* A duration is one word in text: 12.3ms. */
void print_duration(const struct printer *printer, uint64_t ns)
{
	char text[FORMAT_SIZE];

	for (const char *c = format_duration(text, ns); *c; c++) {
		if (*c != ' ')
			out_char(printer->out, *c);
	}
}

static void put_thread(struct printer *printer, const struct field_style *style, uint32_t key)
{
	const struct task_style *task =
		task_style(printer, trace_task(printer->trace, key, printer->record->time));
	const struct piece *comm = thread_comm(printer, style, task, key);

	put_piece(printer->out, &task->id);
	if (comm && style->field->type != ETAP_TYPE_WORDS) {
		put_piece(printer->out, &style->comm_key);
		put_piece(printer->out, comm);
	}
}

static inline void put_number(struct printer *printer, const struct field_style *style,
			      uint64_t value)
{
	const struct trace_field *field = style->field;
	bool negative = field->type == ETAP_TYPE_SIGNED && (int64_t)value < 0;
	struct out *out = printer->out;

	switch (field->format) {
	case ETAP_FORMAT_HEX:
		put_hex(printer, value);
		return;
	case ETAP_FORMAT_BOOL:
		out_str(out, value ? "true" : "false");
		return;
	case ETAP_FORMAT_THREAD:
		put_thread(printer, style, value);
		return;
	case ETAP_FORMAT_ENUM:
		if (!field_label(style, value))
			break;
		put_piece(out, field_label(style, value));
		return;
	case ETAP_FORMAT_FLAGS:
		put_flags(printer, style, value);
		return;
	case ETAP_FORMAT_SYMBOL:
		put_name(printer, ETAP_NAME_SYMBOL, value);
		return;
	case ETAP_FORMAT_NAME:
		if (!value && field_label(style, 0))
			put_piece(out, field_label(style, 0));
		else
			put_name(printer, field->name_kind, value);
		return;
	case ETAP_FORMAT_VOUCHER:
		out_hex_upper(out, value, 16);
		return;
	case ETAP_FORMAT_NANOSECONDS:
		if (negative)
			break;
		print_duration(printer, value);
		return;
	default:
		break;
	}
	if (negative)
		out_i64(out, value);
	else
		out_u64(out, value);
}

static void put_words(struct printer *printer, const struct field_style *style,
		      struct trace_bytes words)
{
	uint64_t word;

	out_char(printer->out, '[');
	for (size_t at = 0; at + sizeof(word) <= words.size; at += sizeof(word)) {
		if (at)
			out_char(printer->out, ',');
		memcpy(&word, (const char *)words.data + at, sizeof(word));
		put_number(printer, style, word);
	}
	out_char(printer->out, ']');
}

static void put_content(struct printer *printer, const struct field_style *style,
			struct trace_bytes bytes)
{
	if (style->field->type == ETAP_TYPE_WORDS) {
		put_words(printer, style, bytes);
	} else if (style->field->type == ETAP_TYPE_BYTES) {
		out_hex_bytes(printer->out, bytes.data, bytes.size);
	} else {
		put_word(printer, printer->out, bytes.data, bytes.size);
	}
	if (bytes.cut) {
		put_piece(printer->out, &style->cut_key);
		out_str(printer->out, "true");
	}
}

void print_fields(struct printer *printer, const struct event_style *event)
{
	const struct trace_record *record = printer->record;

	for (unsigned int i = 0; i < record->event->nfields; i++) {
		const struct field_style *style = &event->fields[i];
		const struct trace_field *field = style->field;

		put_piece(printer->out, &style->key);
		if (field->type <= ETAP_TYPE_SIGNED)
			put_number(printer, style, trace_field_u64(record, field));
		else if (field->type != ETAP_TYPE_FLOAT)
			put_content(printer, style, trace_field_bytes(record, field));
		else
			out_double(printer->out, trace_field_f64(record, field));
	}
}
