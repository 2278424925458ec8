// SPDX-License-Identifier: MIT
/* The main() of every unit test. */
#include <stdlib.h>

#include "unit.h"

#pragma weak test_suite

#define SECONDS_PER_TEST "120"

static TCase *added;
static uint64_t random_state = 1;

void unit_add(const TTest *test)
{
	if (!added) {
		setenv("CK_DEFAULT_TIMEOUT", SECONDS_PER_TEST, 0);
		added = tcase_create("tests");
	}
	tcase_add_test(added, test);
}

uint64_t unit_random(void)
{
	uint64_t x = random_state += 0x9e3779b97f4a7c15;

	x = (x ^ x >> 30) * 0xbf58476d1ce4e5b9;
	x = (x ^ x >> 27) * 0x94d049bb133111eb;
	return x ^ x >> 31;
}

int main(void)
{
	const char *seed = getenv("ETAP_TEST_SEED");
	SRunner *runner;
	Suite *suite;
	int failed;

	if (seed)
		random_state = strtoull(seed, NULL, 0);
	setenv("CK_DEFAULT_TIMEOUT", SECONDS_PER_TEST, 0);
	suite = test_suite ? test_suite() : suite_create("unit");
	if (added)
		suite_add_tcase(suite, added);
	runner = srunner_create(suite);
	srunner_run_all(runner, CK_ENV);
	failed = srunner_ntests_failed(runner) || !srunner_ntests_run(runner);
	srunner_free(runner);
	return failed;
}
