// SPDX-License-Identifier: MIT
/* Starts the parser's process, and takes its results. None of them is trusted. */
#include "capture/operations/parser.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/mman.h>
#include <sys/pidfd.h>
#include <sys/wait.h>
#include <unistd.h>

/* Far more than a mailbox of results takes on a machine that is starved. */
#define PATIENCE_MS 60000

static int await_answer(const struct parser *parser)
{
	struct pollfd fds[] = { { parser->answered, POLLIN, 0 }, { parser->ended, POLLIN, 0 } };
	eventfd_t count;

	while (poll(fds, 2, PATIENCE_MS) < 0 && errno == EINTR)
		continue;
	return fds[0].revents && !eventfd_read(parser->answered, &count) ? 0 : -EPIPE;
}

static int fork_process(struct parser *parser, int map, struct rings rings, bool ends_apart)
{
	const pid_t pid = fork();

	if (pid < 0)
		return -errno;
	if (!pid)
		parser_process(parser, map, rings, ends_apart);
	parser->pid = pid;
	close(parser->ended);
	parser->ended = pidfd_open(pid, 0);
	if (parser->ended < 0)
		return -errno;
	return await_answer(parser) ?: parser->mailbox->error;
}

int parser_start(struct parser *parser, int map, struct rings rings, bool ends_apart)
{
	int error;

	*parser = (struct parser){
		.asked = eventfd(0, EFD_CLOEXEC),
		.answered = eventfd(0, EFD_CLOEXEC),
		.nudged = eventfd(0, EFD_CLOEXEC),
		.ended = pidfd_open(getpid(), 0),
		.mailbox = mmap(NULL, sizeof(struct mailbox), PROT_READ | PROT_WRITE,
				MAP_SHARED | MAP_ANONYMOUS, -1, 0),
	};
	if (parser->asked < 0 || parser->answered < 0 || parser->nudged < 0 || parser->ended < 0 ||
	    parser->mailbox == MAP_FAILED)
		error = -errno;
	else
		error = fork_process(parser, map, rings, ends_apart);
	if (error)
		parser_stop(parser);
	return error;
}

static bool is_printable(const char *text, size_t size)
{
	for (size_t i = 0; i < size; i++)
		if (text[i] < ' ' || text[i] > '~')
			return false;
	return true;
}

static int take_results(const struct mailbox *mailbox,
			int (*take)(void *context, struct parser_result *result), void *context)
{
	const size_t size = __atomic_load_n(&mailbox->size, __ATOMIC_RELAXED);
	const char *at = (const char *)mailbox->results, *end;
	struct {
		struct parser_result result;
		char bytes[OPERATION_MAX_TEXT];
	} copy;
	int error = 0;

	if (size > MAILBOX_BYTES)
		return -EPIPE;
	for (end = at + size; !error && at + sizeof(copy.result) <= end;) {
		memcpy(&copy.result, at, sizeof(copy.result));
		/* Only the copy may be looked at: the parser could change the mailbox meanwhile. */
		__atomic_signal_fence(__ATOMIC_SEQ_CST);
		if (copy.result.size) {
			if (copy.result.size > OPERATION_MAX_TEXT ||
			    result_bytes(copy.result.size) > (size_t)(end - at))
				return -EPIPE;
			memcpy(copy.bytes, at + sizeof(copy.result), copy.result.size);
			if (!is_printable(copy.bytes, copy.result.size))
				return -EPIPE;
		}
		at += result_bytes(copy.result.size);
		error = take(context, &copy.result);
	}
	return error;
}

int parser_ask(struct parser *parser, struct parser_order order,
	       int (*take)(void *context, struct parser_result *result), void *context)
{
	struct mailbox *mailbox = parser->mailbox;
	int error;

	if (!parser->pid)
		return -EPIPE;
	mailbox->order = order;
	mailbox->first_turn = mailbox->asked + 1;
	do {
		const uint64_t turn = mailbox->asked + 1;

		/* Pairs with the acquire in await_turn(). */
		__atomic_store_n(&mailbox->asked, turn, __ATOMIC_RELEASE);
		error = eventfd_write(parser->asked, 1) ? -errno : 0;
		/* Pairs with the release in answer(). An earlier turn's signal may have been left. */
		while (!error && __atomic_load_n(&mailbox->answered, __ATOMIC_ACQUIRE) != turn)
			error = await_answer(parser);
		error = error ?: take_results(mailbox, take, context);
	} while (!error && mailbox->more);
	if (error == -EPIPE)
		parser_stop(parser);
	return error;
}

int parser_nudge(const struct parser *parser)
{
	struct pollfd ended = { parser->ended, POLLIN, 0 };

	if (!parser->pid || poll(&ended, 1, 0) > 0)
		return -EPIPE;
	return eventfd_write(parser->nudged, 1) ? -errno : 0;
}

void parser_stop(struct parser *parser)
{
	if (!parser->mailbox)
		return;
	if (parser->pid) {
		kill(parser->pid, SIGKILL);
		while (waitpid(parser->pid, NULL, 0) < 0 && errno == EINTR)
			continue;
	}
	close(parser->asked);
	close(parser->answered);
	close(parser->nudged);
	close(parser->ended);
	if (parser->mailbox != MAP_FAILED)
		munmap(parser->mailbox, sizeof(*parser->mailbox));
	*parser = (struct parser){ 0 };
}
