// SPDX-License-Identifier: MIT
/*
 * watch-load KIND COUNT [EVERY MS]: makes COUNT requests of the server s-KIND, which sleeps for MS
 * in each EVERYth. It prints the latency of each of those by its own clock, in nanoseconds.
 * KIND is tcp, unix, udp or voucher; or for a connection each, anew by TCP and brief by unix.
 * With an MS of 0, the server instead waits for a byte on standard input.
 */
#include <etap/voucher.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/un.h>

#include "plant.h"
#include "trace/clock.h"

#define SECRET "watch-load's secret"

static long every, ms;

static bool is(const char *kind)
{
	return !strcmp(plant, kind);
}

static bool is_unix(void)
{
	return is("unix") || is("brief");
}

static bool is_slow(long number)
{
	return every && number % every == 0;
}

static void work(long number)
{
	if (is_slow(number) && ms)
		usleep(ms * 1000);
	else if (is_slow(number))
		hear(STDIN_FILENO);
}

static void serve(int listening)
{
	char request[sizeof(SECRET)];
	struct sockaddr_storage from;
	socklen_t size = sizeof(from);

	for (long number = 1;;) {
		const int fd = is("udp") ? listening : accept(listening, NULL, NULL);

		while (recvfrom(fd, request, sizeof(request), 0, (struct sockaddr *)&from, &size) >
		       0) {
			work(number++);
			MUST(sendto(fd, "x", 1, 0, is("udp") ? (struct sockaddr *)&from : NULL,
				    is("udp") ? size : 0));
		}
		close(fd);
	}
}

static void ask(const struct sockaddr_storage *address, socklen_t size, long number)
{
	/* A reset leaves no TIME_WAIT, so the ports last. */
	const struct linger reset = { .l_onoff = 1 };
	static int fd = -1;

	if (is("voucher")) {
		etap_voucher_adopt(etap_voucher_create("job"));
		work(number);
		etap_voucher_adopt(0);
		return;
	}
	if (fd < 0) {
		fd = socket(address->ss_family, is("udp") ? SOCK_DGRAM : SOCK_STREAM, 0);
		MUST(connect(fd, (const struct sockaddr *)address, size));
	}
	MUST(write(fd, SECRET, sizeof(SECRET)));
	hear(fd);
	if (is("anew") || is("brief")) {
		setsockopt(fd, SOL_SOCKET, SO_LINGER, &reset, sizeof(reset));
		close(fd);
		fd = -1;
	}
}

static int listen_at(struct sockaddr_storage *address, socklen_t *size)
{
	const int fd =
		socket(is_unix() ? AF_UNIX : AF_INET, is("udp") ? SOCK_DGRAM : SOCK_STREAM, 0);

	if (is_unix())
		*(struct sockaddr_un *)address = (struct sockaddr_un){ AF_UNIX, "load.sock" };
	else
		*(struct sockaddr_in *)address = (struct sockaddr_in){
			AF_INET, htons(is("anew") ? 7001 : 7000), { htonl(INADDR_LOOPBACK) }, { 0 }
		};
	*size = is_unix() ? sizeof(struct sockaddr_un) : sizeof(struct sockaddr_in);
	unlink("load.sock");
	setsockopt(fd, SOL_SOCKET, SO_REUSEADDR, &(int){ 1 }, sizeof(int));
	MUST(bind(fd, (struct sockaddr *)address, *size));
	if (!is("udp"))
		MUST(listen(fd, 16));
	return fd;
}

int main(int argc, char **argv)
{
	struct sockaddr_storage address;
	socklen_t size;
	pid_t server;
	int listening;

	plant = argv[1];
	every = argc > 4 ? strtol(argv[3], NULL, 10) : 0;
	ms = argc > 4 ? strtol(argv[4], NULL, 10) : 0;
	listening = listen_at(&address, &size);
	server = spawn('s');
	if (!server)
		serve(listening);
	close(listening);
	become('c');
	for (long number = 1; number <= strtol(argv[2], NULL, 10); number++) {
		const uint64_t start = monotonic_ns();

		ask(&address, size, number);
		if (is_slow(number))
			printf("%llu\n", (unsigned long long)(monotonic_ns() - start));
	}
	kill(server, SIGKILL);
	wait(NULL);
	return 0;
}
