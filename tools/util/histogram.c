// SPDX-License-Identifier: MIT
/* A logarithmic histogram. */
#include "util/histogram.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "util/alloc.h"

#define STEP_BITS 5
#define STEPS (1U << STEP_BITS)

static unsigned int bucket_of(uint64_t value)
{
	unsigned int shift;

	if (value < STEPS)
		return value;
	shift = 63 - __builtin_clzll(value) - STEP_BITS;
	return shift * STEPS + (value >> shift);
}

static uint64_t middle_of(unsigned int bucket)
{
	unsigned int shift;

	if (bucket < STEPS)
		return bucket;
	shift = bucket / STEPS - 1;
	return ((uint64_t)(STEPS + bucket % STEPS) << shift) + (1ULL << shift) / 2;
}

/* Makes the buckets reach from @min to @max, and counts @count values that add up to @sum. */
/* Keeps buckets from that of the least value to that of the greatest. */
static void widen(struct histogram *histogram, uint64_t value)
{
	unsigned int first, size;
	uint64_t *buckets;

	histogram->min = histogram->count ? MIN(value, histogram->min) : value;
	histogram->max = MAX(value, histogram->max);
	first = bucket_of(histogram->min);
	size = bucket_of(histogram->max) - first + 1;
	if (size == histogram->size)
		return;
	buckets = xcalloc(size, sizeof(*buckets));
	if (histogram->buckets)
		memcpy(buckets + (histogram->first - first), histogram->buckets,
		       histogram->size * sizeof(*buckets));
	free(histogram->buckets);
	histogram->buckets = buckets;
	histogram->first = first;
	histogram->size = size;
}

void histogram_add(struct histogram *histogram, uint64_t value)
{
	if (!histogram->count || value < histogram->min || value > histogram->max)
		widen(histogram, value);
	histogram->count++;
	if (__builtin_add_overflow(histogram->sum, value, &histogram->sum))
		histogram->sum = UINT64_MAX;
	histogram->buckets[bucket_of(value) - histogram->first]++;
}

uint64_t histogram_percentile(const struct histogram *histogram, double percent)
{
	double rank = percent * histogram->count / 100;
	uint64_t seen = 0;

	if (rank <= 1)
		return histogram->min;
	for (unsigned int i = 0; i < histogram->size && rank <= histogram->count - 1; i++) {
		seen += histogram->buckets[i];
		if (seen >= rank)
			return MIN(MAX(middle_of(histogram->first + i), histogram->min),
				   histogram->max);
	}
	return histogram->max;
}

void histogram_free(struct histogram *histogram)
{
	free(histogram->buckets);
	*histogram = (struct histogram){ 0 };
}
