/* SPDX-License-Identifier: MIT */
/* A request's path in words, as a page shows it. It points to nothing of the request's. */
#ifndef ETAP_EXPORT_REPORT_WATERFALL_H
#define ETAP_EXPORT_REPORT_WATERFALL_H

#include <stddef.h>

#include "analysis/why/request.h"

/* A step, or several short ones. */
struct waterfall_bar {
	uint64_t offset, ns;
	uint64_t request; /* the other request that it worked for, or 0 */
	char *text;
	char *operation; /* of that request, or NULL */
	char *stack; /* as JSON, or NULL */
	uint16_t depth;
	uint8_t cause;
};

struct waterfall {
	uint64_t number, parent, culprit_request;
	char *title, *verdict;
	char *remarks; /* a line each */
	char *payload; /* its first bytes as out_text() shows them, or "" */
	struct waterfall_bar *bars;
	size_t nr_bars, capacity;
	unsigned int references; /* for its keeper's use */
};

/* The request must have steps. */
struct waterfall *waterfall_new(const struct why_request *request);
void waterfall_free(struct waterfall *fall);

#endif
