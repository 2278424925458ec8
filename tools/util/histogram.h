/* SPDX-License-Identifier: MIT */
/*
 * Percentiles of any number of values in bounded memory. Each power of two has 32 buckets, so a
 * percentile is within 1.6% of the true one. Only the buckets between the least and the greatest
 * value take memory. A zeroed histogram is empty.
 */
#ifndef ETAP_UTIL_HISTOGRAM_H
#define ETAP_UTIL_HISTOGRAM_H

#include <stdint.h>

struct histogram {
	uint64_t count, sum, min, max; /* exact; the sum stops at UINT64_MAX */
	uint64_t *buckets;
	uint16_t first, size;
};

void histogram_add(struct histogram *histogram, uint64_t value);
/* By nearest rank; @percent is from 0 to 100. Returns 0 if the histogram is empty. */
uint64_t histogram_percentile(const struct histogram *histogram, double percent);
void histogram_free(struct histogram *histogram);

#endif
