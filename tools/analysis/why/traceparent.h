/* SPDX-License-Identifier: MIT */
/* The W3C trace that a request belongs to. */
#ifndef ETAP_ANALYSIS_WHY_TRACEPARENT_H
#define ETAP_ANALYSIS_WHY_TRACEPARENT_H

#include "analysis/why/request.h"
#include "trace/trace.h"

/* Writes it to @text as the header has it, and returns that; or returns NULL. */
const char *why_traceparent(char text[OPERATION_TRACEPARENT_SIZE + 1], struct trace *trace,
			    const struct why_request *request);

#endif
