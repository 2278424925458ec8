// SPDX-License-Identifier: MIT
/* stream-flood THREADS COUNT: each thread, named flood-N, emits COUNT numbered events. */
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

#include <etap.h>

#include "stream-flood.h"

static uint64_t count;

static void *flood(void *argument)
{
	uint64_t thread = (uintptr_t)argument;
	char name[16];

	snprintf(name, sizeof(name), "flood-%d", (int)thread);
	pthread_setname_np(pthread_self(), name);
	for (uint64_t n = 0; n < count; n++)
		ETAP_EVENT("flood", ETAP_U64("thread", thread), ETAP_U64("n", n),
			   ETAP_HEX("check", flood_check(thread, n)));
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[FLOOD_MAX_THREADS];
	uintptr_t nr_threads = argc == 3 ? strtoul(argv[1], NULL, 10) : 0;

	if (!nr_threads || nr_threads > FLOOD_MAX_THREADS || etap_connect())
		return 2;
	count = strtoull(argv[2], NULL, 10);
	for (uintptr_t i = 0; i < nr_threads; i++) {
		if (pthread_create(&threads[i], NULL, flood, (void *)i))
			return 1;
	}
	for (uintptr_t i = 0; i < nr_threads; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
