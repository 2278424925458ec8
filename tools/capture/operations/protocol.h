/* SPDX-License-Identifier: MIT */
/*
 * What a file of protocols/ is written with. A parser sees each direction of a connection as one
 * stream, however that was split. It may pass on only what an allow-list lets through.
 */
#ifndef ETAP_CAPTURE_OPERATIONS_PROTOCOL_H
#define ETAP_CAPTURE_OPERATIONS_PROTOCOL_H

#include <endian.h>
#include <string.h>

#include "capture/operations/texts.h"

/* A parser sees so many bytes at once, at most. */
#define PROTOCOL_VIEW 4096

struct conversation;

/* The bytes from where the parser stopped. */
struct view {
	const uint8_t *data;
	size_t size;
	bool cut; /* no more can be shown, so the parser makes what it can of these */
};

/*
 * A parser returns how many bytes it is done with, or one of these. A count beyond the view skips
 * bytes unseen, as of a body.
 */
#define NEED_MORE 0
#define NO_FIT (-1)
#define ALL_THE_REST INT64_MAX

enum fit {
	FITS_NOT,
	MAY_FIT, /* more bytes will tell */
	FITS
};

struct protocol {
	enum operation_protocol id;
	/* Whether a client's call begins with a request. It must be strict: this may be any bytes. */
	enum fit (*recognise)(struct view in);
	int64_t (*request)(struct conversation *conversation, void *state, struct view in);
	int64_t (*reply)(struct conversation *conversation, void *state, struct view in);
	/* Both states start zeroed. That of the replies is zeroed again when they are found anew. */
	size_t request_state_size, reply_state_size;
	/* Or NULL. Gets the state of the requests, which that of the replies follows, as it ends. */
	void (*release)(void *state);
	bool has_streams; /* replies name their requests, and cannot be found anew */
};

extern const struct protocol http1_protocol, http2_protocol, postgres_protocol, mysql_protocol,
	redis_protocol, memcached_protocol, dns_protocol;

/* A datagram is a whole conversation. */
void dns_datagram(struct conversation *conversation, struct view in);

/* ---- conversation.c ---- */

struct request {
	uint32_t text; /* 0 if it is not known */
	uint8_t kind; /* the parser's own note of what reply it expects */
	const char *traceparent; /* or NULL */
};

struct texts *conversation_texts(const struct conversation *conversation);

/* Where replies come in the order of their requests. */
void conversation_ask(struct conversation *conversation, struct request request);
/* The kinds of the open requests, from 0 for the oldest, or from -1 for the latest. NULL past them. */
uint8_t *conversation_open(struct conversation *conversation, int index);
/* These three concern the oldest open request, if there is one. */
void conversation_status(struct conversation *conversation, uint32_t text, bool failed);
void conversation_answer(struct conversation *conversation);
/* Its reply ends with the bytes that the parser is about to skip. */
void conversation_answer_after(struct conversation *conversation);
/* If not, no request counts as open. */
bool conversation_follows_replies(const struct conversation *conversation);
/* No reply can be matched with its request from here on, as after a subscription. */
void conversation_ignore_replies(struct conversation *conversation);

/* Where replies name their requests. Of @record, the number, text, protocol and flags count. */
void conversation_record(struct conversation *conversation, bool is_reply,
			 struct operation_record record, const char *traceparent);

/* A statement is known by its name on its connection. */
void conversation_prepare(struct conversation *conversation, const void *name, size_t name_size,
			  const char *text, size_t size);
/* "" if it is unknown. Valid until the next call of these two. */
const char *conversation_prepared(struct conversation *conversation, const void *name,
				  size_t name_size);

/* ---- words.c ---- */

/* A text that is being built. What does not fit is left out, and " ..." then ends it. */
struct text {
	size_t size;
	bool full;
	char data[OPERATION_MAX_TEXT];
};

static inline void text_clear(struct text *text)
{
	text->size = 0;
	text->full = false;
}

void text_add(struct text *text, const void *bytes, size_t size);
static inline void text_add_string(struct text *text, const char *string)
{
	text_add(text, string, strlen(string));
}

static inline uint32_t text_id(struct conversation *conversation, const struct text *text)
{
	return texts_id(conversation_texts(conversation), text->data, text->size);
}

static inline uint32_t constant_id(struct conversation *conversation, const char *constant)
{
	return texts_constant(conversation_texts(conversation), constant);
}

/* The number of the text that @prefix and @number in decimal make. */
uint32_t number_id(struct conversation *conversation, const char *prefix, unsigned int number);

/* An allow-list. Set the words, which spaces part, and leave the rest zero. */
struct word_list {
	const char *words;
	struct intern table;
};

/* The list's own copy of @word, which lasts; or NULL. */
const char *word_find(struct word_list *list, const uint8_t *word, size_t size);
/* Likewise for @word in capitals. */
const char *word_find_any_case(struct word_list *list, const uint8_t *word, size_t size);

/* Whether a part of a path or of a host's name is a word that a programmer chose, and no id. */
bool is_plain_name(const uint8_t *name, size_t size);
/* Adds the path of an HTTP request's target, with ids folded and without its query. */
void text_add_path(struct text *text, struct view target);
/* NULL unless @method is one of HTTP's. */
const char *http_method(const uint8_t *method, size_t size);
bool is_traceparent(const uint8_t *value, size_t size);
/* The number of up to 18 digits that fills @digits, or -1. */
int64_t decimal(const uint8_t *digits, size_t size);

static inline bool is_digit(uint8_t byte)
{
	return byte >= '0' && byte <= '9';
}

static inline uint32_t big_endian(const uint8_t *bytes, unsigned int size)
{
	uint32_t value = 0;

	memcpy((uint8_t *)&value + sizeof(value) - size, bytes, size);
	return be32toh(value);
}

static inline struct view view_from(struct view in, size_t at)
{
	return (struct view){ in.data + at, in.size - at, in.cut };
}

/* FITS if @in starts with @prefix, and MAY_FIT if it ends within it. */
static inline enum fit starts_with(struct view in, const char *prefix)
{
	const size_t size = strlen(prefix);

	if (memcmp(in.data, prefix, in.size < size ? in.size : size) != 0)
		return FITS_NOT;
	return in.size < size ? MAY_FIT : FITS;
}

/* The length of the first line with its line feed, or 0. Sets @content to that without its end. */
static inline size_t first_line(struct view in, struct view *content)
{
	const uint8_t *end = memchr(in.data, '\n', in.size);

	*content = in;
	if (!end)
		return 0;
	content->size = end - in.data - (end > in.data && end[-1] == '\r');
	content->cut = false;
	return end + 1 - in.data;
}

/* Takes the first word, and a space after it, off @line. */
static inline struct view take_word(struct view *line)
{
	const uint8_t *space = memchr(line->data, ' ', line->size);
	const struct view word = { line->data, space ? (size_t)(space - line->data) : line->size,
				   line->cut && !space };

	*line = view_from(*line, word.size + !!space);
	return word;
}

static inline bool view_is(struct view word, const char *string)
{
	return word.size == strlen(string) && !memcmp(word.data, string, word.size);
}

#endif
