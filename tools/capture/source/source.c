// SPDX-License-Identifier: MIT
/* Opens a subcommand's stream of records, and closes it with counts and an exit status. */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <unistd.h>

#include "capture/child/child.h"
#include "util/cli.h"
#include "util/out.h"
#include "util/progress.h"

#define RECORDS_PER_LOOK 4096

/*
 * Records that differ by constant steps pack to nothing, yet each may give an analysis something
 * to remember. Real times never repeat so, which keeps real recordings far below this.
 */
#define MEMORY_ALLOWANCE (96U << 20)
#define MEMORY_PER_BYTE 512

static void check(int error)
{
	if (error)
		out_of_memory();
}

static bool follows(const struct source *source)
{
	return !source->file && !(source->live & TRACE_LIVE_SNAPSHOT);
}

static uint64_t peak_memory(void)
{
	struct rusage usage;

	return getrusage(RUSAGE_SELF, &usage) ? 0 : usage.ru_maxrss * 1024ULL;
}

static int open_file(struct source *source)
{
	uint64_t done, total;
	int error;

	if (source->command && source->command[0]) {
		cli_error("give either a recording or a command, not both");
		return EXIT_USAGE;
	}
	if (!strcmp(source->file, "-") && isatty(STDIN_FILENO))
		return cli_error("standard input is a terminal, not a recording");
	source->memory_before = peak_memory();
	error = trace_open_file(&source->trace, source->file);
	if (error)
		return source_explain_file(source->file, error);
	trace_progress(source->trace, &done, &total);
	progress_start("reading", total);
	return 0;
}

static int enable(struct source *source, const char *pattern, bool optional)
{
	int error = trace_enable(source->trace, pattern);

	if (!error || (optional && (error == -ENOENT || error == -EOPNOTSUPP)))
		return 0;
	return source_explain_pattern(trace_control(source->trace), pattern, error);
}

static int enable_events(struct source *source)
{
	const char *const *defaults = source->nr_patterns ? NULL : source->defaults;
	int status = 0;

	for (unsigned int i = 0; i < source->nr_patterns && !status; i++) {
		if (source_is_default(source->patterns[i]))
			defaults = source_default_patterns;
		else
			status = enable(source, source->patterns[i], false);
	}
	while (defaults && *defaults && !status)
		status = enable(source, *defaults++, true);
	return status;
}

static int open_live(struct source *source)
{
	int error;

	for (unsigned int i = 0; follows(source) && i < source->nr_pids; i++) {
		if (kill(source->pids[i], 0) && errno == ESRCH)
			return cli_error("there is no process %" PRIu32, source->pids[i]);
	}
	error = trace_open_live(&source->trace, source->live);
	if (error && source->module_optional && !source->nr_patterns) {
		source_explain_module(error);
		cli_warn("going on without the module's events");
		source->live |= TRACE_LIVE_NO_MODULE;
		error = trace_open_live(&source->trace, source->live);
	}
	if (error)
		return source_explain_module(error);
	if (!follows(source))
		return 0;
	source->pairing = pairing_info(trace_control(source->trace));
	if (trace_control(source->trace) && enable_events(source))
		return 1;
	if (child_prepare(source))
		return 1;
	trace_set_command_pid(source->trace, source->child);
	return 0;
}

static void filter_events(struct trace *trace, const char *pattern)
{
	check(trace_filter_event(trace, pattern));
	for (size_t i = 0; source_is_default(pattern) && source_default_patterns[i]; i++)
		check(trace_filter_event(trace, source_default_patterns[i]));
}

static int set_filters(struct source *source)
{
	struct trace *trace = source->trace;

	if (source->from_text)
		source_parse_time(trace, source->from_text, &source->from);
	if (source->to_text)
		source_parse_time(trace, source->to_text, &source->to);
	if (source->from > source->to) {
		cli_error("--from %s is later than --to %s", source->from_text, source->to_text);
		return EXIT_USAGE;
	}
	trace_filter_time(trace, source->from, source->to);
	/* A capture of its own delivers what it turned on, and what its feeds push. */
	if (!follows(source) || (source->live & TRACE_LIVE_ALL)) {
		for (unsigned int i = 0; i < source->nr_patterns; i++)
			filter_events(trace, source->patterns[i]);
	}
	for (unsigned int i = 0; i < source->nr_pids; i++) {
		/* People also give a thread's id, as top -H shows it. */
		const struct trace_task *task =
			trace_task_by_tid(trace, source->pids[i], trace_meta(trace)->end);

		if (task && task->pid)
			source->pids[i] = task->pid;
		if (!source->keep_pids)
			check(trace_filter_pid(trace, source->pids[i]));
	}
	if (source->command_only && source->child)
		check(trace_filter_pid(trace, source->child));
	return 0;
}

int source_open(struct source *source)
{
	source->from = 0;
	source->to = UINT64_MAX;
	source->status = source->file ? open_file(source) : open_live(source);
	if (!source->status)
		source->status = set_filters(source);
	return source->status;
}

int source_start(struct source *source)
{
	if (!source->started && !source->status) {
		source->started = true;
		if (follows(source))
			source->status = child_release(source);
	}
	return source->status;
}

/* With -p, a capture ends when those processes and all their descendants have. */
static bool targets_are_gone(const struct source *source)
{
	if (!source->nr_pids || source->child)
		return false;
	for (unsigned int i = 0; i < source->nr_pids; i++) {
		if (!kill(source->pids[i], 0) || errno != ESRCH)
			return false;
	}
	return !trace_filter_finds(source->trace, true);
}

static __attribute__((noinline)) int note_step(struct source *source, int step,
					       const struct trace_record *record)
{
	if (step == TRACE_IDLE && (record->time > source->to || targets_are_gone(source)))
		trace_stop(source->trace);
	if (step > 0)
		return step;
	if (source->file)
		progress_end();
	source->ended = !step;
	if (step && source->file) {
		source->status = source_explain_file(source->file, step);
	} else if (step == -EPERM) {
		source->status =
			cli_error("the buffers now hold payloads, which only root may read");
	} else if (step) {
		errno = -step;
		source->status = cli_error("cannot read the buffers: %m");
	}
	return step;
}

static __attribute__((noinline)) int now_and_then(struct source *source)
{
	uint64_t done, total;

	if (source_start(source))
		return -ECANCELED;
	source->countdown = RECORDS_PER_LOOK;
	if (!source->file)
		return 0;
	trace_progress(source->trace, &done, &total);
	progress_update(done);
	if (peak_memory() > source->memory_before + MEMORY_ALLOWANCE + done * MEMORY_PER_BYTE)
		return note_step(source, -E2BIG, NULL);
	return 0;
}

int source_next(struct source *source, const struct trace_record **record)
{
	int step;

	if (!source->countdown && now_and_then(source))
		return -ECANCELED;
	source->countdown--;
	step = trace_next(source->trace, record);
	return step == TRACE_RECORD ? step : note_step(source, step, *record);
}

static void print_counts(const struct source *source)
{
	const struct trace_counts *counts = trace_counts(source->trace);

	if (counts->late)
		cli_note("%s records, %s lost, %s late", COUNT(counts->read), COUNT(counts->lost),
			 COUNT(counts->late));
	else
		cli_note("%s records, %s lost", COUNT(counts->read), COUNT(counts->lost));
}

int source_close(struct source *source)
{
	int status;

	progress_end();
	if (source->started && source->status < 126) {
		source_warn(source);
		if (follows(source))
			pairing_warn(trace_control(source->trace), &source->pairing);
		if (!source->quiet)
			print_counts(source);
	}
	/* Events go off before the wait for a command that outlives the capture. */
	child_disarm();
	trace_close(source->trace);
	source->trace = NULL;
	status = child_finish(source);
	for (unsigned int i = 0; i < source->nr_patterns; i++)
		free(source->patterns[i]);
	free(source->patterns);
	free(source->pids);
	source->patterns = NULL;
	source->pids = NULL;
	source->nr_patterns = 0;
	source->nr_pids = 0;
	return source->status ?: status;
}
