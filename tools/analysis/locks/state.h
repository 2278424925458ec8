/* SPDX-License-Identifier: MIT */
/* What the following and the ranking of locks share. */
#ifndef ETAP_ANALYSIS_LOCKS_STATE_H
#define ETAP_ANALYSIS_LOCKS_STATE_H

#include "analysis/locks/locks.h"
#include "util/histogram.h"

struct tally {
	uint64_t count, ns, longest;
};

/* What is kept once a lock was waited for. It outlives its process. */
struct contention {
	struct lock_row row;
	struct histogram waits;
	/* Tallies, by a stack's handle above a thread's number. */
	struct map sites, holders, first_holders;
	uint32_t process; /* a thread's number */
	uint32_t named_by; /* a stack of that process */
	/* The time that all waiters together have waited, as it stood at clock_time. */
	uint64_t clock, clock_time;
	uint64_t clock_at_release;
	uint32_t waiters, era;
};

struct hold {
	uint64_t address, since, clock;
	uint32_t handle, thread; /* thread is 0 if nobody holds it */
	uint32_t key, depth, era;
};

struct lock {
	struct tally holds;
	struct hold owner;
	struct contention *contention;
};

struct locks {
	struct lock_report report;
	struct subjects *subjects;
	struct preloaded_table layouts;
	struct map processes; /* key -> a map of its locks by address */
	struct map kernel; /* address -> lock */
	struct map threads;
	struct intern names; /* numbers each struct lock_thread */
	struct contention **contended;
	size_t nr_contended, capacity, nr_locks;
	bool by_stack;
	uint32_t era; /* grows with each loss, which voids what had begun */
};

/* Counts what is still going on, and frees all but the contended. */
void locks_close(struct locks *locks, uint64_t time);

#endif
