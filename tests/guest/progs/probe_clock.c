// SPDX-License-Identifier: MIT
/* Prints, for each of its records, the time just before and just after it, and the CPU. */
#include <sched.h>
#include <time.h>

#include <etap.h>

#include "expect.h"

static long long now(void)
{
	struct timespec time;

	clock_gettime(CLOCK_MONOTONIC, &time);
	return time.tv_sec * 1000000000LL + time.tv_nsec;
}

/* With a name of a clocksource, it makes the kernel change to it halfway. */
int main(int argc, char **argv)
{
	for (int n = 0; n < 3000; n++) {
		const int cpu = n / 100 % 2;
		long long before, after;

		if (n % 100 == 0) {
			cpu_set_t set;

			CPU_ZERO(&set);
			CPU_SET(cpu, &set);
			EXPECT_EQUAL(sched_setaffinity(0, sizeof(set), &set), 0);
			usleep(30000);
		}
		if (n == 1500 && argc > 1) {
			FILE *const file = fopen(
				"/sys/devices/system/clocksource/clocksource0/current_clocksource",
				"w");

			EXPECT(file && fputs(argv[1], file) >= 0 && !fclose(file));
		}
		before = now();
		ETAP_EVENT("tick", ETAP_U64("n", n));
		after = now();
		printf("%lld %lld %d\n", before, after, cpu);
	}
	return 0;
}
