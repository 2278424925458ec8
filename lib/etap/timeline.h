/* SPDX-License-Identifier: MIT */
/* Converts ticks to nanoseconds, along straight lines between clock pairs. */
#ifndef ETAP_TIMELINE_H
#define ETAP_TIMELINE_H

#include <stddef.h>
#include <stdint.h>

#include <etap/ioctl.h>

/* The line for the ticks from first to first + span, which it does not include. */
struct etap_segment {
	uint64_t first, span;
	uint64_t ns;
	uint64_t rate; /* nanoseconds per tick, times ETAP_RATE_ONE */
};

#define ETAP_RATE_ONE (1ULL << 48)

static inline uint64_t etap_segment_time(const struct etap_segment *segment, uint64_t distance)
{
#ifdef __SIZEOF_INT128__
	return segment->ns +
	       (uint64_t)((unsigned __int128)distance * segment->rate / ETAP_RATE_ONE);
#else
	return segment->ns + (uint64_t)((double)distance * ((double)segment->rate / ETAP_RATE_ONE));
#endif
}

/* A zeroed timeline is empty. Pairs are only added at its end, so a time once passed is final. */
struct etap_timeline {
	struct etap_clock_pair *pairs; /* of counter clocks, in order of clock and of ticks */
	size_t count, capacity;
	uint64_t fetched; /* the time of the latest pair that came from the kernel's list */
	uint64_t now; /* of the latest update */
};

/* Fetches the kernel's new pairs, and adds @now. */
int etap_timeline_update(struct etap_timeline *timeline, int fd, const struct etap_clock_pair *now);
/* Converts, and leaves in @segment the line that it used. Lines past the last pair have no span. */
uint64_t etap_timeline_convert(const struct etap_timeline *timeline, struct etap_segment *segment,
			       uint32_t clock, uint64_t ticks);
void etap_timeline_free(struct etap_timeline *timeline);

/* @segment must be zeroed, or last used for the same clock. */
static inline uint64_t etap_timeline_time(const struct etap_timeline *timeline,
					  struct etap_segment *segment, uint32_t clock,
					  uint64_t ticks)
{
	uint64_t distance = ticks - segment->first;

	if (__builtin_expect(distance < segment->span, 1))
		return etap_segment_time(segment, distance);
	return etap_timeline_convert(timeline, segment, clock, ticks);
}

#endif
