/* SPDX-License-Identifier: MIT */
/* Writes protocol buffers. Between proto_begin() and proto_end(), @out must be out_memory(). */
#ifndef ETAP_UTIL_PROTO_H
#define ETAP_UTIL_PROTO_H

#include <endian.h>

#include "util/out.h"

#define PROTO_VARINT_MAX 10

enum proto_wire {
	PROTO_VARINT = 0,
	PROTO_FIXED64 = 1,
	PROTO_LENGTH = 2,
	PROTO_FIXED32 = 5
};

static inline char *proto_put(char *to, uint64_t value)
{
	for (; value >= 0x80; value >>= 7)
		*to++ = (char)(value | 0x80);
	*to++ = (char)value;
	return to;
}

/* A bare number: an element of a packed field. */
static inline void proto_varint(struct out *out, uint64_t value)
{
	out->pos = proto_put(out_room(out, PROTO_VARINT_MAX), value);
}

static inline void proto_tag(struct out *out, uint32_t field, enum proto_wire wire)
{
	proto_varint(out, (uint64_t)field << 3 | wire);
}

/* Also for bool and enum, and for int32 and int64, whose sign the conversion extends. */
static inline void proto_uint(struct out *out, uint32_t field, uint64_t value)
{
	char *to = out_room(out, 2 * PROTO_VARINT_MAX);

	out->pos = proto_put(proto_put(to, (uint64_t)field << 3), value);
}

static inline void proto_fixed64(struct out *out, uint32_t field, uint64_t value)
{
	value = htole64(value);
	proto_tag(out, field, PROTO_FIXED64);
	out_bytes(out, &value, sizeof(value));
}

static inline void proto_double(struct out *out, uint32_t field, double value)
{
	uint64_t bits;

	memcpy(&bits, &value, sizeof(bits));
	proto_fixed64(out, field, bits);
}

static inline void proto_bytes(struct out *out, uint32_t field, const void *bytes, size_t size)
{
	proto_tag(out, field, PROTO_LENGTH);
	proto_varint(out, size);
	out_bytes(out, bytes, size);
}

/* Starts a nested message or a packed field. Returns the mark for proto_end(). */
static inline size_t proto_begin(struct out *out, uint32_t field)
{
	proto_tag(out, field, PROTO_LENGTH);
	out_char(out, 0);
	return out_size(out);
}

/* One byte was left for the length; a longer message moves up to make room for the rest. */
static inline void proto_end(struct out *out, size_t mark)
{
	size_t size = out_size(out) - mark;

	if (size >= 0x80) {
		size_t more = (63 - __builtin_clzll(size)) / 7;

		out_room(out, more);
		memmove(out->data + mark + more, out->data + mark, size);
		out->pos += more;
	}
	proto_put(out->data + mark - 1, size);
}

/* A string field must be UTF-8, so it gets what out_text() shows. Needs out_memory(). */
static inline void proto_text_n(struct out *out, uint32_t field, const char *text, size_t size)
{
	size_t mark = proto_begin(out, field);

	out_text_n(out, text, size);
	proto_end(out, mark);
}

/* For a reader that is no terminal: control codes stay what they are. */
static inline void proto_utf8_n(struct out *out, uint32_t field, const char *text, size_t size)
{
	size_t mark = proto_begin(out, field);

	out_utf8_n(out, text, size);
	proto_end(out, mark);
}

static inline void proto_text(struct out *out, uint32_t field, const char *text)
{
	proto_text_n(out, field, text, strlen(text));
}

#endif
