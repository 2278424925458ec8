/* SPDX-License-Identifier: MIT */
/*
 * The process that alone maps the rings of chunks, and parses them when it is asked to. It answers
 * through shared memory, so that it adds no message to what is being recorded.
 */
#ifndef ETAP_CAPTURE_OPERATIONS_PARSER_H
#define ETAP_CAPTURE_OPERATIONS_PARSER_H

#include <stdbool.h>
#include <sys/types.h>

#include "analysis/operation.h"
#include "capture/operations/rings.h"

enum parser_task {
	PARSE_NEW, /* all chunks since the last time, up to @to */
	PARSE_WINDOW, /* those from @from to @to, as if there had been none before */
};

struct parser_order {
	enum parser_task task;
	uint64_t from, to;
	bool unix_chunks_missed; /* since the last time */
};

enum result_type {
	RESULT_REQUEST,
	RESULT_REPLY,
	RESULT_TEXT, /* its id is in record.text */
	RESULT_TEXTS_END,
	RESULT_LOST, /* the count is in record.number */
};

/* @size bytes follow, and padding to 8: a text, or a request's traceparent. */
struct parser_result {
	uint64_t time;
	uint32_t tid;
	uint16_t cpu;
	uint16_t type : 4; /* enum result_type */
	uint16_t size : 12;
	struct operation_record record;
};

struct parser {
	pid_t pid; /* 0 if it does not run */
	int asked, answered, nudged; /* eventfds */
	int ended; /* a pidfd */
	struct mailbox *mailbox;
};

/* @map is the BPF array that holds @rings, whose memory is not set. Returns 0 or a negative errno. */
int parser_start(struct parser *parser, int map, struct rings rings, bool ends_apart);
/*
 * Has @take get each result, with its bytes, which are printable ASCII. Returns 0, the error that
 * @take gave, or -EPIPE if the parser has died, hangs or talks nonsense, which stops it. A child of
 * its parent may ask too, and may be killed meanwhile. One asks at a time.
 */
int parser_ask(struct parser *parser, struct parser_order order,
	       int (*take)(void *context, struct parser_result *result), void *context);
/* Has it read the rare chunks when it is next idle, and does not wait. Returns 0 or -EPIPE. */
int parser_nudge(const struct parser *parser);
void parser_stop(struct parser *parser);

/* ---- Between parser.c and parser_process.c. ---- */

#define MAILBOX_BYTES (256 << 10)

struct mailbox {
	struct parser_order order;
	/* Each filling of the mailbox is a turn, and they are counted. */
	uint64_t first_turn; /* of the order */
	uint64_t asked, answered;
	int error; /* of its start */
	uint32_t size; /* of the results */
	uint32_t more; /* follow once it is asked again */
	uint64_t results[MAILBOX_BYTES / 8];
};

static inline size_t result_bytes(size_t size)
{
	return (sizeof(struct parser_result) + size + 7) & ~7UL;
}

/* Here, parser->ended stands for the parent. */
_Noreturn void parser_process(const struct parser *parser, int map, struct rings rings,
			      bool ends_apart);

#endif
