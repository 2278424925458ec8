/* SPDX-License-Identifier: MIT */
/*
 * Explains the open window in a child process. The watcher so goes on looking at deadlines, and
 * the memory that an analysis takes is all given back.
 */
#ifndef ETAP_WATCH_EXPLAIN_H
#define ETAP_WATCH_EXPLAIN_H

#include <sys/types.h>

#include "trace/lookback.h"
#include "watch/services.h"

struct explain_job {
	struct lookback *lookback;
	const struct services *services;
	/* Or NULL. Adds further producers to the sealed window. */
	int (*enrich)(void *context, struct trace *trace, const struct lookback_window *window);
	void *context;
	uint64_t after; /* requests that had ended by then have been explained already */
	bool keep_all; /* none is folded into another's alike */
};

/* What the child says of its work. */
struct explain_report {
	int error; /* a negative errno */
	uint64_t cpu_ns, lost_records;
};

struct explanation {
	pid_t child; /* 0 while none is under way */
	int done; /* readable once the child has ended */
	uint64_t idle_until;
	int window, lines; /* files in memory: the recording, and the verdicts */
	struct explain_report report;
	/* From explain_collect(). Their numbers are those of the window. */
	struct verdict **verdicts;
	size_t count;
};

/* Returns 0 or a negative errno. */
int explain_start(struct explanation *explanation, const struct explain_job *job);
/* Call it now and then, while the child has not been seen to end. */
void explain_tend(struct explanation *explanation, uint64_t now);
/* Waits for the child, and reads what it found. */
void explain_collect(struct explanation *explanation);
/* Kills a child that is still at work. */
void explain_free(struct explanation *explanation);

#endif
