/* SPDX-License-Identifier: MIT */
/*
 * Moves a reader to a time. Private to the trace library. Both calls look at the buffers as of the
 * latest refresh. No loan may be out.
 */
#ifndef ETAP_SEEK_H
#define ETAP_SEEK_H

#include <etap/reader.h>

/* The full blocks that are still there of all that was written since some time. */
struct etap_history {
	uint64_t bytes; /* of all CPUs */
	uint64_t busiest_bytes; /* of the one that has most */
	uint64_t buffer_size; /* of the largest */
};

struct etap_history etap_reader_history(const struct etap_reader *reader, uint64_t time);
/*
 * The next loans start with the blocks that were open at @time, or with the oldest, and what lies
 * before those is no loss. Returns @time, or the later one from which all CPUs' records are there.
 */
uint64_t etap_reader_seek(struct etap_reader *reader, uint64_t time);

#endif
