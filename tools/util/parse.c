// SPDX-License-Identifier: MIT
/* Reads counts, sizes, durations and keywords. */
#include "util/parse.h"

#include <ctype.h>
#include <errno.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

struct unit {
	const char *names; /* separated by blanks; an empty one is the bare number */
	uint64_t scale;
};

static const struct unit count_units[] = {
	{ "", 1 }, { "k", 1000 }, { "m", 1000000 }, { "g", 1000000000 }, { 0 },
};

static const struct unit size_units[] = {
	{ " b byte bytes", 1 },	       { "k kb ki kib", 1ULL << 10 }, { "m mb mi mib", 1ULL << 20 },
	{ "g gb gi gib", 1ULL << 30 }, { "t tb ti tib", 1ULL << 40 }, { 0 },
};

static const struct unit time_units[] = {
	{ "ns nsec", 1 },
	{ "us usec \u00b5s \u03bcs", NS_PER_US },
	{ "ms msec", NS_PER_MS },
	{ "s sec secs second seconds", NS_PER_S },
	{ "m min mins minute minutes", 60 * NS_PER_S },
	{ "h hr hour hours", 3600 * NS_PER_S },
	{ "d day days", 86400 * NS_PER_S },
	{ "w week weeks", 7 * 86400 * NS_PER_S },
	{ 0 },
};

/* whole + fraction / divisor */
struct number {
	uint64_t whole, fraction, divisor;
};

/* The size of the blank at @text, or 0. Pasted text brings the wide ones. */
static size_t blank_size(const char *text)
{
	static const char *const wide[] = { "\u00a0", "\u200b", "\u202f", "\u3000", "\ufeff" };

	if (isspace((unsigned char)*text))
		return 1;
	for (size_t i = 0; i < sizeof(wide) / sizeof(*wide); i++)
		if (!strncmp(text, wide[i], strlen(wide[i])))
			return strlen(wide[i]);
	return 0;
}

static const char *skip_blanks(const char *text)
{
	for (size_t size; (size = blank_size(text));)
		text += size;
	return text;
}

static size_t trimmed_size(const char *text)
{
	const char *end = text;

	for (const char *at = text; *(at = skip_blanks(at));)
		end = ++at;
	return end - text;
}

char *parse_trim(char *text)
{
	text += skip_blanks(text) - text;
	text[trimmed_size(text)] = '\0';
	return text;
}

static size_t digits_at(const char *text)
{
	return strspn(text, "0123456789");
}

/* Commas must divide groups of three, so that a decimal comma is refused rather than misread. */
static bool separator_at(const char *text, const char *start, const struct number *number)
{
	if (*text == '_')
		return digits_at(text + 1);
	return *text == ',' && number->whole && digits_at(start) <= 3 && digits_at(text + 1) == 3;
}

static int read_number(const char **text, struct number *number)
{
	const char *start = *text + (**text == '+'), *at = start;

	*number = (struct number){ .divisor = 1 };
	if (!digits_at(at + (*at == '.')))
		return -EINVAL;
	for (; isdigit((unsigned char)*at); at++) {
		if (__builtin_mul_overflow(number->whole, 10, &number->whole) ||
		    __builtin_add_overflow(number->whole, *at - '0', &number->whole))
			return -ERANGE;
		at += separator_at(at + 1, start, number);
	}
	if (*at == '.') {
		for (at++; isdigit((unsigned char)*at); at++) {
			if (number->divisor < 1000000000) {
				number->fraction = number->fraction * 10 + (*at - '0');
				number->divisor *= 10;
			}
		}
	}
	*text = at;
	return 0;
}

/* Returns the scale of the word at @text, or 0. */
static uint64_t read_unit(const char **text, const struct unit *units)
{
	const char *word = skip_blanks(*text);
	size_t size = 0;

	while (word[size] && !blank_size(word + size) && !isdigit((unsigned char)word[size]))
		size++;
	*text = skip_blanks(word + size);
	for (; units->names; units++) {
		for (const char *name = units->names;; name++) {
			size_t length = strcspn(name, " ");

			if (length == size && !strncasecmp(name, word, size))
				return units->scale;
			name += length;
			if (!*name)
				break;
		}
	}
	return 0;
}

/* Adds @number times @scale to @total, rounding down. */
static int add_scaled(const struct number *number, uint64_t scale, uint64_t *total)
{
	uint64_t whole, part = scale / number->divisor * number->fraction +
			       scale % number->divisor * number->fraction / number->divisor;

	if (__builtin_mul_overflow(number->whole, scale, &whole) ||
	    __builtin_add_overflow(*total, whole, total) ||
	    __builtin_add_overflow(*total, part, total))
		return -ERANGE;
	return 0;
}

static int parse_hex(const char *text, uint64_t *value)
{
	size_t size = strspn(text, "0123456789abcdefABCDEF");

	if (!size || *skip_blanks(text + size))
		return -EINVAL;
	errno = 0;
	*value = strtoull(text, NULL, 16);
	return -errno;
}

static int parse_scaled(const char *text, const struct unit *units, uint64_t *value)
{
	struct number number;
	uint64_t scale;
	int error;

	text = skip_blanks(text);
	if (!strncasecmp(text, "0x", 2))
		return parse_hex(text + 2, value);
	error = read_number(&text, &number);
	if (error)
		return error;
	scale = read_unit(&text, units);
	/* In much of the world, 10.000 is ten thousand. */
	if (!scale || *text || (scale == 1 && (number.fraction || number.divisor == 1000)))
		return -EINVAL;
	*value = 0;
	return add_scaled(&number, scale, value);
}

int parse_count(const char *text, uint64_t *count)
{
	return parse_scaled(text, count_units, count);
}

int parse_size(const char *text, uint64_t *bytes)
{
	return parse_scaled(text, size_units, bytes);
}

static bool could_be_months(const char *unit)
{
	return *unit == 'M' && !isalpha((unsigned char)unit[1]);
}

int parse_duration(const char *text, uint64_t unit, uint64_t *ns)
{
	uint64_t previous = UINT64_MAX;

	*ns = 0;
	text = skip_blanks(text);
	do {
		struct number number;
		int error = read_number(&text, &number);
		uint64_t scale;

		if (error)
			return error;
		if (previous == UINT64_MAX && !*skip_blanks(text)) {
			if (!unit && (number.whole || number.fraction))
				return -EINVAL;
			return add_scaled(&number, unit, ns);
		}
		if (previous == UINT64_MAX && could_be_months(skip_blanks(text)))
			return -EDOM;
		scale = read_unit(&text, time_units);
		if (!scale || scale >= previous)
			return -EINVAL;
		error = add_scaled(&number, scale, ns);
		if (error)
			return error;
		previous = scale;
	} while (*text);
	return 0;
}

static int fold(char c)
{
	return c == '_' ? '-' : tolower((unsigned char)c);
}

int parse_keyword(const char *text, const char *const words[])
{
	size_t size;

	text = skip_blanks(text);
	size = trimmed_size(text);
	for (int index = 0; words[index]; index++) {
		size_t same = 0;

		while (same < size && fold(text[same]) == fold(words[index][same]))
			same++;
		if (same == size && !words[index][size])
			return index;
	}
	return -EINVAL;
}
