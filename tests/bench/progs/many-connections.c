// SPDX-License-Identifier: MIT
/*
 * many-connections COUNT COMMAND...: opens so many TCP connections to itself, and passes a byte over
 * each. With all still open, passes two bytes over the first and three through a new pipe, and runs
 * the command.
 */
#include <arpa/inet.h>
#include <err.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

/* Each address has room for as many connections as there are ports to connect from. */
#define PER_ADDRESS 5000

static void pass(int from, int to, ssize_t size)
{
	char bytes[4] = "";

	if (write(from, bytes, size) != size || read(to, bytes, size) != size)
		err(1, "cannot pass a message");
}

int main(int argc, char **argv)
{
	const long count = argc > 2 ? strtol(argv[1], NULL, 10) : 0;
	const struct rlimit files = { 2 * count + 100, 2 * count + 100 };
	struct sockaddr_in address = { .sin_family = AF_INET, .sin_port = htons(7000) };
	const int listener = socket(AF_INET, SOCK_STREAM, 0);
	int ends[2];

	if (!count || setrlimit(RLIMIT_NOFILE, &files) ||
	    bind(listener, (void *)&address, sizeof(address)) || listen(listener, 8))
		err(1, "cannot listen");
	for (long i = 0; i < count; i++) {
		const int client = socket(AF_INET, SOCK_STREAM, 0);

		address.sin_addr.s_addr = htonl(INADDR_LOOPBACK + i / PER_ADDRESS);
		if (connect(client, (void *)&address, sizeof(address)))
			err(1, "connection %ld", i);
		pass(client, accept(listener, NULL, NULL), 1);
	}
	pass(listener + 1, listener + 2, 2);
	if (pipe(ends))
		err(1, "pipe");
	pass(ends[1], ends[0], 3);
	execvp(argv[2], argv + 2);
	err(1, "%s", argv[2]);
}
