// SPDX-License-Identifier: MIT
/* Keeps the kernel's clock pairs, and finds the line for a stamp. */
#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "timeline.h"

#define MAX_PAIRS 32768
/* A line beyond the last pair takes its slope from about this many pairs before. */
#define SLOPE_PAIRS 8
#define MAX_RATE 65535.0
/* A double holds this many nanoseconds exactly. */
#define MONOTONIC_SPAN (1ULL << 52)

/* Only names' starts still refer to old stretches, and they need little precision. */
static void thin(struct etap_timeline *timeline)
{
	struct etap_clock_pair *pairs = timeline->pairs;
	size_t kept = 1;

	for (size_t i = 1; i < timeline->count; i++) {
		if (i >= timeline->count / 2 || i % 2 || pairs[i].clock != pairs[kept - 1].clock ||
		    pairs[i].clock != pairs[i + 1].clock)
			pairs[kept++] = pairs[i];
	}
	timeline->count = kept;
}

static int add(struct etap_timeline *timeline, const struct etap_clock_pair *pair)
{
	if (pair->clock == ETAP_CLOCK_MONOTONIC)
		return 0;
	if (timeline->count) {
		const struct etap_clock_pair *last = &timeline->pairs[timeline->count - 1];

		if (pair->monotonic <= last->monotonic || pair->clock < last->clock ||
		    (pair->clock == last->clock && pair->ticks <= last->ticks))
			return 0;
	}
	if (timeline->count == timeline->capacity) {
		size_t capacity = timeline->capacity ? timeline->capacity * 2 : 256;
		void *pairs = reallocarray(timeline->pairs, capacity, sizeof(*pair));

		if (!pairs)
			return -ENOMEM;
		timeline->pairs = pairs;
		timeline->capacity = capacity;
	}
	timeline->pairs[timeline->count++] = *pair;
	return 0;
}

int etap_timeline_update(struct etap_timeline *timeline, int fd, const struct etap_clock_pair *now)
{
	struct etap_clock_pair pairs[64];
	struct etap_ioc_clock_pairs call = { .size = sizeof(call), .pairs = (uintptr_t)pairs };
	const unsigned int room = sizeof(pairs) / sizeof(pairs[0]);
	int error = 0;

	timeline->now = now->monotonic;
	if (timeline->count >= MAX_PAIRS)
		thin(timeline);
	do {
		call.after = timeline->fetched;
		call.count = room;
		if (ioctl(fd, ETAP_IOC_CLOCK_PAIRS, &call))
			return -errno;
		for (unsigned int i = 0; i < call.count && !error; i++) {
			if (pairs[i].monotonic > now->monotonic)
				error = add(timeline, now);
			error = error ?: add(timeline, &pairs[i]);
			timeline->fetched = pairs[i].monotonic;
		}
	} while (call.count == room && !error);
	return error ?: add(timeline, now);
}

/* How many pairs are at or before the stamp. */
static size_t search(const struct etap_timeline *timeline, uint32_t clock, uint64_t ticks)
{
	size_t low = 0, high = timeline->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;
		const struct etap_clock_pair *pair = &timeline->pairs[middle];

		if (pair->clock < clock || (pair->clock == clock && pair->ticks <= ticks))
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static double slope(const struct etap_clock_pair *from, const struct etap_clock_pair *to)
{
	if (from == to)
		return 0;
	return (double)(to->monotonic - from->monotonic) / (double)(to->ticks - from->ticks);
}

static uint64_t extend(const struct etap_clock_pair *pair, double rate, uint64_t ticks)
{
	double time = (double)(int64_t)(ticks - pair->ticks) * rate;

	if (time <= -(double)pair->monotonic)
		return 0;
	return pair->monotonic + (int64_t)(time < (double)MONOTONIC_SPAN ? time : MONOTONIC_SPAN);
}

uint64_t etap_timeline_convert(const struct etap_timeline *timeline, struct etap_segment *segment,
			       uint32_t clock, uint64_t ticks)
{
	const struct etap_clock_pair *pairs = timeline->pairs;
	size_t at, far;
	int before, after;

	if (clock == ETAP_CLOCK_MONOTONIC) {
		uint64_t first = ticks - ticks % MONOTONIC_SPAN;

		*segment = (struct etap_segment){ first, MONOTONIC_SPAN, first, ETAP_RATE_ONE };
		return ticks;
	}
	segment->span = 0;
	at = search(timeline, clock, ticks);
	before = at && pairs[at - 1].clock == clock;
	after = at < timeline->count && pairs[at].clock == clock;
	if (before && after) {
		double rate = slope(&pairs[at - 1], &pairs[at]);

		segment->first = pairs[at - 1].ticks;
		segment->span = pairs[at].ticks - segment->first;
		segment->ns = pairs[at - 1].monotonic;
		segment->rate = (rate < MAX_RATE ? rate : MAX_RATE) * ETAP_RATE_ONE;
		return etap_segment_time(segment, ticks - segment->first);
	}
	if (before) {
		for (far = --at; far && at - far < SLOPE_PAIRS && pairs[far - 1].clock == clock;)
			far--;
		return extend(&pairs[at], slope(&pairs[far], &pairs[at]), ticks);
	}
	if (after) {
		for (far = at; far + 1 < timeline->count && pairs[far + 1].clock == clock;)
			far++;
		return extend(&pairs[at], slope(&pairs[at], &pairs[far]), ticks);
	}
	/* The clock has no pairs: it started after the latest update, or else it is too old. */
	if (at >= timeline->count)
		return timeline->now + 1;
	return at ? pairs[at - 1].monotonic : 0;
}

void etap_timeline_free(struct etap_timeline *timeline)
{
	free(timeline->pairs);
}
