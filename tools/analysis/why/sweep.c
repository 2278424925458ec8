// SPDX-License-Identifier: MIT
/* Reports the requests that have gone quiet, and forgets what no open request needs. */
#include <stdlib.h>

#include "analysis/why/causes/detector.h"
#include "analysis/why/exchange.h"
#include "trace/limit.h"

#define DEFAULT_HISTORY (128UL << 20)
/* Bytes from another machine are read at most this long after the wake-up that they cause. */
#define MARGIN (20 * NS_PER_MS)
#define MAX_OPEN_JOBS LIMIT(200000)
/* Live, a slow request is reported once its reply has been silent for this long. */
#define HURRIED_QUIET (100 * NS_PER_MS)
/* A message that seems to want no reply may yet get one for so long, unless it is the latest. */
#define LATE_REPLY (60 * NS_PER_S)

static int by_number(const void *a, const void *b)
{
	const struct job *left = *(struct job *const *)a, *right = *(struct job *const *)b;

	return (left->number > right->number) - (left->number < right->number);
}

/* In order of number, so that every run gives the same answers. */
static void for_jobs(struct why *why, bool (*chosen)(const struct why *why, const struct job *job),
		     void (*act)(struct why *why, struct job *job))
{
	struct job **jobs = NULL;
	size_t count = 0, capacity = 0;

	map_for_each(slot, &why->jobs) {
		struct job *job = slot->pointer;

		if (!job->closed && chosen(why, job)) {
			GROW(jobs, capacity, count + 1);
			jobs[count++] = job;
		}
	}
	if (count)
		qsort(jobs, count, sizeof(struct job *), by_number);
	for (size_t i = 0; i < count; i++)
		act(why, jobs[i]);
	free(jobs);
}

static bool has_ended(const struct why *why, const struct job *job)
{
	(void)why;
	return job->end && !why_job_is_adopted(job);
}

static bool lacks_a_reply(const struct job *job)
{
	return job->kind == WHY_EXCHANGE && !job->end;
}

static void end_pieces(struct why *why, struct job *job)
{
	const struct connection *connection =
		job->pieces ? why_connection(why, job->connection) : NULL;

	if (connection && connection->server_finished)
		why_reply_ended(why, job, SERVER_CLOSED, connection->server_finished);
	else if (job->pieces)
		why_reply_ended(why, job, CAPTURE_ENDED, why->now);
}

/* Reports a job as it stands: no more of it will be looked at. */
static void give_up(struct why *why, struct job *job)
{
	if (lacks_a_reply(job))
		why_leave_unanswered(why, job);
	else
		end_pieces(why, job);
	why_job_close(why, job);
}

/* A client that has its whole reply does not go back to wait on its sockets, as a rule. */
static bool client_listens_on(const struct why *why, const struct job *job)
{
	enum subject subject;

	if (why->now - job->active >= QUIET || job->kind != WHY_EXCHANGE ||
	    job->outcome != WHY_ANSWERED || !why_client_awaits_more(why, job))
		return false;
	subject = last_segment(why_thread(why, job->client))->subject;
	return subject == SUBJECT_POLL || subject == SUBJECT_RECEIVE;
}

static bool is_awaited(const struct why *why, const struct job *job)
{
	if (!has_ended(why, job) || job->end - job->start < why->options.hurry_over)
		return false;
	return why->now - job->active >= HURRIED_QUIET && !why_reply_may_go_on(why, job) &&
	       !client_listens_on(why, job);
}

static bool hangs(const struct why *why, const struct job *job)
{
	return lacks_a_reply(job) && !job->announced &&
	       why->now - job->start >= later(QUIET, why->options.hurry_over);
}

void why_hurry(struct why *why)
{
	if (why->now - why->hurried < HURRIED_QUIET)
		return;
	why->hurried = why->now;
	for_jobs(why, is_awaited, give_up);
	for_jobs(why, hangs, why_job_announce);
}

static bool always(const struct why *why, const struct job *job)
{
	(void)why;
	(void)job;
	return true;
}

static void cut_off(struct why *why, struct job *job)
{
	const struct connection *connection = why_connection(why, job->connection);

	end_pieces(why, job);
	if (job->kind == WHY_EXCHANGE && job->replies && connection && !connection->closed)
		why_leave_half_answered(why, job, WHY_UNANSWERED);
	give_up(why, job);
}

void why_finish(struct why *why)
{
	const struct trace_meta *meta = trace_meta(why->trace);

	/* A recording of processes that all hang has no records at its end. */
	if (why->started && meta->partial && !meta->live && meta->end <= INT64_MAX)
		why->now = later(why->now, meta->end);
	why_open_unread(why, why->now - earlier(why->now, PAUSE));
	for_jobs(why, always, cut_off);
}

static bool seems_one_way(const struct why *why, const struct job *job)
{
	return lacks_a_reply(job) && why->now - job->active >= QUIET &&
	       why_expectation(why, job, why->now) == WANTS_NO_REPLY;
}

static bool seems_over(const struct why *why, const struct job *job)
{
	if (lacks_a_reply(job))
		return why_expectation(why, job, why->now) == WANTS_NO_REPLY;
	return has_ended(why, job) &&
	       (job->overtaken || (!why_reply_may_go_on(why, job) && !client_listens_on(why, job)));
}

bool why_is_done_with(struct why *why, uint64_t time)
{
	if (why->now - earlier(why->now, HURRIED_QUIET) < time)
		return false;
	map_for_each(slot, &why->jobs) {
		const struct job *job = slot->pointer;

		if (!job->closed && job->start <= time && !seems_over(why, job))
			return false;
	}
	return why_connections_sweep(why) > time;
}

static bool is_ancient(const struct why *why, const struct job *job)
{
	return job->number + 16 * MAX_OPEN_JOBS < why->last_number;
}

static bool is_quiet(const struct why *why, const struct job *job)
{
	const struct why_thread *thread;

	if (why->now - job->active < QUIET)
		return false;
	if (has_ended(why, job))
		return !why_reply_may_go_on(why, job) &&
		       !(job->explained && why_client_awaits_more(why, job) &&
			 !is_ancient(why, job));
	if (job->kind == WHY_VOUCHER || (lacks_a_reply(job) && !seems_one_way(why, job)))
		return false;
	if (why_span_has_handle(job->span))
		return is_ancient(why, job);
	if (why_datagram_timed_out(why, job))
		return true;
	if (job->unread || job->overtaken)
		return why->now - job->active >= (job->overtaken ? 1 : 10) * LATE_REPLY;
	thread = why_thread(why, job->kind == WHY_SPAN ? job->client : job->reader);
	return !thread || thread->dead || is_ancient(why, job);
}

/* A client that still waits may get more of its reply, however late. Most never do. */
static void put_away(struct why *why, struct job *job)
{
	const bool has_one_burst = job->kind == WHY_EXCHANGE && job->replies && !job->pieces;
	const bool may_grow = !job->explained && !job->doubtful && !job->overtaken;

	if (has_one_burst && may_grow && why_client_awaits_more(why, job))
		why_job_shelve(why, job);
	else
		give_up(why, job);
}

/* When memory is short, a reply is not given the time to go quiet. */
static bool seems_whole(const struct why *why, const struct job *job)
{
	if (job->explained)
		return is_quiet(why, job);
	return has_ended(why, job) && !why_reply_may_go_on(why, job);
}

static bool is_crowded_out(const struct why *why, const struct job *job)
{
	return job->number + MAX_OPEN_JOBS / 2 < why->last_number;
}

/* Drops the first @drop of @*count elements, and gives back room that is no longer needed. */
static void *shorten(void *array, size_t *count, size_t *capacity, size_t drop, size_t size)
{
	if (!drop)
		return array;
	*count -= drop;
	memmove(array, (char *)array + drop * size, *count * size);
	if (*capacity < 64 || *count > *capacity / 4)
		return array;
	*capacity = later(2 * *count, 16);
	return xreallocarray(array, *capacity, size);
}

struct trim {
	struct why *why;
	uint64_t horizon;
	size_t most; /* of a timeline's elements to keep */
	size_t longest;
};

static void trim_moments(struct trim *trim, struct moments *moments)
{
	size_t drop = why_moments_before(moments, trim->horizon);

	drop = later(drop ? drop - 1 : 0, moments->count - earlier(moments->count, trim->most));
	moments->at = shorten(moments->at, &moments->count, &moments->capacity, drop,
			      sizeof(*moments->at));
	trim->why->kept += moments->count * sizeof(*moments->at);
	trim->longest = later(trim->longest, moments->count);
}

static bool trim_thread(struct map_slot *slot, void *context)
{
	struct trim *trim = context;
	struct why_thread *thread = slot->pointer;
	size_t drop = why_segment_before(thread, trim->horizon) - thread->segments;

	if (thread->dead && (thread->touched < trim->horizon || trim->most <= 16)) {
		if (map_get(&trim->why->threads_by_key, thread->who.key) == thread)
			map_remove(&trim->why->threads_by_key, thread->who.key);
		why_thread_free(thread);
		return true;
	}
	why_thread_catch_up(trim->why, thread);
	drop = later(drop, thread->count - earlier(thread->count, trim->most));
	thread->segments = shorten(thread->segments, &thread->count, &thread->capacity, drop,
				   sizeof(*thread->segments));
	trim_moments(trim, &thread->samples);
	trim->why->kept += sizeof(*thread) + thread->count * sizeof(*thread->segments);
	trim->longest = later(trim->longest, thread->count);
	return false;
}

static bool trim_job(struct map_slot *slot, void *context)
{
	struct trim *trim = context;
	struct job *job = slot->pointer;
	/* When memory is short, drop short finished requests first: they are rarely the culprit. */
	bool minor = trim->why->last_number - job->number > trim->most &&
		     (job->end - job->start) / NS_PER_MS * trim->most <
			     trim->why->last_number - job->number;

	if (job->closed && (job->active < trim->horizon || minor)) {
		why_job_free(job);
		return true;
	}
	trim->why->kept += sizeof(*job) + job->text_size + 2 * sizeof(*slot);
	return false;
}

static void trim_all(struct trim *trim)
{
	struct why *why = trim->why;
	size_t old = 0;

	why->kept = trim->longest = 0;
	map_remove_if(&why->threads, trim_thread, trim);
	map_remove_if(&why->jobs, trim_job, trim);
	for (size_t i = 0; i < why->nr_cpus; i++) {
		if (why->cpus[i]) {
			why->cpus[i]->current = NULL;
			trim_moments(trim, &why->cpus[i]->runs);
		}
	}
	why->kept += why_overlays_forget(&why->overlays, trim->horizon, trim->most);
	why->kept += why_detectors_forget(why, trim->horizon, trim->most);
	while (old + 1 < why->nr_gaps && why->gaps[old].end < trim->horizon)
		old++;
	why->gaps = shorten(why->gaps, &why->nr_gaps, &why->gaps_capacity, old, sizeof(*why->gaps));
}

/* Returns how many jobs are open. */
static size_t find_horizon(struct trim *trim, uint64_t oldest_unread)
{
	size_t open = 0;

	trim->horizon = oldest_unread;
	map_for_each(slot, &trim->why->jobs) {
		const struct job *job = slot->pointer;

		if (job->closed)
			continue;
		open++;
		if (!job->explained &&
		    !((job->unread || job->overtaken) && seems_one_way(trim->why, job)))
			trim->horizon = earlier(trim->horizon, job->start);
	}
	trim->horizon -= earlier(trim->horizon, MARGIN);
	return open;
}

void why_sweep(struct why *why)
{
	size_t budget = why->options.history ?: DEFAULT_HISTORY;
	struct trim trim = { .why = why, .most = SIZE_MAX >> 24 };
	uint64_t oldest_unread;

	why_open_unread(why, why->now - earlier(why->now, QUIET));
	for_jobs(why, why->kept + why->grown > budget / 2 ? seems_whole : is_quiet, put_away);
	oldest_unread = why_connections_sweep(why);
	if (find_horizon(&trim, oldest_unread) > MAX_OPEN_JOBS) {
		for_jobs(why, is_crowded_out, give_up);
		find_horizon(&trim, oldest_unread);
	}
	/* A request from before the capture may yet turn up, for as long as that costs little. */
	if (why->swept <= why->begin + 10 * NS_PER_S && why->kept + why->grown < budget / 8)
		trim.horizon = 0;
	trim_all(&trim);
	/* The busiest threads give up their past first, so a long, quiet wait stays explained. */
	while (why->kept > budget && trim.most > 16) {
		trim.most = later(earlier(trim.most, trim.longest) / 2, 16);
		trim_all(&trim);
	}
	why->grown = 0;
	why->swept = why->now;
}
