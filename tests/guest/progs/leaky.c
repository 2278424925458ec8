// SPDX-License-Identifier: MIT
/*
 * Leaks known amounts, in each way that memory can be had. Its first argument picks the scene.
 * Build: -fno-builtin -fno-optimize-sibling-calls -Wno-use-after-free
 * Also: 32
 */
#include <dlfcn.h>
#include <malloc.h>
#include <pthread.h>
#include <signal.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define SCENE static __attribute__((noinline, noclone, no_icf)) void
#define THREADS 4
#define SLOTS 64

static void *volatile sink;
static volatile size_t too_much = SIZE_MAX / 2;
static long rounds;

SCENE by_malloc(void)
{
	for (int i = 0; i < 3; i++)
		sink = malloc(1001); /* planted */
}

SCENE by_calloc(void)
{
	sink = calloc(7, 11);
}

SCENE by_realloc(void)
{
	sink = realloc(realloc(NULL, 10), 300001);
	sink = reallocarray(sink, 5, 1000);
}

SCENE by_failed_realloc(void)
{
	void *block = malloc(555);

	if (realloc(block, too_much) || malloc(too_much) || calloc(too_much, 4))
		abort();
	sink = block;
}

SCENE by_alignment(void)
{
	void *block;

	sink = posix_memalign(&block, 64, 100) ? NULL : block;
	sink = aligned_alloc(128, 256);
	sink = memalign(32, 33);
	sink = valloc(9);
}

SCENE by_strdup(void)
{
	sink = strdup("twelve bytes");
}

SCENE at_peak(void)
{
	sink = malloc(5000000);
	free(sink);
}

static void on_signal(int number)
{
	(void)number;
	sink = malloc(41);
}

SCENE by_signal(void)
{
	signal(SIGUSR1, on_signal);
	raise(SIGUSR1);
}

SCENE by_child(void)
{
	if (!fork()) {
		sink = malloc(2222);
		exit(0);
	}
	wait(NULL);
}

static void plant(void)
{
	by_malloc();
	by_calloc();
	by_realloc();
	by_failed_realloc();
	by_alignment();
	by_strdup();
	by_signal();
	at_peak();
	/* Its buffer is libc's to free, and must be written once. */
	printf("planted\n");
}

/* Threads free each other's blocks, so addresses change hands all the time. */
static void *churn(void *unused)
{
	static void *slots[SLOTS];

	for (long i = 0; i < rounds; i++)
		free(__atomic_exchange_n(&slots[i % SLOTS], malloc(24), __ATOMIC_ACQ_REL));
	return unused;
}

static void flood(void)
{
	pthread_t threads[THREADS];

	for (int i = 0; i < THREADS; i++)
		pthread_create(&threads[i], NULL, churn, NULL);
	for (int i = 0; i < THREADS; i++)
		pthread_join(threads[i], NULL);
}

/* The second plug-in lands where the first one was. */
static void load_plugins(char **paths)
{
	for (; *paths; paths++) {
		void *plugin = dlopen(*paths, RTLD_NOW);

		if (!plugin)
			abort();
		((void (*)(void))dlsym(plugin, "leak"))();
		dlclose(plugin);
	}
}

int main(int argc, char **argv)
{
	const char *scene = argc > 1 ? argv[1] : "plant";

	if (!strcmp(scene, "plant")) {
		plant();
	} else if (!strcmp(scene, "family")) {
		by_child();
		by_calloc();
		execl("/proc/self/exe", "leaky", "killed", NULL);
	} else if (!strcmp(scene, "killed")) {
		by_malloc();
		raise(SIGKILL);
	} else if (!strcmp(scene, "flood")) {
		rounds = atol(argv[2]);
		flood();
	} else if (!strcmp(scene, "plugins")) {
		load_plugins(argv + 2);
	} else if (!strcmp(scene, "drip")) {
		/* Leaks once for each byte of input, and answers it. */
		for (char byte; read(0, &byte, 1) == 1 && (by_calloc(), write(1, "\n", 1) == 1);)
			;
	}
	return 0;
}
