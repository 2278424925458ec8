// SPDX-License-Identifier: MIT
/* Prints the nanoseconds that one small write and its read take: ipc-cost pipe|unix|tcp|udp. */
#include <arpa/inet.h>
#include <err.h>
#include <stdio.h>
#include <string.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#define ROUNDS 7
#define MESSAGES 200

static int open_inet(int ends[2], int type)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };

	ends[0] = socket(AF_INET, type, 0);
	ends[1] = socket(AF_INET, type, 0);
	if (bind(ends[0], (void *)&address, sizeof(address)) ||
	    getsockname(ends[0], (void *)&address, &(socklen_t){ sizeof(address) }) ||
	    (type == SOCK_STREAM && listen(ends[0], 1)) ||
	    connect(ends[1], (void *)&address, sizeof(address)))
		return -1;
	if (type == SOCK_STREAM)
		ends[0] = accept(ends[0], NULL, NULL);
	return 0;
}

static int open_channel(const char *kind, int ends[2])
{
	if (!strcmp(kind, "pipe"))
		return pipe(ends);
	if (!strcmp(kind, "unix"))
		return socketpair(AF_UNIX, SOCK_STREAM, 0, ends);
	return open_inet(ends, strcmp(kind, "tcp") ? SOCK_DGRAM : SOCK_STREAM);
}

static long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000L + time.tv_nsec;
}

/* The best round is the one that no other thread ran in. */
int main(int argc, char **argv)
{
	char bytes[16] = "";
	long best = 0;
	int ends[2];

	if (argc != 2 || open_channel(argv[1], ends))
		errx(2, "usage: ipc-cost pipe|unix|tcp|udp");
	for (int round = 0; round < ROUNDS; round++) {
		long taken = now();

		for (int i = 0; i < MESSAGES; i++)
			if (write(ends[1], bytes, sizeof(bytes)) < 0 ||
			    read(ends[0], bytes, sizeof(bytes)) < 0)
				err(1, "%s", argv[1]);
		taken = now() - taken;
		if (!best || taken < best)
			best = taken;
	}
	printf("%ld\n", best / MESSAGES);
	return 0;
}
