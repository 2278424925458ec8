/* SPDX-License-Identifier: MIT */
/* Time as nanoseconds, the unit of every time in a trace. */
#ifndef ETAP_TRACE_CLOCK_H
#define ETAP_TRACE_CLOCK_H

#include <stdint.h>
#include <time.h>

#define NS_PER_US 1000ULL
#define NS_PER_MS 1000000ULL
#define NS_PER_S 1000000000ULL

static inline uint64_t clock_ns(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * NS_PER_S + now.tv_nsec;
}

/*
 * The clock of records: CLOCK_MONOTONIC as the kernel has it, also inside a time namespace. So it is
 * no deadline to give to a timer.
 */
uint64_t monotonic_ns(void);

/* Since 1970. */
static inline int64_t wall_ns(void)
{
	return (int64_t)clock_ns(CLOCK_REALTIME);
}

#endif
