// SPDX-License-Identifier: MIT
/*
 * Burns CPU in known places, for the profiler to find: prof_work MODE MILLISECONDS.
 * Build: -fomit-frame-pointer -fno-optimize-sibling-calls
 * Also: 32
 */
#include <signal.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#ifdef __clang__
#define APART __attribute__((noinline))
#else
#define APART __attribute__((noipa))
#endif
#define TURNS 200000

static long long budget;

static long long cpu_ns(void)
{
	struct timespec now;

	clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
	return now.tv_sec * 1000000000LL + now.tv_nsec;
}

/* It refers to nothing outside itself, so a copy of it runs anywhere. */
static inline __attribute__((always_inline)) void inlined_loop(long turns)
{
	for (volatile long i = 0; i < turns; i = i + 1) /* the hot line */
		continue;
}

#define SPINNER(name)                      \
	static APART void name(long turns) \
	{                                  \
		inlined_loop(turns);       \
	}

SPINNER(seventy)
SPINNER(thirty)
SPINNER(movable)
SPINNER(in_handler)
SPINNER(in_comparison)
SPINNER(too_deep)
SPINNER(brief)
static void rust(long turns) __asm__("_ZN5shelf4tidy17h0123456789abcdefE");
static void cplusplus(long turns) __asm__("_ZN4shop4CartIiE5totalEl");
SPINNER(rust)
SPINNER(cplusplus)

static APART void spend(void (*spinner)(long turns))
{
	for (long long end = cpu_ns() + budget; cpu_ns() < end;)
		spinner(TURNS);
}

/* Rounds vary in length, so that they cannot keep step with the sampling. */
static APART void split(void)
{
	long long spent[2] = { 0 }, before = cpu_ns();

	while (spent[0] + spent[1] < budget) {
		long turns = TURNS / 2 + random() % TURNS;
		long long between;

		seventy(7 * turns);
		between = cpu_ns();
		spent[0] += between - before;
		thirty(3 * turns);
		before = cpu_ns();
		spent[1] += before - between;
	}
	printf("%lld %lld\n", spent[0], spent[1]);
}

static void handler(int signal)
{
	(void)signal;
	spend(in_handler);
}

static int comparison(const void *a, const void *b)
{
	spend(in_comparison);
	return a != b;
}

static APART void under_large_frame(void)
{
	volatile char room[100000];

	for (size_t i = 0; i < sizeof(room); i += 1000)
		room[i] = 0;
	spend(too_deep);
}

static APART void stacks(void)
{
	signal(SIGUSR1, handler);
	raise(SIGUSR1);
	qsort((int[]){ 1, 2 }, 2, sizeof(int), comparison);
	under_large_frame();
	spend(rust);
	spend(cplusplus);
}

/* NOLINTNEXTLINE(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): the linker's. */
extern const char __executable_start[], etext[];

/* Copies the program's code to anonymous memory, and returns how far away that is. */
static ptrdiff_t copy_code(void)
{
	size_t size = (size_t)(etext - __executable_start);
	char *copy = mmap(NULL, size, PROT_READ | PROT_WRITE | PROT_EXEC,
			  MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	memcpy(copy, __executable_start, size);
	__builtin___clear_cache(copy, copy + size);
	return copy - __executable_start;
}

/* Both of these stay until their input ends, so that their files can still be read. */
static void jit(void)
{
	char *code = (char *)movable + copy_code(), path[64];
	FILE *map;

	snprintf(path, sizeof(path), "/tmp/perf-%d.map", getpid());
	map = fopen(path, "a");
	fprintf(map, "%lx 80 replaced\n%lx 80 JS:<b>jitted</b>; \033[31m\r\n", (long)code,
		(long)code);
	fclose(map);
	spend((void (*)(long))code);
	/* Stacks end at generated code, so only these samples are sure to show the program. */
	budget /= 5;
	spend(brief);
	puts("done");
	fflush(stdout);
	getchar();
}

static void copied(void)
{
	ptrdiff_t distance = copy_code();

	printf("%lu\n", (unsigned long)(__executable_start + distance));
	fflush(stdout);
	getchar();
	spend((void (*)(long))((char *)movable + distance));
}

static void brief_processes(char *self, long count)
{
	while (count--) {
		if (!vfork()) { /* NOLINT(clang-analyzer-security.insecureAPI.vfork) */
			execl("/proc/self/exe", self, "brief", "5", NULL);
			_exit(1);
		}
		wait(NULL);
	}
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	budget = strtoll(argv[2], NULL, 10) * 1000000;
	if (!strcmp(argv[1], "split"))
		split();
	else if (!strcmp(argv[1], "stacks"))
		stacks();
	else if (!strcmp(argv[1], "jit"))
		jit();
	else if (!strcmp(argv[1], "copied"))
		copied();
	else if (!strcmp(argv[1], "many"))
		brief_processes(argv[0], strtol(argv[2], NULL, 10));
	else
		spend(brief);
	return 0;
}
