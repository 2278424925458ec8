// SPDX-License-Identifier: MIT
/* The tables of texts and of prepared statements, both of bounded size. */
#include "capture/operations/texts.h"

#include <stdlib.h>
#include <string.h>

#include "capture/operations/sql.h"
#include "trace/limit.h"
#include "util/xtable.h"

/* A recording repeats the texts that have not ended at each of its checkpoints. */
#define MAX_TEXT_BYTES LIMIT(2UL << 20)
/* Of each generation: about 5 MiB, and 2 MiB. */
#define MAX_STATEMENTS LIMIT(65536)
#define MAX_STATEMENT_BYTES LIMIT(2UL << 20)

struct statement {
	uint64_t time;
	const char *text;
};

void texts_free(struct texts *texts)
{
	if (texts->known.count)
		texts->sink.texts_end(texts->sink.context);
	texts->before += texts->known.count;
	intern_free(&texts->known);
	map_free(&texts->by_address);
	sql_cache_free(texts->sql_cache);
	texts->sql_cache = NULL;
	texts->known = (struct intern){ 0 };
}

uint32_t texts_id(struct texts *texts, const char *text, size_t size)
{
	uint32_t id = size ? intern_find(&texts->known, text, size) : 0;

	if (!size || id)
		return id ? texts->before + id : 0;
	if (texts->known.bytes > MAX_TEXT_BYTES)
		texts_free(texts);
	id = xintern(&texts->known, text, size);
	texts->sink.text(texts->sink.context, texts->before + id, text, size);
	return texts->before + id;
}

uint32_t texts_constant(struct texts *texts, const char *text)
{
	uint32_t id = text ? map_value(&texts->by_address, (uintptr_t)text) : 0;

	if (text && !id) {
		id = texts_id(texts, text, strlen(text));
		xmap_insert(&texts->by_address, (uintptr_t)text)->value = id;
	}
	return id;
}

static void free_generation(struct statement_generation *generation)
{
	intern_free(&generation->texts);
	map_free_with(&generation->by_key, free);
	*generation = (struct statement_generation){ 0 };
}

static struct statement *keep(struct statement_generation *generation, uint64_t key, uint64_t time,
			      const char *text, size_t size)
{
	struct map_slot *slot = xmap_insert(&generation->by_key, key);
	struct statement *statement = slot->pointer ?: xcalloc(1, sizeof(*statement));

	slot->pointer = statement;
	/* A window of the past is read after later statements have been kept. */
	if (statement->time <= time)
		*statement =
			(struct statement){ time,
					    intern_key(&generation->texts,
						       xintern(&generation->texts, text, size)) };
	return statement;
}

static struct statement *find(struct statements *statements, uint64_t key)
{
	struct statement *statement = map_get(&statements->recent.by_key, key);

	if (statement)
		return statement;
	statement = map_get(&statements->old.by_key, key);
	return statement ? keep(&statements->recent, key, statement->time, statement->text,
				strlen(statement->text)) :
			   NULL;
}

void statements_put(struct statements *statements, uint64_t key, uint64_t time, const char *text,
		    size_t size)
{
	struct statement_generation *recent = &statements->recent;

	find(statements, key);
	keep(recent, key, time, text, size);
	if (recent->by_key.count > MAX_STATEMENTS || recent->texts.bytes > MAX_STATEMENT_BYTES) {
		free_generation(&statements->old);
		statements->old = *recent;
		*recent = (struct statement_generation){ 0 };
	}
}

const char *statements_get(struct statements *statements, uint64_t key, uint64_t since,
			   uint64_t time)
{
	const struct statement *statement = find(statements, key);

	if (!statement || statement->time > time || statement->time < since ||
	    statement->time < statements->valid_from)
		return "";
	return statement->text;
}

void statements_free(struct statements *statements)
{
	free_generation(&statements->recent);
	free_generation(&statements->old);
}
