/* SPDX-License-Identifier: MIT */
/* What a unit test includes: Check, and TEST(), which needs no list of tests. */
#ifndef TESTS_UNIT_H
#define TESTS_UNIT_H

#include <check.h>
#include <stdint.h>

void unit_add(const TTest *test);

/* For Check's fixtures and loops, a file may define this as well as, or in place of, TEST()s. */
Suite *test_suite(void);

/* Random numbers that repeat: each test starts from $ETAP_TEST_SEED, or 1. */
uint64_t unit_random(void);

/* Each test runs in a process of its own, in a scratch folder. */
#define TEST(name)                                                \
	static void name##_body(void);                            \
	START_TEST(name)                                          \
	{                                                         \
		name##_body();                                    \
	}                                                         \
	END_TEST                                                  \
	__attribute__((constructor)) static void name##_add(void) \
	{                                                         \
		unit_add(name);                                   \
	}                                                         \
	static void name##_body(void)

#endif
