// SPDX-License-Identifier: MIT
/* The parser's process: confines itself, and then carries out one order after the other. */
#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "capture/operations/conversation.h"
#include "capture/operations/parser.h"
#include "capture/operations/sandbox.h"
#include "util/alloc.h"

struct process {
	const struct parser *parser;
	struct mailbox *mailbox;
	struct ring_reader reader, rare_reader;
	struct texts texts, unused_texts;
	struct statements statements;
	struct conversations conversations, rare_conversations;
};

/* Hands the mailbox over, and returns once it is asked for again. Ends with the parent. */
static void answer(const struct process *process, bool more)
{
	const struct parser *parser = process->parser;
	struct pollfd fds[] = { { parser->asked, POLLIN, 0 }, { parser->ended, POLLIN, 0 } };
	eventfd_t count;

	process->mailbox->more = more;
	eventfd_write(parser->answered, 1);
	while (ppoll(fds, ARRAY_SIZE(fds), NULL, NULL) < 0 && errno == EINTR)
		continue;
	if (!fds[0].revents || eventfd_read(parser->asked, &count))
		_exit(0);
	process->mailbox->size = 0;
}

static inline struct parser_result *add_result(struct process *process, enum result_type type,
					       const char *bytes, size_t size)
{
	const struct chunk *chunk = (const struct chunk *)process->reader.copy;
	struct mailbox *mailbox = process->mailbox;
	struct parser_result *result;

	if (mailbox->size + result_bytes(size) > MAILBOX_BYTES)
		answer(process, true);
	result = (struct parser_result *)((char *)mailbox->results + mailbox->size);
	mailbox->size += result_bytes(size);
	*result = (struct parser_result){ .time = chunk->time,
					  .tid = chunk->tid,
					  .cpu = process->reader.cpu,
					  .type = type,
					  .size = size };
	if (size)
		memcpy(result + 1, bytes, size);
	return result;
}

static void add_text(void *process, uint32_t id, const char *text, size_t size)
{
	add_result(process, RESULT_TEXT, text, size)->record.text = id;
}

static void add_texts_end(void *process)
{
	add_result(process, RESULT_TEXTS_END, NULL, 0);
}

static void add_record(void *process, bool is_reply, const struct operation_record *record,
		       const char *traceparent)
{
	add_result(process, is_reply ? RESULT_REPLY : RESULT_REQUEST, traceparent,
		   traceparent ? OPERATION_TRACEPARENT_SIZE : 0)
		->record = *record;
}

static void drop_text(void *context, uint32_t id, const char *text, size_t size)
{
	(void)context, (void)id, (void)text, (void)size;
}

static void drop_texts_end(void *context)
{
	(void)context;
}

static void drop_record(void *context, bool is_reply, const struct operation_record *record,
			const char *traceparent)
{
	(void)context, (void)is_reply, (void)record, (void)traceparent;
}

static void parse(struct ring_reader *reader, struct conversations *conversations, uint64_t until)
{
	const struct chunk *chunk;

	ring_reader_start(reader, until);
	while ((chunk = ring_reader_next(reader))) {
		conversations->lost_at = reader->lost_at;
		conversations_feed(conversations, chunk);
	}
}

static void parse_rare(struct process *process, uint64_t until)
{
	parse(&process->rare_reader, &process->rare_conversations, until);
	process->statements.valid_from = process->rare_reader.lost_at;
}

static void carry_out(struct process *process, struct parser_order order)
{
	struct ring_reader *reader = &process->reader;

	if (order.task != PARSE_NEW)
		parse_rare(process, order.to);
	if (order.task == PARSE_RARE)
		return;
	if (order.task == PARSE_WINDOW)
		ring_reader_seek(reader, order.from);
	if (order.unix_chunks_missed)
		reader->lost_at = order.to;
	parse(reader, &process->conversations, order.to);
	if (reader->lost)
		add_result(process, RESULT_LOST, NULL, 0)->record.number = reader->lost;
	reader->lost = 0;
	if (order.task == PARSE_WINDOW) {
		conversations_free(&process->conversations);
		texts_free(&process->texts);
	}
}

/* A terminal's signals reach it too, and it must outlast the last round of its parent. */
static int confine(const struct parser *parser, int map, struct rings *rings, uint32_t nr_rings)
{
	const int kept[] = { parser->asked, parser->answered, parser->ended };
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	prctl(PR_SET_NAME, "etap-parser");
	rings->memory = mmap(NULL, nr_rings * CHUNK_RING_BYTES(rings->size), PROT_READ, MAP_SHARED,
			     map, 0);
	return rings->memory == MAP_FAILED ? -errno : sandbox_enter(kept, ARRAY_SIZE(kept));
}

void parser_process(const struct parser *parser, int map, struct rings rings, bool ends_apart)
{
	static struct process process;

	process.parser = parser;
	process.mailbox = parser->mailbox;
	process.mailbox->error = confine(parser, map, &rings, rings.count + rings.has_rare);
	if (process.mailbox->error) {
		eventfd_write(parser->answered, 1);
		_exit(1);
	}
	process.texts.sink = (struct operation_sink){ &process, add_text, add_texts_end, add_record };
	process.unused_texts.sink =
		(struct operation_sink){ NULL, drop_text, drop_texts_end, drop_record };
	process.conversations = (struct conversations){ .texts = &process.texts,
							.statements = &process.statements,
							.ends_apart = ends_apart };
	process.rare_conversations = (struct conversations){ .texts = &process.unused_texts,
							     .statements = &process.statements,
							     .ends_apart = ends_apart,
							     .sparse = true };
	ring_reader_init(&process.reader, &rings, 0, rings.count);
	ring_reader_init(&process.rare_reader, &rings, rings.count, rings.has_rare);
	for (;;) {
		answer(&process, false);
		carry_out(&process, process.mailbox->order);
	}
}
