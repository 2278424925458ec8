// SPDX-License-Identifier: MIT
/* Declares and writes the fields of any event, from its definition. */
#include <ctype.h>
#include <stdio.h>

#include "export/ctf/ctf.h"

#define NAME_SIZE (ETAP_FIELD_NAME_SIZE + 16)
#define MAX_LABELS 256

/* Only quotes and backslashes need an escape, once the text is what a terminal would show. */
void ctf_literal(struct out *out, const char *text, size_t size)
{
	struct out shown;

	out_memory(&shown);
	out_text_n(&shown, text, size);
	out_quoted_n(out, shown.data, out_size(&shown));
	out_close(&shown);
}

static bool is_number(const struct trace_field *field)
{
	return field->type == ETAP_TYPE_UNSIGNED || field->type == ETAP_TYPE_SIGNED;
}

static bool is_named(const struct trace_field *field)
{
	return is_number(field) &&
	       (field->format == ETAP_FORMAT_SYMBOL || field->format == ETAP_FORMAT_NAME);
}

/* A name is an identifier, unlike any other of its event, and unlike any count's "_NAME_length". */
static void choose_name(char names[][NAME_SIZE], unsigned int index, const char *wanted)
{
	char *name = names[index];
	size_t size = 0;

	for (; *wanted && size < ETAP_FIELD_NAME_SIZE; wanted++)
		if (isalnum((unsigned char)*wanted) || size)
			name[size++] = isalnum((unsigned char)*wanted) ? *wanted : '_';
	name[size] = '\0';
	if (!size)
		size = snprintf(name, NAME_SIZE, "field");
	for (unsigned int other = 0, suffix = 2; other < index;) {
		if (strcmp(names[other++], name))
			continue;
		snprintf(name + size, NAME_SIZE - size, "_%u", suffix++);
		other = 0;
	}
}

static void declare_integer(struct out *out, const struct trace_field *field)
{
	bool hex = field->format == ETAP_FORMAT_HEX || field->format == ETAP_FORMAT_FLAGS ||
		   field->format == ETAP_FORMAT_VOUCHER;
	bool labelled = field->format == ETAP_FORMAT_ENUM && trace_field_label(field, 0).size;
	unsigned int most = field->size == 1 && field->type == ETAP_TYPE_SIGNED ? 128 : MAX_LABELS;

	out_printf(out, "%sinteger { size = %d; align = 8; signed = %d; base = %d; }",
		   labelled ? "enum : " : "", 8 * field->size, field->type == ETAP_TYPE_SIGNED,
		   hex ? 16 : 10);
	if (!labelled)
		return;
	for (unsigned int value = 0; value < most; value++) {
		struct trace_bytes label = trace_field_label(field, value);

		if (!label.size)
			continue;
		out_str(out, value ? ", " : " { ");
		ctf_literal(out, label.data, label.size);
		out_printf(out, " = %u", value);
	}
	out_str(out, " }");
}

/* Readers drop one leading underscore, which keeps a name from being a keyword. */
void ctf_declare_fields(struct out *out, const struct trace_event *event)
{
	char names[ETAP_MAX_FIELDS][NAME_SIZE];

	for (unsigned int i = 0; i < event->nfields && i < ETAP_MAX_FIELDS; i++) {
		const struct trace_field *field = &event->fields[i];
		const char *name = names[i];

		choose_name(names, i, field->name);
		out_str(out, "\t\t");
		if (field->type == ETAP_TYPE_BYTES || field->type == ETAP_TYPE_WORDS) {
			out_printf(out, "u16 __%s_length;\n\t\t%s _%s[__%s_length];\n", name,
				   field->type == ETAP_TYPE_BYTES ? "x8" : "x64", name, name);
			continue;
		}
		if (field->type == ETAP_TYPE_FLOAT)
			out_str(out, "f64");
		else if (!is_number(field) || is_named(field))
			out_str(out, "string");
		else if (field->format == ETAP_FORMAT_THREAD)
			out_str(out, "s32");
		else
			declare_integer(out, field);
		out_printf(out, " _%s;\n", name);
	}
}

static void write_name(struct ctf *ctf, struct out *out, const struct trace_record *record,
		       const struct trace_field *field)
{
	unsigned int kind = field->format == ETAP_FORMAT_NAME ? field->name_kind : ETAP_NAME_SYMBOL;
	uint64_t key = trace_field_u64(record, field);
	const struct trace_name *name = trace_name(ctf->trace, kind, key, record->time);

	if (name) {
		ctf_string(out, name->data, strnlen(name->data, name->size));
		return;
	}
	out_str(out, "0x");
	out_hex(out, key, 1);
	out_char(out, '\0');
}

void ctf_write_fields(struct ctf *ctf, struct out *out, const struct trace_record *record)
{
	const struct trace_event *event = record->event;

	for (unsigned int i = 0; i < event->nfields && i < ETAP_MAX_FIELDS; i++) {
		const struct trace_field *field = &event->fields[i];
		struct trace_bytes bytes;
		size_t unit;

		if (is_named(field)) {
			write_name(ctf, out, record, field);
		} else if (is_number(field) && field->format == ETAP_FORMAT_THREAD) {
			uint32_t key = trace_field_u64(record, field);

			ctf_number(out, export_tid(trace_task(ctf->trace, key, record->time)), 4);
		} else if (is_number(field) || field->type == ETAP_TYPE_FLOAT) {
			ctf_number(out, trace_field_u64(record, field), field->size);
		} else if (field->type == ETAP_TYPE_BYTES || field->type == ETAP_TYPE_WORDS) {
			bytes = trace_field_bytes(record, field);
			unit = field->type == ETAP_TYPE_WORDS ? 8 : 1;
			ctf_number(out, bytes.size / unit, 2);
			out_bytes(out, bytes.data, bytes.size / unit * unit);
		} else {
			bytes = trace_field_bytes(record, field);
			ctf_string(out, bytes.data, bytes.size);
		}
	}
}
