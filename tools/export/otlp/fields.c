// SPDX-License-Identifier: MIT
/* Gives each field of a span the OTLP type that holds its value. */
#include "export/otlp/fields.h"

#include <math.h>
#include <stdio.h>
#include <sys/param.h>

#include "analysis/stat/stats.h"

#define PREFIX "etap.field."

struct attributes {
	struct otlp_encoder *encoder;
	struct trace *trace;
};

/* OTLP's integers are signed. */
static bool is_integer(const struct trace_field *field, uint64_t value)
{
	const bool is_amount =
		field->format == ETAP_FORMAT_PLAIN || field->format == ETAP_FORMAT_NANOSECONDS;

	return is_amount && (field->type == ETAP_TYPE_SIGNED ||
			     (field->type == ETAP_TYPE_UNSIGNED && value <= INT64_MAX));
}

static void put_attribute(void *context, const struct trace_record *record,
			  const struct trace_field *field)
{
	const struct attributes *attributes = context;
	const struct trace_bytes bytes = trace_field_bytes(record, field);
	const uint64_t value = trace_field_u64(record, field);
	char key[sizeof(PREFIX) + ETAP_FIELD_NAME_SIZE], text[STAT_TEXT_SIZE];
	struct otlp_encoder *encoder = attributes->encoder;

	snprintf(key, sizeof(key), PREFIX "%s", field->name);
	if (field->type == ETAP_TYPE_STRING || field->type == ETAP_TYPE_CHARS)
		otlp_text_attribute(encoder, key, bytes.data, MIN(bytes.size, ETAP_MAX_PAYLOAD));
	else if (field->type == ETAP_TYPE_FLOAT && isfinite(trace_field_f64(record, field)))
		otlp_double_attribute(encoder, key, trace_field_f64(record, field));
	else if (field->format == ETAP_FORMAT_BOOL)
		otlp_bool_attribute(encoder, key, value);
	else if (is_integer(field, value))
		otlp_int_attribute(encoder, key, (int64_t)value);
	else
		otlp_text_attribute(encoder, key, text,
				    stat_field_text(attributes->trace, record, field, text));
}

void otlp_fields(struct otlp_encoder *encoder, const struct why_request *request)
{
	const struct why_notes *notes = request->notes;

	if (notes)
		why_note_fields(notes, why_own_note(notes), put_attribute,
				&(struct attributes){ encoder, notes->trace });
}
