// SPDX-License-Identifier: MIT
/* The allow-lists that several protocols share, and the building of texts from them. */
#include "capture/operations/protocol.h"
#include "util/xtable.h"

#define ELLIPSIS " ..."
#define TEXT_ROOM (OPERATION_MAX_TEXT - (sizeof(ELLIPSIS) - 1))
#define MAX_WORD 32
#define MAX_NAME 48
/* "facade" is spelled in the letters of hex, but no longer word is. */
#define SHORTEST_HEX_ID 8
/* Longer runs of letters are no word, nor two joined. */
#define LONGEST_WORD 20
#define MAX_SEGMENTS 16

void text_add(struct text *text, const void *bytes, size_t size)
{
	if (text->full)
		return;
	if (size > TEXT_ROOM - text->size) {
		text->full = true;
		bytes = ELLIPSIS;
		size = sizeof(ELLIPSIS) - 1;
	}
	memcpy(text->data + text->size, bytes, size);
	text->size += size;
}

uint32_t number_id(struct conversation *conversation, const char *prefix, unsigned int number)
{
	char digits[10];
	size_t at = sizeof(digits);
	struct text text;

	do
		digits[--at] = (char)('0' + number % 10);
	while (number /= 10);
	text_clear(&text);
	text_add_string(&text, prefix);
	text_add(&text, digits + at, sizeof(digits) - at);
	return text_id(conversation, &text);
}

const char *word_find(struct word_list *list, const uint8_t *word, size_t size)
{
	uint32_t id;

	for (const char *next = list->table.count ? "" : list->words; *next;) {
		const size_t length = strcspn(next, " ");

		xintern(&list->table, next, length);
		next += length + !!next[length];
	}
	id = size <= MAX_WORD ? intern_find(&list->table, word, size) : 0;
	return id ? intern_key(&list->table, id) : NULL;
}

static bool is_lower(uint8_t byte)
{
	return byte >= 'a' && byte <= 'z';
}

static bool is_upper(uint8_t byte)
{
	return byte >= 'A' && byte <= 'Z';
}

static bool is_lower_hex(uint8_t byte)
{
	return is_digit(byte) || (byte >= 'a' && byte <= 'f');
}

const char *word_find_any_case(struct word_list *list, const uint8_t *word, size_t size)
{
	uint8_t capitals[MAX_WORD];

	if (size > sizeof(capitals))
		return NULL;
	for (size_t i = 0; i < size; i++)
		capitals[i] = is_lower(word[i]) ? word[i] - 'a' + 'A' : word[i];
	return word_find(list, capitals, size);
}

/* The only words with digits: v1, v2beta1, and names of standards. */
static bool is_numbered_word(const uint8_t *word, size_t size)
{
	static struct word_list known = {
		.words =
			"OAUTH2 SAML2 S3 EC2 K8S I18N L10N H2 HTTP2 IP4 IP6 IPV4 IPV6 UTF8 2FA MP3 MP4 "
			"M3U8 WOFF2 BZ2 MD5 SHA1 SHA256 X509"
	};
	size_t at = 1;

	while (at < size && at <= 2 && is_digit(word[at]))
		at++;
	if (at == 1 || (word[0] | 0x20) != 'v')
		return word_find_any_case(&known, word, size);
	size -= at < size && is_digit(word[size - 1]);
	return at >= size || view_is((struct view){ word + at, size - at, false }, "alpha") ||
	       view_is((struct view){ word + at, size - at, false }, "beta");
}

/* In camel case a capital starts a word. A random token changes case far more often. */
static bool is_plain_word(const uint8_t *word, size_t size)
{
	size_t humps = 0, capitals = 0, hex = 0, run = 0;

	for (size_t i = 0; i < size; i++) {
		const bool is_hump = i && is_upper(word[i]) && is_lower(word[i - 1]);

		if (!is_lower(word[i]) && !is_upper(word[i]))
			return is_digit(word[i]) && is_numbered_word(word, size);
		run = is_hump ? 1 : run + 1;
		if (run > LONGEST_WORD)
			return false;
		humps += is_hump;
		capitals += is_upper(word[i]);
		hex += is_lower_hex(word[i] | 0x20);
	}
	if (hex == size && size >= SHORTEST_HEX_ID)
		return false;
	return humps * 4 <= size && (capitals <= 4 || capitals * 3 <= size);
}

bool is_plain_name(const uint8_t *name, size_t size)
{
	size_t start = 0;

	if (size > MAX_NAME)
		return false;
	for (size_t i = 0; i <= size; i++) {
		if (i < size && name[i] != '-' && name[i] != '_' && name[i] != '.')
			continue;
		if (!is_plain_word(name + start, i - start))
			return false;
		start = i + 1;
	}
	return true;
}

static void add_segment(struct text *text, const uint8_t *segment, size_t size)
{
	static struct word_list endings = {
		.words =
			".css .csv .gif .gz .html .ico .jpeg .jpg .js .json .mp4 .pdf .php .png .svg "
			".txt .webp .woff2 .xml .zip"
	};
	const uint8_t *dot;

	if (is_plain_name(segment, size)) {
		text_add(text, segment, size);
		return;
	}
	dot = memrchr(segment, '.', size);
	text_add_string(text, "{id}");
	if (dot)
		text_add_string(text, word_find(&endings, dot, segment + size - dot) ?: "");
}

static bool ends_path(uint8_t byte)
{
	return byte == '?' || byte == '#' || byte == ';';
}

void text_add_path(struct text *text, struct view target)
{
	const uint8_t *at = target.data, *end = at;

	while (end < at + target.size && !ends_path(*end))
		end++;
	target.cut &= end == at + target.size;
	/* A request to a proxy names the scheme and the host, and perhaps a password. */
	if (at < end && *at != '/') {
		const uint8_t *host = memmem(at, end - at, "://", 3);

		if (!host)
			return;
		at = memchr(host + 3, '/', end - host - 3) ?: end;
	}
	text_add_string(text, at == end ? " /" : " ");
	for (unsigned int count = 0; at < end; count++) {
		const uint8_t *next = memchr(at + 1, '/', end - at - 1);

		text_add_string(text, "/");
		if (count == MAX_SEGMENTS || (!next && target.cut)) {
			text_add_string(text, "...");
			return;
		}
		add_segment(text, at + 1, (next ?: end) - at - 1);
		at = next ?: end;
	}
}

const char *http_method(const uint8_t *method, size_t size)
{
	static struct word_list methods = {
		.words =
			"GET HEAD POST PUT DELETE CONNECT OPTIONS TRACE PATCH QUERY PURGE PROPFIND "
			"PROPPATCH MKCOL COPY MOVE LOCK UNLOCK REPORT SEARCH"
	};

	return word_find(&methods, method, size);
}

/* VERSION-TRACE-PARENT-FLAGS, in lower-case hex. Neither id may be all zeros. */
bool is_traceparent(const uint8_t *value, size_t size)
{
	static const char form[] = "00-00000000000000000000000000000000-0000000000000000-00";

	if (size != OPERATION_TRACEPARENT_SIZE)
		return false;
	for (size_t i = 0; i < size; i++)
		if (form[i] == '-' ? value[i] != '-' : !is_lower_hex(value[i]))
			return false;
	return memcmp(value, "ff", 2) != 0 && memcmp(value + 3, form + 3, 32) != 0 &&
	       memcmp(value + 36, form + 36, 16) != 0;
}

int64_t decimal(const uint8_t *digits, size_t size)
{
	int64_t value = 0;

	if (!size || size > 18)
		return -1;
	for (size_t i = 0; i < size; i++) {
		if (!is_digit(digits[i]))
			return -1;
		value = value * 10 + (digits[i] - '0');
	}
	return value;
}
