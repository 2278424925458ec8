/* SPDX-License-Identifier: MIT */
/* Adds up the requests of two runs by kind, cause and step, to tell what has grown. */
#ifndef ETAP_ANALYSIS_WHY_GROWTH_H
#define ETAP_ANALYSIS_WHY_GROWTH_H

#include "analysis/why/summary.h"
#include "trace/intern.h"

enum why_run {
	WHY_OLD,
	WHY_NEW,
	WHY_RUNS
};

/* All steps that are the same but for their ids. Its texts last as long as the runs' analyses. */
struct why_step_sum {
	struct why_step example;
	uint64_t ns[WHY_RUNS];
};

struct why_kind_sum {
	struct why_group names; /* and nothing else */
	struct why_kind_sum *service; /* of an operation: the kind that has all operations */
	uint64_t told_apart; /* of such a kind's requests, those whose operation both runs have */
	struct histogram latency[WHY_RUNS];
	uint64_t by_cause[WHY_RUNS][WHY_CAUSES];
	struct why_step_sum *steps; /* after why_growth_finish(), the one that grew most is first */
	size_t nr_steps, steps_capacity;
	struct intern step_keys;
};

/* A zeroed one is empty. */
struct why_growth {
	struct why_kind_sum **kinds; /* after why_growth_finish(), likewise */
	size_t nr_kinds, kinds_capacity;
	struct intern keys;
	uint64_t left_out; /* requests of kinds past the limit */
};

void why_growth_add(struct why_growth *growth, enum why_run run, const struct why_request *request);
void why_growth_finish(struct why_growth *growth);
void why_growth_free(struct why_growth *growth);

/* What each request of the kind has of @sums on average. */
static inline uint64_t why_kind_mean(const struct why_kind_sum *kind, enum why_run run,
				     uint64_t sum)
{
	return kind->latency[run].count ? sum / kind->latency[run].count : 0;
}

static inline int64_t why_kind_growth(const struct why_kind_sum *kind, uint64_t old, uint64_t new)
{
	return (int64_t)(why_kind_mean(kind, WHY_NEW, new) - why_kind_mean(kind, WHY_OLD, old));
}

static inline bool why_kind_is_in_both(const struct why_kind_sum *kind)
{
	return kind->latency[WHY_OLD].count && kind->latency[WHY_NEW].count;
}

#endif
