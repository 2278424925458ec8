// SPDX-License-Identifier: MIT
/*
 * TCP connections that begin, wait and end in different ways, each under a name of its own. It
 * prints what only it can know: sequence numbers, and times by its own clock.
 */
#include <arpa/inet.h>
#include <err.h>
#include <linux/tcp.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <time.h>
#include <unistd.h>

#define CHECK(condition) ((condition) ? (void)0 : err(1, "line %d", __LINE__))
#define SEND_QUEUE 2

static char bytes[64];

static void print_time(const char *name)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	printf("%s %ld\n", name, time.tv_sec * 1000000000L + time.tv_nsec);
}

static struct sockaddr_in address_of(int port)
{
	return (struct sockaddr_in){ .sin_family = AF_INET,
				     .sin_port = htons(port),
				     .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
}

static void set_option(int fd, int option, int value)
{
	CHECK(!setsockopt(fd, IPPROTO_TCP, option, &value, sizeof(value)));
}

static int listen_on(int port)
{
	const struct sockaddr_in address = address_of(port);
	const int fd = socket(AF_INET, SOCK_STREAM, 0);

	CHECK(!bind(fd, (const void *)&address, sizeof(address)) && !listen(fd, 8));
	return fd;
}

static void open_pair(const char *name, int port, int ends[2])
{
	const struct sockaddr_in address = address_of(port);
	const int listener = listen_on(port);

	prctl(PR_SET_NAME, name);
	ends[0] = socket(AF_INET, SOCK_STREAM, 0);
	CHECK(!connect(ends[0], (const void *)&address, sizeof(address)));
	ends[1] = accept(listener, NULL, NULL);
	close(listener);
}

static void print_next_byte(const char *name, int fd)
{
	unsigned int number;

	set_option(fd, TCP_REPAIR, TCP_REPAIR_ON);
	set_option(fd, TCP_REPAIR_QUEUE, SEND_QUEUE);
	CHECK(!getsockopt(fd, IPPROTO_TCP, TCP_QUEUE_SEQ, &number, &(socklen_t){ sizeof(number) }));
	set_option(fd, TCP_REPAIR, TCP_REPAIR_OFF_NO_WP);
	printf("%s %u\n", name, number);
}

static void whole(void)
{
	int ends[2];

	open_pair("whole", 7201, ends);
	print_next_byte("client_first", ends[0]);
	print_next_byte("server_first", ends[1]);
	for (int i = 0; i < 3; i++) {
		CHECK(write(ends[0], bytes, 10) == 10 && read(ends[1], bytes, 10) == 10);
		CHECK(write(ends[1], bytes, 20) == 20 && read(ends[0], bytes, 20) == 20);
	}
	CHECK(!shutdown(ends[0], SHUT_WR) && !read(ends[1], bytes, 1));
	close(ends[1]);
	close(ends[0]);
}

/* Corked bytes are sent long before they arrive, and then lie long unread. */
static void delayed(void)
{
	int ends[2];

	open_pair("delayed", 7202, ends);
	set_option(ends[0], TCP_CORK, 1);
	CHECK(write(ends[0], bytes, 10) == 10);
	print_time("written");
	usleep(20000);
	set_option(ends[0], TCP_CORK, 0);
	CHECK(poll(&(struct pollfd){ .fd = ends[1], .events = POLLIN }, 1, -1) == 1);
	print_time("readable");
	usleep(20000);
	CHECK(read(ends[1], bytes, 10) == 10);
	CHECK(!setsockopt(ends[0], SOL_SOCKET, SO_LINGER, &(struct linger){ .l_onoff = 1 },
			  sizeof(struct linger)));
	close(ends[0]);
	CHECK(read(ends[1], bytes, 1) < 0);
	close(ends[1]);
}

static void refused(void)
{
	const struct sockaddr_in address = address_of(7203);
	const int fd = socket(AF_INET, SOCK_STREAM, 0);

	prctl(PR_SET_NAME, "refused");
	CHECK(connect(fd, (const void *)&address, sizeof(address)));
	close(fd);
}

/* The first bytes ride on the SYN. It needs net.ipv4.tcp_fastopen to allow that without a cookie. */
static void fast_open(void)
{
	const struct sockaddr_in address = address_of(7204);
	const int listener = listen_on(7204), client = socket(AF_INET, SOCK_STREAM, 0);
	int server;

	prctl(PR_SET_NAME, "fast_open");
	CHECK(sendto(client, bytes, 10, MSG_FASTOPEN, (const void *)&address, sizeof(address)) ==
	      10);
	server = accept(listener, NULL, NULL);
	CHECK(read(server, bytes, 10) == 10);
	CHECK(write(client, bytes, 20) == 20 && read(server, bytes, 20) == 20);
}

int main(void)
{
	whole();
	delayed();
	refused();
	fast_open();
	prctl(PR_SET_NAME, "ipc-lives");
	return 0;
}
