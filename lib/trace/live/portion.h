/* SPDX-License-Identifier: MIT */
/*
 * Cuts a live trace's backlog into portions of time, which different threads can merge and pack.
 * While they do, nothing else may use the trace.
 */
#ifndef ETAP_TRACE_PORTION_H
#define ETAP_TRACE_PORTION_H

#include "trace/file/encode.h"
#include "trace/live/live.h"

/* A record that the trace must still see: it tells of a loss, or has addresses to be named. */
struct sighting {
	const struct etap_raw *raw;
	uint64_t time;
	uint32_t cpu, key;
};

/* A zeroed portion may be planned, and then again for each backlog. */
struct portion {
	uint64_t from, until; /* it ends before until; the first also has all that is older */
	bool is_first, failed;
	struct heap heap;
	struct run *runs;
	size_t runs_capacity;
	struct sighting *sightings;
	size_t nr_sightings, sightings_capacity;
	struct trace_counts counts; /* of the other records */
};

/* Gives @cuts the borders of up to @most portions, and returns how many. 0 if the backlog is small. */
size_t portions_plan(struct trace *trace, uint64_t *cuts, size_t most);

/* These two run on any thread. The second returns true when the frame is full and more is left. */
void portion_start(struct portion *portion, const struct trace *trace);
bool portion_pack(struct portion *portion, const struct trace *trace, struct encoder *encoder);

/* Takes a portion's records as read, for each portion in turn. Then drops them all from the merge. */
void portion_settle(struct portion *portion, struct trace *trace, uint64_t newest);
void portions_drop(struct trace *trace, uint64_t until);
void portion_free(struct portion *portion);

#endif
