/* SPDX-License-Identifier: MIT */
/* The tables and JSON lines of etap stat. */
#ifndef ETAP_PRINT_STAT_STATS_H
#define ETAP_PRINT_STAT_STATS_H

#include "analysis/stat/stats.h"
#include "util/losses.h"

struct stat_view {
	uint64_t from, to; /* the time that the rows cover */
	struct trace_losses losses;
	size_t top; /* the most objects of one event in a table */
	bool histogram;
};

/* Both take sorted rows. */
void stat_print_table(struct out *out, const struct stats *stats, const struct stat_view *view);
void stat_print_json(struct out *out, const struct stats *stats, const struct stat_view *view);

struct json;
void stat_print_amount(struct out *out, enum stat_unit unit, long double value, int width);
void stat_json_number(struct json *json, const char *key, bool known, long double value);
/* NULL for STAT_NO_VALUES. */
const char *stat_unit_name(enum stat_unit unit);

#endif
