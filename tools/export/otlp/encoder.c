// SPDX-License-Identifier: MIT
/* OTLP/JSON and protobuf, side by side. */
#include "export/otlp/encoder.h"

#include <sys/param.h>

#include "util/proto.h"

enum {
	KEY_VALUE_KEY = 1,
	KEY_VALUE_VALUE
};

enum {
	ANY_STRING = 1,
	ANY_BOOL,
	ANY_INT,
	ANY_DOUBLE
};

static bool is_json(const struct otlp_encoder *encoder)
{
	return encoder->encoding == OTLP_JSON;
}

void otlp_begin_document(struct otlp_encoder *encoder)
{
	if (is_json(encoder))
		json_object(&encoder->json, NULL);
}

void otlp_end_document(struct otlp_encoder *encoder)
{
	if (!is_json(encoder))
		return;
	json_end_object(&encoder->json);
	json_end_line(&encoder->json);
}

void otlp_begin_message(struct otlp_encoder *encoder, const char *name, uint32_t number)
{
	if (is_json(encoder))
		json_object(&encoder->json, name);
	else
		encoder->open[encoder->depth++] = proto_begin(encoder->json.out, number);
}

void otlp_begin_list(struct otlp_encoder *encoder, const char *name, uint32_t number)
{
	if (is_json(encoder))
		json_array(&encoder->json, name);
	else
		encoder->open[encoder->depth++] = number;
}

void otlp_begin_item(struct otlp_encoder *encoder)
{
	otlp_begin_message(encoder, NULL,
			   is_json(encoder) ? 0 : (uint32_t)encoder->open[encoder->depth - 1]);
}

void otlp_end_message(struct otlp_encoder *encoder)
{
	if (is_json(encoder))
		json_end_object(&encoder->json);
	else
		proto_end(encoder->json.out, encoder->open[--encoder->depth]);
}

void otlp_end_list(struct otlp_encoder *encoder)
{
	if (is_json(encoder))
		json_end_array(&encoder->json);
	else
		encoder->depth--;
}

static void put_text(struct otlp_encoder *encoder, const char *name, uint32_t number,
		     const char *text, size_t size)
{
	if (is_json(encoder))
		json_text_n(&encoder->json, name, text, MIN(size, OTLP_MAX_TEXT));
	else
		proto_utf8_n(encoder->json.out, number, text, MIN(size, OTLP_MAX_TEXT));
}

void otlp_string(struct otlp_encoder *encoder, const char *name, uint32_t number, const char *text)
{
	put_text(encoder, name, number, text, strlen(text));
}

void otlp_id(struct otlp_encoder *encoder, const char *name, uint32_t number, const void *bytes,
	     size_t size)
{
	if (is_json(encoder))
		json_hex_bytes(&encoder->json, name, bytes, size);
	else
		proto_bytes(encoder->json.out, number, bytes, size);
}

void otlp_enum(struct otlp_encoder *encoder, const char *name, uint32_t number, uint32_t value)
{
	if (is_json(encoder))
		json_u64(&encoder->json, name, value);
	else
		proto_uint(encoder->json.out, number, value);
}

void otlp_flags(struct otlp_encoder *encoder, const char *name, uint32_t number, uint32_t flags)
{
	const uint32_t little = htole32(flags);

	if (is_json(encoder)) {
		json_u64(&encoder->json, name, flags);
		return;
	}
	proto_varint(encoder->json.out, number << 3 | PROTO_FIXED32);
	out_bytes(encoder->json.out, &little, sizeof(little));
}

/* OTLP/JSON writes numbers of 64 bits as strings. */
static void json_wide(struct json *json, const char *name, int64_t value)
{
	out_i64(json_plain_text(json, name), value);
	json_end_plain_text(json);
}

void otlp_time(struct otlp_encoder *encoder, const char *name, uint32_t number, int64_t time)
{
	if (is_json(encoder))
		json_wide(&encoder->json, name, MAX(time, 0));
	else
		proto_fixed64(encoder->json.out, number, (uint64_t)MAX(time, 0));
}

static void begin_attribute(struct otlp_encoder *encoder, const char *key)
{
	otlp_begin_item(encoder);
	otlp_string(encoder, "key", KEY_VALUE_KEY, key);
	otlp_begin_message(encoder, "value", KEY_VALUE_VALUE);
}

static void end_attribute(struct otlp_encoder *encoder)
{
	otlp_end_message(encoder);
	otlp_end_message(encoder);
}

void otlp_text_attribute(struct otlp_encoder *encoder, const char *key, const char *text,
			 size_t size)
{
	begin_attribute(encoder, key);
	put_text(encoder, "stringValue", ANY_STRING, text, size);
	end_attribute(encoder);
}

void otlp_int_attribute(struct otlp_encoder *encoder, const char *key, int64_t value)
{
	begin_attribute(encoder, key);
	if (is_json(encoder))
		json_wide(&encoder->json, "intValue", value);
	else
		proto_uint(encoder->json.out, ANY_INT, (uint64_t)value);
	end_attribute(encoder);
}

void otlp_bool_attribute(struct otlp_encoder *encoder, const char *key, bool value)
{
	begin_attribute(encoder, key);
	if (is_json(encoder))
		json_bool(&encoder->json, "boolValue", value);
	else
		proto_uint(encoder->json.out, ANY_BOOL, value);
	end_attribute(encoder);
}

void otlp_double_attribute(struct otlp_encoder *encoder, const char *key, double value)
{
	begin_attribute(encoder, key);
	if (is_json(encoder))
		json_double(&encoder->json, "doubleValue", value);
	else
		proto_double(encoder->json.out, ANY_DOUBLE, value);
	end_attribute(encoder);
}

void otlp_text_if_any(struct otlp_encoder *encoder, const char *key, const char *text)
{
	if (text && *text)
		otlp_text_attribute(encoder, key, text, strnlen(text, OTLP_MAX_TEXT));
}

void otlp_count_if_any(struct otlp_encoder *encoder, const char *key, uint64_t count)
{
	if (count)
		otlp_int_attribute(encoder, key, (int64_t)MIN(count, INT64_MAX));
}

void otlp_flag_if_set(struct otlp_encoder *encoder, const char *key, bool value)
{
	if (value)
		otlp_bool_attribute(encoder, key, true);
}
