/* SPDX-License-Identifier: MIT */
/* Runs the analysis of requests on a story, and checks that every request's steps add up. */
#ifndef TESTS_EXPLAINED_H
#define TESTS_EXPLAINED_H

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "util/alloc.h"
#include "print/why/print.h"
#include "print/why/spool.h"
#include "print/why/words.h"
#include "story.h"
#include "unit.h"

#define MS 1000000ULL

enum {
	CLIENT = 1,
	OTHER,
	PROXY,
	SERVER,
	HOLDER,
	BYSTANDER,
	THREADS
};

static struct story story;
static struct why_summary summary;
static struct spool *spool;
static struct why *why;
static struct trace *trace;
static size_t history, explained;
static uint64_t skips_to;
static bool skims;
static int fd;

static inline void begin(void)
{
	static const char *const names[] = { "",       "client", "other",    "proxy",
					     "server", "holder", "by\033[2J" };

	fd = memfd_create("story", 0);
	story_open(&story, fd);
	for (uint32_t i = 1; i < THREADS; i++) {
		trace_writer_thread(story.writer, i, i, names[i]);
		story_connect(&story, i);
	}
	story_run(&story, CLIENT);
	story_run(&story, OTHER);
}

/* Returns the index after the steps of this depth, which must sum to @ns. */
static inline size_t check_sum(const struct why_request *request, size_t at, unsigned int depth,
			       uint64_t ns)
{
	while (at < request->nr_steps && request->steps[at].depth == depth) {
		const struct why_step *step = &request->steps[at++];

		if (!step->ns || step->ns > ns)
			ck_abort_msg("a step of %llu ns", (unsigned long long)step->ns);
		ns -= step->ns;
		if (at < request->nr_steps && request->steps[at].depth > depth)
			at = check_sum(request, at, depth + 1, step->ns);
	}
	if (ns)
		ck_abort_msg("%llu ns are in no step", (unsigned long long)ns);
	return at;
}

static inline void done(void *context, const struct why_request *request)
{
	uint64_t sum = 0;

	for (int cause = 0; cause < WHY_CAUSES; cause++)
		sum += request->by_cause[cause];
	if (check_sum(request, 0, 0, request->latency) != request->nr_steps ||
	    sum != request->latency)
		ck_abort_msg("request %llu does not add up", (unsigned long long)request->number);
	explained++;
	why_summary_add(context, request);
	if (spool)
		spool_add(spool, request, why_summary_group(context, request));
}

static inline void forget(void)
{
	if (!why)
		return;
	why_summary_free(&summary);
	why_free(why);
	trace_close(trace);
	why = NULL;
}

/* Returns the slowest request. */
static inline const struct why_request *explain(void)
{
	const struct trace_record *record;

	forget();
	ck_assert_int_eq(trace_writer_close(story.writer), 0);
	lseek(fd, 0, SEEK_SET);
	ck_assert_int_eq(trace_open_fd(&trace, fd), 0);
	trace_skip_to(trace, skips_to);
	why_summary_init(&summary, 1000);
	why = why_new(trace, &(struct why_options){ .done = done,
						    .wanted = skims ? why_summary_wants : NULL,
						    .context = &summary,
						    .history = history });
	while (trace_next(trace, &record) > 0)
		why_feed(why, record);
	why_finish(why);
	why_summary_finish(&summary);
	return summary.slowest[0];
}

static inline const struct why_request *slowest_of(uint32_t client)
{
	for (size_t i = 0; i < summary.nr_slowest; i++)
		if (summary.slowest[i]->client.pid == client)
			return summary.slowest[i];
	ck_abort_msg("no request of %u", client);
	return NULL;
}

static inline void verdict_is(const struct why_request *request, const char *wanted)
{
	struct out out;

	out_memory(&out);
	words_verdict(&out, request);
	ck_assert_str_eq(out_string(&out), wanted);
	out_close(&out);
}

static inline void next_is(const struct why_request *request, const char *wanted)
{
	struct out out;

	out_memory(&out);
	words_next(&out, request);
	ck_assert_str_eq(out_string(&out), wanted);
	out_close(&out);
}

#endif
