/* SPDX-License-Identifier: MIT */
/* What is kept of a span that is a request, beyond its job. */
#ifndef ETAP_ANALYSIS_WHY_APP_SPANS_H
#define ETAP_ANALYSIS_WHY_APP_SPANS_H

#include "analysis/why/notes.h"

struct job;
struct scope;
struct why;
struct why_thread;

/* A stretch in which a thread worked for a span with a handle. */
struct job_run {
	uint64_t begin, end;
	uint32_t thread;
};

struct job_span {
	struct why_notebook book;
	struct job_run *runs; /* in order of time */
	size_t nr_runs, runs_capacity;
	uint32_t runner; /* the thread that resumed it last */
	uint32_t outer; /* the job that this thread had until then */
	bool too_many_runs; /* none is kept */
};

/* app_spans.c. A job's @span may be NULL. */
/* Notes an app's event in the span that its thread is in. */
void why_feed_app_event(struct why *why, struct why_thread *thread,
			const struct trace_record *record);
void why_span_free(struct job_span *span);

static inline const struct why_notes *why_span_notes(const struct job_span *span)
{
	return span ? span->book.notes : NULL;
}

static inline bool why_span_has_handle(const struct job_span *span)
{
	return span && span->book.notes->has_handle;
}

/* walk_handle.c: accounts for the whole of a span with a handle. */
void walk_handle(const struct scope *outer, const struct job *job);

#endif
