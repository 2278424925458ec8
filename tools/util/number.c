// SPDX-License-Identifier: MIT
/* The writer's numbers, without printf where speed matters. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "util/alloc.h"
#include "util/out.h"

#define U64_DIGITS 20

static const uint64_t tens[U64_DIGITS] = {
	1ULL,
	10ULL,
	100ULL,
	1000ULL,
	10000ULL,
	100000ULL,
	1000000ULL,
	10000000ULL,
	100000000ULL,
	1000000000ULL,
	10000000000ULL,
	100000000000ULL,
	1000000000000ULL,
	10000000000000ULL,
	100000000000000ULL,
	1000000000000000ULL,
	10000000000000000ULL,
	100000000000000000ULL,
	1000000000000000000ULL,
	10000000000000000000ULL,
};

static int count_digits(uint64_t value)
{
	/* 1233 / 4096 is a little under log10(2). */
	int estimate = (64 - __builtin_clzll(value | 1)) * 1233 >> 12;

	return estimate + ((value | 1) >= tens[estimate]);
}

/* Writes the last @count digits of @value before @end, and returns what is left of it. */
static inline uint64_t put_digits(char *end, uint64_t value, int count)
{
#define ROW(d) d "0" d "1" d "2" d "3" d "4" d "5" d "6" d "7" d "8" d "9"
	static const char pairs[] = ROW("0") ROW("1") ROW("2") ROW("3") ROW("4") ROW("5") ROW("6")
		ROW("7") ROW("8") ROW("9");

	for (; count >= 2; count -= 2, value /= 100) {
		end -= 2;
		memcpy(end, pairs + value % 100 * 2, 2);
	}
	if (!count)
		return value;
	end[-1] = '0' + value % 10;
	return value / 10;
}

/* Writes the blanks of a column, and returns where its @size bytes go. */
static char *column(struct out *out, size_t size, int width)
{
	size_t whole = (size_t)abs(width) > size ? (size_t)abs(width) : size;
	char *to = out_room(out, whole);

	if (whole > size)
		memset(to, ' ', whole);
	out->pos += whole;
	return width > 0 ? out->pos - size : to;
}

void out_str_pad(struct out *out, const char *text, int width)
{
	size_t size = strlen(text);

	memcpy(column(out, size, width), text,
	       size); /* NOLINT(bugprone-not-null-terminated-result) */
}

void out_u64(struct out *out, uint64_t value)
{
	int count = count_digits(value);

	out->pos = out_room(out, U64_DIGITS) + count;
	put_digits(out->pos, value, count);
}

void out_i64(struct out *out, int64_t value)
{
	if (value < 0)
		out_char(out, '-');
	out_u64(out, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void out_u64_pad(struct out *out, uint64_t value, int width)
{
	int count = count_digits(value);

	put_digits(column(out, count, width) + count, value, count);
}

void out_fixed(struct out *out, uint64_t value, int decimals, int width)
{
	int count = count_digits(value), whole = count > decimals ? count - decimals : 1;
	char *point;

	if (!decimals) {
		out_u64_pad(out, value, width);
		return;
	}
	point = column(out, whole + 1 + decimals, width) + whole;
	*point = '.';
	put_digits(point, put_digits(point + 1 + decimals, value, decimals), whole);
}

static void put_hex(struct out *out, uint64_t value, int digits, const char *alphabet)
{
	int count = (67 - __builtin_clzll(value | 1)) / 4;
	char *to;

	if (count < digits)
		count = digits;
	to = out_room(out, count);
	out->pos += count;
	for (; count--; value >>= 4)
		to[count] = alphabet[value & 15];
}

void out_hex(struct out *out, uint64_t value, int digits)
{
	put_hex(out, value, digits, "0123456789abcdef");
}

void out_hex_upper(struct out *out, uint64_t value, int digits)
{
	put_hex(out, value, digits, "0123456789ABCDEF");
}

void out_hex_bytes(struct out *out, const void *bytes, size_t size)
{
	const unsigned char *from = bytes;
	char *to = out_room(out, 2 * size);

	for (size_t i = 0; i < size; i++) {
		*to++ = "0123456789abcdef"[from[i] >> 4];
		*to++ = "0123456789abcdef"[from[i] & 15];
	}
	out->pos = to;
}

void out_double(struct out *out, double value)
{
	char text[FORMAT_SIZE];

	if (fabs(value) < 1e15 && value != 0 && value == (double)(int64_t)value) {
		out_i64(out, (int64_t)value);
		return;
	}
	for (int digits = 15; digits <= 17; digits++) {
		snprintf(text, sizeof(text), "%.*g", digits, value);
		if (strtod(text, NULL) == value)
			break;
	}
	out_str(out, text);
}

void out_json_double(struct out *out, double value)
{
	if (isfinite(value))
		out_double(out, value);
	else
		out_str(out, "null");
}

static const char *three_figures(char *text, uint64_t value, double step, const char *const *units)
{
	double scaled = value;
	int unit = 0;

	for (; scaled >= step - 0.5 && units[unit + 1]; unit++)
		scaled /= step;
	snprintf(text, FORMAT_SIZE, "%.*f %s", unit ? (scaled < 9.995) + (scaled < 99.95) : 0,
		 scaled, units[unit]);
	return text;
}

const char *format_duration(char text[FORMAT_SIZE], uint64_t ns)
{
	static const char *const units[] = { "ns", "us", "ms", "s", NULL };

	return three_figures(text, ns, 1000, units);
}

const char *format_bytesize(char text[FORMAT_SIZE], uint64_t bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB", NULL };

	return three_figures(text, bytes, 1024, units);
}

const char *format_count(char text[FORMAT_SIZE], uint64_t count)
{
	int digits = count_digits(count), at = digits + (digits - 1) / 3;

	text[at] = '\0';
	for (; digits > 3; digits -= 3, at -= 4) {
		count = put_digits(text + at, count, 3);
		text[at - 4] = ',';
	}
	put_digits(text + at, count, digits);
	return text;
}

void out_duration(struct out *out, uint64_t ns, int width)
{
	out_str_pad(out, DURATION(ns), width);
}

void out_bytesize(struct out *out, uint64_t bytes, int width)
{
	out_str_pad(out, BYTESIZE(bytes), width);
}
