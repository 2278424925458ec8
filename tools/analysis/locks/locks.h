/* SPDX-License-Identifier: MIT */
/*
 * Ranks kernel locks, futexes and pthread locks by the time that threads waited for them.
 *
 *	struct subjects all = { .trace = trace };
 *	struct locks *locks = locks_new(&all);
 *	locks_feed() each record, locks_finish(), read the report, locks_free(), subjects_free().
 */
#ifndef ETAP_ANALYSIS_LOCKS_H
#define ETAP_ANALYSIS_LOCKS_H

#include "analysis/stacks/stacks.h"
#include "analysis/stacks/subjects.h"
#include "trace/limit.h"

/* Texts are untrusted, and last until locks_free(). Times are nanoseconds. */

struct lock_thread {
	uint32_t pid, tid;
	char comm[20];
};

/* One call site's part in a lock's waits: as the one that waited, or the one that held it. */
struct lock_share {
	uint32_t path; /* for stacks_name(), then frames_caller(); 0 if unknown */
	uint64_t count; /* waits; or holds during which somebody waited */
	uint64_t ns; /* waited there; or waited by others meanwhile */
	uint64_t longest; /* wait; or hold, and 0 if that is unknown */
	uint32_t threads;
	struct lock_thread thread; /* with most of ns */
};

struct lock_row {
	const char *kind; /* "pthread mutex", "futex", "kernel rwsem", ... */
	const char *name; /* of the variable; NULL if it is none, or unknown */
	uint64_t address;
	uint32_t pid; /* 0 for a kernel lock */
	const char *comm; /* NULL for a kernel lock */
	bool idle; /* a condition, or by a guess a futex that is no lock: waiting is its purpose */
	bool deadlocked; /* it is in one of the report's deadlocks */
	bool stuck; /* it was waited for while no thread of its process was left to wake another */
	uint64_t waits, waited, longest_wait, median_wait, p99_wait;
	uint64_t failed; /* waits that timed out or were interrupted */
	uint64_t unfinished; /* waits that lasted until their thread or the stream ended */
	uint64_t
		begun_before; /* waits that were going on as the stream began; they count from then */
	uint64_t holds, held, longest_hold; /* all 0 if holds were not recorded */
	struct lock_share *sites, *holders; /* most first */
	size_t nr_sites, nr_holders;
	bool holders_at_start; /* a holder is charged all of each wait that began under it */
};

/* A thread that waits for a lock which the next link's thread holds. */
struct deadlock_link {
	struct lock_thread thread;
	const struct lock_row *lock;
	bool is_last; /* the holder is the first thread of this deadlock; another may follow */
};

struct lock_report {
	struct lock_row *rows; /* every lock that was waited for, longest first */
	size_t nr_rows;
	struct deadlock_link *links;
	size_t nr_links;
	uint64_t untracked; /* records about locks past LOCKS_MAX */
	struct stacks *stacks;
};

#define LOCKS_MAX LIMIT(4000000)

struct locks;

/* Waits count if @subjects has them. It must outlive the result, and is fed from here. */
struct locks *locks_new(struct subjects *subjects);
void locks_feed(struct locks *locks, const struct trace_record *record);
/* Gives each call stack a share of its own, not each call site. */
void locks_keep_stacks_apart(struct locks *locks);
/* Call it once. Only the first @named rows, and as many idle ones, get a name and joined sites. */
const struct lock_report *locks_finish(struct locks *locks, size_t named);
void locks_free(struct locks *locks);

#endif
