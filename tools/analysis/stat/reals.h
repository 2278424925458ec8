/* SPDX-License-Identifier: MIT */
/* The distribution of a counter's values, which may be negative, fractions or huge. */
#ifndef ETAP_ANALYSIS_STAT_REALS_H
#define ETAP_ANALYSIS_STAT_REALS_H

#include "trace/map.h"

/* Zeroed, it is empty. A long double holds any 64-bit integer exactly. */
struct reals {
	uint64_t count;
	long double sum, min, max;
	long double mean, squares; /* the latter of the distances from the mean */
	struct map buckets; /* a value's sign, exponent and first bits -> struct bucket */
};

/* Leaves out NaN and the infinities. */
void reals_add(struct reals *reals, long double value);
/* By nearest rank, within 1.6%; @percent is from 0 to 100. 0 if there are no values. */
long double reals_percentile(const struct reals *reals, double percent);
void reals_free(struct reals *reals);

#endif
