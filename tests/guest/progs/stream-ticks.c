// SPDX-License-Identifier: MIT
/*
 * stream-ticks NAME COUNT: takes NAME as its thread's name, then emits user.tick COUNT times, 10 ms
 * apart, each inside a span and with the clock as it stood before. Prints its pid.
 * stream-ticks --delays COUNT: emits one tick for each line that it reads, which is to be the
 * tick before as a follower printed it, and prints each delay in microseconds.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#include <etap.h>

static uint64_t now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000ULL + time.tv_nsec;
}

static int measure_delays(long count)
{
	char line[512];

	for (long n = 0; n < count; n++) {
		uint64_t before;

		/* Not in step with the follower's rounds. */
		usleep(n * 7919 % 25000);
		before = now();
		ETAP_EVENT("ping");
		if (!fgets(line, sizeof(line), stdin))
			return 1;
		printf("%lu\n", (unsigned long)((now() - before) / 1000));
	}
	return 0;
}

int main(int argc, char **argv)
{
	long count = argc == 3 ? strtol(argv[2], NULL, 10) : 0;

	if (!count || etap_connect())
		return 2;
	if (!strcmp(argv[1], "--delays"))
		return measure_delays(count);
	prctl(PR_SET_NAME, argv[1]);
	for (long n = 0; n < count; n++) {
		uint64_t before = now();

		ETAP_BEGIN("nap");
		ETAP_EVENT("tick", ETAP_U64("before", before), ETAP_STR("name", argv[1]));
		usleep(10000);
		ETAP_END("nap");
	}
	printf("%d\n", getpid());
	return 0;
}
