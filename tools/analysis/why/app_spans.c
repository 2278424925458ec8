// SPDX-License-Identifier: MIT
/* Spans: those of apps label steps, and those of the chosen name are requests. */
#include <strings.h>

#include "analysis/why/model.h"

static bool is_wanted(const struct why *why, const struct trace_event *event)
{
	const char *name = why->options.span;

	return name && (!strcasecmp(name, event->short_name) || !strcasecmp(name, event->name));
}

/* Of spans of one name inside each other, the outermost is the request. */
static bool closes(const struct why *why, const struct job *job, const struct span *span)
{
	if (!job->span_is_kernels)
		return !span_is_kernels(span->event) && span->depth <= job->span_depth;
	return !spans_slot_holds(&why->spans, job->span_depth, job->span_number);
}

void why_feed_span(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	const struct span *span = spans_feed(&why->spans, record), *open;
	struct job *job = why_job(why, thread->span_job);
	uint32_t label = thread->job;
	const struct etap_ev_span *edge = record->data;
	bool begins;

	if (!span)
		return;
	begins = edge->phase == ETAP_SPAN_BEGIN;
	why->counts.spans += begins;
	if (span_is_kernels(span->event) && !is_wanted(why, span->event))
		return;
	/* Its thread has no part in this end, and may be asleep. Its next span closes the job. */
	if (span_is_kernels(span->event) && edge->guessed) {
		why->counts.spans_elsewhere++;
		return;
	}
	if (job && closes(why, job, span)) {
		if (!span->flags && span->number == job->span_number) {
			job->start = job->read = span->begin;
			why_job_ends(why, job, thread, span->end);
		}
		label = job->parent;
		thread->span_job = 0;
		why_job_close(why, job);
	}
	if (begins && !thread->span_job && span->number && is_wanted(why, span->event)) {
		job = why_job_new(why, WHY_SPAN, span->begin);
		job->client = thread->id;
		job->parent = label;
		job->name =
			why_text_id(why, span->event->short_name, strlen(span->event->short_name));
		job->span_is_kernels = span_is_kernels(span->event);
		job->span_depth = edge->depth;
		job->span_number = span->number;
		label = thread->span_job = job->id;
	}
	open = spans_innermost(&why->spans, record->task->serial);
	thread->span = open ? open->event->id : 0;
	why_mark(why, thread, label, 0);
}
