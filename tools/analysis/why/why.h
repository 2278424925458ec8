/* SPDX-License-Identifier: MIT */
/*
 * Finds the requests in a stream of records, and explains where each one's time went.
 *
 *	struct why *why = why_new(trace, &(struct why_options){ .done = callback });
 *
 *	while (trace_next(trace, &record) > 0)
 *		why_feed(why, record);
 *	why_finish(why);
 *	why_free(why);
 *
 * Feed it every record: filter the requests, not the stream.
 */
#ifndef ETAP_ANALYSIS_WHY_H
#define ETAP_ANALYSIS_WHY_H

#include "analysis/why/request.h"
#include "trace/trace.h"

struct sample_reader;

struct why_options {
	/* Gets each request once, in no set order. The request is valid during the call. */
	void (*done)(void *context, const struct why_request *request);
	/* Or NULL. Sees a request before it has steps or a culprit; false skips it. */
	bool (*wanted)(void *context, const struct why_request *request);
	void *context;
	const char *span; /* the app's spans of this name are requests too */
	bool command; /* and so is the command that was recorded */
	uint64_t hurry_over; /* live: report a request this slow without waiting for more reply */
	size_t history; /* bytes to remember at most; 0 for the default */
	struct sample_reader *samples; /* or NULL; it may know names that the recording lacks */
};

struct why_counts {
	uint64_t requests;
	uint64_t messages;
	uint64_t switches;
	uint64_t spans; /* of any name */
	uint64_t spans_elsewhere; /* of the chosen name, that ended on another thread */
	uint64_t lost; /* records */
};

struct why *why_new(struct trace *trace, const struct why_options *options);
void why_feed(struct why *why, const struct trace_record *record);
/* Live: says that all up to @time was fed. */
void why_idle(struct why *why, uint64_t time);
/* Whether all requests that began by @time seem to be over, so that later records add nothing. */
bool why_is_done_with(struct why *why, uint64_t time);
/* Reports the requests that were waiting for more. */
void why_finish(struct why *why);
const struct why_counts *why_counts(const struct why *why);
void why_free(struct why *why);

/* The name of the @index-th event that the causes need, or NULL past the last. Names may repeat. */
const char *why_needed_event(size_t index);

#endif
