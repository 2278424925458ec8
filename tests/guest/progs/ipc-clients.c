// SPDX-License-Identifier: MIT
/*
 * Sixteen clients of a server on this machine, with a new voucher for each request:
 * ipc-clients redis|http|postgres PORT REQUESTS. An HTTP request names its voucher in its path.
 */
#include <arpa/inet.h>
#include <err.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include <etap.h>

#define CLIENTS 16
#define READY "Z\0\0\0\5I"

static const char *protocol;
static long port, requests;
static pthread_barrier_t all_connected;

static void exchange(int fd, const void *request, size_t size, const char *end, size_t end_size)
{
	char reply[65536];
	size_t kept = 0;

	if (write(fd, request, size) != (ssize_t)size)
		err(1, "%s: write", protocol);
	do {
		ssize_t got;

		if (kept > end_size) {
			memmove(reply, reply + kept - end_size, end_size);
			kept = end_size;
		}
		got = read(fd, reply + kept, sizeof(reply) - kept);
		if (got <= 0)
			errx(1, "%s: the reply ends early", protocol);
		kept += got;
	} while (kept < end_size || memcmp(reply + kept - end_size, end, end_size) != 0);
}

/* Every eighth reply of a database is long, so that it comes in pieces. */
static void ask(int fd, etap_voucher_t voucher, bool large)
{
	char text[200];
	int size;

	if (!strcmp(protocol, "redis")) {
		size = snprintf(text, sizeof(text), "GET %s\r\n", large ? "large" : "small");
		exchange(fd, text, size, "end\r\n", 5);
	} else if (!strcmp(protocol, "http")) {
		size = snprintf(text, sizeof(text),
				"GET /%016" PRIX64 " HTTP/1.1\r\nHost: a\r\n\r\n", voucher);
		exchange(fd, text, size, "end\n", 4);
	} else {
		size = snprintf(text, sizeof(text), "Q....select repeat('x', %d)",
				large ? 30000 : 1);
		memcpy(text + 1, &(uint32_t){ htonl(size) }, 4);
		exchange(fd, text, size + 1, READY, sizeof(READY) - 1);
	}
}

static void *client(void *unused)
{
	static const char startup[] = "\0\0\0\27\0\3\0\0user\0postgres\0";
	const struct sockaddr_in address = { .sin_family = AF_INET,
					     .sin_port = htons(port),
					     .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	const int fd = socket(AF_INET, SOCK_STREAM, 0);
	char name[16];

	snprintf(name, sizeof(name), "client%ld", port);
	pthread_setname_np(pthread_self(), name);
	if (connect(fd, (const void *)&address, sizeof(address)))
		err(1, "port %ld", port);
	if (!strcmp(protocol, "postgres"))
		exchange(fd, startup, sizeof(startup), READY, sizeof(READY) - 1);
	pthread_barrier_wait(&all_connected);
	for (long i = 0; i < requests; i++) {
		const etap_voucher_t voucher = etap_voucher_create(NULL);

		etap_voucher_adopt(voucher);
		ask(fd, voucher, i % 8 == 7);
	}
	close(fd);
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t threads[CLIENTS];

	if (argc != 4)
		errx(2, "usage: ipc-clients redis|http|postgres PORT REQUESTS");
	protocol = argv[1];
	port = strtol(argv[2], NULL, 10);
	requests = strtol(argv[3], NULL, 10);
	pthread_barrier_init(&all_connected, NULL, CLIENTS);
	for (int i = 0; i < CLIENTS; i++)
		if (pthread_create(&threads[i], NULL, client, NULL))
			errx(1, "no thread");
	for (int i = 0; i < CLIENTS; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
