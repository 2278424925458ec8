// SPDX-License-Identifier: MIT
/*
 * get NAME PORT/PATH COUNT PATIENCE_MS: an HTTP client called NAME, which starts quickly. With a
 * COUNT of 0 it prints a line, waits for SIGUSR1, and then makes one request.
 */
#include <arpa/inet.h>
#include <err.h>
#include <poll.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

static void wait_to_be_fired(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGUSR1);
	sigprocmask(SIG_BLOCK, &signals, NULL);
	dprintf(STDOUT_FILENO, "\n");
	sigwaitinfo(&signals, NULL);
}

static bool is_whole(const char *reply)
{
	const char *body = strstr(reply, "\r\n\r\n");
	const char *length = strcasestr(reply, "content-length:");

	return body && length && strlen(body + 4) >= strtoul(strchr(length, ':') + 1, NULL, 10);
}

static void get(uint16_t port, const char *path, int patience)
{
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_port = htons(port),
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	struct pollfd server = { .fd = socket(AF_INET, SOCK_STREAM, 0), .events = POLLIN };
	char reply[4096] = "";

	if (connect(server.fd, (struct sockaddr *)&address, sizeof(address)))
		err(1, "connect");
	dprintf(server.fd, "GET %s HTTP/1.1\r\nHost: shop\r\n\r\n", path);
	for (size_t size = 0; !is_whole(reply) && poll(&server, 1, patience) > 0;) {
		ssize_t got = read(server.fd, reply + size, sizeof(reply) - 1 - size);

		if (got <= 0)
			errx(1, "no whole reply to %s", path);
		size += got;
	}
	close(server.fd);
}

int main(int argc, char **argv)
{
	long count, port;
	char *path;

	if (argc != 5)
		errx(2, "usage: get NAME PORT/PATH COUNT PATIENCE_MS");
	prctl(PR_SET_NAME, argv[1]);
	port = strtol(argv[2], &path, 10);
	count = strtol(argv[3], NULL, 10);
	if (!count)
		wait_to_be_fired();
	do
		get(port, path, (int)strtol(argv[4], NULL, 10));
	while (--count > 0);
	return 0;
}
