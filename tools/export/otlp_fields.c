// SPDX-License-Identifier: MIT
/* Gives each field of a span the OTLP type that holds its value. */
#include "export/otlp_fields.h"

#include <math.h>
#include <stdio.h>
#include <sys/param.h>

#include "analysis/stat/stats.h"

#define PREFIX "etap.field."

struct attributes {
	struct json *json;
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

static void put_value(const struct attributes *attributes, const struct trace_record *record,
		      const struct trace_field *field)
{
	const struct trace_bytes bytes = trace_field_bytes(record, field);
	const uint64_t value = trace_field_u64(record, field);
	struct json *json = attributes->json;
	char text[STAT_TEXT_SIZE];

	if (field->type == ETAP_TYPE_STRING || field->type == ETAP_TYPE_CHARS) {
		json_text_n(json, "stringValue", bytes.data, MIN(bytes.size, ETAP_MAX_PAYLOAD));
	} else if (field->type == ETAP_TYPE_FLOAT && isfinite(trace_field_f64(record, field))) {
		json_double(json, "doubleValue", trace_field_f64(record, field));
	} else if (field->format == ETAP_FORMAT_BOOL) {
		json_bool(json, "boolValue", value);
	} else if (is_integer(field, value)) {
		out_i64(json_plain_text(json, "intValue"), (int64_t)value);
		json_end_plain_text(json);
	} else {
		json_text_n(json, "stringValue", text,
			    stat_field_text(attributes->trace, record, field, text));
	}
}

static void put_attribute(void *context, const struct trace_record *record,
			  const struct trace_field *field)
{
	const struct attributes *attributes = context;
	char key[sizeof(PREFIX) + ETAP_FIELD_NAME_SIZE];

	snprintf(key, sizeof(key), PREFIX "%s", field->name);
	json_object(attributes->json, NULL);
	json_text(attributes->json, "key", key);
	json_object(attributes->json, "value");
	put_value(attributes, record, field);
	json_end_object(attributes->json);
	json_end_object(attributes->json);
}

void otlp_fields(struct json *json, const struct why_request *request)
{
	const struct why_notes *notes = request->notes;

	if (notes)
		why_note_fields(notes, why_own_note(notes), put_attribute,
				&(struct attributes){ json, notes->trace });
}
