/* SPDX-License-Identifier: MIT */
/* What has changed between two runs of etap stat, and what the rules of a gate make of it. */
#ifndef ETAP_PRINT_STAT_CHANGES_H
#define ETAP_PRINT_STAT_CHANGES_H

#include "analysis/stat/compare.h"
#include "print/stat/stats.h"

void stat_print_changes(struct out *out, const struct stat_pairs *pairs,
			const struct stat_view *old, const struct stat_view *new);
void stat_print_changes_json(struct out *out, const struct stat_pairs *pairs,
			     const struct stat_view *old, const struct stat_view *new);
/* "user.request: p99 went from 1.00 ms to 1.31 ms, +31.0%" */
void stat_print_verdict(struct out *out, const struct stat_rule *rule, const struct stat_pair *pair,
			const struct stat_verdict *verdict);

#endif
