/* SPDX-License-Identifier: MIT */
/* The state of a trace that follows the running kernel. */
#ifndef ETAP_TRACE_LIVE_H
#define ETAP_TRACE_LIVE_H

#include <signal.h>
#include <time.h>

#include "trace/internal.h"
#include "trace/live/merge.h"

#define LIVE_MAX_FEEDS 8

struct live_cpu {
	struct etap_loan loan;
	bool lent; /* loan is what comes next in this round */
	uint64_t reached; /* no gap that is yet to be found starts before this */
};

enum live_phase {
	LIVE_RESTING,
	LIVE_COPYING, /* the buffers hold more of this round than the window took */
	LIVE_DELIVERING,
	LIVE_ENDED,
};

struct live_source {
	struct merge merge;
	uint64_t horizon; /* records up to here may be delivered */
	uint64_t round_horizon; /* the same, once all of the round is copied */
	enum live_phase phase;
	bool last_round;
	volatile sig_atomic_t stop;
	unsigned int flags;
	unsigned int rounds;
	uint64_t round_started;

	struct etap_control *control;
	struct etap_reader *reader;
	struct etap_ioc_flush flush;
	struct live_cpu *cpus;
	unsigned int nr_cpus;

	struct pattern_list subscriptions;
	unsigned int rows; /* of the event table that were read */
	char *names; /* entries that are later than the latest clock pair, then room for more */
	size_t names_used, names_size;
	uint64_t lost_names; /* the kernel's count at the start */
	uint64_t module_changes, modules_since;
	int64_t wall_offset;

	struct trace_feed feeds[LIVE_MAX_FEEDS];
	unsigned int nr_feeds;
};

uint64_t live_clock(clockid_t clock);

/* rounds.c */
int live_next(struct trace *trace);
/* Looks at the buffers' oldest blocks, to say from when the trace starts and is whole. */
int live_survey(struct trace *trace);

/* tables.c: each brings the trace up to date with the kernel, as of the latest flush. */
int live_read_events(struct trace *trace);
int live_read_names(struct trace *trace);
void live_read_wall_history(struct trace *trace);
void live_note_wall(struct trace *trace, const struct etap_clock_pair *pair);
void live_resolve(struct trace *trace);

#endif
