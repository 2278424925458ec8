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
#include "trace/clock.h"
#include "util/alloc.h"

/* A daemon's child that asks for a window may be killed. Rare chunks wait for so long then. */
#define PATIENCE_S 30

struct process {
	const struct parser *parser;
	struct mailbox *mailbox;
	uint64_t turn;
	bool given_up; /* nobody takes the results of the present order */
	struct mailbox *results, spare; /* where they go: the mailbox, or then the spare */
	struct ring_reader reader, rare_reader;
	struct texts texts, unused_texts;
	struct statements statements;
	struct conversations conversations, rare_conversations;
};

static void parse_rare(struct process *process, uint64_t until);

static void answer(const struct process *process, bool more)
{
	process->mailbox->more = more;
	__atomic_store_n(&process->mailbox->answered, process->turn, __ATOMIC_RELEASE);
	eventfd_write(process->parser->answered, 1);
}

/*
 * Waits for a later turn, and ends with the parent. When @idle, it serves nudges meanwhile. Else it
 * returns false if the one who asked seems to be gone.
 */
static bool await_turn(struct process *process, bool idle)
{
	const struct parser *parser = process->parser;
	struct pollfd fds[] = { { parser->asked, POLLIN, 0 },
				{ parser->ended, POLLIN, 0 },
				{ idle ? parser->nudged : -1, POLLIN, 0 } };
	/* A recorder may be stopped for any time, and has no rare chunks. */
	const struct timespec *patience =
		!idle && process->rare_reader.count ? &(struct timespec){ PATIENCE_S, 0 } : NULL;
	eventfd_t count;

	while (__atomic_load_n(&process->mailbox->asked, __ATOMIC_ACQUIRE) == process->turn) {
		if (!ppoll(fds, ARRAY_SIZE(fds), patience, NULL))
			return false;
		if (fds[1].revents)
			_exit(0);
		if (fds[0].revents)
			eventfd_read(parser->asked, &count);
		if (fds[2].revents && !eventfd_read(parser->nudged, &count))
			parse_rare(process, monotonic_ns());
	}
	return true;
}

/* Once an order has been given up, its further results only overwrite each other. */
static __attribute__((noinline)) void empty_mailbox(struct process *process)
{
	struct mailbox *mailbox = process->mailbox;

	if (!process->given_up) {
		answer(process, true);
		process->given_up =
			!await_turn(process, false) || mailbox->first_turn > process->turn;
	}
	if (process->given_up)
		process->results = &process->spare;
	else
		process->turn++;
	process->results->size = 0;
}

static inline struct parser_result *add_result(struct process *process, enum result_type type,
					       const char *bytes, size_t size)
{
	const struct chunk *chunk = (const struct chunk *)process->reader.copy;
	struct parser_result *result;

	if (process->results->size + result_bytes(size) > MAILBOX_BYTES)
		empty_mailbox(process);
	result = (void *)((char *)process->results->results + process->results->size);
	process->results->size += result_bytes(size);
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

	if (order.task == PARSE_WINDOW) {
		parse_rare(process, order.to);
		ring_reader_seek(reader, order.from);
	}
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
	const int kept[] = { parser->asked, parser->answered, parser->nudged, parser->ended };
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	prctl(PR_SET_NAME, "etap-parser");
	rings->memory =
		mmap(NULL, nr_rings * CHUNK_RING_BYTES(rings->size), PROT_READ, MAP_SHARED, map, 0);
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
	process.texts.sink =
		(struct operation_sink){ &process, add_text, add_texts_end, add_record };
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
		bool is_new;

		if (!process.given_up)
			answer(&process, false);
		await_turn(&process, true);
		process.turn = process.mailbox->asked;
		/* One who comes back to an order that was given up gets no more of it. */
		is_new = process.mailbox->first_turn == process.turn;
		process.given_up = false;
		process.results = process.mailbox;
		process.results->size = 0;
		if (is_new)
			carry_out(&process, process.mailbox->order);
	}
}
