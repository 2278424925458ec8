/* SPDX-License-Identifier: MIT */
/*
 * Writes JSON, and is the only place that knows its punctuation.
 *
 *	struct json json = { .out = out };
 *
 *	json_object(&json, NULL);
 *	json_u64(&json, "pid", pid);
 *	json_text(&json, "comm", comm);
 *	json_end_object(&json);
 *	json_end_line(&json);
 *
 * A @key is the program's own text, and is not escaped. It is NULL for a value that has none: at
 * the top, in an array, or after json_key_n().
 */
#ifndef ETAP_UTIL_JSON_H
#define ETAP_UTIL_JSON_H

#include "util/out.h"

/* Inlined, a constant key is copied without a call. */
#define JSON_INLINE static inline __attribute__((always_inline))

struct json {
	struct out *out;
	bool after_value; /* the next member or element needs a comma */
};

/* Starts a value, and returns where the caller is to write it: a number, for example. */
JSON_INLINE struct out *json_value(struct json *json, const char *key)
{
	struct out *const out = json->out;
	const size_t size = key ? strlen(key) : 0;
	char *at = out_room(out, size + 4);

	*at = ',';
	at += json->after_value;
	if (key) {
		*at++ = '"';
		at = mempcpy(at, key, size);
		*at++ = '"';
		*at++ = ':';
	}
	out->pos = at;
	json->after_value = true;
	return out;
}

/* A key that is only known at run time, of any bytes. Its value follows, with NULL as its key. */
static inline void json_key_n(struct json *json, const char *key, size_t size)
{
	out_json_n(json_value(json, NULL), key, size);
	out_char(json->out, ':');
	json->after_value = false;
}

static inline void json_key(struct json *json, const char *key)
{
	json_key_n(json, key, strlen(key));
}

/* Returns where the caller is to copy a key that json_key() wrote elsewhere, with no comma. */
static inline struct out *json_prepared_key(struct json *json)
{
	json_value(json, NULL);
	json->after_value = false;
	return json->out;
}

JSON_INLINE void json_object(struct json *json, const char *key)
{
	out_char(json_value(json, key), '{');
	json->after_value = false;
}

JSON_INLINE void json_array(struct json *json, const char *key)
{
	out_char(json_value(json, key), '[');
	json->after_value = false;
}

static inline void json_end_object(struct json *json)
{
	out_char(json->out, '}');
	json->after_value = true;
}

static inline void json_end_array(struct json *json)
{
	out_char(json->out, ']');
	json->after_value = true;
}

/* Ends a document. Another may follow, as in JSON Lines. */
static inline void json_end_line(struct json *json)
{
	out_char(json->out, '\n');
	json->after_value = false;
}

JSON_INLINE void json_null(struct json *json, const char *key)
{
	out_str(json_value(json, key), "null");
}

JSON_INLINE void json_bool(struct json *json, const char *key, bool value)
{
	out_str(json_value(json, key), value ? "true" : "false");
}

JSON_INLINE void json_u64(struct json *json, const char *key, uint64_t value)
{
	out_u64(json_value(json, key), value);
}

JSON_INLINE void json_i64(struct json *json, const char *key, int64_t value)
{
	out_i64(json_value(json, key), value);
}

/* NaN and the infinities become null. */
JSON_INLINE void json_double(struct json *json, const char *key, double value)
{
	out_json_double(json_value(json, key), value);
}

/* A finite number, rounded to @decimals places. */
JSON_INLINE void json_rounded(struct json *json, const char *key, double value, int decimals)
{
	out_printf(json_value(json, key), "%.*f", decimals, value);
}

/* NULL becomes null. */
JSON_INLINE void json_text(struct json *json, const char *key, const char *text)
{
	out_json(json_value(json, key), text);
}

/* Any bytes, zeros included. NULL becomes null. */
JSON_INLINE void json_text_n(struct json *json, const char *key, const char *text, size_t size)
{
	if (text)
		out_json_n(json_value(json, key), text, size);
	else
		json_null(json, key);
}

/* Writes null unless @known, and returns @known: if (json_known(...)) write the value. */
JSON_INLINE bool json_known(struct json *json, const char *key, bool known)
{
	if (!known)
		json_null(json, key);
	return known;
}

JSON_INLINE void json_u64_or_null(struct json *json, const char *key, bool known, uint64_t value)
{
	if (json_known(json, key, known))
		json_u64(json, key, value);
}

/*
 * A string that the caller writes between these two, of characters that need no escape: digits,
 * for example, as 64-bit ids are strings.
 */
JSON_INLINE struct out *json_plain_text(struct json *json, const char *key)
{
	out_char(json_value(json, key), '"');
	return json->out;
}

static inline void json_end_plain_text(struct json *json)
{
	out_char(json->out, '"');
}

/* "0x" and the value in hexadecimal, as a string. */
JSON_INLINE void json_address(struct json *json, const char *key, uint64_t value)
{
	out_str(json_plain_text(json, key), "0x");
	out_hex(json->out, value, 1);
	json_end_plain_text(json);
}

/* As a string of upper-case hexadecimal digits, at least @digits of them. */
JSON_INLINE void json_hex_upper(struct json *json, const char *key, uint64_t value, int digits)
{
	out_hex_upper(json_plain_text(json, key), value, digits);
	json_end_plain_text(json);
}

/* As a string of two hexadecimal digits for each byte. */
JSON_INLINE void json_hex_bytes(struct json *json, const char *key, const void *bytes, size_t size)
{
	out_hex_bytes(json_plain_text(json, key), bytes, size);
	json_end_plain_text(json);
}

#endif
