// SPDX-License-Identifier: MIT
/*
 * operation-windows: uses the operations as a daemon does, on traffic of its own, and writes each window to
 * NAME.etap. The statements are prepared so long before that the rings have been overwritten since.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "capture/operations/operations.h"
#include "trace/clock.h"
#include "trace/writer.h"

#define MUST(call) ((errno = -(call)) > 0 ? err(1, "%s", #call) : (void)0)
#define RING_BYTES (64 << 10)

static struct operations *operations;

struct link {
	int client, server;
};

static struct link connected(void)
{
	struct sockaddr_in address = { AF_INET, 0, { htonl(INADDR_LOOPBACK) }, { 0 } };
	const int listener = socket(AF_INET, SOCK_STREAM, 0),
		  client = socket(AF_INET, SOCK_STREAM, 0);
	socklen_t size = sizeof(address);

	if (bind(listener, (void *)&address, size) || listen(listener, 1) ||
	    getsockname(listener, (void *)&address, &size) ||
	    connect(client, (void *)&address, size))
		err(1, "cannot connect");
	return (struct link){ client, accept(listener, NULL, NULL) };
}

static void pass(int from, int to, const char *bytes, size_t size)
{
	char room[4096];

	/* As in a real program, the bytes are in memory that has been touched. */
	memcpy(room, bytes, size);
	if (write(from, room, size) != (ssize_t)size ||
	    recv(to, room, size, MSG_WAITALL) != (ssize_t)size)
		err(1, "cannot pass a message");
}

#define ASK(link, bytes) pass((link).client, (link).server, bytes, sizeof(bytes) - 1)
#define ANSWER(link, bytes) pass((link).server, (link).client, bytes, sizeof(bytes) - 1)

/* Overwrites the ring of this thread's CPU. */
static void flood(struct link link)
{
	static const char noise[4000];

	for (size_t sent = 0; sent < 3 * RING_BYTES; sent += sizeof(noise))
		pass(link.client, link.server, noise, sizeof(noise));
	MUST(operations_keep_up(operations));
}

static void save(const char *path, uint64_t from, uint64_t to)
{
	const int fd = open(path, O_WRONLY | O_CREAT | O_TRUNC, 0644);
	const struct trace_record *record;
	struct trace_writer *writer;
	struct trace *trace;

	MUST(trace_open_live(&trace, TRACE_LIVE_OLDEST | TRACE_LIVE_SNAPSHOT | TRACE_LIVE_ALL));
	MUST(operations_add_window(operations, trace, from, to));
	MUST(trace_writer_open(&writer, fd, trace));
	trace_filter_time(trace, from, to);
	trace_writer_window(writer, from, to);
	for (int step; (step = trace_next(trace, &record)) > 0;)
		if (step == TRACE_RECORD)
			trace_writer_record(writer, record);
	MUST(trace_writer_close(writer));
	trace_close(trace);
	close(fd);
}

#define BIND_S1 "B\0\0\0\x0e\0s1\0\0\0\0\0\0\0E\0\0\0\x09\0\0\0\0\0S\0\0\0\4"
#define READY "Z\0\0\0\5I"

int main(void)
{
	const struct link postgres = connected(), mysql = connected(), web = connected(),
			  noise = connected();
	uint64_t start, middle, end;
	struct trace *capture;

	MUST(operations_open(&operations, &(struct operations_options){ .ring_bytes = RING_BYTES,
									.for_windows = true }));
	MUST(trace_open_live(&capture, 0));
	MUST(trace_enable(capture, "position"));
	MUST(trace_enable(capture, "sched"));
	start = monotonic_ns();
	/* The statement with a name is the second of its call. */
	ASK(postgres, "P\0\0\0\x0d\0BEGIN\0\0\0P\0\0\0\x1cs1\0SELECT a, 'SECRET'\0\0\0S\0\0\0\4");
	ANSWER(postgres, "1\0\0\0\4"
			 "1\0\0\0\4" READY);
	ASK(mysql, "\x0e\0\0\0\x16"
		   "DO b + 123456");
	ANSWER(mysql, "\x0c\0\0\1\0\7\0\0\0\0\0\0\0\0\0\0");
	flood(noise);
	ASK(web, "POST /cut HTTP/1.1\r\nContent-Length: 6\r\n\r\n");
	middle = monotonic_ns();
	ASK(web, "SECRET");
	ANSWER(web, "HTTP/1.1 204 \r\n\r\n");
	ASK(web, "GET /whole/1 HTTP/1.1\r\n\r\n");
	ANSWER(web, "HTTP/1.1 503 \r\nContent-Length: 0\r\n\r\n");
	ASK(postgres, BIND_S1);
	ANSWER(postgres, READY);
	ASK(mysql, "\x0a\0\0\0\x17\7\0\0\0\0\1\0\0\0");
	ANSWER(mysql, "\7\0\0\1\0\0\0\2\0\0\0");
	end = monotonic_ns();
	ASK(web, "GET /later HTTP/1.1\r\n\r\n");
	ANSWER(web, "HTTP/1.1 204 \r\n\r\n");
	if (!fork()) {
		save("middle.etap", middle, end);
		_exit(0);
	}
	while (!waitpid(-1, NULL, WNOHANG))
		MUST(operations_keep_up(operations));
	save("whole.etap", start, monotonic_ns());
	/* The name now stands for another statement, which an earlier window must not get. */
	ASK(postgres, "P\0\0\0\x12s1\0SELECT c\0\0\0S\0\0\0\4");
	ANSWER(postgres, "1\0\0\0\4" READY);
	MUST(operations_keep_up(operations));
	save("again.etap", middle, end);
	trace_close(capture);
	operations_close(operations);
	return wait(NULL) >= 0;
}
