// SPDX-License-Identifier: MIT
/*
 * Spans: those of apps label steps, and those of the chosen name are requests. Such a span's tag is
 * its job. The link of a span inside it is that job, and above it the place of its note.
 */
#include <stdlib.h>

#include "analysis/why/model.h"
#include "trace/limit.h"

/* A span that is resumed more often counts as one that does not tell when it runs. */
#define MAX_RUNS LIMIT(65536)
/* How many segments back it looks for a wait, so that an event costs a fixed time. */
#define WAIT_REACH 256

void why_span_free(struct job_span *span)
{
	if (!span)
		return;
	free(span->book.notes);
	free(span->runs);
	free(span);
}

static bool is_wanted(const struct why *why, const struct trace_event *event)
{
	return why->options.span && span_is_named(event, why->options.span);
}

/* NULL once it is closed. */
static struct job *open_job(const struct why *why, uint32_t id)
{
	struct job *job = why_job(why, id);

	return job && !job->closed && job->span ? job : NULL;
}

static struct job *start_job(struct why *why, const struct why_thread *thread,
			     const struct span *span)
{
	const struct job *outer = why_job(why, thread->job);
	struct job *job = why_job_new(why, WHY_SPAN, span->begin);

	job->client = thread->id;
	/* A thread that has read a reply for a suspended span has its job, but is not inside it. */
	if (outer && (outer->kind != WHY_SPAN || outer->id == thread->span_job))
		job->parent = outer->id;
	/* An event loop has several requests in hand, and its latest need not be this span's. */
	job->parent_guessed = span->has_handle && thread->job != thread->span_job &&
			      thread->job != thread->voucher_job && thread->open_jobs > 1;
	job->name = why_text_id(why, span->event->short_name, strlen(span->event->short_name));
	job->span = xcalloc(1, sizeof(*job->span));
	why->grown += sizeof(*job->span) + why_notes_open(&job->span->book, why->trace,
							  why->spans.feeding, span->has_handle);
	return job;
}

/* Reports the job, unless @thread is NULL: then the span has no end. */
static void finish_job(struct why *why, struct job *job, const struct why_thread *thread,
		       const struct span *span)
{
	if (thread) {
		why_notes_end(&job->span->book, 0, why->spans.feeding);
		why_job_ends(why, job, thread, span->end);
	}
	why_job_close(why, job);
	/* A closed job is remembered for a while, but is not explained again. */
	free(job->span->runs);
	job->span->runs = NULL;
	job->span->nr_runs = 0;
	job->span->book.notes = xrealloc(job->span->book.notes, sizeof(struct why_notes));
}

static bool is_a_request(const struct span *span, const void *why)
{
	return open_job(why, span->tag);
}

/* The job that a thread goes back to when it leaves the span of @job. */
static uint32_t job_after(const struct why *why, const struct why_thread *thread,
			  const struct job *job)
{
	const struct job *outer;

	if (!why_span_has_handle(job->span))
		return job->parent;
	outer = why_job(why, job->span->outer);
	if (outer && outer->kind == WHY_EXCHANGE && !outer->end)
		return outer->id;
	return thread->span_job ?: thread->voucher_job;
}

/* Labels the thread's steps from now on by the spans that it is in. @entered may be NULL. */
static void relabel(struct why *why, struct why_thread *thread, struct job *entered)
{
	const struct span *innermost = spans_find(&why->spans, thread->serial, NULL, NULL);
	const struct job *before = why_job(why, thread->span_job);
	uint32_t label = thread->job;

	if (why->options.span && !(before && before->span_is_kernels)) {
		const struct span *span =
			spans_find(&why->spans, thread->serial, is_a_request, why);

		thread->span_job = span ? span->tag : 0;
		if (before && before->id != thread->span_job && (!entered || before->closed))
			label = job_after(why, thread, before);
	}
	if (entered) {
		entered->span->outer = label;
		label = entered->id;
	}
	thread->span = innermost ? innermost->event->id : 0;
	why_mark(why, thread, label, 0);
}

static void on_ran(void *context, const struct span *span, const struct span_run *run)
{
	struct why *why = context;
	struct job *job = open_job(why, span->tag);
	struct why_thread *thread = map_get(&why->threads_by_key, run->task.key);
	struct job_span *kept = job ? job->span : NULL;

	if (kept && kept->nr_runs == MAX_RUNS) {
		kept->too_many_runs = true;
	} else if (kept) {
		GROW(kept->runs, kept->runs_capacity, kept->nr_runs + 1);
		kept->runs[kept->nr_runs++] =
			(struct job_run){ run->begin, run->end, kept->runner };
		job->active = why->now;
		why->grown += sizeof(*kept->runs);
	}
	/* Another thread has taken the span over, or finished it. */
	if (thread && why->spans.feeding && why->spans.feeding->task->key != run->task.key)
		relabel(why, thread, NULL);
}

static void on_closed(void *context, const struct span *span)
{
	struct why *why = context;
	struct job *job = open_job(why, span->tag), *host = open_job(why, (uint32_t)span->link);
	const struct trace_record *end = span->flags ? NULL : why->spans.feeding;

	if (host && end)
		why_notes_end(&host->span->book, span->link >> 32, end);
	if (job)
		finish_job(why, job, end ? map_get(&why->threads_by_key, end->task->key) : NULL,
			   span);
}

/* A page fault or the like does not count: no other task gets the thread by it. */
static bool may_have_waited_since(const struct why_thread *thread, uint64_t time)
{
	for (size_t i = 1; i <= thread->count && i <= WAIT_REACH; i++) {
		const struct segment *segment = &thread->segments[thread->count - i];

		if (segment->start < time)
			return false;
		if (segment->state == WHY_LOST ||
		    (is_asleep(segment) && segment->subject != SUBJECT_KERNEL))
			return true;
	}
	return thread->count > WAIT_REACH;
}

/*
 * The request that the thread is in, or NULL. A span that does not tell when it runs is taken to
 * have its thread from its start until that sleeps, or turns to another such span.
 */
static struct job *host_of(const struct why *why, const struct why_thread *thread, bool *guess)
{
	struct job *job = open_job(why, thread->span_job);
	const struct span *started;

	*guess = !job;
	if (job || !why->options.span)
		return job;
	started = spans_just_started(&why->spans, thread->serial);
	if (!started || may_have_waited_since(thread, started->begin))
		return NULL;
	return open_job(why, started->tag);
}

void why_feed_app_event(struct why *why, struct why_thread *thread,
			const struct trace_record *record)
{
	bool guess;
	struct job *host = host_of(why, thread, &guess);
	uint32_t place;

	if (host)
		why->grown += why_notes_add(&host->span->book, record, guess, &place);
}

static void feed_kernels(struct why *why, struct why_thread *thread, const struct span *span,
			 const struct etap_ev_span *edge)
{
	struct job *job = why_job(why, thread->span_job), *entered = NULL;

	/* Its thread has no part in this end, and may be asleep. Its next span closes the job. */
	if (edge->guessed) {
		why->counts.spans_elsewhere++;
		return;
	}
	if (job && job->span_is_kernels &&
	    !spans_slot_holds(&why->spans, job->span_depth, job->span_number)) {
		const bool whole = !span->flags && span->number == job->span_number;

		if (!job->closed)
			finish_job(why, job, whole ? thread : NULL, span);
		thread->job = job->parent;
		thread->span_job = 0;
	}
	if (edge->phase == ETAP_SPAN_BEGIN && !thread->span_job && span->number) {
		entered = start_job(why, thread, span);
		entered->span_is_kernels = true;
		entered->span_depth = edge->depth;
		entered->span_number = span->number;
		thread->span_job = entered->id;
	}
	relabel(why, thread, entered);
}

/* Of nested spans of one name, the outermost is the request. Each with a handle is one. */
static struct job *feed_begin(struct why *why, struct why_thread *thread, struct span *span)
{
	const bool is_open = span != &why->spans.last;
	struct job *job;

	if (!is_open || !is_wanted(why, span->event))
		return NULL;
	if (thread->span_job && !open_job(why, thread->span_job))
		relabel(why, thread, NULL);
	if (thread->span_job && !span->has_handle)
		return NULL;
	job = start_job(why, thread, span);
	span->tag = job->id;
	return span->has_handle ? NULL : job;
}

void why_feed_span(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	const struct etap_ev_span *edge = record->data;
	struct job *entered = NULL;
	struct span *span;
	uint32_t place = 0;
	bool guess = false;
	struct job *host = edge->phase == ETAP_SPAN_BEGIN ? host_of(why, thread, &guess) : NULL;

	why->spans.closed = on_closed;
	why->spans.ran = on_ran;
	why->spans.context = why;
	span = spans_feed(&why->spans, record);
	if (!span)
		return;
	why->counts.spans += edge->phase == ETAP_SPAN_BEGIN;
	if (span_is_kernels(span->event)) {
		if (is_wanted(why, span->event))
			feed_kernels(why, thread, span, edge);
		return;
	}
	if (edge->phase == ETAP_SPAN_BEGIN) {
		entered = feed_begin(why, thread, span);
		/* Two requests that a thread starts one after the other are not inside each other. */
		if (host && !host->closed && !(guess && span->tag))
			why->grown += why_notes_add(&host->span->book, record, guess, &place);
		span->link = place ? (uint64_t)place << 32 | host->id : 0;
	} else if (edge->phase == ETAP_SPAN_RESUME && span->has_handle) {
		entered = open_job(why, span->tag);
		if (entered)
			entered->span->runner = thread->id;
	}
	relabel(why, thread, entered);
}
