/* SPDX-License-Identifier: MIT */
/*
 * Reads buffers in the layout of uapi/etap/layout.h into a live trace, whether the module or BPF
 * programs write them. Functions that return int give a negative errno on failure.
 */
#ifndef ETAP_TRACE_PRODUCERS_BLOCKS_H
#define ETAP_TRACE_PRODUCERS_BLOCKS_H

#include "trace/live/live.h"

struct block_buffer {
	struct etap_loan loan;
	bool lent; /* loan is what comes next in this round */
	uint64_t reached; /* no gap that is yet to be found starts before this */
};

struct block_source {
	struct trace *trace;
	struct etap_reader *reader;
	struct etap_ioc_flush flush; /* of the latest refresh */
	struct block_buffer *buffers;
	unsigned int nr_buffers;
	unsigned int lanes; /* so many buffers in a row are of one CPU */
	uint64_t copied; /* bytes of records */
};

/* The reader stays the caller's. */
void blocks_init(struct block_source *blocks, struct trace *trace, struct etap_reader *reader,
		 unsigned int lanes);
void blocks_free(struct block_source *blocks);
/* Borrows each buffer's oldest unread block. */
int blocks_borrow_all(struct block_source *blocks);
/* Looks at the buffers' oldest blocks, to say from when the trace starts and is whole. */
int blocks_survey(struct block_source *blocks);
/* Copies blocks into the merge, oldest first. Returns 1 if the window was full before the end. */
int blocks_copy(struct block_source *blocks);
/* As a producer's complete_to(). */
uint64_t blocks_complete_to(const struct block_source *blocks);

/* For a window (trace/lookback.h). Copies what has come. Returns 1 if the window is full. */
int blocks_gather(struct block_source *blocks, uint64_t *whole_to);
/* Adds a key, with the value 0, for each channel that the copied records name. */
int blocks_find_channels(const struct block_source *blocks, struct map *channels);
/*
 * Whether a window needs @name: of channels only those in @channels, and none that ended before it.
 * A channel's value becomes 1 when its name is found.
 */
bool blocks_window_needs(const struct block_source *blocks, struct map *channels,
			 const struct trace_name *name);

#endif
