/* SPDX-License-Identifier: MIT */
/* The loop in which ETAP's probes and their peers are timed alike. */
#ifndef BENCH_PROBE_LOOP_H
#define BENCH_PROBE_LOOP_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define PROBE_LOOP(name, statement)                                \
	static __attribute__((noinline)) void name(uint64_t count) \
	{                                                          \
		for (uint64_t i = 0; i < count; i++) {             \
			__asm__ volatile("" : : : "memory");       \
			statement;                                 \
		}                                                  \
	}

struct probe_loop {
	const char *name;
	void (*run)(uint64_t count);
};

static inline uint64_t probe_loop_time(const struct probe_loop *loop, uint64_t count)
{
	struct timespec start, end;

	clock_gettime(CLOCK_MONOTONIC, &start);
	loop->run(count);
	clock_gettime(CLOCK_MONOTONIC, &end);
	return (end.tv_sec - start.tv_sec) * 1000000000 + end.tv_nsec - start.tv_nsec;
}

/* Arguments: a loop's name and a count. Prints the mean; with a third, the worst single probe. */
static inline int probe_loop_main(int argc, char **argv, const struct probe_loop *loop)
{
	const uint64_t count = argc > 2 ? strtoull(argv[2], NULL, 10) : 0;
	uint64_t worst = 0;

	while (count && loop->name && strcmp(loop->name, argv[1]) != 0)
		loop++;
	if (!count || !loop->name)
		return 2;
	loop->run(1000);
	if (argc == 3) {
		printf("%.2f\n", (double)probe_loop_time(loop, count) / (double)count);
		return 0;
	}
	for (uint64_t i = 0; i < count; i++) {
		const uint64_t time = probe_loop_time(loop, 1);

		worst = time > worst ? time : worst;
	}
	printf("%llu\n", (unsigned long long)worst);
	return 0;
}

#endif
