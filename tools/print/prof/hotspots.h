/* SPDX-License-Identifier: MIT */
/* The tables, JSON lines and source listings of etap prof. */
#ifndef ETAP_PRINT_PROF_HOTSPOTS_H
#define ETAP_PRINT_PROF_HOTSPOTS_H

#include "analysis/prof/hotspots.h"
#include "util/out.h"

struct prof_style {
	struct hot_options table;
	bool json;
	size_t top;
	const char *source_dir;
};

/* How many samples, of when, and what is missing from them: as one line. */
void prof_describe(struct out *out, const struct profile *profile, const struct hot_table *table);
void prof_print_table(struct out *out, const struct hot_table *table,
		      const struct prof_style *style);
void prof_print_changes(struct out *out, const struct hot_table tables[2],
			const struct prof_style *style);
/* A function's source, with the samples of each line. */
void prof_print_source(struct out *out, const struct profile *profile,
		       const struct hot_table *table, const struct prof_style *style);

#endif
