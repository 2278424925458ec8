// SPDX-License-Identifier: MIT
/*
 * Sends on a pipe, a unix socket and TCP, with a few messages always unread, while its parent, the
 * recorder, is stopped and so loses records. No two messages of a channel have the same size.
 */
#include <arpa/inet.h>
#include <err.h>
#include <netinet/tcp.h>
#include <signal.h>
#include <stdio.h>
#include <sys/socket.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : err(1, "line %d", __LINE__))
#define CHANNELS 3
#define UNREAD 3
#define QUIET_ROUNDS 20
/* Their records take more than twice a buffer of 128 KiB. */
#define FLOODING_ROUNDS 1200

static int ends[CHANNELS][2];
static char bytes[2 * QUIET_ROUNDS + FLOODING_ROUNDS + 1];

static void open_tcp(int pair[2])
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	const int listener = socket(AF_INET, SOCK_STREAM, 0);

	pair[1] = socket(AF_INET, SOCK_STREAM, 0);
	CHECK(!bind(listener, (void *)&address, sizeof(address)) && !listen(listener, 1));
	CHECK(!getsockname(listener, (void *)&address, &(socklen_t){ sizeof(address) }));
	CHECK(!connect(pair[1], (void *)&address, sizeof(address)));
	CHECK(!setsockopt(pair[1], IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int)));
	pair[0] = accept(listener, NULL, NULL);
}

static void play(int rounds)
{
	static ssize_t size;

	while (rounds--) {
		size++;
		for (int i = 0; i < CHANNELS; i++) {
			CHECK(write(ends[i][1], bytes, size) == size);
			CHECK(size <= UNREAD ||
			      read(ends[i][0], bytes, size - UNREAD) == size - UNREAD);
		}
	}
}

int main(void)
{
	CHECK(!pipe(ends[0]) && !socketpair(AF_UNIX, SOCK_STREAM, 0, ends[1]));
	open_tcp(ends[2]);
	play(QUIET_ROUNDS);
	CHECK(!kill(getppid(), SIGSTOP));
	play(FLOODING_ROUNDS);
	CHECK(!kill(getppid(), SIGCONT));
	/* The recorder makes room four times a second. */
	sleep(1);
	play(QUIET_ROUNDS);
	return 0;
}
