// SPDX-License-Identifier: MIT
/* The life of a job, from its start to its report. */
#include <stdio.h>
#include <stdlib.h>

#include "analysis/why/operations.h"

#define MAX_ANCESTORS 32

struct job *why_job_new(struct why *why, enum why_kind kind, uint64_t start)
{
	struct job *job = xmalloc(sizeof(*job));

	*job = (struct job){ .number = ++why->last_number,
			     .kind = kind,
			     .start = start,
			     .sent = start,
			     .arrived = start,
			     .read = start,
			     .active = why->now,
			     .lost_before = why->counts.lost };
	do
		job->id = ++why->last_job;
	while (!job->id || why_job(why, job->id));
	xmap_insert(&why->jobs, job->id)->pointer = job;
	why->grown += sizeof(*job);
	return job;
}

static bool descends(const struct why *why, uint32_t id, uint32_t ancestor)
{
	for (unsigned int i = 0; id && i < MAX_ANCESTORS; i++) {
		const struct job *job = why_job(why, id);

		id = job ? job->parent : 0;
		if (id == ancestor)
			return true;
	}
	return false;
}

const struct job *why_job_origin(const struct why *why, const struct job *job)
{
	for (unsigned int i = 0; job->kind == WHY_EXCHANGE && i < MAX_ANCESTORS; i++) {
		const struct job *parent = why_job(why, job->parent);

		if (!parent || parent->kind != WHY_EXCHANGE)
			break;
		job = parent;
	}
	return job;
}

const char *why_outcome_name(enum why_outcome outcome)
{
	static const char *const names[] = { [WHY_ANSWERED] = "answered",
					     [WHY_UNANSWERED] = "unanswered",
					     [WHY_ABANDONED] = "abandoned" };

	return names[outcome];
}

bool why_jobs_related(const struct why *why, uint32_t a, uint32_t b)
{
	return a && b && (a == b || descends(why, a, b) || descends(why, b, a));
}

void why_job_ends(struct why *why, struct job *job, const struct why_thread *thread, uint64_t time)
{
	job->active = why->now;
	if (time < job->end)
		return;
	job->end = job->replied = later(time, job->read);
	job->replier = thread ? thread->id : 0;
	job->lost = why->counts.lost - job->lost_before;
}

void why_job_answered(struct why *why, struct job *job)
{
	struct why_thread *reader = job->counted ? why_thread(why, job->reader) : NULL;

	if (reader)
		reader->open_jobs--;
	job->counted = false;
}

static struct why_exchange_id shared_id_of(const struct why *why, const struct job *job)
{
	const struct why_crossing crossing = why_crossing_of(why, job);

	return why_shared_id(&crossing);
}

static void describe(const struct why *why, const struct job *job, struct why_request *request)
{
	const struct job *ancestor = why_job(why, job->parent), *root = job;
	const char *name = why_text(why, job->name) ?: "", *traceparent = job->traceparent;

	request->number = job->number;
	request->root_voucher = job->voucher;
	request->parent = ancestor ? ancestor->number : 0;
	if (ancestor)
		request->parent_id = shared_id_of(why, ancestor);
	for (unsigned int i = 0; ancestor && i < MAX_ANCESTORS; i++) {
		root = ancestor;
		request->root_voucher = ancestor->voucher ?: request->root_voucher;
		traceparent = ancestor->traceparent ?: traceparent;
		ancestor = why_job(why, ancestor->parent);
	}
	request->root = root->number;
	request->root_id = shared_id_of(why, root);
	request->crossing = why_crossing_of(why, job);
	if (traceparent)
		memcpy(request->root_traceparent, traceparent, strlen(traceparent));
	request->origin = why_job_origin(why, job)->number;
	request->kind = job->is_command ? WHY_COMMAND : job->kind;
	request->outcome = job->unfinished ? WHY_UNANSWERED : job->outcome;
	request->start = job->start;
	request->latency = job->end - job->start;
	request->voucher = job->voucher;
	request->peer = why_text(why, job->peer);
	request->lost = job->lost;
	request->notes = why_span_notes(job->span);
	request->guesses =
		job->guess || job->multiplexed || (job->lost && job->kind == WHY_EXCHANGE);
	/* Of what lies before a leap, only the latest piece of each message is known. */
	request->began_earlier = job->began_earlier ||
				 (job->kind == WHY_EXCHANGE && job->start < why->meta->resumed);
	request->unfinished = job->unfinished;
	request->start_unknown = job->start_unknown;
	request->multiplexed = job->multiplexed;
	request->parent_guessed = request->parent && job->parent_guessed;
	/* A command that was run as one request is known by the name that it took. */
	request->client =
		why_thread_who(why, job->client, job->kind == WHY_VOUCHER ? job->end : job->start);
	if (job->kind == WHY_EXCHANGE) {
		request->channel = job->connection;
		request->messages = job->messages;
		why_describe_operation(why, job, &request->operation);
		request->server = why_thread_who(why, job->reader ?: job->replier, job->end);
	}
	memcpy(request->name, name, strnlen(name, sizeof(request->name) - 1));
	request->text_size = job->text_size;
	if (job->text)
		memcpy(request->text, job->text, job->text_size);
}

static void report(struct why *why, const struct job *job, struct why_request *request)
{
	describe(why, job, request);
	if (why->options.wanted && !why->options.wanted(why->options.context, request))
		return;
	why_explain(why, job, request);
	why->options.done(why->options.context, request);
}

void why_job_reopen(struct job *job)
{
	free(job->explained);
	job->explained = NULL;
}

static void report_shelved(struct why *why, struct job *job)
{
	if (!why->options.wanted || why->options.wanted(why->options.context, job->explained))
		why->options.done(why->options.context, job->explained);
	why_job_reopen(job);
}

/* NOLINTNEXTLINE(misc-no-recursion): nothing rides on a rider */
void why_job_close(struct why *why, struct job *job)
{
	struct why_request request = { 0 };

	if (!job || job->closed)
		return;
	if (job->kind == WHY_VOUCHER)
		why_voucher_settle(why, job);
	else if (job->pieces && !job->explained)
		request.streamed = why_cut_stream(job);
	job->closed = true;
	why_job_answered(why, job);
	if (job->next_rider)
		why_close_riders(why, job);
	if (job->doubtful || job->end <= job->start)
		return;
	why->counts.requests++;
	if (job->explained)
		report_shelved(why, job);
	else
		report(why, job, &request);
}

void why_job_shelve(struct why *why, struct job *job)
{
	struct why_request request = { 0 };

	describe(why, job, &request);
	why_explain(why, job, &request);
	job->explained = why_request_copy(&request);
}

void why_job_announce(struct why *why, struct job *job)
{
	struct why_request request = { .provisional = true };
	struct job so_far = *job;

	job->announced = true;
	if (why_leave_unanswered(why, &so_far))
		report(why, &so_far, &request);
}

void why_job_free(void *pointer)
{
	struct job *job = pointer;

	free(job->text);
	free(job->traceparent);
	free(job->pieces);
	why_span_free(job->span);
	free(job->explained);
	free(job);
}
