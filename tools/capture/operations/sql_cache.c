// SPDX-License-Identifier: MIT
/*
 * Spares the lexer a statement that differs from an earlier one only in its plain numbers and strings.
 * A match gives the earlier one's text, so no byte of the new one can pass this way.
 */
#include <stdlib.h>

#include "capture/operations/sql.h"
#include "util/alloc.h"

#define SETS 256
#define WAYS 4
/* Statements are sorted into sets by so many of their first bytes. */
#define KEY_BYTES 16

struct sample {
	uint32_t text;
	uint32_t size;
	enum sql_dialect dialect;
	struct sql_literals literals;
	uint8_t bytes[];
};

struct sql_cache {
	struct sample *sets[SETS][WAYS]; /* the latest first */
};

/* The end of a literal at @at that is of the kind of @like, or NULL. */
static const uint8_t *skip_literal(const uint8_t *at, const uint8_t *end, uint8_t like,
				   bool may_have_sign)
{
	const uint8_t *start;

	if (like == '\'') {
		if (end - at < 2 || *at != '\'')
			return NULL;
		at = memchr(at + 1, '\'', end - at - 1);
		return at && at[-1] != '\\' ? at + 1 : NULL;
	}
	start = at += may_have_sign && at < end && *at == '-';
	while (at < end && is_digit(*at))
		at++;
	return at > start ? at : NULL;
}

static bool matches(const struct sample *sample, struct view sql)
{
	const uint8_t *at = sql.data, *const end = at + sql.size;
	size_t done = 0;

	for (unsigned int i = 0; i < sample->literals.count; i++) {
		const struct sql_literal *literal = &sample->literals.at[i];
		const size_t fixed = literal->start - done;

		if (fixed > (size_t)(end - at) || memcmp(at, sample->bytes + done, fixed) != 0)
			return false;
		at = skip_literal(at + fixed, end, sample->bytes[literal->start],
				  literal->may_have_sign);
		if (!at)
			return false;
		done = literal->end;
	}
	return (size_t)(end - at) == sample->size - done &&
	       !memcmp(at, sample->bytes + done, end - at);
}

static struct sample **set_of(struct texts *texts, struct view sql)
{
	uint64_t words[KEY_BYTES / 8] = { sql.size };

	if (sql.size >= KEY_BYTES)
		memcpy(words, sql.data, KEY_BYTES);
	texts->sql_cache = texts->sql_cache ?: xcalloc(1, sizeof(*texts->sql_cache));
	return texts->sql_cache->sets[((words[0] * 31 + words[1]) * 0x9e3779b97f4a7c15ULL) >> 56];
}

static __attribute__((noinline)) uint32_t lex(struct texts *texts, struct view sql,
					      enum sql_dialect dialect)
{
	struct sample head = { .size = sql.size, .dialect = dialect }, **set;
	struct text text;

	sql_normalise_noting(&text, sql, dialect, &head.literals);
	/* This may end all texts, and with them the cache. */
	head.text = texts_id(texts, text.data, text.size);
	if (sql.cut)
		return head.text;
	set = set_of(texts, sql);
	free(set[WAYS - 1]);
	memmove(set + 1, set, (WAYS - 1) * sizeof(struct sample *));
	set[0] = xmalloc(sizeof(head) + sql.size);
	*set[0] = head;
	memcpy(set[0]->bytes, sql.data, sql.size);
	return head.text;
}

uint32_t sql_id(struct conversation *conversation, struct view sql, enum sql_dialect dialect)
{
	struct texts *texts = conversation_texts(conversation);
	struct sample *const *set = set_of(texts, sql);

	for (unsigned int i = 0; i < WAYS && set[i] && !sql.cut; i++)
		if (set[i]->dialect == dialect && matches(set[i], sql))
			return set[i]->text;
	return lex(texts, sql, dialect);
}

void sql_cache_free(struct sql_cache *cache)
{
	for (size_t set = 0; cache && set < SETS; set++)
		for (size_t way = 0; way < WAYS; way++)
			free(cache->sets[set][way]);
	free(cache);
}
