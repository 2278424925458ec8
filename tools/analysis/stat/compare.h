/* SPDX-License-Identifier: MIT */
/* Puts the rows of two runs side by side, and judges them by rules. */
#ifndef ETAP_ANALYSIS_STAT_COMPARE_H
#define ETAP_ANALYSIS_STAT_COMPARE_H

#include "analysis/stat/stats.h"

enum stat_metric {
	STAT_COUNT,
	STAT_INCOMPLETE,
	STAT_TOTAL, /* from here on, in the row's unit */
	STAT_MIN,
	STAT_MEAN,
	STAT_P50,
	STAT_P90,
	STAT_P99,
	STAT_P999,
	STAT_MAX,
	STAT_METRICS
};

/* Ends with NULL. */
extern const char *const stat_metric_names[STAT_METRICS + 1];

/* False if @row is NULL, or has no values. */
bool stat_metric_of(const struct stat_row *row, enum stat_metric metric, long double *value);

/* Rows with the same names of event and object. One of the two may be NULL. */
struct stat_pair {
	const struct stat_row *old, *new;
};

static inline const struct stat_row *stat_either(const struct stat_pair *pair)
{
	return pair->new ?: pair->old;
}

struct stat_pairs {
	struct stat_pair *all; /* in the order of the new rows, and then of the old */
	size_t count;
};

/* @old may be NULL. Free the result's array. */
struct stat_pairs stat_pair_up(const struct stats *old, const struct stats *new);

/* 'user.request:p99>+20%' */
struct stat_rule {
	const char *text;
	char *pattern, *object; /* the object is NULL for all of the event's rows */
	enum stat_metric metric;
	bool above, or_equal;
	bool is_change, in_percent; /* the limit is on the difference from the old run */
	long double limit;
	enum stat_unit unit; /* that the limit was given in; STAT_NO_VALUES for a bare number */
};

/* Returns NULL, or what is wrong with @text, which must outlive the rule. */
const char *stat_rule_parse(struct stat_rule *rule, const char *text);
void stat_rule_free(struct stat_rule *rule);
bool stat_rule_is_about(const struct stat_rule *rule, const struct stat_row *row);

enum stat_outcome {
	STAT_PASSES,
	STAT_HOLDS, /* the rule's condition is true, so the run fails */
	STAT_NOT_IN_OLD,
	STAT_NOT_IN_NEW,
	STAT_WITHOUT_VALUES,
	STAT_OTHER_UNIT,
};

struct stat_verdict {
	enum stat_outcome outcome;
	long double old, new;
};

struct stat_verdict stat_rule_judge(const struct stat_rule *rule, const struct stat_pair *pair);
/* Whether the rule only bounds a count, so that an event which was on and never fired passes. */
bool stat_rule_passes_zero(const struct stat_rule *rule);

#endif
