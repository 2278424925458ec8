// SPDX-License-Identifier: MIT
/* The arguments of track events, and records' fields as such. */
#include "export/perfetto/perfetto.h"

static size_t arg_begin(struct perfetto *perfetto, const char *name)
{
	uint32_t iid = packet_intern_lasting(perfetto, INTERNED_ARG, name);
	size_t mark = proto_begin(&perfetto->out, EVENT_ARG);

	if (iid)
		proto_uint(&perfetto->out, ARG_NAME_IID, iid);
	else
		proto_text(&perfetto->out, ARG_NAME, name);
	return mark;
}

void arg_number(struct perfetto *perfetto, const char *name, unsigned int field, uint64_t value)
{
	size_t mark = arg_begin(perfetto, name);

	(field == ARG_DOUBLE ? proto_fixed64 : proto_uint)(&perfetto->out, field, value);
	proto_end(&perfetto->out, mark);
}

void arg_bytes(struct perfetto *perfetto, const char *name, struct trace_bytes bytes)
{
	size_t mark = arg_begin(perfetto, name);

	proto_text_n(&perfetto->out, ARG_STRING, bytes.data, bytes.size);
	proto_end(&perfetto->out, mark);
}

void arg_text(struct perfetto *perfetto, const char *name, const char *text)
{
	if (text)
		arg_bytes(perfetto, name, (struct trace_bytes){ text, strlen(text), false });
}

static void put_frame(struct out *out, const struct why_frame *frame)
{
	out_str(out, frame->function ?: "???");
	if (frame->kernel)
		out_str(out, " [kernel]");
	if (frame->file)
		out_printf(out, " %s", frame->file);
	if (frame->file && frame->line)
		out_printf(out, ":%u", frame->line);
}

void arg_stack(struct perfetto *perfetto, const char *name, const struct why_stack *stack)
{
	struct out *out = &perfetto->out, *scratch = &perfetto->scratch;
	size_t mark;

	if (!stack || !stack->depth)
		return;
	mark = arg_begin(perfetto, name);
	for (uint32_t i = 0; i < stack->depth; i++) {
		const size_t element = proto_begin(out, ARG_ELEMENT);

		put_frame(scratch, &stack->frames[i]);
		proto_text(out, ARG_STRING, out_string(scratch));
		out_reset(scratch);
		proto_end(out, element);
	}
	proto_end(out, mark);
}

static void arg_scratch(struct perfetto *perfetto, const char *name)
{
	struct out *scratch = &perfetto->scratch;

	arg_bytes(perfetto, name, (struct trace_bytes){ scratch->data, out_size(scratch), false });
	out_reset(scratch);
}

void arg_voucher(struct perfetto *perfetto, uint64_t voucher, uint64_t time)
{
	char name[ETAP_VOUCHER_NAME_SIZE];

	if (!voucher)
		return;
	out_hex_upper(&perfetto->scratch, voucher, 16);
	arg_scratch(perfetto, "voucher");
	if (voucher_name(perfetto->trace, voucher, time, name))
		arg_text(perfetto, "request", name);
}

static void put_label(struct out *out, const struct trace_field *field, uint64_t n)
{
	struct trace_bytes label = trace_field_label(field, n);

	if (label.size)
		out_bytes(out, label.data, label.size);
	else
		out_u64(out, field->format == ETAP_FORMAT_FLAGS ? 1ULL << n : n);
}

/* Writes a number as the text that its format stands for. False if it is just a number. */
static bool put_meaning(struct perfetto *perfetto, const struct trace_record *record,
			const struct trace_field *field, uint64_t value)
{
	unsigned int kind = field->format == ETAP_FORMAT_NAME ? field->name_kind : ETAP_NAME_SYMBOL;
	struct out *out = &perfetto->scratch;
	const struct trace_name *name;
	const struct trace_task *task;

	switch (field->format) {
	case ETAP_FORMAT_THREAD:
		task = trace_task(perfetto->trace, value, record->time);
		out_printf(out, value ? "%s (%u)" : "-", task->comm, export_tid(task));
		return true;
	case ETAP_FORMAT_ENUM:
		put_label(out, field, value);
		return true;
	case ETAP_FORMAT_FLAGS:
		for (; value; value &= value - 1) {
			put_label(out, field, __builtin_ctzll(value));
			out_str(out, value & (value - 1) ? "|" : "");
		}
		return true;
	case ETAP_FORMAT_VOUCHER:
		out_hex_upper(out, value, 16);
		return true;
	case ETAP_FORMAT_SYMBOL:
	case ETAP_FORMAT_NAME:
		name = trace_name(perfetto->trace, kind, value, record->time);
		if (name)
			out_str(out, name->data);
		return name;
	default:
		return false;
	}
}

static void arg_integer(struct perfetto *perfetto, const struct trace_record *record,
			const struct trace_field *field)
{
	uint64_t value = trace_field_u64(record, field);

	if (put_meaning(perfetto, record, field, value))
		arg_scratch(perfetto, field->name);
	else if (field->format == ETAP_FORMAT_BOOL)
		arg_number(perfetto, field->name, ARG_BOOL, value != 0);
	else if (field->format == ETAP_FORMAT_HEX || field->format == ETAP_FORMAT_SYMBOL)
		arg_number(perfetto, field->name, ARG_POINTER, value);
	else
		arg_number(perfetto, field->name,
			   field->type == ETAP_TYPE_SIGNED ? ARG_INT : ARG_UINT, value);
}

static void arg_sequence(struct perfetto *perfetto, const struct trace_record *record,
			 const struct trace_field *field)
{
	struct trace_bytes bytes = trace_field_bytes(record, field);
	struct out *out = &perfetto->scratch;
	uint64_t word;

	if (field->type == ETAP_TYPE_BYTES)
		out_hex_bytes(out, bytes.data, bytes.size);
	else if (field->type != ETAP_TYPE_WORDS)
		out_bytes(out, bytes.data, bytes.size);
	for (size_t at = 0; field->type == ETAP_TYPE_WORDS && at + 8 <= bytes.size; at += 8) {
		memcpy(&word, (const char *)bytes.data + at, sizeof(word));
		out_str(out, at ? " " : "");
		if (!put_meaning(perfetto, record, field, word))
			out_printf(out, "%#llx", (unsigned long long)word);
	}
	out_str(out, bytes.cut ? "..." : "");
	if (out_size(out) || field->type == ETAP_TYPE_STRING)
		arg_scratch(perfetto, field->name);
}

void arg_fields(struct perfetto *perfetto, const struct trace_record *record, size_t offset)
{
	const struct trace_field *field = record->event->fields;

	for (unsigned int left = record->event->nfields; left--; field++) {
		if (field->offset < offset)
			continue;
		if (field->type == ETAP_TYPE_FLOAT)
			arg_number(perfetto, field->name, ARG_DOUBLE,
				   trace_field_u64(record, field));
		else if (field->type == ETAP_TYPE_UNSIGNED || field->type == ETAP_TYPE_SIGNED)
			arg_integer(perfetto, record, field);
		else
			arg_sequence(perfetto, record, field);
	}
}
