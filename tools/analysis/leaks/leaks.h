/* SPDX-License-Identifier: MIT */
/* Keeps the books of programs' heaps, or of the kernel's: what was never freed, and the peak. */
#ifndef ETAP_ANALYSIS_LEAKS_H
#define ETAP_ANALYSIS_LEAKS_H

#include "analysis/stacks/stacks.h"
#include "analysis/stacks/subjects.h"
#include "trace/limit.h"

struct amount {
	uint64_t bytes, blocks;
};

/* What became of a block that was never freed. The first four are those of enum preload_reach. */
enum leak_kind {
	LEAK_DEFINITE,
	LEAK_INDIRECT,
	LEAK_POSSIBLE,
	LEAK_REACHABLE,
	LEAK_UNCHECKED, /* nobody looked for pointers to it */
	LEAK_KINDS
};

/* The allocations of one call stack. */
struct leak_row {
	uint32_t path; /* for stacks_name() */
	const char *pool; /* a slab cache's name, or NULL */
	char comm[20]; /* of the first thread that allocated there */
	struct amount leaked, at_peak, allocated;
	struct amount by_kind[LEAK_KINDS]; /* the parts of leaked */
};

enum leak_ending {
	LEAK_EXITED, /* and the C library's own memory was left out */
	LEAK_UNCLEANED, /* past the C library, so its memory is included */
	LEAK_KILLED,
	LEAK_RUNNING,
};

struct leak_process {
	uint32_t pid;
	char comm[20];
	enum leak_ending ending;
	bool checked; /* it looked for pointers to its blocks */
	struct amount leaked;
	uint64_t peak;
};

struct leak_report {
	struct leak_row *rows; /* in no order; the caller may sort them */
	size_t nr_rows;
	struct leak_process *processes; /* that left something, most first */
	size_t nr_processes;
	struct amount leaked, peak, allocated;
	struct amount by_kind[LEAK_KINDS];
	uint64_t peak_time;
	uint64_t frees;
	uint64_t unseen_frees; /* blocks whose address was given out again */
	uint64_t partly_seen; /* processes in which some code allocated past the library */
	uint64_t untracked; /* blocks past LEAKS_MAX_BLOCKS, which are in no figure but allocated */
	struct stacks *stacks;
};

#define LEAKS_MAX_BLOCKS LIMIT(200000000)

struct leaks;

/* Allocations count if @subjects has them. It must outlive the result, and is fed from here. */
struct leaks *leaks_new(struct subjects *subjects, bool kernel);
void leaks_feed(struct leaks *leaks, const struct trace_record *record);
/* Call it once. */
struct leak_report *leaks_finish(struct leaks *leaks);
void leaks_free(struct leaks *leaks);

/* Of the amounts @by_kind, the sum of those up to @last. */
struct amount leaks_up_to(const struct amount by_kind[LEAK_KINDS], enum leak_kind last);

#endif
