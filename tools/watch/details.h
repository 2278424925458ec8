/* SPDX-License-Identifier: MIT */
/* What a watcher adds to its windows by BPF programs of its own: operations and stacks. */
#ifndef ETAP_WATCH_DETAILS_H
#define ETAP_WATCH_DETAILS_H

#include "capture/stacks/stacks.h"
#include "trace/lookback.h"
#include "watch/rules.h"

struct details_options {
	const struct watch_rules *rules;
	struct sym_cache *cache; /* the caller's */
	uint64_t lowest_threshold;
	bool samples_runs; /* as the caller has no samples to give */
	void (*warn)(const char *text);
};

/* A zeroed one adds nothing. */
struct details {
	struct operations *operations; /* or NULL */
	struct stacks *stacks; /* or NULL */
	void (*warn)(const char *text);
	uint64_t upkeep_at;
};

/*
 * Verdicts do without what cannot be had, so that is only a warning. It forks, so call it before the
 * buffers are mapped.
 */
void details_open(struct details *details, const struct details_options *options);
void details_close(struct details *details);
/* Does nothing before its time, unless a window is about to be explained. */
void details_keep_up(struct details *details, uint64_t now, bool for_window);
/* Of the process that parses operations. */
uint64_t details_cpu_ns(const struct details *details);
/* As enrich in struct explain_job. */
int details_add(void *details, struct trace *trace, const struct lookback_window *window);

#endif
