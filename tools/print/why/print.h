/* SPDX-License-Identifier: MIT */
/* Prints requests and their summary, as text and as JSON. */
#ifndef ETAP_PRINT_WHY_PRINT_H
#define ETAP_PRINT_WHY_PRINT_H

#include "analysis/why/growth.h"
#include "trace/loss.h"
#include "util/out.h"

/* The verdict and the path. @usual is the median of its like, or 0. Unless @whole, short steps fold. */
void print_request(struct out *out, const struct why_request *request, uint64_t usual, bool whole);
/* "0 records lost, 1 link guessed.", with no end of line. */
void print_doubts(struct out *out, const struct why_request *request,
		  const struct trace_losses *losses);
/* A table of the slowest requests, down to a latency of @least. */
void print_slowest(struct out *out, const struct why_summary *summary, uint64_t least);
/* Percentiles, what sets slow requests apart, and their culprits. */
void print_summary(struct out *out, const struct why_summary *summary);

/* What has changed in each kind of request, with the losses of both runs. */
void print_growth(struct out *out, const struct why_growth *growth,
		  const struct trace_losses losses[WHY_RUNS]);
void print_growth_json(struct out *out, const struct why_growth *growth,
		       const struct trace_losses losses[WHY_RUNS]);

/* A request's line is its start, which can be written at once, and its end, which needs all others. */
void print_json_start(struct out *out, const struct why_request *request);
/* @saved is the file that holds the request, or NULL. @losses are those of the whole trace. */
void print_json_end(struct out *out, uint64_t usual, const char *saved,
		    const struct trace_losses *losses);

#endif
