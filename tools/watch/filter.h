/* SPDX-License-Identifier: MIT */
/* The usual filters, for verdicts. */
#ifndef ETAP_WATCH_FILTER_H
#define ETAP_WATCH_FILTER_H

#include "capture/source/source.h"
#include "watch/verdict.h"

struct verdict_filter {
	const struct source *tasks; /* for its -p, --tid, --comm, --cgroup and --container */
	const char *client, *server; /* or NULL */
	uint64_t over;
};

bool verdict_passes(const struct verdict *verdict, const struct verdict_filter *filter);
/* Whether it leaves out some of a service's slow requests. */
bool verdict_filter_is_set(const struct verdict_filter *filter);
/* Whether @wanted is NULL, or the name or pid of @who. */
bool who_is_called(const struct why_who *who, const char *wanted);

#endif
