// SPDX-License-Identifier: MIT
/*
 * why-net CASE...: makes a request that is hard to time. Its client prints "CASE NANOSECONDS", for
 * as long as it waited.
 */
#include <linux/filter.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <time.h>

#include "plant.h"

#define FIXED_PORT 7100
#define LARGE_REPLY (1 << 20)
#define BARE_ACK_BYTES 32

static long long started;

static long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

static void nap(int ms)
{
	usleep(ms * 1000);
}

static void ask(int fd)
{
	started = now();
	say(fd);
}

static void tell_time(void)
{
	dprintf(STDOUT_FILENO, "%s %lld\n", plant, now() - started);
}

static void set(int fd, int level, int option, int value)
{
	MUST(setsockopt(fd, level, option, &value, sizeof(value)));
}

static void answer(int fd)
{
	hear(fd);
	say(fd);
}

/* Gives the client's end of a connection whose server has answered once, and then calls @serve. */
static int connect_to(void (*serve)(int fd))
{
	struct sockaddr_in address;
	int fd = listener(&address);

	if (!spawn('s')) {
		fd = accept(fd, NULL, NULL);
		set(fd, IPPROTO_TCP, TCP_NODELAY, 1);
		answer(fd);
		serve(fd);
		_exit(0);
	}
	close(fd);
	fd = dial(&address, SOCK_STREAM);
	set(fd, IPPROTO_TCP, TCP_NODELAY, 1);
	say(fd);
	hear(fd);
	nap(20);
	return fd;
}

static void call(int fd)
{
	char byte;

	ask(fd);
	MUST(read(fd, &byte, 1));
	tell_time();
}

static void answer_late(int fd)
{
	hear(fd);
	nap(HOLD_MS);
	say(fd);
}

static void answer_in_pieces(int fd)
{
	answer(fd);
	for (int i = 0; i < 5; i++) {
		nap(HOLD_MS / 5);
		say(fd);
	}
	answer(fd);
}

static void pieces(void)
{
	const int fd = connect_to(answer_in_pieces);

	ask(fd);
	for (int i = 0; i < 6; i++)
		hear(fd);
	tell_time();
	say(fd);
	hear(fd);
}

static void answer_for_ever(int fd)
{
	for (hear(fd);; nap(100))
		say(fd);
}

static void stream(void)
{
	struct pollfd more = { connect_to(answer_for_ever), POLLIN, 0 };

	say(more.fd);
	for (int i = 0; i < 6 || poll(&more, 1, 40); i++)
		hear(more.fd);
	close(more.fd);
}

static void wake(int signal)
{
	(void)signal;
}

static void answer_on_signal(int fd)
{
	signal(SIGUSR1, wake);
	hear(fd);
	sleep(1000);
	say(fd);
}

static void hang(void)
{
	call(connect_to(answer_on_signal));
}

static void never_read(int fd)
{
	nap(2 * HOLD_MS);
	close(fd);
}

static void never_answer(int fd)
{
	hear(fd);
	nap(2 * HOLD_MS);
}

static void give_up(void)
{
	const int fd = connect_to(strcmp(plant, "unread") ? never_answer : never_read);

	ask(fd);
	MUST(poll(&(struct pollfd){ fd, POLLIN, 0 }, 1, HOLD_MS));
	close(fd);
	tell_time();
}

static void hang_up(void)
{
	call(connect_to(never_answer));
}

/* The queue has room for one connection, so the second one's SYN is dropped. */
static void backlog(void)
{
	struct sockaddr_in address;
	int fd = listener(&address);

	MUST(listen(fd, 0));
	dial(&address, SOCK_STREAM);
	if (!spawn('s')) {
		nap(HOLD_MS);
		accept(fd, NULL, NULL);
		answer(accept(fd, NULL, NULL));
		_exit(0);
	}
	started = now();
	fd = dial(&address, SOCK_STREAM);
	say(fd);
	hear(fd);
	tell_time();
}

/* Until a third party ends it, the socket drops each segment that has data. */
static void lose_data(int fd)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_LEN, 0),
		BPF_JUMP(BPF_JMP | BPF_JGT | BPF_K, BARE_ACK_BYTES, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, 0),
		BPF_STMT(BPF_RET | BPF_K, ~0U),
	};
	const struct sock_fprog filter = { 4, rules };

	MUST(setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &filter, sizeof(filter)));
	if (!spawn('x')) {
		nap(HOLD_MS + 100);
		set(fd, SOL_SOCKET, SO_DETACH_FILTER, 0);
		_exit(0);
	}
}

static int ready[2]; /* a pipe on which a server says that it is */

static void answer_after_loss(int fd)
{
	lose_data(fd);
	say(ready[1]);
	answer(fd);
}

static void lost_request(void)
{
	int fd;

	MUST(pipe(ready));
	fd = connect_to(answer_after_loss);
	hear(ready[0]);
	call(fd);
}

static void answer_and_stay(int fd)
{
	char byte;

	answer(fd);
	MUST(read(fd, &byte, 1));
}

static void lost_reply(void)
{
	const int fd = connect_to(answer_and_stay);

	lose_data(fd);
	call(fd);
	close(fd);
}

static char large[LARGE_REPLY];

static void answer_at_length(int fd)
{
	set(fd, SOL_SOCKET, SO_SNDBUF, 65536);
	hear(fd);
	MUST(write(fd, large, sizeof(large)));
}

static void full_window(void)
{
	const int fd = connect_to(answer_at_length);

	ask(fd);
	nap(2 * HOLD_MS);
	MUST(recv(fd, large, sizeof(large), MSG_WAITALL));
	tell_time();
}

/* The request rides on the SYN, or the client asks for MPTCP and the server knows none. */
static void unusual_start(void)
{
	const int fast_open = !strcmp(plant, "fastopen");
	struct sockaddr_in address;
	int fd = listener(&address);

	set(fd, IPPROTO_TCP, TCP_FASTOPEN, 4);
	if (!spawn('s')) {
		answer_late(accept(fd, NULL, NULL));
		_exit(0);
	}
	MUST(fd = socket(AF_INET, SOCK_STREAM, fast_open ? 0 : IPPROTO_MPTCP));
	if (fast_open)
		set(fd, IPPROTO_TCP, TCP_FASTOPEN_CONNECT, 1);
	started = now();
	MUST(connect(fd, (struct sockaddr *)&address, sizeof(address)));
	say(fd);
	hear(fd);
	tell_time();
}

static void *reply_late(void *fd)
{
	prctl(PR_SET_NAME, "worker-1");
	nap(2 * HOLD_MS);
	say(*(int *)fd);
	return NULL;
}

static void answer_out_of_order(int fd)
{
	pthread_t worker;

	hear(fd);
	pthread_create(&worker, NULL, reply_late, &fd);
	answer(fd);
	pthread_join(worker, NULL);
}

static void overlap(void)
{
	const int fd = connect_to(answer_out_of_order);

	ask(fd);
	nap(HOLD_MS);
	say(fd);
	hear(fd);
	hear(fd);
	tell_time();
}

static void pass_on(int fd)
{
	static int hops;
	const int next = connect_to(++hops < 2 ? pass_on : answer_late);

	say(ready[1]);
	hear(fd);
	say(next);
	hear(next);
	say(fd);
	wait(NULL);
}

static void three_hops(void)
{
	int fd;

	MUST(pipe(ready));
	fd = connect_to(pass_on);
	hear(ready[0]);
	hear(ready[0]);
	call(fd);
}

static void answer_from_two_cgroups(int fd)
{
	put("/sys/fs/cgroup/before/cgroup.procs", "0");
	say(ready[1]);
	answer_late(fd);
	nap(20);
	put("/sys/fs/cgroup/after.service/cgroup.procs", "0");
	say(ready[1]);
	answer_late(fd);
}

static void moves(void)
{
	int fd;

	MUST(pipe(ready));
	fd = connect_to(answer_from_two_cgroups);
	for (int i = 0; i < 2; i++) {
		hear(ready[0]);
		call(fd);
	}
}

static struct sockaddr_in fixed_address(void)
{
	return (struct sockaddr_in){
		AF_INET, htons(FIXED_PORT), { htonl(INADDR_LOOPBACK) }, { 0 }
	};
}

static void serve_outside(void)
{
	const struct sockaddr_in address = fixed_address();
	int fd = socket(AF_INET, SOCK_STREAM, 0);

	MUST(bind(fd, (const struct sockaddr *)&address, sizeof(address)));
	MUST(listen(fd, 1));
	dprintf(STDOUT_FILENO, "listening\n");
	fd = accept(fd, NULL, NULL);
	for (int i = 0; i < 20; i++)
		answer(fd);
}

static void call_outside(void)
{
	const struct sockaddr_in address = fixed_address();
	const int fd = dial(&address, SOCK_STREAM);

	for (int i = 0; i < 20; i++)
		call(fd);
}

static const struct {
	const char *name;
	void (*run)(void);
} plants[] = {
	{ "pieces", pieces },	      { "stream", stream },	     { "hang", hang },
	{ "unread", give_up },	      { "giveup", give_up },	     { "hangup", hang_up },
	{ "backlog", backlog },	      { "lostask", lost_request },   { "lostreply", lost_reply },
	{ "window", full_window },    { "fastopen", unusual_start }, { "mptcp", unusual_start },
	{ "overlap", overlap },	      { "hops", three_hops },	     { "moves", moves },
	{ "outside", serve_outside }, { "inside", call_outside },
};

static void run(void)
{
	for (size_t i = 0; i < sizeof(plants) / sizeof(*plants); i++) {
		if (!strcmp(plants[i].name, plant)) {
			plants[i].run();
			return;
		}
	}
	errx(2, "no case %s", plant);
}

int main(int argc, char **argv)
{
	plant_each(argc - 1, argv + 1, run);
	return 0;
}
