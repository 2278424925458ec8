// SPDX-License-Identifier: MIT
/*
 * known-waits lock|crowd|hang: waits and runs at known places, and prints "FUNCTION LINE" for each.
 * Build: -O1 -g -fno-omit-frame-pointer -fno-optimize-sibling-calls -rdynamic
 */
#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#define IDLERS 400
#define HERE(call) (dprintf(STDOUT_FILENO, "%s %d\n", __func__, __LINE__), (void)(call))
#define KEPT __attribute__((noipa))

KEPT void exported_caller(void);

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_barrier_t crowd;
static sem_t last_word;
static volatile bool is_held, is_wanted;
static volatile pid_t idlers[IDLERS];

static void until_asleep(pid_t tid)
{
	char path[64], text[256] = "";

	snprintf(path, sizeof(path), "/proc/self/task/%d/stat", tid);
	while (!strstr(text, ") S ")) {
		FILE *file = fopen(path, "re");

		text[fread(text, 1, sizeof(text) - 1, file)] = 0;
		fclose(file);
	}
}

static KEPT void nap_with_lock(void)
{
	HERE(usleep(400000));
}

static KEPT void *holder(void *unused)
{
	pthread_mutex_lock(&lock);
	is_held = true;
	while (!is_wanted)
		continue;
	until_asleep(getpid());
	nap_with_lock();
	pthread_mutex_unlock(&lock);
	return unused;
}

static KEPT void take_lock(void)
{
	HERE((is_wanted = true, pthread_mutex_lock(&lock)));
}

KEPT void exported_caller(void)
{
	HERE(take_lock());
}

static KEPT void burn(void)
{
	while (clock() < CLOCKS_PER_SEC / 4)
		for (volatile int i = 0; i < 1000000;)
			i = i + 1;
}

static KEPT void compute(void)
{
	HERE(burn());
}

static KEPT void *idle(void *slot)
{
	*(volatile pid_t *)slot = gettid();
	pthread_barrier_wait(&crowd);
	return NULL;
}

static KEPT void *victim(void *slot)
{
	*(volatile pid_t *)slot = gettid();
	HERE(sem_wait(&last_word));
	return NULL;
}

/* The victim wakes just after all the idlers have. */
static void wake_a_crowd(void)
{
	static pthread_t threads[IDLERS];
	pthread_attr_t small;

	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, 1 << 17);
	pthread_barrier_init(&crowd, NULL, IDLERS);
	sem_init(&last_word, 0, 0);
	for (int i = 0; i < IDLERS; i++)
		pthread_create(&threads[i], &small, i ? idle : victim, (void *)&idlers[i]);
	for (int i = 0; i < IDLERS; i++)
		while (!idlers[i])
			continue;
	until_asleep(idlers[0]);
	usleep(50000);
	pthread_barrier_wait(&crowd);
	for (int i = 1; i < IDLERS; i++)
		pthread_join(threads[i], NULL);
	sem_post(&last_word);
	pthread_join(threads[0], NULL);
}

static KEPT void hang(void)
{
	HERE(pause());
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc > 1 && !strcmp(argv[1], "crowd")) {
		wake_a_crowd();
	} else if (argc > 1 && !strcmp(argv[1], "hang")) {
		hang();
	} else {
		compute();
		pthread_create(&thread, NULL, holder, NULL);
		while (!is_held)
			continue;
		exported_caller();
		pthread_join(thread, NULL);
	}
	return 0;
}
