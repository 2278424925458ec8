/* SPDX-License-Identifier: MIT */
/*
 * Groups verdicts into incidents. Slow requests are of one incident if the same program, in the same
 * cgroup, held them up by doing the same thing, with no more than a second between them.
 */
#ifndef ETAP_WATCH_INCIDENTS_H
#define ETAP_WATCH_INCIDENTS_H

#include "trace/intern.h"
#include "watch/verdict.h"

struct incident {
	uint64_t number; /* that of its first request */
	int64_t start, end; /* in nanoseconds since 1970 */
	uint64_t victims; /* a request counts once, however many hops it has */
	uint64_t waited; /* the latencies of those, added up */
	bool open; /* some request had no reply yet */
	/* Of the one that stands for it: the slowest that was not the culprit's own. */
	uint64_t worst, worst_latency;
	char *service, *culprit; /* in words, and safe for a terminal */

	/* Private. */
	struct incident_share {
		uint64_t requests, waited;
	} outer, inner, own;
	unsigned int worst_standing;
};

/* A zeroed one is empty. */
struct incidents {
	struct incident *all; /* in order of start */
	size_t count, capacity;
	struct intern latest; /* by culprit: 1 + an index of all */
};

/* Add them in order of start. Returns the number of the verdict's incident. */
uint64_t incidents_add(struct incidents *incidents, const struct verdict *verdict);
/* Sorts @verdicts by their start, and adds them. @numbers, unless NULL, gets those results. */
void incidents_add_all(struct incidents *incidents, struct verdict **verdicts, size_t count,
		       uint64_t *numbers);
void incidents_free(struct incidents *incidents);

#endif
