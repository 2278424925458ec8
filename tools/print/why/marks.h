/* SPDX-License-Identifier: MIT */
/* What must be said beside a request's latency, lest it be taken for that of a plain reply. */
#ifndef ETAP_PRINT_WHY_MARKS_H
#define ETAP_PRINT_WHY_MARKS_H

#include "analysis/why/request.h"
#include "util/out.h"

/* A few words for each mark, as in "unanswered, multiplexed", after @lead if there is any. */
void marks_in_brief(struct out *out, const char *lead, const struct why_request *request);
/* A line for each. */
void marks_in_full(struct out *out, const struct why_request *request);

/* Writes up to @most bytes of an operation's text. */
void marks_operation(struct out *out, const char *operation, size_t most);
/* For a table: a colon and the start of @operation, unless that is NULL. */
void marks_operation_after(struct out *out, const char *operation);

#endif
