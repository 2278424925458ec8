/* SPDX-License-Identifier: MIT */
/* Numbers the texts of operations and statuses, and remembers prepared statements. */
#ifndef ETAP_CAPTURE_OPERATIONS_TEXTS_H
#define ETAP_CAPTURE_OPERATIONS_TEXTS_H

#include "analysis/operation.h"
#include "trace/intern.h"
#include "trace/map.h"

/* Takes all that the parsers make. */
struct operation_sink {
	void *context;
	/* A text has got the number @id, which is above all before it. */
	void (*text)(void *context, uint32_t id, const char *text, size_t size);
	/* None of the texts so far will be used after the present moment. */
	void (*texts_end)(void *context);
	/* @traceparent is NULL, or has OPERATION_TRACEPARENT_SIZE bytes. */
	void (*record)(void *context, bool is_reply, const struct operation_record *record,
		       const char *traceparent);
};

/* Set the sink, and zero the rest. */
struct texts {
	struct operation_sink sink;
	struct intern known;
	struct map by_address;
	struct sql_cache *sql_cache; /* or NULL */
	uint32_t before; /* ids up to this have ended */
};

/* An empty text is 0. */
uint32_t texts_id(struct texts *texts, const char *text, size_t size);
/* For a text that lasts and never changes, such as a literal; NULL is 0. */
uint32_t texts_constant(struct texts *texts, const char *text);
/* Ends all texts. The sink may be used again. */
void texts_free(struct texts *texts);

struct statement_generation {
	struct intern texts;
	struct map by_key; /* of struct statement */
};

/* A zeroed one is empty. When it is full, the half that was used least lately goes. */
struct statements {
	struct statement_generation recent, old;
	uint64_t valid_from; /* those prepared earlier may have been replaced unseen */
};

/* An empty @text makes the statement unknown. */
void statements_put(struct statements *statements, uint64_t key, uint64_t time, const char *text,
		    size_t size);
/* The statement if it was prepared in [@since, @time], or else "". Valid until the next call. */
const char *statements_get(struct statements *statements, uint64_t key, uint64_t since,
			   uint64_t time);
void statements_free(struct statements *statements);

#endif
