/* SPDX-License-Identifier: MIT */
/* Keeps the books of programs' heaps, or of the kernel's: what was never freed, and the peak. */
#ifndef ETAP_ANALYSIS_LEAKS_H
#define ETAP_ANALYSIS_LEAKS_H

#include "analysis/stacks/stacks.h"
#include "analysis/stacks/subjects.h"

struct amount {
	uint64_t bytes, blocks;
};

/* The allocations of one call stack. */
struct leak_row {
	uint32_t path; /* for stacks_name() */
	const char *pool; /* a slab cache's name, or NULL */
	char comm[20]; /* of the first thread that allocated there */
	struct amount leaked, at_peak, allocated;
};

enum leak_ending {
	LEAK_EXITED, /* through exit(), and the C library's own memory was left out */
	LEAK_UNCLEANED, /* through _exit() or the like, so that memory is included */
	LEAK_KILLED,
	LEAK_RUNNING,
};

struct leak_process {
	uint32_t pid;
	char comm[20];
	enum leak_ending ending;
	struct amount leaked;
	uint64_t peak;
};

struct leak_report {
	struct leak_row *rows; /* in no order; the caller may sort them */
	size_t nr_rows;
	struct leak_process *processes; /* that left something, most first */
	size_t nr_processes;
	struct amount leaked, peak, allocated;
	uint64_t peak_time;
	uint64_t frees;
	uint64_t unseen_frees; /* blocks whose address was given out again */
	uint64_t untracked; /* blocks past LEAKS_MAX_BLOCKS, which are in no figure but allocated */
	struct stacks *stacks;
};

#define LEAKS_MAX_BLOCKS 200000000

struct leaks;

/* Allocations count if @subjects has them. It must outlive the result, and is fed from here. */
struct leaks *leaks_new(struct subjects *subjects, bool kernel);
void leaks_feed(struct leaks *leaks, const struct trace_record *record);
/* Call it once. */
struct leak_report *leaks_finish(struct leaks *leaks);
void leaks_free(struct leaks *leaks);

#endif
