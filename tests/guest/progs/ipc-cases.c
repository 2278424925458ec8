// SPDX-License-Identifier: MIT
/*
 * Plays out the rules of messages, vouchers and importance: ipc-cases CASE... Each case runs in a
 * process named after it. Vouchers are small numbers, and sizes tell the messages apart.
 */
#include <arpa/inet.h>
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/membarrier.h>
#include <mqueue.h>
#include <netinet/tcp.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/msg.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include <etap.h>

#include "ipc-cases.h"

static void put_as(int fd, size_t size, etap_voucher_t voucher)
{
	const pid_t child = fork();

	if (!child) {
		etap_voucher_adopt(voucher);
		put(fd, size);
		_exit(0);
	}
	CHECK(waitpid(child, NULL, 0) == child);
}

static void unix_pair(int ends[2], const char *path)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };

	snprintf(address.sun_path, sizeof(address.sun_path), "%s", path);
	unlink(path);
	connect_to(ends, AF_UNIX, &address, sizeof(address));
}

static void three_channels(int ends[3][2], int port, const char *path)
{
	int backwards[2];

	CHECK(!pipe(backwards));
	ends[0][0] = backwards[1];
	ends[0][1] = backwards[0];
	unix_pair(ends[1], path);
	tcp_pair(ends[2], port);
}

static void old(void)
{
	int ends[3][2];

	three_channels(ends, 7001, "old.sock");
	for (int i = 0; i < 3; i++)
		put(ends[i][0], 10);
	etap_voucher_adopt(etap_voucher_create("from long ago"));
	close(creat("queued", 0600));
	while (access("go", F_OK))
		usleep(20000);
	for (int i = 0; i < 3; i++) {
		put(ends[i][0], 20);
		get(ends[i][1], 30);
	}
}

static void pieces(void)
{
	int ends[3][2];

	three_channels(ends, 7002, "pieces.sock");
	for (int i = 0; i < 3; i++) {
		for (size_t size = 1; size <= 3; size++)
			put(ends[i][0], size);
		get(ends[i][1], 6);
		put(ends[i][0], 30);
		for (int part = 0; part < 3; part++)
			get(ends[i][1], 10);
	}
}

static void failures(void)
{
	struct mq_attr one = { .mq_maxmsg = 1, .mq_msgsize = 64 };
	const mqd_t queue = mq_open("/full", O_RDWR | O_CREAT | O_NONBLOCK, 0600, &one);
	int ends[2];

	CHECK(!pipe2(ends, O_NONBLOCK) && fcntl(ends[1], F_SETPIPE_SZ, 4096) == 4096);
	CHECK(write(ends[1], bytes, 5000) == 4096 && write(ends[1], bytes, 1) < 0);
	CHECK(!mq_send(queue, bytes, 7, 0) && mq_send(queue, bytes, 8, 0) && errno == EAGAIN);
	mq_unlink("/full");
}

/* A send of nothing must not claim what others later queue on a socket at the same address. */
static void bystander(void)
{
	const struct linger reset = { 1, 0 };
	int ends[2];

	for (int round = 0; round < 20; round++) {
		tcp_pair(ends, 7100 + round);
		CHECK(!setsockopt(ends[0], IPPROTO_TCP, TCP_CORK, &(int){ 1 }, sizeof(int)));
		put_as(ends[0], 9, 0xa);
		CHECK(!setsockopt(ends[0], IPPROTO_TCP, TCP_CORK, &(int){ 0 }, sizeof(int)));
		get(ends[1], 9);
		CHECK(!send(ends[0], bytes, 0, 0));
		CHECK(!setsockopt(ends[0], SOL_SOCKET, SO_LINGER, &reset, sizeof(reset)));
		close(ends[1]);
		close(ends[0]);
	}
}

/* This process serves; children that hold vouchers are its clients. */
static void replies(void)
{
	int one[2], two[2], log[2];

	tcp_pair(one, 7003);
	unix_pair(two, "replies.sock");
	CHECK(!pipe(log));
	put_as(one[0], 1, 0xa);
	put_as(two[0], 2, 0xb);
	get(one[1], 1);
	CHECK(etap_voucher_current() == 0xa && etap_voucher_received() == 0xa);
	get(two[1], 2);
	put(log[1], 10);
	put(one[1], 11);
	put(two[1], 12);
	put(two[1], 13);
	usleep(50000);
	CHECK(!etap_voucher_current());
	put(log[1], 14);

	put_as(one[0], 3, 0xc);
	get(one[1], 3);
	put(log[1], 15);
	put_as(one[0], 4, 0xd);
	get(one[1], 4);
	put(one[1], 16);
	put(one[1], 17);
}

/* With two requests open, a send to a third party may be for either. */
static void overlaps(void)
{
	int one[2], two[2], log[2];

	tcp_pair(one, 7020);
	tcp_pair(two, 7021);
	CHECK(!pipe(log));
	put_as(one[0], 1, 0xa);
	put_as(two[0], 2, 0xb);
	get(one[1], 1);
	put(log[1], 10);
	get(two[1], 2);
	put(log[1], 11);
	put(one[1], 12);
	put(two[1], 13);
	put_as(one[0], 3, 0xc);
	get(one[1], 3);
	put(log[1], 14);
	/* A request is over, too, once another thread answers it, or its connection is closed. */
	put_as(one[1], 4, 0);
	put_as(two[0], 5, 0xd);
	get(two[1], 5);
	put(log[1], 15);
	close(two[0]);
	close(two[1]);
	put_as(one[0], 6, 0xe);
	get(one[1], 6);
	put(log[1], 16);
}

/* A read that waits between two messages is one read. A peek is none. */
static void waits(void)
{
	char room[32];
	int ends[2];

	tcp_pair(ends, 7022);
	for (int round = 0; round < 3; round++) {
		put(ends[0], 10);
		CHECK(recv(ends[1], room, 10, MSG_PEEK) == 10);
		get(ends[1], 10);
	}
	put(ends[0], 11);
	if (!fork()) {
		int unread = 1;

		while (unread)
			CHECK(!usleep(1000) && !ioctl(ends[1], FIONREAD, &unread));
		put(ends[0], 12);
		CHECK(!shutdown(ends[0], SHUT_WR));
		_exit(0);
	}
	CHECK(recv(ends[1], room, sizeof(room), MSG_WAITALL) == 23);
	wait(NULL);
}

static void take_cpu(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	CHECK(!sched_setaffinity(0, sizeof(set), &set));
	CHECK(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 50 }));
}

/* Uses a pipe once, while the spare names are used up and neither of two CPUs is free to make more. */
static void starved(void)
{
	volatile int *spins =
		mmap(NULL, sizeof(*spins), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANON, -1, 0);
	int ends[2];

	take_cpu(1);
	CHECK(!sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 }));
	if (!fork()) {
		take_cpu(0);
		for (*spins = 1; *spins;)
			continue;
		_exit(0);
	}
	while (!*spins)
		usleep(1000);
	take_cpu(1);
	for (int i = 0; i < 6000; i++)
		prctl(PR_SET_NAME, i % 2 ? "starved" : "starving");
	CHECK(!pipe(ends));
	put(ends[1], 77);
	get(ends[0], 77);
	*spins = 0;
	CHECK(!sched_setscheduler(0, SCHED_OTHER, &(struct sched_param){ 0 }));
	wait(NULL);
	/* Each waits for a grace period: workers get their turn, and then the channel ends. */
	syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0);
	close(ends[0]);
	close(ends[1]);
	for (int i = 0; i < 3; i++)
		syscall(SYS_membarrier, MEMBARRIER_CMD_GLOBAL, 0);
}

static void connects(void)
{
	int front[2], other[2], back[2][2];

	tcp_pair(front, 7004);
	tcp_pair(other, 7005);
	put_as(front[0], 1, 0xa);
	put_as(other[0], 2, 0xb);
	get(front[1], 1);
	tcp_pair(back[0], 7006);
	unix_pair(back[1], "back.sock");
	get(other[1], 2);
	put(back[0][0], 10);
	put(back[1][0], 11);
}

/* splice() passes on the voucher of the bytes that it moves, whether or not it had to wait. */
static void relays(void)
{
	int in[2], out[2];

	CHECK(!pipe(in));
	tcp_pair(out, 7011);
	put_as(in[1], 10, 0xa);
	CHECK(splice(in[0], NULL, out[0], NULL, 10, 0) == 10);
	if (!fork()) {
		prctl(PR_SET_NAME, "late");
		usleep(100000);
		put_as(in[1], 11, 0xb);
		_exit(0);
	}
	CHECK(splice(in[0], NULL, out[0], NULL, 11, 0) == 11);
	wait(NULL);
}

static void refuses(void)
{
	int ends[2];

	tcp_pair(ends, 7007);
	put_as(ends[0], 1, 0xa);
	CHECK(etap_voucher_refuse(1) == 0);
	get(ends[1], 1);
	CHECK(!etap_voucher_current() && etap_voucher_received() == 0xa);
	put(ends[1], 10);
	CHECK(etap_voucher_refuse(0) == 1);
	CHECK(etap_voucher_adopt(0xb) == 0 && etap_voucher_adopt(0) == 0xb);
}

static void labels(void)
{
	int ends[2];

	tcp_pair(ends, 7008);
	if (!fork()) {
		CHECK(!setuid(1234) && !etap_label_set(7));
		put_as(ends[0], 1, 0);
		_exit(0);
	}
	wait(NULL);
	get(ends[1], 1);
	put(ends[1], 10);
	put(ends[1], 11);
}

static void unprotect(int number, siginfo_t *info, void *context)
{
	(void)number;
	(void)context;
	mprotect(info->si_addr, 1, PROT_READ);
}

static void signals(void)
{
	const struct sigaction on_fault = { .sa_sigaction = unprotect, .sa_flags = SA_SIGINFO };
	const volatile char *page = mmap(NULL, 1, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	struct signalfd_siginfo info;
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, SIGUSR2);
	sigaddset(&set, SIGALRM);
	sigprocmask(SIG_BLOCK, &set, NULL);
	signal(SIGUSR1, ignore);
	etap_voucher_adopt(0xa);
	raise(SIGUSR1);
	kill(getpid(), SIGUSR2);
	kill(getpid(), SIGUSR2);
	etap_voucher_adopt(0);
	CHECK(read(signalfd(-1, &set, 0), &info, sizeof(info)) > 0 && !etap_voucher_current());
	ualarm(1000, 0);
	CHECK(sigwaitinfo(&set, NULL) == SIGALRM);
	CHECK(!sigaction(SIGSEGV, &on_fault, NULL) && !*page);
}

static void datagrams(void)
{
	const struct sockaddr_un address = { AF_UNIX, "datagrams.sock" };
	const int in = socket(AF_UNIX, SOCK_DGRAM, 0), out = socket(AF_UNIX, SOCK_DGRAM, 0);

	CHECK(!bind(in, (const void *)&address, sizeof(address)));
	CHECK(sendto(out, bytes, 10, 0, (const void *)&address, sizeof(address)) == 10);
	get(in, 4);
}

static void important(void)
{
	int ends[2];

	tcp_pair(ends, 7009);
	for (size_t size = 1; size <= 2; size++)
		put_as(ends[0], size, 0);
	CHECK(!setpriority(PRIO_PROCESS, 0, 10));
	get(ends[1], 3);
	put(ends[1], 10);
	put(ends[1], 11);
	CHECK(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 5 }));
	CHECK(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 500 }));
}

static pthread_mutex_t lock;
static _Atomic int stage;

static void become(const char *name, int priority)
{
	pthread_setname_np(pthread_self(), name);
	CHECK(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ priority }));
}

static void *high(void *unused)
{
	become("high", 30);
	while (stage < 2)
		usleep(1000);
	pthread_mutex_lock(&lock);
	stage = 3;
	pthread_mutex_unlock(&lock);
	return unused;
}

/* Spins for as long as high needs the lock, so low can give it up only if it is boosted. */
static void *medium(void *unused)
{
	become("medium", 20);
	stage = 2;
	while (stage < 3)
		continue;
	return unused;
}

static void inversion(void)
{
	pthread_mutexattr_t attributes;
	pthread_t threads[2];
	cpu_set_t cpu;

	CPU_ZERO(&cpu);
	CPU_SET(0, &cpu);
	CHECK(!sched_setaffinity(0, sizeof(cpu), &cpu));
	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setprotocol(&attributes, PTHREAD_PRIO_INHERIT);
	pthread_mutex_init(&lock, &attributes);
	become("inversion", 10);
	pthread_mutex_lock(&lock);
	pthread_create(&threads[0], NULL, high, NULL);
	sched_yield();
	pthread_create(&threads[1], NULL, medium, NULL);
	while (stage < 2)
		sched_yield();
	pthread_mutex_unlock(&lock);
	for (int i = 0; i < 2; i++)
		pthread_join(threads[i], NULL);
}

static void secrets(void)
{
	const int queue = msgget(IPC_PRIVATE, 0600);
	const struct {
		long type;
		char text[32];
	} message = { 1, "0123456789abcdefghij" };
	int ends[3][2];

	three_channels(ends, 7010, "secrets.sock");
	for (int i = 0; i < 3; i++) {
		put(ends[i][0], 4);
		put(ends[i][0], 20);
	}
	CHECK(!msgsnd(queue, &message, 4, 0) && !msgsnd(queue, &message, 20, 0));
	msgctl(queue, IPC_RMID, NULL);
}

/* Opens $CONNECTIONS connections, sends on all, and keeps them until "etap info" has run. */
static void crowd(void)
{
	const int count = (int)strtol(getenv("CONNECTIONS") ?: "100", NULL, 10);
	const struct rlimit files = { 2 * count + 100, 2 * count + 100 };
	const int listener = socket(AF_INET, SOCK_STREAM, 0);
	struct sockaddr_in address = { .sin_family = AF_INET,
				       .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };

	CHECK(!setrlimit(RLIMIT_NOFILE, &files));
	CHECK(!bind(listener, (void *)&address, sizeof(address)) && !listen(listener, 8));
	CHECK(!getsockname(listener, (void *)&address, &(socklen_t){ sizeof(address) }));
	for (int i = 0; i < count; i++) {
		const int client = socket(AF_INET, SOCK_STREAM, 0);
		int server;

		CHECK(!connect(client, (void *)&address, sizeof(address)));
		server = accept(listener, NULL, NULL);
		put(client, 1 + i % 100);
		get(server, 1 + i % 100);
	}
	execlp("etap", "etap", "info", "--json", NULL);
	err(1, "etap");
}

/* Splices from 200 sockets whose handshake a full listener leaves unanswered. */
static void unborn(void)
{
	const struct sockaddr_in address = { .sin_family = AF_INET,
					     .sin_port = htons(7200),
					     .sin_addr.s_addr = htonl(INADDR_LOOPBACK) };
	const int listener = socket(AF_INET, SOCK_STREAM, 0);
	int ends[2];

	CHECK(!bind(listener, (const void *)&address, sizeof(address)) && !listen(listener, 1));
	CHECK(!pipe(ends));
	for (int i = 0; i < 200; i++) {
		const int client = socket(AF_INET, SOCK_STREAM | SOCK_NONBLOCK, 0);

		CHECK(connect(client, (const void *)&address, sizeof(address)) &&
		      errno == EINPROGRESS);
		CHECK(splice(client, NULL, ends[1], NULL, 1, SPLICE_F_NONBLOCK) < 0 &&
		      errno == EAGAIN);
	}
	execlp("etap", "etap", "info", "--json", NULL);
	err(1, "etap");
}

/* Leaves more messages unread in one pipe than are kept for it, then takes the last thousand. */
static void backlog(void)
{
	const int count = 205801;
	int ends[2];

	CHECK(!pipe(ends) && fcntl(ends[1], F_SETPIPE_SZ, 1 << 20) > 0);
	for (int i = 0; i < count; i++)
		put(ends[1], 1);
	for (int left = count - 1000; left; left -= left < 50000 ? left : 50000)
		get(ends[0], left < 50000 ? left : 50000);
	put(ends[1], 7);
	get(ends[0], 1007);
}

static const struct named_case cases[] = {
	CASE(old),	 CASE(pieces),	CASE(failures), CASE(replies),	 CASE(connects),
	CASE(refuses),	 CASE(labels),	CASE(signals),	CASE(datagrams), CASE(important),
	CASE(inversion), CASE(secrets), CASE(crowd),	CASE(backlog),	 CASE(relays),
	CASE(bystander), CASE(unborn),	CASE(overlaps), CASE(waits),	 CASE(starved)
};

int main(int argc, char **argv)
{
	return run_cases(cases, sizeof(cases) / sizeof(*cases), argc, argv);
}
