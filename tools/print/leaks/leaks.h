/* SPDX-License-Identifier: MIT */
/* Prints a report of memory that was never freed. */
#ifndef ETAP_PRINT_LEAKS_H
#define ETAP_PRINT_LEAKS_H

#include "analysis/leaks/leaks.h"
#include "util/losses.h"

enum leak_order {
	BY_LEAKED,
	BY_PEAK,
	BY_ALLOCATIONS
};

struct leak_view {
	enum leak_order order;
	size_t top, depth;
	uint64_t start; /* of the stream */
	struct trace_losses losses;
	const char *inexact; /* why a block may be absent or wrongly listed; or NULL */
};

const char *leak_kind_text(enum leak_kind kind);
const char *leak_order_title(enum leak_order order);

/* Both sort the report's rows. */
void print_leaks(struct out *out, struct leak_report *report, const struct leak_view *view);
void print_leaks_json(struct out *out, struct leak_report *report, const struct leak_view *view);

#endif
