/* SPDX-License-Identifier: MIT */
/* The payload of user.flood, which lets a reader tell a torn or repeated record. */
#ifndef TESTS_STREAM_FLOOD_H
#define TESTS_STREAM_FLOOD_H

#include <stdint.h>

#define FLOOD_MAX_THREADS 8
#define FLOOD_MAX_COUNT (1ULL << 25)

struct flood {
	uint64_t thread, n, check;
};

static inline uint64_t flood_check(uint64_t thread, uint64_t n)
{
	return (n * FLOOD_MAX_THREADS + thread + 1) * 0x9e3779b97f4a7c15ULL;
}

#endif
