/* SPDX-License-Identifier: MIT */
/*
 * A buffered writer to a descriptor or to memory. After a failed write all output is dropped, so
 * check only at the end, and in a loop that might never end.
 */
#ifndef ETAP_UTIL_OUT_H
#define ETAP_UTIL_OUT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

struct out {
	char *pos, *end, *data;
	uint64_t flushed; /* bytes that have left the buffer */
	const char *name; /* for messages; not copied */
	int fd; /* -1 for memory */
	int error; /* the errno of the first write that failed */
};

void out_open(struct out *out, int fd, const char *name);
void out_stdout(struct out *out);
/* Keeps all that is written in @out->data, out_size() bytes, until out_reset() or out_close(). */
void out_memory(struct out *out);
/* Returns false once a write has failed. */
bool out_flush(struct out *out);
/*
 * Flushes and frees; the descriptor stays open. Returns the exit status: 1, after a message, if a
 * write failed. A reader that left early (EPIPE, where SIGPIPE is ignored) is no failure.
 */
int out_close(struct out *out);

void out_make_room(struct out *out, size_t size);

/* Returns room for @size bytes. Fill it, then set @out->pos past them. */
static inline char *out_room(struct out *out, size_t size)
{
	if (__builtin_expect((size_t)(out->end - out->pos) < size, 0))
		out_make_room(out, size);
	return out->pos;
}

static inline size_t out_size(const struct out *out)
{
	return out->pos - out->data;
}

static inline void out_reset(struct out *out)
{
	out->pos = out->data;
}

/* How many bytes were ever written. */
static inline uint64_t out_offset(const struct out *out)
{
	return out->flushed + out_size(out);
}

static inline void out_bytes(struct out *out, const void *bytes, size_t size)
{
	memcpy(out_room(out, size), bytes, size);
	out->pos += size;
}

static inline void out_char(struct out *out, char c)
{
	*out_room(out, 1) = c;
	out->pos++;
}

/* As it is: only for the program's own text. */
static inline void out_str(struct out *out, const char *text)
{
	out_bytes(out, text, strlen(text));
}

/* For memory: all that was written, with a zero after it. Valid until the next write. */
static inline const char *out_string(struct out *out)
{
	*out_room(out, 1) = '\0';
	return out->data;
}

void out_repeat(struct out *out, char c, size_t count);
__attribute__((format(printf, 2, 3))) void out_printf(struct out *out, const char *format, ...);

/* Numbers. A @width pads with blanks as printf's does: on the left, or if negative on the right. */

void out_u64(struct out *out, uint64_t value);
void out_i64(struct out *out, int64_t value);
void out_u64_pad(struct out *out, uint64_t value, int width);
/* At least @digits (up to 16) digits, with no 0x. */
void out_hex(struct out *out, uint64_t value, int digits);
void out_hex_upper(struct out *out, uint64_t value, int digits);
void out_hex_bytes(struct out *out, const void *bytes, size_t size);
/* @value / 10^@decimals, exactly: (1500, 3) gives 1.500. */
void out_fixed(struct out *out, uint64_t value, int decimals, int width);
/* Digits enough to read back the same value. JSON has no NaN or infinity: they become null. */
void out_double(struct out *out, double value);
void out_json_double(struct out *out, double value);
void out_duration(struct out *out, uint64_t ns, int width);
void out_bytesize(struct out *out, uint64_t bytes, int width);
void out_str_pad(struct out *out, const char *text, int width);

/* Three figures and a unit, "12.3 ms" and "4.00 MiB"; and "1,234,567". Each returns @text. */
#define FORMAT_SIZE 32
const char *format_duration(char text[FORMAT_SIZE], uint64_t ns);
const char *format_bytesize(char text[FORMAT_SIZE], uint64_t bytes);
const char *format_count(char text[FORMAT_SIZE], uint64_t count);
#define DURATION(ns) format_duration((char[FORMAT_SIZE]){ 0 }, ns)
#define BYTESIZE(bytes) format_bytesize((char[FORMAT_SIZE]){ 0 }, bytes)
#define COUNT(count) format_count((char[FORMAT_SIZE]){ 0 }, count)

/* Text from traced programs. The _n forms take any bytes, zeros included. */

/*
 * For terminals: controls, bytes that are not UTF-8 and bidirectional controls appear as \n, \x1b
 * or \u202e. Returns the columns used.
 */
size_t out_text_n(struct out *out, const char *text, size_t size);
void out_text_pad(struct out *out, const char *text, int width);
size_t text_width(const char *text);
/* The same between double quotes, with those and backslashes escaped too. */
void out_quoted_n(struct out *out, const char *text, size_t size);
/* A JSON string with its quotes. A byte that is not UTF-8 becomes U+FFFD. */
void out_json_n(struct out *out, const char *text, size_t size);
/* The text as it is, but with that same replacement. */
void out_utf8_n(struct out *out, const char *text, size_t size);
/* What out_text() shows, quoted if a shell would not leave it as it is. */
void out_shell_word(struct out *out, const char *word);
/* What out_text() shows, for an HTML or SVG element or quoted attribute. */
void out_html_n(struct out *out, const char *text, size_t size);
/* What out_text() shows, for the inside of a quoted Graphviz label. */
void out_dot_n(struct out *out, const char *text, size_t size);

static inline size_t out_text(struct out *out, const char *text)
{
	return out_text_n(out, text, strlen(text));
}

/* NULL gives null. */
static inline void out_json(struct out *out, const char *text)
{
	if (text)
		out_json_n(out, text, strlen(text));
	else
		out_str(out, "null");
}

static inline void out_html(struct out *out, const char *text)
{
	out_html_n(out, text, strlen(text));
}

static inline void out_dot(struct out *out, const char *text)
{
	out_dot_n(out, text, strlen(text));
}

#endif
