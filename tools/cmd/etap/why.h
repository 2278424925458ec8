/* SPDX-License-Identifier: MIT */
/* The ways of `etap why` other than reading one recording. Each returns the exit status. */
#ifndef ETAP_CMD_ETAP_WHY_H
#define ETAP_CMD_ETAP_WHY_H

#include "capture/window/window.h"
#include "trace/limit.h"
#include "watch/filter.h"
#include "watch/rules.h"

#define WHY_DEFAULT_SLOWEST 10
#define WHY_SPOOL_MEMORY LIMIT(48UL << 20)

/* why_live.c. It frees the options of @source. */
int why_watch(struct source *source, const struct verdict_filter *filter,
	      const struct watch_rules *rules, struct windows *windows, bool json);

struct why_query {
	struct words databases;
	struct words files; /* none, or the recordings of several machines */
	const char *span; /* or NULL */
	uint64_t request, slowest; /* or 0 */
	bool json;
};

/* why_stored.c */
int why_read_database(const struct verdict_filter *filter, const struct why_query *query);
/* why_machines.c */
int why_read_machines(const struct verdict_filter *filter, const struct why_query *query);

#endif
