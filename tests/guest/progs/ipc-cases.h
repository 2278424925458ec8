/* SPDX-License-Identifier: MIT */
/* What programs that play out cases of messages share. */
#ifndef ETAP_TESTS_IPC_CASES_H
#define ETAP_TESTS_IPC_CASES_H

#include <arpa/inet.h>
#include <err.h>
#include <netinet/tcp.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : err(1, "line %d: %s", __LINE__, #condition))

static char bytes[65536] = "0123456789abcdefghijklmnopqrstuvwxyz";

static inline void put(int fd, size_t size)
{
	CHECK(write(fd, bytes, size) == (ssize_t)size);
}

static inline void get(int fd, size_t size)
{
	static char room[sizeof(bytes)];
	const ssize_t got = recv(fd, room, size, MSG_WAITALL);

	CHECK((got < 0 ? read(fd, room, size) : got) == (ssize_t)size);
}

/* Connects ends[0] to ends[1]. */
static inline void connect_to(int ends[2], int family, const void *address, socklen_t size)
{
	const int listener = socket(family, SOCK_STREAM, 0);

	CHECK(!setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int)));
	CHECK(!bind(listener, address, size) && !listen(listener, 1));
	ends[0] = socket(family, SOCK_STREAM, 0);
	CHECK(!connect(ends[0], address, size));
	ends[1] = accept(listener, NULL, NULL);
	close(listener);
}

static inline void tcp_pair(int ends[2], int port)
{
	const struct sockaddr_in address = { .sin_family = AF_INET,
					     .sin_port = htons(port),
					     .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };

	connect_to(ends, AF_INET, &address, sizeof(address));
	setsockopt(ends[0], IPPROTO_TCP, TCP_NODELAY, &(int){ 1 }, sizeof(int));
}

static inline void ignore(int signal)
{
	(void)signal;
}

struct named_case {
	const char *name;
	void (*run)(void);
};

#define CASE(name)          \
	{                   \
#name, name \
	}

/* Runs those that the arguments name, each in a process of that name. */
static inline int run_cases(const struct named_case *cases, size_t count, int argc, char **argv)
{
	for (int word = 1; word < argc; word++) {
		size_t i = 0;
		int status;

		while (strcmp(cases[i].name, argv[word]) != 0)
			CHECK(++i < count);
		if (!fork()) {
			prctl(PR_SET_NAME, argv[word]);
			cases[i].run();
			return 0;
		}
		CHECK(wait(&status) > 0 && !status);
	}
	return 0;
}

#endif
