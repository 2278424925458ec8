/* SPDX-License-Identifier: MIT */
/* The two ways of `etap why` that read no recording. Each returns the exit status. */
#ifndef ETAP_CMD_ETAP_WHY_H
#define ETAP_CMD_ETAP_WHY_H

#include "capture/window/window.h"
#include "watch/filter.h"
#include "watch/rules.h"

/* why_live.c. It frees the options of @source. */
int why_watch(struct source *source, const struct verdict_filter *filter,
	      const struct watch_rules *rules, struct windows *windows, bool json);

struct why_query {
	const char *database; /* or NULL */
	uint64_t request, slowest; /* or 0 */
	bool json;
};

/* why_stored.c */
int why_read_database(const struct verdict_filter *filter, const struct why_query *query);

#endif
