// SPDX-License-Identifier: MIT
/* Reports the requests that have gone quiet, and forgets what no open request needs. */
#include <stdlib.h>

#include "analysis/why/causes/detector.h"

#define DEFAULT_HISTORY (128UL << 20)
/* Bytes from another machine are read at most this long after the wake-up that they cause. */
#define MARGIN (20 * NS_PER_MS)
#define MAX_OPEN_JOBS 200000
/* Live, a slow request is reported once its reply has been silent for this long. */
#define HURRIED_QUIET (100 * NS_PER_MS)

static int by_number(const void *a, const void *b)
{
	const struct job *left = *(struct job *const *)a, *right = *(struct job *const *)b;

	return (left->number > right->number) - (left->number < right->number);
}

/* In order of number, so that every run gives the same answers. */
void why_close_jobs(struct why *why, bool (*ripe)(const struct why *why, const struct job *job))
{
	struct job **jobs = NULL;
	size_t count = 0, capacity = 0;

	map_for_each(slot, &why->jobs) {
		struct job *job = slot->pointer;

		if (!job->closed && ripe(why, job)) {
			GROW(jobs, capacity, count + 1);
			jobs[count++] = job;
		}
	}
	if (count)
		qsort(jobs, count, sizeof(struct job *), by_number);
	for (size_t i = 0; i < count; i++) {
		why_job_close(why, jobs[i]);
	}
	free(jobs);
}

static bool is_awaited(const struct why *why, const struct job *job)
{
	return job->end && !job->adopters && job->end - job->start >= why->options.hurry_over &&
	       why->now - job->active >= HURRIED_QUIET;
}

void why_hurry(struct why *why)
{
	if (why->now - why->hurried < HURRIED_QUIET)
		return;
	why->hurried = why->now;
	why_close_jobs(why, is_awaited);
}

static bool always(const struct why *why, const struct job *job)
{
	(void)why;
	(void)job;
	return true;
}

void why_finish(struct why *why)
{
	why_close_jobs(why, always);
}

static bool has_ended(const struct why *why, const struct job *job)
{
	(void)why;
	return job->end && !job->adopters;
}

static bool is_quiet(const struct why *why, const struct job *job)
{
	const struct why_thread *thread;

	if (has_ended(why, job))
		return why->now - job->active >= QUIET;
	if (job->kind == WHY_VOUCHER)
		return false;
	thread = why_thread(why, job->kind == WHY_SPAN ? job->client : job->reader);
	return why->now - job->active >= QUIET &&
	       (!thread || thread->dead || job->number + 16 * MAX_OPEN_JOBS < why->last_number);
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
	why->old_gaps += old;
}

/* Returns how many jobs are open. */
static size_t find_horizon(struct trim *trim, uint64_t oldest_unread)
{
	size_t open = 0;

	trim->horizon = oldest_unread;
	map_for_each(slot, &trim->why->jobs) {
		const struct job *job = slot->pointer;

		if (!job->closed) {
			trim->horizon = earlier(trim->horizon, job->start);
			open++;
		}
	}
	trim->horizon -= earlier(trim->horizon, MARGIN);
	return open;
}

void why_sweep(struct why *why)
{
	size_t budget = why->options.history ?: DEFAULT_HISTORY;
	struct trim trim = { .why = why, .most = SIZE_MAX >> 24 };
	uint64_t oldest_unread = why_messages_sweep(why);

	why_close_jobs(why, why->kept + why->grown > budget / 2 ? has_ended : is_quiet);
	if (find_horizon(&trim, oldest_unread) > MAX_OPEN_JOBS) {
		why_close_jobs(why, is_crowded_out);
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
