// SPDX-License-Identifier: MIT
/*
 * Plants waits for locks, and prints by its own clock what they came to. Its first argument picks
 * the scene. A holder lets go only when its waiters sleep, so the counts are certain.
 * Build: -fno-optimize-sibling-calls
 */
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define SITE static __attribute__((noinline, noclone, no_icf))
#define WAITERS 3
#define ROUNDS 4

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_mutex_t other_lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_rwlock_t config_lock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_cond_t work_ready = PTHREAD_COND_INITIALIZER;
static uint32_t hand_made = 1;
static uint64_t waited;
static bool done;
static long count;

struct waiter {
	pthread_t thread;
	void (*work)(void);
	const char *name;
	pid_t tid;
};

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

static void *run(void *argument)
{
	struct waiter *waiter = argument;

	pthread_setname_np(pthread_self(), waiter->name);
	__atomic_store_n(&waiter->tid, gettid(), __ATOMIC_RELEASE);
	waiter->work();
	return NULL;
}

static bool is_in_futex(pid_t tid)
{
	char path[64], text[32] = "";
	int fd;

	snprintf(path, sizeof(path), "/proc/self/task/%d/syscall", tid);
	fd = open(path, O_RDONLY);
	if (fd >= 0 && (read(fd, text, sizeof(text) - 1) < 0 || close(fd)))
		abort();
	return atol(text) == SYS_futex;
}

static void start(struct waiter *waiter, const char *name, void (*work)(void))
{
	*waiter = (struct waiter){ .work = work, .name = name };
	pthread_create(&waiter->thread, NULL, run, waiter);
	do
		usleep(1000);
	while (!is_in_futex(__atomic_load_n(&waiter->tid, __ATOMIC_ACQUIRE)));
}

SITE void serve(void)
{
	const uint64_t before = now();

	pthread_mutex_lock(&table_lock); /* waits here */
	waited += now() - before;
	pthread_mutex_unlock(&table_lock);
}

SITE void compact(void)
{
	struct waiter waiters[WAITERS];

	pthread_mutex_lock(&table_lock); /* holds here */
	for (int i = 0; i < WAITERS; i++)
		start(&waiters[i], "server", serve);
	usleep(100000);
	pthread_mutex_unlock(&table_lock);
	for (int i = 0; i < WAITERS; i++)
		pthread_join(waiters[i].thread, NULL);
}

SITE void reload(void)
{
	pthread_rwlock_wrlock(&config_lock);
	pthread_rwlock_unlock(&config_lock);
}

SITE void read_config(void)
{
	struct waiter writer;

	pthread_rwlock_rdlock(&config_lock);
	start(&writer, "reloader", reload);
	pthread_rwlock_unlock(&config_lock);
	pthread_join(writer.thread, NULL);
}

SITE void wait_by_hand(void)
{
	while (__atomic_load_n(&hand_made, __ATOMIC_ACQUIRE))
		syscall(SYS_futex, &hand_made, FUTEX_WAIT_PRIVATE, 1, NULL);
}

SITE void idle(void)
{
	pthread_mutex_lock(&other_lock);
	while (!done)
		pthread_cond_wait(&work_ready, &other_lock);
	pthread_mutex_unlock(&other_lock);
}

static void plant(void)
{
	struct waiter idler, by_hand;

	start(&idler, "idler", idle);
	for (int i = 0; i < ROUNDS; i++)
		compact();
	read_config();
	start(&by_hand, "by-hand", wait_by_hand);
	__atomic_store_n(&hand_made, 0, __ATOMIC_RELEASE);
	syscall(SYS_futex, &hand_made, FUTEX_WAKE_PRIVATE, 1);
	pthread_join(by_hand.thread, NULL);
	pthread_mutex_lock(&other_lock);
	done = true;
	pthread_mutex_unlock(&other_lock);
	pthread_cond_signal(&work_ready);
	pthread_join(idler.thread, NULL);
	fprintf(stderr, "waited %ju\n", (uintmax_t)waited);
}

SITE void never_let_go(void)
{
	struct waiter waiter;

	pthread_mutex_lock(&table_lock);
	start(&waiter, "stuck", serve);
	raise(SIGKILL);
}

static void hammer(void)
{
	for (long i = 0; i < count; i++) {
		pthread_mutex_lock(&table_lock);
		pthread_mutex_unlock(&table_lock);
	}
}

int main(int argc, char **argv)
{
	struct waiter helper;

	pthread_setname_np(pthread_self(), "compactor");
	if (argc == 1) {
		plant();
	} else if (!strcmp(argv[1], "deadlock")) {
		never_let_go();
	} else {
		count = atol(argv[1]);
		pthread_mutex_lock(&table_lock);
		start(&helper, "hammer", hammer);
		pthread_mutex_unlock(&table_lock);
		hammer();
		pthread_join(helper.thread, NULL);
	}
	return 0;
}
