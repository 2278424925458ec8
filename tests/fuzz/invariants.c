// SPDX-License-Identifier: MIT
/* Commands that exist only here: each checks a promise that must hold for any recording. */
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include "analysis/why/why.h"
#include "util/cli.h"
#include "must.h"
#include "trace/writer.h"

/* Returns the index after the steps of this depth, which must sum to @ns. */
/* NOLINTNEXTLINE(misc-no-recursion): the analysis bounds the depth */
static size_t sum_steps(const struct why_request *request, size_t at, unsigned int depth,
			uint64_t ns)
{
	while (at < request->nr_steps && request->steps[at].depth == depth) {
		const struct why_step *step = &request->steps[at++];

		must(step->ns && step->ns <= ns);
		ns -= step->ns;
		if (at < request->nr_steps && request->steps[at].depth > depth)
			at = sum_steps(request, at, depth + 1, step->ns);
	}
	must(!ns);
	return at;
}

static void check_request(void *context, const struct why_request *request)
{
	uint64_t spent = 0;

	(void)context;
	must(request->latency <= INT64_MAX);
	must(sum_steps(request, 0, 0, request->latency) == request->nr_steps);
	for (int cause = 0; cause < WHY_CAUSES; cause++)
		spent += request->by_cause[cause];
	must(spent == request->latency && request->culprit.ns <= request->latency);
}

/* sums HISTORY FILE. With a short history it forgets and hurries, as in a long live capture. */
static int sums_main(int argc, char **argv)
{
	const size_t history = strtoul(argv[1], NULL, 10);
	const struct trace_record *record;
	struct trace *trace;
	struct why *why;

	if (trace_open_file(&trace, argv[argc - 1]))
		return 0;
	why = why_new(trace, &(struct why_options){ .done = check_request,
						    .span = "outer",
						    .hurry_over = !!history,
						    .history = history });
	while (trace_next(trace, &record) > 0) {
		if (history)
			why_idle(why, record->time);
		why_feed(why, record);
	}
	why_finish(why);
	why_free(why);
	trace_close(trace);
	return 0;
}

ETAP_COMMAND(sums, CLI_EXPLAIN, "check that each request's steps sum to its latency", NULL,
	     sums_main);

static void compare_records(struct trace *original, struct trace *copy)
{
	const struct trace_record *wanted, *got;

	while (trace_next(original, &wanted) > 0) {
		must(trace_next(copy, &got) > 0);
		must(got->time == wanted->time && got->cpu == wanted->cpu && got->id == wanted->id);
		must(got->task->key == wanted->task->key && got->size == wanted->size);
		must(!memcmp(got->data, wanted->data, got->size));
		must(!strcmp(got->event->name, wanted->event->name));
	}
	must(trace_next(copy, &got) == TRACE_END);
	must(!trace_counts(copy)->damaged && !trace_counts(copy)->cut);
}

static int copy_main(int argc, char **argv)
{
	const struct trace_record *record;
	struct trace *original, *copy;
	struct trace_writer *writer;
	int fd;

	if (trace_open_file(&original, argv[argc - 1]))
		return 0;
	fd = memfd_create("copy", 0);
	must(!trace_writer_open(&writer, fd, original));
	while (trace_next(original, &record) > 0)
		trace_writer_record(writer, record);
	must(!trace_writer_close(writer));
	trace_close(original);
	must(!lseek(fd, 0, SEEK_SET) && !trace_open_fd(&copy, fd));
	must(!trace_open_file(&original, argv[argc - 1]));
	compare_records(original, copy);
	trace_close(original);
	trace_close(copy);
	return 0;
}

ETAP_COMMAND(copy, CLI_SHARE, "check that the writer gives back what was read", NULL, copy_main);
