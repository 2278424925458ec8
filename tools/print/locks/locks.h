/* SPDX-License-Identifier: MIT */
/* Prints a ranking of locks. */
#ifndef ETAP_PRINT_LOCKS_H
#define ETAP_PRINT_LOCKS_H

#include "analysis/locks/locks.h"
#include "util/losses.h"

struct lock_view {
	size_t top;
	bool all; /* idle waits too */
	bool stacks; /* whole call stacks, not just the caller */
	struct trace_losses losses;
};

void print_locks(struct out *out, const struct lock_report *report, const struct lock_view *view);
void print_locks_json(struct out *out, const struct lock_report *report,
		      const struct lock_view *view);

#endif
