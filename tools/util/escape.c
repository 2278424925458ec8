// SPDX-License-Identifier: MIT
/* Keeps the text of traced programs text: on terminals, and in JSON, HTML and Graphviz. */
#include <locale.h>
#include <pthread.h>
#include <stdlib.h>
#include <wchar.h>

#include "util/out.h"

/* Each is a bit of special[]. */
enum dialect {
	TERMINAL = 1,
	QUOTED = 2,
	JSON = 4,
	HTML = 8,
	DOT = 16,
	EVERY = 31
};

/* The dialects in which a byte cannot simply be copied. */
static const unsigned char special[256] = {
	[0 ... 0x1f] = EVERY,
	['"'] = QUOTED | JSON | HTML | DOT,
	['&'] = HTML | DOT,
	['\''] = HTML,
	['<'] = HTML,
	['>'] = HTML,
	['\\'] = QUOTED | JSON | DOT,
	[0x7f ... 0xff] = EVERY,
};

/* Returns the size of the UTF-8 sequence at @text, or 0 if it is not one. */
static size_t decode(const unsigned char *text, size_t room, uint32_t *code)
{
	static const uint32_t least[] = { 0, 0, 0x80, 0x800, 0x10000 };
	size_t size = *text >= 0xf0 ? 4 : *text >= 0xe0 ? 3 : 2;

	*code = *text;
	if (*text < 0x80)
		return 1;
	if (*text < 0xc2 || *text > 0xf4 || size > room)
		return 0;
	*code &= 0x7f >> size;
	for (size_t i = 1; i < size; i++) {
		if ((text[i] & 0xc0) != 0x80)
			return 0;
		*code = *code << 6 | (text[i] & 0x3f);
	}
	if (*code < least[size] || *code > 0x10ffff || (*code >= 0xd800 && *code <= 0xdfff))
		return 0;
	return size;
}

/* C0, DEL and C1; line separators; what reorders text; and the two that XML forbids. */
static bool is_control(uint32_t code)
{
	return code < 0x20 || (code >= 0x7f && code <= 0x9f) || code == 0x61c || code == 0x200e ||
	       code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
	       (code >= 0x2066 && code <= 0x2069) || code == 0xfffe || code == 0xffff;
}

static locale_t utf8;

static void load_utf8(void)
{
	utf8 = newlocale(LC_CTYPE_MASK, "C.UTF-8", (locale_t)0);
}

/* The program stays in the C locale, where wcwidth() knows only ASCII. */
static size_t code_width(uint32_t code)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	locale_t before;
	int width;

	pthread_once(&once, load_utf8);
	before = uselocale(utf8);
	width = wcwidth(code);
	uselocale(before);
	return width < 0 ? 1 : width;
}

/* Returns the columns used. */
static size_t put_control(struct out *out, uint32_t code, bool byte, enum dialect dialect)
{
	out_str(out, dialect == DOT ? "\\\\" : "\\");
	if (code == '\n' || code == '\r' || code == '\t') {
		out_char(out, code == '\n' ? 'n' : code == '\r' ? 'r' : 't');
		return 2;
	}
	out_char(out, byte ? 'x' : 'u');
	out_hex(out, code, byte ? 2 : 4);
	return byte ? 4 : 6;
}

static void put_markup(struct out *out, char c, enum dialect dialect)
{
	if (c == '&')
		out_str(out, "&amp;");
	else if (dialect == HTML)
		out_str(out, c == '<' ? "&lt;" : c == '>' ? "&gt;" : c == '"' ? "&quot;" : "&#39;");
	else
		out_bytes(out, (char[]){ '\\', c }, 2);
}

/* Writes the special character at @at, steps over it, and returns the columns used. */
static size_t put_special(struct out *out, const unsigned char **at, const unsigned char *end,
			  enum dialect dialect)
{
	const unsigned char *text = *at;
	uint32_t code;
	size_t size = decode(text, end - text, &code);

	*at += size ?: 1;
	if (!size && dialect == JSON)
		return put_control(out, 0xfffd, false, dialect);
	if (!size)
		return put_control(out, *text, true, dialect);
	if (is_control(code))
		return put_control(out, code, size == 1 && dialect != JSON, dialect);
	if (size == 1) {
		put_markup(out, code, dialect);
		return 2;
	}
	out_bytes(out, text, size);
	return dialect == TERMINAL ? code_width(code) : 1;
}

static inline size_t escape(struct out *out, const char *text, size_t size, enum dialect dialect)
{
	const unsigned char *at = (const unsigned char *)text, *end = at + size;
	size_t columns = 0;

	while (at < end) {
		char *start = out_room(out, end - at), *to = start;

		while (at < end && !(special[*at] & dialect))
			*to++ = *at++;
		out->pos = to;
		columns += to - start;
		if (at < end)
			columns += put_special(out, &at, end, dialect);
	}
	return columns;
}

size_t out_text_n(struct out *out, const char *text, size_t size)
{
	return escape(out, text, size, TERMINAL);
}

size_t text_width(const char *text)
{
	struct out scratch;
	size_t columns = 0;

	while (!(special[(unsigned char)text[columns]] & TERMINAL))
		columns++;
	if (!text[columns])
		return columns;
	out_memory(&scratch);
	columns = out_text(&scratch, text);
	out_close(&scratch);
	return columns;
}

void out_text_pad(struct out *out, const char *text, int width)
{
	size_t columns = width > 0 ? text_width(text) : out_text(out, text);

	if ((size_t)abs(width) > columns)
		out_repeat(out, ' ', abs(width) - columns);
	if (width > 0)
		out_text(out, text);
}

void out_quoted_n(struct out *out, const char *text, size_t size)
{
	out_char(out, '"');
	escape(out, text, size, QUOTED);
	out_char(out, '"');
}

void out_json_n(struct out *out, const char *text, size_t size)
{
	out_char(out, '"');
	escape(out, text, size, JSON);
	out_char(out, '"');
}

void out_utf8_n(struct out *out, const char *text, size_t size)
{
	for (const unsigned char *at = (const unsigned char *)text, *end = at + size; at < end;) {
		uint32_t code;
		const size_t length = decode(at, (size_t)(end - at), &code);

		if (length)
			out_bytes(out, at, length);
		else
			out_str(out, "\xef\xbf\xbd");
		at += length ?: 1;
	}
}

void out_html_n(struct out *out, const char *text, size_t size)
{
	escape(out, text, size, HTML);
}

void out_dot_n(struct out *out, const char *text, size_t size)
{
	escape(out, text, size, DOT);
}

void out_shell_word(struct out *out, const char *word)
{
	static const char plain[] =
		"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./:,";
	const bool quoted = !*word || word[strspn(word, plain)];

	out_str(out, quoted ? "'" : "");
	for (size_t size; *word; word += size + !!word[size]) {
		size = strcspn(word, "'");
		out_text_n(out, word, size);
		out_str(out, word[size] ? "'\\''" : "");
	}
	out_str(out, quoted ? "'" : "");
}
