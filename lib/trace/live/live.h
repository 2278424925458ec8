/* SPDX-License-Identifier: MIT */
/* The state of a trace that follows the running kernel. */
#ifndef ETAP_TRACE_LIVE_H
#define ETAP_TRACE_LIVE_H

#include <signal.h>

#include "trace/internal.h"
#include "trace/live/merge.h"
#include "trace/producer.h"

#define LIVE_MAX_PRODUCERS 16

enum live_phase {
	LIVE_RESTING,
	LIVE_COPYING, /* a producer holds more of this round than the window took */
	LIVE_DELIVERING,
	LIVE_ENDED,
};

struct live_source {
	struct merge merge;
	uint64_t horizon; /* records up to here may be delivered */
	uint64_t round_horizon; /* the same, once all of the round is copied */
	size_t window; /* no producer refills the merge beyond this many bytes */
	enum live_phase phase;
	bool last_round;
	bool planned; /* portions_plan() has looked at what the window holds */
	volatile sig_atomic_t stop;
	bool switched_off;
	unsigned int flags;
	unsigned int rounds;
	uint64_t round_started;
	uint64_t now; /* as of the latest live_note_clock() */
	int64_t wall_offset;
	uint64_t symbols_since; /* the kernel's symbols have not changed since */

	struct etap_control *control; /* the module's producer owns it; NULL without */
	struct frequent *frequent; /* likewise, of BPF in its place */
	struct trace_producer producers[LIVE_MAX_PRODUCERS];
	unsigned int nr_producers;
};

/* open.c: a live trace with no producer yet, or NULL. */
struct trace *live_new(unsigned int flags);

/* rounds.c */
int live_next(struct trace *trace);
/* The first producer calls it in each round, and for earlier readings when it opens. */
void live_note_clock(struct trace *trace, uint64_t now, int64_t wall_offset);

/* symbols.c: names the kernel addresses in the current record. */
void live_resolve(struct trace *trace);

#endif
