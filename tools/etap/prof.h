/* SPDX-License-Identifier: MIT */
/* What the files of `etap prof` share. */
#ifndef ETAP_PROF_H
#define ETAP_PROF_H

#include "analysis/hotspots.h"
#include "common/out.h"

/* Which samples to read: those of a recording, or else of a database. */
struct prof_selection {
	const char *file, *database, *epoch;
	const char *from, *to; /* of a recording */
	int64_t since, until; /* nanoseconds since 1970, or 0 */
	struct profile_filter filter;
};

struct prof_style {
	struct hot_options table;
	bool json;
	size_t top;
	const char *source_dir;
};

/* prof_load.c. Those that return int give the exit status, after a message if that is not 0. */
/* Has the daemon that writes @given, or the default database, save. Returns it; to be freed. */
char *prof_find_database(const char *given);
bool prof_has_epoch(const char *database, const char *name);
int prof_load(struct profile *profile, const struct prof_selection *selection);
int prof_list_epochs(struct out *out, const char *database, bool json);
int64_t prof_parse_time(const char *option, const char *text);

/* prof_print.c */
/* How many samples, of when, and what is missing from them: as one line. */
void prof_describe(struct out *out, const struct profile *profile, const struct hot_table *table);
void prof_print_table(struct out *out, const struct hot_table *table,
		      const struct prof_style *style);
void prof_print_changes(struct out *out, const struct hot_table tables[2],
			const struct prof_style *style);

/* prof_source.c */
void prof_print_source(struct out *out, const struct profile *profile,
		       const struct hot_table *table, const struct prof_style *style);

#endif
