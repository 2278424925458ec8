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
	struct stacks *stacks; /* or NULL */
	uint64_t upkeep_at;
};

/* Verdicts do without what cannot be had, so that is only a warning. */
void details_open(struct details *details, const struct details_options *options);
void details_close(struct details *details);
/* Does nothing before its time, unless a window is about to be explained. */
void details_keep_up(struct details *details, uint64_t now, bool for_window);
/* As enrich in struct explain_job. */
int details_add(void *details, struct trace *trace, const struct lookback_window *window);

#endif
