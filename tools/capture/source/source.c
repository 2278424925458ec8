// SPDX-License-Identifier: MIT
/* Opens a subcommand's stream of records, and closes it with counts and an exit status. */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include <etap/control.h>
#include <etap/pattern.h>

#include "capture/child/child.h"
#include "capture/record/recorder.h"
#include "trace/cgroup.h"
#include "util/losses.h"
#include "util/options.h"
#include "util/out.h"
#include "util/privacy.h"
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

int source_record(struct source *source, int *command_status)
{
	const int status = recorder_run_for(source, command_status);

	source->record_first = false;
	source->program = source->command ? source->command[0] : NULL;
	source->command = NULL;
	source->duration = source->buffer_size = 0;
	return status;
}

static int open_file(struct source *source)
{
	uint64_t done, total;
	int error;

	if (source->record_first) {
		error = source_record(source, &source->recorded_status);
		if (error)
			return error;
	} else if (source->command && source->command[0]) {
		cli_error("give either a recording or a command, not both");
		return EXIT_USAGE;
	} else if (source->duration || source->buffer_size) {
		cli_error("%s is for live use%s", source->duration ? "--duration" : "--buffer-size",
			  cli_takes(OPT_FROM) && cli_takes(OPT_TO) ?
				  "; to cut a recording, give --from and --to" :
				  "");
		return EXIT_USAGE;
	}
	if (!strcmp(source->file, "-") && isatty(STDIN_FILENO))
		return cli_error("standard input is a terminal, not a recording");
	source->memory_before = peak_memory();
	error = trace_open_file(&source->trace, source->file);
	if (error)
		return source_explain_file(source->file, error);
	privacy_note_input(source->file);
	trace_progress(source->trace, &done, &total);
	progress_start("reading", total);
	return 0;
}

static bool is_kernel_event(const struct trace_event *event, const char *pattern)
{
	return event->id < ETAP_FIRST_APP_EVENT && etap_pattern_matches(pattern, event->def);
}

/* A kernel event that is left out stays off, so that it costs nothing. Apps' are only hidden. */
static int enable_unless_excluded(struct source *source, const char *pattern)
{
	struct trace *trace = source->trace;
	bool splits = false;
	int error = 0;

	for (unsigned int i = 0; i < trace_event_count(trace) && !splits; i++)
		splits = is_kernel_event(trace_event_at(trace, i), pattern) &&
			 source_excludes(source, trace_event_at(trace, i)->def);
	if (!splits)
		return trace_enable(trace, pattern);
	for (unsigned int i = 0; i < trace_event_count(trace) && !error; i++) {
		const struct trace_event *event = trace_event_at(trace, i);

		if (etap_pattern_matches(pattern, event->def) &&
		    !source_excludes(source, event->def))
			error = trace_enable(trace, event->name);
		if (error == -EOPNOTSUPP)
			error = 0;
	}
	return error;
}

static int explain_unavailable(const struct trace *trace, const char *pattern)
{
	for (unsigned int i = 0; i < trace_event_count(trace); i++) {
		const struct trace_event *event = trace_event_at(trace, i);

		if (!event->unavailable || !etap_pattern_matches(pattern, event->def))
			continue;
		if (event->obstacle == TRACE_NEEDS_MODULE)
			return producer_lacks(pattern);
		if (event->obstacle != TRACE_NO_HOOK)
			return cli_error("cannot record '%s': %s", pattern,
					 trace_obstacle_text(event));
	}
	return source_explain_pattern_in(trace, pattern, -EOPNOTSUPP);
}

static int enable(struct source *source, const char *pattern, bool optional)
{
	int error = enable_unless_excluded(source, pattern);

	if (!error || (optional && (error == -ENOENT || error == -EOPNOTSUPP)))
		return 0;
	if (error == -EOPNOTSUPP)
		return explain_unavailable(source->trace, pattern);
	return source_explain_pattern_in(source->trace, pattern, error);
}

int source_enable(struct source *source, const char *pattern)
{
	return enable(source, pattern, false);
}

static int enable_events(struct source *source)
{
	const char *const *defaults = source->nr_patterns ? NULL : source->defaults;
	int status = 0;

	for (unsigned int i = 0; i < source->nr_patterns; i++) {
		if (source_is_default(source->patterns[i]))
			defaults = source_default_patterns;
		trace_expect(source->trace, source->patterns[i]);
	}
	for (size_t i = 0; defaults && defaults[i]; i++)
		trace_expect(source->trace, defaults[i]);
	for (unsigned int i = 0; i < source->nr_patterns && !status; i++) {
		if (!source_is_default(source->patterns[i]))
			status = enable(source, source->patterns[i], false);
	}
	while (defaults && *defaults && !status)
		status = enable(source, *defaults++, true);
	return status;
}

/* The claim ends with the trace's descriptor, so also at a kill. */
static int claim_buffer_size(const struct source *source)
{
	struct etap_control *control = trace_control(source->trace);

	if (!control || !source->buffer_size)
		return 0;
	errno = -etap_control_resize(control, source->buffer_size, ETAP_RESIZE_OWNED);
	return errno ? cli_error(
			       "cannot resize the buffers for --buffer-size: %m; try a smaller size") :
		       0;
}

static int open_live(struct source *source)
{
	int error;

	for (unsigned int i = 0; follows(source) && i < source->nr_pids; i++) {
		if (kill(source->pids[i], 0) && errno == ESRCH)
			return cli_error("there is no process %" PRIu32, source->pids[i]);
	}
	if (source->needs_module && producer_is_bpf())
		return producer_lacks(source->needs_module);
	error = trace_open_live_sized(&source->trace, source->live, source->buffer_size);
	if (error && source->module_optional && !source->nr_patterns) {
		producer_explain(error);
		cli_warn("going on without the module's events");
		source->live |= TRACE_LIVE_NO_MODULE;
		error = trace_open_live(&source->trace, source->live);
	}
	if (error) {
		producer_explain(error);
		source_hint_default_file(source);
		return 1;
	}
	if (!follows(source))
		return 0;
	if (claim_buffer_size(source))
		return 1;
	if (trace_sees_threads(source->trace) && enable_events(source))
		return 1;
	source_warn_of_hooks(source);
	return child_prepare(source);
}

static void filter_events(struct trace *trace, const char *pattern)
{
	check(trace_filter_event(trace, pattern));
	for (size_t i = 0; source_is_default(pattern) && source_default_patterns[i]; i++)
		check(trace_filter_event(trace, source_default_patterns[i]));
}

/* A file says where it ends only there, but a second reader gets there without unpacking records. */
static uint64_t find_end(const char *path)
{
	const struct trace_record *record;
	struct trace *trace;
	struct stat status;
	uint64_t end;

	if (!path || !strcmp(path, "-") || stat(path, &status) || !S_ISREG(status.st_mode) ||
	    trace_open_file(&trace, path))
		return 0;
	trace_filter_time(trace, 0, 0);
	while (trace_next(trace, &record) > 0)
		;
	end = trace_meta(trace)->end;
	trace_close(trace);
	return end;
}

static int set_filters(struct source *source)
{
	struct trace *trace = source->trace;
	const uint64_t start = trace_meta(trace)->start;
	const bool needs_end = source->first.as_spy || source->last.as_spy;
	const struct moment_frame frame = { start, trace_wall_time(trace, start),
					    needs_end ? find_end(source->file) : 0 };

	if (source->first.kind)
		source->from = moment_place(&source->first, &frame);
	if (source->last.kind)
		source->to = moment_place(&source->last, &frame);
	if (source->from > source->to) {
		cli_error("the start, %s, is later than the end, %s", source->first.text,
			  source->last.text);
		return EXIT_USAGE;
	}
	trace_filter_time(trace, source->from, source->to);
	/* A capture of its own delivers what it turned on, and what its tool pushes. */
	if (!follows(source) || (source->live & TRACE_LIVE_ALL)) {
		for (unsigned int i = 0; i < source->nr_patterns; i++)
			filter_events(trace, source->patterns[i]);
	}
	for (unsigned int i = 0; i < source->excluded.count; i++)
		check(trace_exclude_event(trace, source->excluded.list[i]));
	if (source->keep_pids)
		trace_only_mark_tasks(trace);
	for (unsigned int i = 0; i < source->nr_tids; i++)
		check(trace_filter_tid(trace, source->tids[i]));
	for (unsigned int i = 0; i < source->comms.count; i++)
		check(trace_filter_comm(trace, source->comms.list[i]));
	for (unsigned int i = 0; i < source->cgroups.count; i++)
		check(trace_filter_cgroup(trace, source->cgroups.list[i]));
	for (unsigned int i = 0; i < source->containers.count; i++)
		check(trace_filter_container(trace, source->containers.list[i]));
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
	/* A process's descendants are known only by the names of all that came between. */
	if (!source->nr_pids)
		trace_skip_to(trace, source->from);
	return 0;
}

static void name_command(const struct source *source)
{
	const struct cli_command *tool = cli_current();
	const char *program = source->command ? source->command[0] : NULL;
	char *words = xasprintf("etap %s%s%s", tool && tool->name ? tool->name : "",
				program ? " -- " : "", program ? basename(program) : "");

	trace_set_command(source->trace, words, source->child);
	free(words);
}

int source_open(struct source *source)
{
	source->from = 0;
	source->to = UINT64_MAX;
	if (!source->file)
		privacy_note_input(NULL);
	source->status = source->file ? open_file(source) : open_live(source);
	if (!source->status && !source->file)
		name_command(source);
	if (!source->status)
		source->status = set_filters(source);
	return source->status;
}

void source_rewind(struct source *source)
{
	trace_close(source->trace);
	source->trace = NULL;
	source->started = source->ended = false;
	source->countdown = 0;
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
	if (step == TRACE_IDLE)
		source_warn_now(source, record->time);
	if (step > 0)
		return step;
	if (source->file)
		progress_end();
	source->ended = !step;
	if (!step && trace_was_switched_off(source->trace))
		source->status = cli_error("ETAP was switched off, so the capture ends here");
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
	const struct trace_losses losses = trace_losses(source->trace);

	if (counts->late)
		cli_note("%s records, %s, %s late", COUNT(counts->read), LOSSES_BRIEFLY(&losses),
			 COUNT(counts->late));
	else
		cli_note("%s records, %s", COUNT(counts->read), LOSSES_BRIEFLY(&losses));
}

int source_close(struct source *source)
{
	int status;

	progress_end();
	if (source->started && source->status < 126) {
		source_warn(source);
		if (follows(source))
			pairing_warn(trace_control(source->trace));
		if (!source->quiet)
			print_counts(source);
	}
	/* Events go off before the wait for a command that outlives the capture. */
	child_disarm();
	trace_close(source->trace);
	source->trace = NULL;
	status = child_finish(source) ?: source->recorded_status;
	source_free_options(source);
	return source->status ?: status;
}
