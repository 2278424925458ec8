/* SPDX-License-Identifier: MIT */
/*
 * The CPU time that a watcher may spend. It is earned at a steady rate, and up to a minute's worth
 * is saved. The lower half of that is kept for services that have not had a window lately, so one
 * that is always slow gets a sample of windows, and cannot hide another's rare incident.
 */
#ifndef ETAP_WATCH_BUDGET_H
#define ETAP_WATCH_BUDGET_H

#include <stdbool.h>
#include <stdint.h>

struct budget {
	double share; /* of one CPU */
	double saved; /* nanoseconds; below 0 after a window that cost more than was thought */
	double per_byte; /* what explaining has cost lately */
	uint64_t earned_at;
};

struct budget budget_start(double share, uint64_t now);
void budget_earn(struct budget *budget, uint64_t now);
void budget_spend(struct budget *budget, uint64_t ns);
/* The same for a window of @bytes. */
void budget_spend_on(struct budget *budget, uint64_t ns, uint64_t bytes);
/* The bytes of records that a new window may have; 0 if there is to be none yet. */
uint64_t budget_allows(const struct budget *budget, bool is_news);

#endif
