/* SPDX-License-Identifier: MIT */
/* Adds up a profile by function, line, process and the like, and compares two such tables. */
#ifndef ETAP_ANALYSIS_PROF_HOTSPOTS_H
#define ETAP_ANALYSIS_PROF_HOTSPOTS_H

#include "profile/profile.h"

enum hot_view {
	HOT_FUNCTION,
	HOT_IMAGE,
	HOT_PROCESS,
	HOT_PID,
	HOT_THREAD,
	HOT_CONTAINER,
	HOT_LABEL,
	HOT_LINE,
	HOT_CALLERS, /* these three are of one function */
	HOT_CALLEES,
	HOT_LISTING,
};

struct hot_options {
	enum hot_view view;
	const char *function;
	bool inlines; /* charge a sample to the inlined function, not to the one that holds it */
	bool by_total;
};

/* Texts point into the profile, and are NULL where the view has none. */
struct hot_row {
	const char *symbol, *image, *file, *process, *label, *thread, *container;
	uint32_t line, pid, tid, label_uid;
	bool inlined; /* every call of it was */
	uint64_t samples, total; /* the total includes what it called */
	uint64_t served, guessed; /* of its samples, those whose label came with a message */
	double time, total_time; /* nanoseconds */
	uint32_t last_stack;
};

struct hot_table {
	struct hot_row *rows; /* the hottest first; a listing's by file and line */
	size_t count;
	uint64_t samples, lost;
	struct trace_losses losses; /* of every kind */
	uint64_t unnamed, cut, guessed_stacks, leaf_only;
	bool time_estimated; /* from counts of cycles */
	uint64_t matched; /* samples whose stack holds the function */
	double time; /* of the whole profile */
};

void hot_table_build(struct hot_table *table, const struct profile *profile,
		     const struct hot_options *options);
void hot_table_free(struct hot_table *table);

struct hot_change {
	const struct hot_row *row; /* from either side, for its names */
	uint64_t samples[2];
	double share[2]; /* of each side's CPU time */
	bool significant; /* chance would mark any row of the table less than once in 20 times */
};

/* The largest change of share first; free() the list. Returns how many. */
size_t hot_compare(const struct hot_table tables[2], bool by_total, struct hot_change **changes);

#endif
