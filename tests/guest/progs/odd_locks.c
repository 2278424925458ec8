// SPDX-License-Identifier: MIT
/* Unusual uses of locks. Its argument picks the scene. */
#include <errno.h>
#include <linux/filter.h>
#include <linux/futex.h>
#include <linux/seccomp.h>
#include <pthread.h>
#include <semaphore.h>
#include <stddef.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

#define SITE static __attribute__((noinline, noclone, no_icf))
#define SHOW(call) (errno = 0, result = (call), printf("%s: %d, errno %d\n", #call, result, errno))
#define NAP_NS 20000000

static pthread_mutex_t first_lock, second_lock;
static pthread_barrier_t both_hold;

static void *die_holding(void *mutex)
{
	pthread_mutex_lock(mutex);
	return NULL;
}

#ifdef __x86_64__
/* glibc's first conditions are one pointer, to memory of its own. */
__asm__(".symver old_timedwait, pthread_cond_timedwait@GLIBC_2.2.5");
int old_timedwait(void **condition, pthread_mutex_t *mutex, const struct timespec *until);
#endif

/* Prints what each call gives, which must be the same under any tool. */
static void show_results(void)
{
	const struct timespec past = { 1, 0 }, malformed = { 1, -1 };
	pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
	pthread_mutex_t robust, checked = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
	pthread_mutexattr_t attributes;
	void *old_condition[8] = { NULL };
	pthread_t thread;
	int result;

	pthread_mutexattr_init(&attributes);
	pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
	pthread_mutex_init(&robust, &attributes);
	pthread_create(&thread, NULL, die_holding, &robust);
	pthread_join(thread, NULL);
	SHOW(pthread_mutex_lock(&robust));
	SHOW(pthread_mutex_unlock(&robust));
	SHOW(pthread_mutex_lock(&robust));
	SHOW(pthread_mutex_lock(&robust));
	SHOW(pthread_mutex_timedlock(&robust, &past));
	SHOW(pthread_mutex_clocklock(&checked, CLOCK_PROCESS_CPUTIME_ID, &past));
	SHOW(pthread_mutex_timedlock(&checked, &malformed));
	SHOW(pthread_mutex_lock(&checked));
	SHOW(pthread_rwlock_timedrdlock(&rwlock, &malformed));
	SHOW(pthread_rwlock_clockwrlock(&rwlock, CLOCK_PROCESS_CPUTIME_ID, &past));
	SHOW(pthread_rwlock_wrlock(&rwlock));
	SHOW(pthread_rwlock_rdlock(&rwlock));
#ifdef __x86_64__
	SHOW(old_timedwait(old_condition, &checked, &past));
#endif
	printf("beyond the old condition: %p\n", old_condition[1]);
}

static inline __attribute__((always_inline)) void wait_as_rust_does(uint32_t *word, uint32_t value)
{
	struct timespec until;

	clock_gettime(CLOCK_MONOTONIC, &until);
	until.tv_sec += (until.tv_nsec + NAP_NS) / 1000000000;
	until.tv_nsec = (until.tv_nsec + NAP_NS) % 1000000000;
	*word = value;
	while (syscall(SYS_futex, word, FUTEX_WAIT_BITSET_PRIVATE, value, &until, NULL, ~0) &&
	       errno != ETIMEDOUT)
		;
}

/* A writer waits at a count, as a condition does; only its function's name tells them apart. */
SITE void write_contended(void)
{
	static uint32_t writers_turn;

	wait_as_rust_does(&writers_turn, 0);
}

static void wait_like_rust(void)
{
	static uint32_t readers_state, condition_count, parked;

	wait_as_rust_does(&readers_state, 0x7fffffff);
	write_contended();
	for (uint32_t count = 0; count < 5; count++)
		wait_as_rust_does(&condition_count, count);
	wait_as_rust_does(&parked, UINT32_MAX);
}

SITE void *lock_backwards(void *unused)
{
	pthread_setname_np(pthread_self(), "backwards");
	pthread_mutex_lock(&second_lock);
	pthread_barrier_wait(&both_hold);
	pthread_mutex_lock(&first_lock);
	return unused;
}

static void deadlock(void)
{
	pthread_t thread;

	pthread_barrier_init(&both_hold, NULL, 2);
	pthread_mutex_lock(&first_lock);
	pthread_create(&thread, NULL, lock_backwards, NULL);
	pthread_barrier_wait(&both_hold);
	pthread_mutex_lock(&second_lock);
}

/* A thread waits until a line of input comes, and then idles. */
static void hold_until_input(void)
{
	pthread_t thread;

	pthread_mutex_lock(&first_lock);
	pthread_create(&thread, NULL, die_holding, &first_lock);
	getchar();
	pthread_mutex_unlock(&first_lock);
	pthread_join(thread, NULL);
	puts("released");
	fflush(stdout);
	getchar();
}

/* From here on, the process is killed for an ioctl. */
static void forbid_ioctl(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ioctl, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_KILL_PROCESS),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};

	if (prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &(struct sock_fprog){ 4, rules }))
		abort();
}

/* Makes enough records to fill a staging page. */
static void work_and_start(char **next_program)
{
	for (int i = 0; i < 2000; i++) {
		pthread_mutex_lock(&first_lock);
		free(*(void *volatile *)&(void *){ malloc(8) });
		pthread_mutex_unlock(&first_lock);
	}
	if (*next_program) {
		execvp(*next_program, next_program);
		abort();
	}
}

/* No holder is known of a semaphore. */
static void stick(void)
{
	static sem_t never_posted;

	sem_init(&never_posted, 0, 0);
	sem_wait(&never_posted);
}

int main(int argc, char **argv)
{
	const char *scene = argc > 1 ? argv[1] : "";

	if (!strcmp(scene, "results"))
		show_results();
	else if (!strcmp(scene, "rust"))
		wait_like_rust();
	else if (!strcmp(scene, "deadlock"))
		deadlock();
	else if (!strcmp(scene, "stick"))
		stick();
	else if (!strcmp(scene, "confine"))
		forbid_ioctl();
	else if (!strcmp(scene, "hold"))
		hold_until_input();
	if (!strcmp(scene, "confine") || !strcmp(scene, "work"))
		work_and_start(argv + 2);
	return 0;
}
