// SPDX-License-Identifier: MIT
/* why-plant CASE...: makes one request that is slow for a reason in its server's machine. */
#include <arpa/inet.h>
#include <etap.h>
#include <fcntl.h>
#include <linux/if_tun.h>
#include <net/if.h>
#include <pthread.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/ptrace.h>
#include <sys/select.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#include "plant.h"

static void pin(int cpu)
{
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET(cpu, &set);
	MUST(sched_setaffinity(0, sizeof(set), &set));
}

static long clock_ms(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void spin(long ms)
{
	for (long end = clock_ms(CLOCK_THREAD_CPUTIME_ID) + ms;
	     clock_ms(CLOCK_THREAD_CPUTIME_ID) < end;)
		for (volatile int i = 0; i < 20000; i++)
			continue;
}

static void sleep_work(void)
{
	usleep(HOLD_MS * 1000);
}

static void cpu_work(void)
{
	spin(HOLD_MS);
}

static void runqueue_work(void)
{
	pin(0);
	if (!spawn('x')) {
		MUST(sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ 1 }));
		spin(HOLD_MS);
		_exit(0);
	}
	/* Stays runnable until the third party is done. */
	while (!waitpid(-1, NULL, WNOHANG))
		sched_yield();
}

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static sem_t ready;

static void *holder(void *unused)
{
	become('x');
	pthread_mutex_lock(&mutex);
	sem_post(&ready);
	spin(HOLD_MS);
	pthread_mutex_unlock(&mutex);
	return unused;
}

static void lock_work(void)
{
	pthread_t thread;

	sem_init(&ready, 0, 0);
	pthread_create(&thread, NULL, holder, NULL);
	sem_wait(&ready);
	pthread_mutex_lock(&mutex);
}

/* The disk takes 20 ms for each request. */
static void disk_work(void)
{
	static char block[4096] __attribute__((aligned(4096)));
	int fd = open("/dev/nullb0", O_RDONLY | O_DIRECT);

	for (off_t i = 0; i < 20; i++)
		MUST(pread(fd, block, sizeof(block), i << 20));
}

static void fault_work(void)
{
	int fd = open("/dev/nullb0", O_RDONLY);
	volatile char *map = mmap(NULL, 64 << 20, PROT_READ, MAP_SHARED, fd, 0);

	MUST(madvise((void *)map, 64 << 20, MADV_RANDOM));
	for (size_t i = 30; i < 50; i++)
		(void)map[i << 20];
}

static void irq_work(void)
{
	pin(0);
	if (!spawn('x')) {
		pin(1);
		MUST(write(open("/sys/module/why_irq/parameters/storm", O_WRONLY), "15", 2));
		_exit(0);
	}
	while (!waitpid(-1, NULL, WNOHANG))
		sched_yield();
}

/* Each of six processes waits for the next, and the last one sleeps. */
static void chain_work(void)
{
	for (int i = 0; i < 6; i++) {
		if (spawn(i < 5 ? 'm' : 'x')) {
			wait(NULL);
			if (i)
				_exit(0);
			return;
		}
	}
	sleep_work();
	_exit(0);
}

static void span_work(void)
{
	ETAP_SCOPE("handle");
	ETAP_BEGIN("parse");
	spin(5);
	ETAP_END("parse");
	ETAP_BEGIN("backoff");
	sleep_work();
	ETAP_END("backoff");
}

/* Waits for a line on a FIFO, for as long as the test likes. */
static void early_work(void)
{
	int fd = open("gate", O_RDWR);

	MUST(creat("waiting", 0600));
	hear(fd);
}

#define LIMITED "/sys/fs/cgroup/limited/"

static void quota_work(void)
{
	put(LIMITED "inner/cgroup.procs", "0");
	put(LIMITED "cpu.max", "5000 100000");
	spin(30);
	put(LIMITED "cpu.max", "max");
}

static void memory_work(void)
{
	char *page = mmap(NULL, 64 << 20, PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	/* It fails on a kernel that has no huge pages. */
	madvise(page, 64 << 20, MADV_NOHUGEPAGE);
	put(LIMITED "inner/cgroup.procs", "0");
	put(LIMITED "memory.high", "4M");
	for (long waited = 0; waited < HOLD_MS; page += 4096) {
		long before = clock_ms(CLOCK_MONOTONIC), ran = clock_ms(CLOCK_THREAD_CPUTIME_ID);

		*page = 1;
		waited = clock_ms(CLOCK_MONOTONIC) - before -
			 (clock_ms(CLOCK_THREAD_CPUTIME_ID) - ran);
	}
	put(LIMITED "memory.high", "max");
}

static void be_frozen(const char *members, const char *control, const char *on, const char *off)
{
	if (!spawn('x')) {
		dprintf(open(members, O_WRONLY), "%d", getppid());
		put(control, on);
		sleep_work();
		put(control, off);
		_exit(0);
	}
	/* The v1 freezer takes a thread in wait() as it lies, which would cost it nothing. */
	while (!waitpid(-1, NULL, strcmp(plant, "frozen1") ? 0 : WNOHANG))
		sched_yield();
}

static void frozen_work(void)
{
	be_frozen(LIMITED "inner/cgroup.procs", LIMITED "cgroup.freeze", "1", "0");
}

static void frozen_v1_work(void)
{
	be_frozen("freezer/cold/cgroup.procs", "freezer/cold/freezer.state", "FROZEN", "THAWED");
}

static void traced_work(void)
{
	if (!spawn('x')) {
		MUST(ptrace(PTRACE_SEIZE, getppid(), NULL, NULL));
		MUST(ptrace(PTRACE_INTERRUPT, getppid(), NULL, NULL));
		MUST(waitpid(getppid(), NULL, 0));
		sleep_work();
		MUST(ptrace(PTRACE_DETACH, getppid(), NULL, NULL));
		_exit(0);
	}
	wait(NULL);
}

static void stopped_work(void)
{
	if (!spawn('x')) {
		kill(getppid(), SIGSTOP);
		sleep_work();
		kill(getppid(), SIGCONT);
		_exit(0);
	}
	wait(NULL);
}

/* The case flock locks the whole file, and the case fcntl one byte of it. */
static int lock_file(off_t byte)
{
	struct flock range = { .l_type = F_WRLCK, .l_start = byte, .l_len = 1 };
	int fd = open(plant, O_CREAT | O_RDWR, 0600);

	return strcmp(plant, "flock") ? fcntl(fd, F_SETLKW, &range) : flock(fd, LOCK_EX);
}

static void keep_locked(char role, off_t byte)
{
	int locked[2];

	MUST(pipe(locked));
	if (!spawn(role)) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		MUST(lock_file(byte));
		say(locked[1]);
		pause();
	}
	hear(locked[0]);
}

static void interrupt(int signal)
{
	(void)signal;
}

/* The server gives up, so no wake-up shows the holder. Others have the bytes on either side. */
static void file_lock_work(void)
{
	if (!strcmp(plant, "fcntl"))
		keep_locked('m', 0);
	keep_locked('x', 1);
	if (!strcmp(plant, "fcntl"))
		keep_locked('m', 2);
	sigaction(SIGALRM, &(struct sigaction){ .sa_handler = interrupt }, NULL);
	ualarm(2 * HOLD_MS * 1000, 0);
	lock_file(1);
}

/* The holder lets go by ending. */
static void handover_work(void)
{
	int locked[2];

	MUST(pipe(locked));
	if (!spawn('x')) {
		MUST(lock_file(0));
		say(locked[1]);
		sleep_work();
		_exit(0);
	}
	hear(locked[0]);
	MUST(lock_file(0));
}

static void select_work(void)
{
	select(0, NULL, NULL, NULL, &(struct timeval){ .tv_usec = HOLD_MS * 1000L });
}

static void stall_work(void)
{
	put("/sys/module/why_irq/parameters/stall", "300");
}

/* Four fifths of the time that it runs are counted as stolen. */
static void steal_work(void)
{
	int fd = open("/sys/module/why_irq/parameters/steal", O_WRONLY);

	for (int i = 0; i < HOLD_MS / 10; i++) {
		spin(10);
		MUST(write(fd, "8", 1));
	}
}

/* With a greeting, the client also thinks for longer than the server ever takes. */
static void one_exchange(void (*work)(void), int greeting)
{
	struct sockaddr_in address;
	int fd = listener(&address);

	if (!spawn('s')) {
		fd = accept(fd, NULL, NULL);
		if (greeting)
			say(fd);
		hear(fd);
		work();
		say(fd);
		_exit(0);
	}
	fd = dial(&address, SOCK_STREAM);
	if (greeting) {
		hear(fd);
		usleep(2 * HOLD_MS * 1000);
	}
	say(fd);
	hear(fd);
}

static void queued(void)
{
	struct sockaddr_in address;
	int fd = listener(&address), begun[2];

	MUST(pipe(begun));
	if (!spawn('s')) {
		int first = accept(fd, NULL, NULL), second = accept(fd, NULL, NULL);

		hear(second);
		say(begun[1]);
		cpu_work();
		say(second);
		hear(first);
		say(first);
		_exit(0);
	}
	fd = dial(&address, SOCK_STREAM);
	if (!spawn('x')) {
		fd = dial(&address, SOCK_STREAM);
		say(fd);
		hear(fd);
		_exit(0);
	}
	hear(begun[0]);
	say(fd);
	hear(fd);
}

static void swap(unsigned char *a, unsigned char *b, size_t size)
{
	for (size_t i = 0; i < size; i++) {
		unsigned char byte = a[i];

		a[i] = b[i];
		b[i] = byte;
	}
}

/* The other machine is a process behind a tunnel, which sends UDP packets back as they came. */
static void remote(void)
{
	struct ifreq request = { .ifr_name = "why0", .ifr_flags = IFF_TUN | IFF_NO_PI };
	struct sockaddr_in address = { AF_INET, 0, { inet_addr("192.0.2.1") }, { 0 } };
	int tunnel = open("/dev/net/tun", O_RDWR), fd = socket(AF_INET, SOCK_DGRAM, 0);

	MUST(ioctl(tunnel, TUNSETIFF, &request));
	memcpy(&request.ifr_addr, &address, sizeof(address));
	MUST(ioctl(fd, SIOCSIFADDR, &request));
	address.sin_addr.s_addr = inet_addr("192.0.2.2");
	memcpy(&request.ifr_dstaddr, &address, sizeof(address));
	MUST(ioctl(fd, SIOCSIFDSTADDR, &request));
	request.ifr_flags = IFF_UP | IFF_POINTOPOINT;
	MUST(ioctl(fd, SIOCSIFFLAGS, &request));
	if (!spawn('x')) {
		unsigned char packet[2048];
		ssize_t size;

		do
			MUST(size = read(tunnel, packet, sizeof(packet)));
		while (packet[0] != 0x45 || packet[9] != IPPROTO_UDP);
		swap(packet + 12, packet + 16, 4);
		swap(packet + 20, packet + 22, 2);
		sleep_work();
		MUST(write(tunnel, packet, size));
		_exit(0);
	}
	address.sin_port = htons(53);
	fd = dial(&address, SOCK_DGRAM);
	say(fd);
	hear(fd);
}

static etap_voucher_t tasks[2];

static void *pool_worker(void *unused)
{
	become('x');
	for (int i = 0; i < 2; i++) {
		sem_wait(&ready);
		etap_voucher_adopt(tasks[i]);
		spin(i ? 1 : HOLD_MS);
		etap_voucher_adopt(0);
	}
	return unused;
}

/* A quick task waits in a pool's queue behind a slow one. */
static void pool(void)
{
	pthread_t thread;

	sem_init(&ready, 0, 0);
	for (int i = 0; i < 2; i++) {
		tasks[i] = etap_voucher_create(i ? "quick" : "slow");
		etap_voucher_adopt(tasks[i]);
		etap_voucher_adopt(0);
		sem_post(&ready);
	}
	pthread_create(&thread, NULL, pool_worker, NULL);
	pthread_join(thread, NULL);
}

static const struct {
	const char *name;
	void (*work)(void); /* by the server of one exchange */
	void (*whole)(void);
} plants[] = {
	{ "cpu", cpu_work, NULL },
	{ "runqueue", runqueue_work, NULL },
	{ "queued", NULL, queued },
	{ "lock", lock_work, NULL },
	{ "timer", sleep_work, NULL },
	{ "disk", disk_work, NULL },
	{ "fault", fault_work, NULL },
	{ "irq", irq_work, NULL },
	{ "remote", NULL, remote },
	{ "greeting", sleep_work, NULL },
	{ "chain", chain_work, NULL },
	{ "span", span_work, NULL },
	{ "pool", NULL, pool },
	{ "early", early_work, NULL },
	{ "quota", quota_work, NULL },
	{ "memory", memory_work, NULL },
	{ "frozen", frozen_work, NULL },
	{ "frozen1", frozen_v1_work, NULL },
	{ "traced", traced_work, NULL },
	{ "handover", handover_work, NULL },
	{ "stopped", stopped_work, NULL },
	{ "flock", file_lock_work, NULL },
	{ "fcntl", file_lock_work, NULL },
	{ "select", select_work, NULL },
	{ "stall", stall_work, NULL },
	{ "steal", steal_work, NULL },
};

static void run(void)
{
	for (size_t i = 0; i < sizeof(plants) / sizeof(*plants); i++) {
		if (strcmp(plants[i].name, plant) != 0)
			continue;
		if (plants[i].whole)
			plants[i].whole();
		else
			one_exchange(plants[i].work, !strcmp(plant, "greeting"));
		return;
	}
	errx(2, "no case %s", plant);
}

int main(int argc, char **argv)
{
	plant_each(argc - 1, argv + 1, run);
	return 0;
}
