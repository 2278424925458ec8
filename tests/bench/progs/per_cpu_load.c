// SPDX-License-Identifier: MIT
/*
 * per_cpu_load CPUS PAUSE_MS: on each of the first CPUS, one thread records events, and passes a
 * byte through a pipe of its own after every 16. It pauses after each lap. Prints the nanoseconds
 * of the median lap: an emulator that counts instructions runs one CPU at a time, and adds the
 * others' turns to a few laps.
 */
#include <pthread.h>
#include <sched.h>
#include <unistd.h>

#include <etap.h>

#include "probe_loop.h"

#define MAX_CPUS 64
#define LAPS 32
#define LAP_EVENTS 4096

static uint64_t laps[MAX_CPUS * LAPS];
static useconds_t pause_us;
static __thread int ends[2];

static void lap(uint64_t count)
{
	char byte = 0;

	for (uint64_t i = 0; i < count; i++) {
		ETAP_EVENT("bench", ETAP_U64("a", i), ETAP_U64("b", count));
		if (i % 16 == 0 && (write(ends[1], &byte, 1) != 1 || read(ends[0], &byte, 1) != 1))
			abort();
	}
}

static void *work(void *cpu)
{
	const struct probe_loop loop = { "lap", lap };
	cpu_set_t set;

	CPU_ZERO(&set);
	CPU_SET((uintptr_t)cpu, &set);
	if (sched_setaffinity(0, sizeof(set), &set) || pipe(ends))
		abort();
	for (int i = 0; i < LAPS; i++) {
		laps[(uintptr_t)cpu * LAPS + i] = probe_loop_time(&loop, LAP_EVENTS);
		if (pause_us)
			usleep(pause_us);
	}
	return NULL;
}

static int by_value(const void *a, const void *b)
{
	const uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;

	return (x > y) - (x < y);
}

int main(int argc, char **argv)
{
	const uint64_t cpus = argc == 3 ? strtoull(argv[1], NULL, 10) : 0;
	pthread_t threads[MAX_CPUS];

	if (!cpus || cpus > MAX_CPUS)
		return 2;
	pause_us = strtoul(argv[2], NULL, 10) * 1000;
	for (uintptr_t cpu = 0; cpu < cpus; cpu++)
		pthread_create(&threads[cpu], NULL, work, (void *)cpu);
	for (uintptr_t cpu = 0; cpu < cpus; cpu++)
		pthread_join(threads[cpu], NULL);
	qsort(laps, cpus * LAPS, sizeof(*laps), by_value);
	printf("%llu\n", (unsigned long long)laps[cpus * LAPS / 2]);
	return 0;
}
