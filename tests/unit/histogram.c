// SPDX-License-Identifier: MIT
/* Percentiles, against a sorted array. */
#include <stdlib.h>

#include "util/histogram.h"
#include "unit.h"

static int ascending(const void *a, const void *b)
{
	uint64_t x = *(const uint64_t *)a, y = *(const uint64_t *)b;

	return (x > y) - (x < y);
}

TEST(percentiles_are_within_their_bound)
{
	for (int round = 0; round < 100; round++) {
		struct histogram histogram = { 0 };
		int count = unit_random() % 500 + 1, spread = unit_random() % 64 + 1;
		uint64_t values[500];

		for (int i = 0; i < count; i++) {
			values[i] = unit_random() >> (63 - unit_random() % spread);
			histogram_add(&histogram, values[i]);
		}
		qsort(values, count, sizeof(*values), ascending);
		for (int percent = 1; percent < 100; percent += 7) {
			uint64_t truth = values[(percent * count + 99) / 100 - 1];
			uint64_t got = histogram_percentile(&histogram, percent);

			ck_assert_uint_le(got > truth ? got - truth : truth - got, truth / 64);
		}
		ck_assert_uint_eq(histogram_percentile(&histogram, 0), values[0]);
		ck_assert_uint_eq(histogram_percentile(&histogram, 100), values[count - 1]);
		histogram_free(&histogram);
	}
}
