/* SPDX-License-Identifier: MIT */
/*
 * Where a live trace's records come from: the module, BPF programs, the sampler, uprobes. The trace
 * drains each producer once a round, and merges what they gave by time. Readers cannot tell which
 * one made a record. Functions that return int give a negative errno on failure.
 */
#ifndef ETAP_TRACE_PRODUCER_H
#define ETAP_TRACE_PRODUCER_H

#include "trace/trace.h"

/* Only fd and drain must be set. */
struct trace_producer {
	void *context;
	/* The trace wakes early when this is readable; or -1. */
	int fd;
	/* Starts a round: pushes all that it has, in any order, with its names and its losses. */
	int (*drain)(void *context, struct trace *trace);
	/*
	 * For one that may hold more than should be in memory at once. Called after drain, and again
	 * as records are delivered, for as long as it returns 1: more of this round is left.
	 */
	int (*refill)(void *context, struct trace *trace);
	/* The time up to which this round has all its records. Without it, shortly before the round. */
	uint64_t (*complete_to)(void *context);
	/* As trace_enable(), for its own events. -ENOENT: the pattern is not for it. */
	int (*enable)(void *context, struct trace *trace, const char *pattern);
	/* As trace_expect(). */
	void (*expect)(void *context, struct trace *trace, const char *pattern);
	/* Adds the names that have come since drain. */
	int (*update_names)(void *context, struct trace *trace);
	/* Writes the kernel's symbol at @address to @text. Returns false if it knows none. */
	bool (*symbol)(void *context, uint64_t address, char *text, size_t size);
	/* After the last round: adds what is left to the trace's counts. */
	void (*finish)(void *context, struct trace *trace);
	/* Called by trace_close(), last producer first. */
	void (*close)(void *context);
};

/* On failure, the caller still owns the context. */
int trace_add_producer(struct trace *trace, const struct trace_producer *producer);
/* For a producer's drain: in the last round, when that began; in any other, UINT64_MAX. */
uint64_t trace_ends_at(const struct trace *trace);

#endif
