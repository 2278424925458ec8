// SPDX-License-Identifier: MIT
/* Sorts real numbers into buckets by their leading bits. */
#include "analysis/stat/reals.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "util/xtable.h"

/* Six of a double's 52 bits of fraction are kept, so a bucket is a 64th of its values wide. */
#define DROPPED_BITS 46

struct bucket {
	long double member; /* any of its values */
	uint64_t count;
};

void reals_add(struct reals *reals, long double value)
{
	const long double distance = value - reals->mean;
	const double rounded = (double)value;
	struct bucket *bucket;
	uint64_t bits;

	if (!isfinite(value))
		return;
	if (!reals->count || value < reals->min)
		reals->min = value;
	if (!reals->count || value > reals->max)
		reals->max = value;
	reals->sum += value;
	reals->mean += distance / ++reals->count;
	reals->squares += distance * (value - reals->mean);
	memcpy(&bits, &rounded, sizeof(bits));
	bucket = xmap_ensure(&reals->buckets, bits >> DROPPED_BITS, sizeof(*bucket));
	bucket->member = value;
	bucket->count++;
}

static int least_first(const void *one, const void *other)
{
	const struct bucket *a = one, *b = other;

	return (a->member > b->member) - (a->member < b->member);
}

long double reals_percentile(const struct reals *reals, double percent)
{
	const uint64_t rank = (uint64_t)ceil(percent * (double)reals->count / 100);
	struct bucket *sorted;
	long double value;
	size_t count = 0, at = 0;

	if (rank <= 1 || rank >= reals->count)
		return rank <= 1 ? reals->min : reals->max;
	sorted = xcalloc(reals->buckets.count, sizeof(*sorted));
	map_for_each(slot, &reals->buckets)
		sorted[count++] = *(const struct bucket *)slot->pointer;
	qsort(sorted, count, sizeof(*sorted), least_first);
	for (uint64_t seen = sorted[0].count; seen < rank;)
		seen += sorted[++at].count;
	value = sorted[at].member;
	free(sorted);
	return value;
}

void reals_free(struct reals *reals)
{
	map_free_with(&reals->buckets, free);
}
