/* SPDX-License-Identifier: MIT */
/* Prints the fields of a request that is a span, and the events inside it. Others have none. */
#ifndef ETAP_PRINT_WHY_NOTES_H
#define ETAP_PRINT_WHY_NOTES_H

#include "analysis/why/request.h"
#include "util/json.h"

/* " id=77 sku=kettle", shortened if it is long; or nothing. */
void notes_in_brief(struct out *out, const struct why_request *request);
/* A table of what happened inside. Unless @whole, only its start. */
void notes_in_full(struct out *out, const struct why_request *request, bool whole);
/* The keys "fields", "events" and "events_left_out". */
void notes_json(struct json *json, const struct why_request *request);

#endif
