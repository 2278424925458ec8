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
	bool is_guessed; /* a bare futex, so whether it is idle is decided by its waits */
	int64_t idle_votes; /* how many more of those looked idle than not */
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

/* A thread may be in one of each at once. */
enum {
	WAIT_PTHREAD,
	WAIT_FUTEX,
	WAIT_KERNEL,
	WAIT_LEVELS
};

struct wait {
	struct contention *on; /* or NULL */
	uint64_t since;
	uint32_t handle, era;
	uint32_t holder; /* the key of the thread that was last seen to hold it; or 0 */
	bool begun_before; /* it was found going on, so the kernel may not tell of its end */
};

struct lock_user {
	struct lock_thread name;
	uint32_t number, process;
	struct wait waits[WAIT_LEVELS];
	struct hold *reads;
	size_t nr_reads, capacity;
	uint64_t unlocked; /* its latest: the mutex of a condition that it then waits for */
	uint64_t futex; /* what syscall() was last asked to wait for, and from where */
	uint32_t futex_handle;
	bool has_used_futexes; /* so the kernel has told of any wait that it is in */
	bool has_no_timeout; /* in its latest wait for a futex */
	bool is_deadlocked;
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
	size_t nr_contended, capacity, nr_locks, links_capacity;
	bool by_stack;
	uint32_t era; /* grows with each loss, which voids what had begun */
};

/* Adds the deadlock that @thread is part of to the report, if there is one. */
void locks_find_deadlock(struct locks *locks, struct lock_user *thread);
/* Counts what is still going on, and frees all but the contended. */
void locks_close(struct locks *locks, uint64_t time);

#endif
