// SPDX-License-Identifier: MIT
/* Recognises harmless text and pages, JSON, and protocol buffers. */
#include "output.h"

#include <ctype.h>
#include <stdint.h>
#include <string.h>

/* NOLINTBEGIN(misc-no-recursion): both formats nest */

bool is_text(const char *output, size_t size)
{
	static const uint32_t least[] = { 0x20, 0xa0, 0x800, 0x10000 };
	const unsigned char *at = (const void *)output, *end = at + size;

	while (at < end) {
		uint32_t code = *at++;
		const unsigned int more = (code >= 0xc0) + (code >= 0xe0) + (code >= 0xf0);

		if (code == '\n' || code == '\t')
			continue;
		if ((code >= 0x7f && !more) || code >= 0xf8)
			return false;
		code &= more ? 0x3f >> more : 0x7f;
		for (unsigned int i = 0; i < more; i++) {
			if ((*at & 0xc0) != 0x80)
				return false;
			code = code << 6 | (*at++ & 0x3f);
		}
		if (code < least[more] || code > 0x10ffff || (code >= 0xd800 && code < 0xe000))
			return false;
	}
	return true;
}

/* Each of these returns what follows its part, or NULL if that part is not at @at. */

static const char *blanks(const char *at)
{
	while (at && (*at == ' ' || *at == '\n'))
		at++;
	return at;
}

static const char *digits(const char *at)
{
	if (!isdigit(*at))
		return NULL;
	while (isdigit(*at))
		at++;
	return at;
}

static const char *number(const char *at)
{
	at += *at == '-';
	at = *at == '0' ? at + 1 : digits(at);
	if (at && *at == '.')
		at = digits(at + 1);
	if (at && (*at == 'e' || *at == 'E'))
		at = digits(at + 1 + (at[1] == '+' || at[1] == '-'));
	return at;
}

static const char *string(const char *at)
{
	if (*at++ != '"')
		return NULL;
	for (; *at != '"'; at++) {
		if ((unsigned char)*at < ' ')
			return NULL;
		if (*at != '\\')
			continue;
		if (!*++at || !strchr("\"\\/bfnrtu", *at))
			return NULL;
		for (int i = 1; *at == 'u' && i <= 4; i++)
			if (!isxdigit(at[i]))
				return NULL;
	}
	return at + 1;
}

static const char *value(const char *at);

static const char *members(const char *at, char close)
{
	if (*blanks(at + 1) == close)
		return blanks(at + 1) + 1;
	do {
		at = blanks(at + 1);
		if (close == '}') {
			at = blanks(string(at));
			if (!at || *at++ != ':')
				return NULL;
		}
		at = blanks(value(blanks(at)));
	} while (at && *at == ',');
	return at && *at == close ? at + 1 : NULL;
}

static const char *value(const char *at)
{
	if (*at == '{' || *at == '[')
		return members(at, *at == '{' ? '}' : ']');
	if (*at == 't' || *at == 'n' || *at == 'f') {
		const char *word = *at == 't' ? "true" : *at == 'n' ? "null" : "false";

		return strncmp(at, word, strlen(word)) ? NULL : at + strlen(word);
	}
	return *at == '"' ? string(at) : number(at);
}

bool is_json(const char *output, size_t size)
{
	const char *at = is_text(output, size) ? output : NULL;

	while (at && *at == '{')
		at = blanks(value(at));
	return at == output + size;
}

bool is_page(const char *output, size_t size)
{
	return is_text(output, size) && !strstr(output, "<i>\"") && !strstr(output, "</script>%") &&
	       !strstr(output, "<three>");
}

/* Stops at the output's zero at the latest. */
static uint64_t varint(const char **at)
{
	uint64_t sum = 0;

	for (unsigned int shift = 0; shift < 64; shift += 7) {
		sum |= (uint64_t)(**at & 0x7f) << shift;
		if (!(*(*at)++ & 0x80))
			break;
	}
	return sum;
}

static bool is_fields(const char *at, const char *end, bool of_packets)
{
	while (at < end) {
		const uint64_t tag = varint(&at), type = tag & 7;
		uint64_t size = type == 1 ? 8 : 4;

		if (at >= end || tag < 8 || (type > 2 && type != 5) || (of_packets && type != 2))
			return false;
		if (type == 0 || type == 2)
			size = varint(&at) * (type / 2);
		if (at > end || size > (size_t)(end - at) ||
		    (of_packets && !is_fields(at, at + size, false)))
			return false;
		at += size;
	}
	return true;
}

bool is_protobuf(const char *output, size_t size)
{
	return is_fields(output, output + size, true);
}

/* NOLINTEND(misc-no-recursion) */
