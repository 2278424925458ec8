/* SPDX-License-Identifier: MIT */
/* What counts as slow for each service, and what watching may cost. */
#ifndef ETAP_WATCH_RULES_H
#define ETAP_WATCH_RULES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A threshold is nanoseconds, or one of these. */
#define OVER_OFF UINT64_MAX
#define OVER_AUTO (UINT64_MAX - 1)

struct service_rule {
	char *pattern;
	uint64_t over;
};

struct watch_rules {
	uint64_t over; /* of a service that no rule matches */
	uint64_t floor; /* the least that OVER_AUTO gives */
	unsigned int factor; /* OVER_AUTO is so many times a service's 99th percentile */
	double budget; /* the share of one CPU for copying and explaining */
	uint64_t buffer_size; /* of each CPU; 0 sizes it by the machine's pace */
	uint64_t max_buffers; /* what that may give all CPUs together */
	bool no_operations, no_stacks;
	struct service_rule *rules; /* the last that matches wins */
	size_t count, capacity;
};

/* With nothing watched. */
struct watch_rules watch_default_rules(void);
void watch_add_rule(struct watch_rules *rules, const char *pattern, uint64_t over);
/* The threshold, perhaps OVER_AUTO or OVER_OFF, of a service. @address is as in "tcp :5432". */
uint64_t watch_rule_for(const struct watch_rules *rules, const char *name, const char *program,
			const char *address);
/* ETAP's own requests are no incidents: to push one would make the next. */
bool watch_is_own_program(const char *program);
bool watch_is_on(const struct watch_rules *rules);

/* These two end with a usage error that names @option. */
uint64_t cli_threshold(const char *option, const char *text);
double cli_budget(const char *option, const char *text);

#endif
