// SPDX-License-Identifier: MIT
/* An HTTP server on io_uring alone. /compute keeps its one thread busy, and /sleep is answered late. */
#include <arpa/inet.h>
#include <err.h>
#include <liburing.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define MAX_FILES 256
#define DELAY_NS 600000000L

enum operation {
	ACCEPT,
	RECEIVE,
	DELAY,
	SEND,
	OPERATIONS
};

static struct io_uring ring;
static char requests[MAX_FILES][1024];

static void submit(enum operation operation, int fd)
{
	static const char reply[] = "HTTP/1.1 200 OK\r\nContent-Length: 2\r\n\r\nok";
	static struct __kernel_timespec delay = { .tv_nsec = DELAY_NS };
	struct io_uring_sqe *entry = io_uring_get_sqe(&ring);

	if (operation == ACCEPT)
		io_uring_prep_accept(entry, fd, NULL, NULL, 0);
	else if (operation == RECEIVE)
		io_uring_prep_recv(entry, fd, requests[fd], sizeof(*requests), 0);
	else if (operation == DELAY)
		io_uring_prep_timeout(entry, &delay, 0, 0);
	else
		io_uring_prep_send(entry, fd, reply, strlen(reply), 0);
	entry->user_data = fd * OPERATIONS + operation;
}

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000L + time.tv_nsec;
}

static void handle(int fd)
{
	if (!strncmp(requests[fd], "GET /compute", 12))
		for (long until = now() + DELAY_NS; now() < until;)
			for (volatile int i = 0; i < 10000; i++)
				continue;
	submit(strncmp(requests[fd], "GET /sleep", 10) ? SEND : DELAY, fd);
}

static void complete(enum operation operation, int fd, int result)
{
	if (operation == ACCEPT) {
		if (result >= 0 && result < MAX_FILES)
			submit(RECEIVE, result);
		submit(ACCEPT, fd);
	} else if (operation == DELAY) {
		submit(SEND, fd);
	} else if (result <= 0) {
		close(fd);
	} else if (operation == SEND) {
		submit(RECEIVE, fd);
	} else {
		handle(fd);
	}
}

int main(void)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = htons(8000),
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	int listener = socket(AF_INET, SOCK_STREAM, 0);

	if (bind(listener, (struct sockaddr *)&address, sizeof(address)) || listen(listener, 16))
		err(1, "port 8000");
	if (io_uring_queue_init(64, &ring, 0))
		errx(1, "no io_uring");
	for (submit(ACCEPT, listener);;) {
		struct io_uring_cqe *entry, done;

		io_uring_submit_and_wait(&ring, 1);
		if (io_uring_peek_cqe(&ring, &entry))
			continue;
		done = *entry;
		io_uring_cqe_seen(&ring, entry);
		complete(done.user_data % OPERATIONS, (int)(done.user_data / OPERATIONS), done.res);
	}
}
