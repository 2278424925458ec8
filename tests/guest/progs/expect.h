/* SPDX-License-Identifier: MIT */
/* Checks for helper programs: a failed one names its line and ends the program. */
#ifndef TESTS_EXPECT_H
#define TESTS_EXPECT_H

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static inline void expect_equal_at(long long got, long long wanted, const char *what, int line)
{
	if (got == wanted)
		return;
	fprintf(stderr, "line %d: %s is %lld, not %lld (errno: %s)\n", line, what, got, wanted,
		strerror(errno));
	_exit(1);
}

#define EXPECT_EQUAL(got, wanted) expect_equal_at((got), (wanted), #got, __LINE__)
#define EXPECT(condition) expect_equal_at(!!(condition), 1, #condition, __LINE__)
/* The call must fail with this errno. */
#define EXPECT_ERRNO(call, wanted) expect_equal_at((call) < 0 ? errno : 0, wanted, #call, __LINE__)

struct scenario {
	const char *name;
	void (*run)(void);
};

#define RUN_SCENARIO(name, scenarios) \
	run_scenario(name, scenarios, sizeof(scenarios) / sizeof((scenarios)[0]))

static inline int run_scenario(const char *name, const struct scenario *scenarios, size_t count)
{
	for (size_t i = 0; name && i < count; i++) {
		if (!strcmp(name, scenarios[i].name)) {
			scenarios[i].run();
			return 0;
		}
	}
	fprintf(stderr, "no such scenario\n");
	return 2;
}

#endif
