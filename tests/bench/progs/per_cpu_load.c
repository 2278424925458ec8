// SPDX-License-Identifier: MIT
/*
 * On each of the first N CPUs, one thread records a fixed number of events, and passes a byte
 * through a pipe of its own after every 16. Prints the nanoseconds of it all.
 */
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <etap.h>

#include "probe_loop.h"

static uint64_t events_each;

static void *work(void *cpu)
{
	cpu_set_t set;
	char byte = 0;
	int ends[2];

	CPU_ZERO(&set);
	CPU_SET((uintptr_t)cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set) || pipe(ends))
		abort();
	for (uint64_t i = 0; i < events_each; i++) {
		ETAP_EVENT("bench", ETAP_U64("a", i), ETAP_U64("b", events_each));
		if (i % 16 == 0 && (write(ends[1], &byte, 1) != 1 || read(ends[0], &byte, 1) != 1))
			abort();
	}
	return NULL;
}

static void run(uint64_t cpus)
{
	pthread_t threads[64];

	for (uintptr_t cpu = 0; cpu < cpus; cpu++)
		pthread_create(&threads[cpu], NULL, work, (void *)cpu);
	for (uintptr_t cpu = 0; cpu < cpus; cpu++)
		pthread_join(threads[cpu], NULL);
}

int main(int argc, char **argv)
{
	const struct probe_loop loop = { "load", run };
	const uint64_t cpus = argc == 3 ? strtoull(argv[1], NULL, 10) : 0;

	if (!cpus || cpus > 64)
		return 2;
	events_each = strtoull(argv[2], NULL, 10);
	printf("%llu\n", (unsigned long long)probe_loop_time(&loop, cpus));
	return 0;
}
