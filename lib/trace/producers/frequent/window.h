/* SPDX-License-Identifier: MIT */
/*
 * BPF as the producer of windows (trace/lookback.h). Functions that return int give a negative errno
 * on failure.
 */
#ifndef ETAP_TRACE_PRODUCERS_FREQUENT_WINDOW_H
#define ETAP_TRACE_PRODUCERS_FREQUENT_WINDOW_H

#include "trace/producers/blocks.h"

struct frequent_producer;

/*
 * Adds the producer to the live @trace, which turns its events on and counts its losses, but never
 * reads its records. They wait in the buffers, and their names in a table of the producer's.
 */
int frequent_keeper_add(struct trace *trace, uint64_t buffer_size,
			struct frequent_producer **keeper);
/* It ends with the keeper's trace. */
struct etap_reader *frequent_keeper_reader(const struct frequent_producer *keeper);
/* Takes the names that have come, and forgets those that ended before @oldest. */
int frequent_keeper_update_names(struct frequent_producer *keeper, uint64_t oldest);

/* Makes @window a trace of the keeper's buffers, to be read through @blocks. */
int frequent_window_add(struct trace *window, struct frequent_producer *keeper,
			struct block_source *blocks);
/* Gives the window of @blocks its names. It leaves the programs' rings alone, so a child may call it. */
int frequent_window_seal(const struct frequent_producer *keeper, const struct block_source *blocks);

#endif
