// SPDX-License-Identifier: MIT
/*
 * Waits in known ways, and makes known system calls. It prints what it did as "NAME VALUE" lines.
 *   waits calls | waits spans | waits kernel DISK
 * Also: 32
 */
#include <err.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <etap.h>

#define MUST(condition) ((condition) ? (void)0 : err(1, "line %d", __LINE__))
#define PAGE 4096L

static int plain = 7, lonely, inherited;
static pid_t waiter;

static void *wait_twice(void *unused)
{
	waiter = (pid_t)syscall(SYS_gettid);
	MUST(!syscall(SYS_futex, &plain, FUTEX_WAIT_PRIVATE, 7, NULL));
	MUST(!syscall(SYS_futex, &inherited, FUTEX_LOCK_PI_PRIVATE, 0, NULL));
	return unused;
}

static int waiter_sleeps(void)
{
	char text[256] = "";
	int fd;

	snprintf(text, sizeof(text), "/proc/self/task/%d/stat", waiter);
	fd = open(text, O_RDONLY);
	MUST(read(fd, text, sizeof(text) - 1) > 0 && !close(fd));
	return strstr(text, ") S ") != NULL;
}

static void use_futexes(void)
{
	const struct timespec limit = { .tv_nsec = 20000000 };
	pthread_t thread;

	MUST(syscall(SYS_futex, &lonely, FUTEX_WAIT_PRIVATE, 1, NULL) < 0);
	MUST(syscall(SYS_futex, &lonely, FUTEX_WAIT_PRIVATE, 0, &limit) < 0);
	inherited = getpid();
	MUST(!pthread_create(&thread, NULL, wait_twice, NULL));
	while (!syscall(SYS_futex, &plain, FUTEX_WAKE_PRIVATE, 1))
		usleep(1000);
	do
		usleep(5000);
	while (!(__atomic_load_n(&inherited, __ATOMIC_RELAXED) & FUTEX_WAITERS) ||
	       !waiter_sleeps());
	MUST(!syscall(SYS_futex, &inherited, FUTEX_UNLOCK_PI_PRIVATE));
	MUST(!pthread_join(thread, NULL));
	printf("waiter %d\nplain %lu\nlonely %lu\ninherited %lu\n", waiter, (unsigned long)&plain,
	       (unsigned long)&lonely, (unsigned long)&inherited);
}

static void use_disk(const char *path)
{
	static char block[2 * PAGE] __attribute__((aligned(PAGE)));
	const int direct = open(path, O_RDWR | O_DIRECT), cached = open(path, O_RDONLY);
	volatile char *map = mmap(NULL, 1024 * PAGE, PROT_READ, MAP_SHARED, cached, 0);
	struct rusage before, after;

	MUST(map != MAP_FAILED && !madvise((void *)map, 1024 * PAGE, MADV_RANDOM));
	for (int i = 0; i < 3; i++)
		MUST(pwrite(direct, block, sizeof(block), (2000 + 8 * i) * PAGE) > 0);
	MUST(!posix_fadvise(cached, 0, 0, POSIX_FADV_DONTNEED) && !getrusage(RUSAGE_SELF, &before));
	for (int i = 0; i < 8; i++)
		(void)map[(100 + i / 2 * 100) * PAGE + 5];
	MUST(!getrusage(RUSAGE_SELF, &after));
	printf("map %lu\nmajor %ld\n", (unsigned long)map, after.ru_majflt - before.ru_majflt);
}

int main(int argc, char **argv)
{
	printf("pid %d\nparent %d\n", getpid(), getppid());
	for (int i = 0; argc == 2 && !strcmp(argv[1], "spans") && i < 3; i++) {
		ETAP_SCOPE("nap");
		usleep(1000);
	}
	use_futexes();
	if (argc == 3) {
		use_disk(argv[2]);
		return 0;
	}
	for (long i = 0; i < 5; i++)
		MUST(syscall(SYS_flock, 900 + i, 2L, 3L, 4L, 5L, 6L) < 0);
#ifdef SYS_getuid32
	syscall(SYS_getuid32);
#endif
	return 0;
}
