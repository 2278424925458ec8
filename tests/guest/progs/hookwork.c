// SPDX-License-Identifier: MIT
/*
 * Uses each kind of object a known number of times, and prints for each a line
 * "KIND OBJECT ATTACH DETACH TRYTAKE TAKE PUT". An OBJECT of - is an address in the kernel.
 */
#include <err.h>
#include <errno.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <mqueue.h>
#include <pthread.h>
#include <sched.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/eventfd.h>
#include <sys/msg.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/sem.h>
#include <sys/shm.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/timerfd.h>
#include <unistd.h>

#define MUST(condition) ((condition) ? (void)0 : err(1, "line %d", __LINE__))

static int rounds;

static void truth(const char *kind, long object, int lives, int tries, int takes, int puts)
{
	if (object < 0)
		printf("%s - ", kind);
	else
		printf("%s %ld ", kind, object);
	printf("%d %d %d %d %d\n", lives, lives, tries, takes, puts);
}

static void use_event(void)
{
	const int fd = eventfd(0, EFD_NONBLOCK);
	eventfd_t value;

	for (int i = 0; i < rounds; i++) {
		MUST(!eventfd_write(fd, 3) && eventfd_write(fd, -1ULL));
		MUST(!eventfd_read(fd, &value) && eventfd_read(fd, &value));
	}
	close(fd);
	truth("event", -1, 1, 2 * rounds, rounds, rounds);
}

static void use_system_v(void)
{
	const int queue = msgget(IPC_PRIVATE, 0600), set = semget(IPC_PRIVATE, 1, 0600);
	const int segment = shmget(IPC_PRIVATE, 4096, 0600);
	struct sembuf raise = { 0, 1, 0 }, lower = { 0, -1, IPC_NOWAIT };
	long message[2] = { 1 }, refused[2] = { 0 };

	MUST(shmget(IPC_PRIVATE, 0, 0600) < 0);
	for (int i = 0; i < rounds; i++) {
		MUST(!msgsnd(queue, message, 8, 0) && msgsnd(queue, refused, 8, 0));
		MUST(msgrcv(queue, message, 8, 0, 0) == 8 &&
		     msgrcv(queue, message, 8, 0, IPC_NOWAIT) < 0);
		MUST(!semop(set, &raise, 1) && !semop(set, &lower, 1) && semop(set, &lower, 1));
	}
	MUST(!msgctl(queue, IPC_RMID, NULL) && !semctl(set, 0, IPC_RMID));
	MUST(!shmctl(segment, IPC_RMID, NULL));
	truth("mailbox", queue, 1, 2 * rounds, rounds, rounds);
	truth("semaphore", set, 1, 2 * rounds, rounds, rounds);
	truth("shared_memory", segment, 1, 0, 0, 0);
}

static void use_message_queue(void)
{
	struct mq_attr sizes = { .mq_maxmsg = 1, .mq_msgsize = 8 };
	const mqd_t queue = mq_open("/hookwork", O_CREAT | O_RDWR | O_NONBLOCK, 0600, &sizes);
	char text[8] = "";
	struct stat status;

	MUST(!fstat(queue, &status) && mq_receive(STDOUT_FILENO, text, 8, NULL) < 0);
	for (int i = 0; i < rounds; i++) {
		MUST(!mq_send(queue, text, 8, 0) && mq_send(queue, text, 8, 0));
		MUST(mq_receive(queue, text, 8, NULL) == 8);
		MUST(mq_receive(queue, text, 8, NULL) < 0);
	}
	MUST(!mq_unlink("/hookwork") && !mq_close(queue));
	truth("message_queue", (long)status.st_ino, 1, 2 * rounds, rounds, rounds);
}

static void use_timers(void)
{
	struct sigevent notice = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGUSR1 };
	const struct itimerspec hour = { .it_value.tv_sec = 3600 }, never = { 0 };
	const int fd = timerfd_create(CLOCK_MONOTONIC, 0);
	timer_t timer;

	MUST(!timer_create(CLOCK_MONOTONIC, &notice, &timer));
	for (int i = 0; i < rounds; i++) {
		MUST(!timerfd_settime(fd, 0, &hour, NULL) && !timerfd_settime(fd, 0, &never, NULL));
		MUST(!timer_settime(timer, 0, &hour, NULL) &&
		     !timer_settime(timer, 0, &never, NULL));
	}
	MUST(!close(fd) && !timer_delete(timer));
	truth("timer", -1, 2, 0, 2 * rounds, 2 * rounds);
}

static int word;

static void *sleep_on_word(void *tid)
{
	*(pid_t *)tid = gettid();
	for (int i = 0; i < rounds; i++) {
		MUST(syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 1, NULL) < 0);
		MUST(!syscall(SYS_futex, &word, FUTEX_WAIT_PRIVATE, 0, NULL));
	}
	return NULL;
}

static void use_futex_and_thread(void)
{
	int wakes = 0;
	pthread_t thread;
	pid_t tid;

	MUST(!pthread_create(&thread, NULL, sleep_on_word, &tid));
	for (int woken = 0; woken < rounds; wakes++) {
		usleep(2000);
		woken += (int)syscall(SYS_futex, &word, FUTEX_WAKE_PRIVATE, 1);
	}
	MUST(!pthread_join(thread, NULL));
	truth("futex", (long)&word, 0, 2 * rounds, rounds, wakes);
	truth("thread", tid, 1, 0, 0, 0);
}

static long switches(void)
{
	struct rusage usage;

	getrusage(RUSAGE_THREAD, &usage);
	return usage.ru_nvcsw + usage.ru_nivcsw;
}

/* Under another name; the kernel's own counts enclose the switches made under it. */
static void nap(void)
{
	const long before = switches();

	/* Records get a new name just before the task does, so no switch may come in a rename. */
	MUST(!sched_setscheduler(0, SCHED_FIFO, &(struct sched_param){ .sched_priority = 99 }));
	prctl(PR_SET_NAME, "hooknap");
	for (int i = 0; i < rounds; i++)
		usleep(10000);
	prctl(PR_SET_NAME, "hookwork");
	printf("switches %ld\n", switches() - before);
}

int main(int argc, char **argv)
{
	const int kernel = open("/proc/hookload", O_WRONLY);
	struct stat space;

	MUST(argc == 2 && !stat("/proc/self/ns/ipc", &space));
	rounds = (int)strtol(argv[1], NULL, 10);
	printf("pid %d\nnamespace %lu\nrounds %d\n", getpid(), space.st_ino, rounds);
	use_event();
	use_system_v();
	use_message_queue();
	use_timers();
	use_futex_and_thread();
	MUST(dprintf(kernel, "objects %d", rounds) > 0);
	nap();
	return 0;
}
