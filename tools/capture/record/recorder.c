// SPDX-License-Identifier: MIT
/* Starts a capture with all its sources, and copies its records to a file. */
#include "capture/record/recorder.h"

#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "util/cli.h"
#include "util/losses.h"
#include "util/out.h"
#include "util/parse.h"
#include "capture/child/preload.h"
#include "util/progress.h"
#include "capture/record/extras.h"
#include "capture/record/operations.h"
#include "capture/stacks/stacks.h"
#include "trace/writer.h"

void recorder_init(struct recorder *recorder)
{
	*recorder = (struct recorder){
		.source = { .live = TRACE_LIVE_PIN | TRACE_LIVE_BATCH,
			    .defaults = source_default_patterns,
			    .quiet = true },
		.ready_fifo = -1,
	};
}

bool recorder_add_extra(struct recorder *recorder, int option, const char *value)
{
	const struct record_extra *extra = record_extra_of(option);

	if (!extra)
		return false;
	recorder->uses =
		xreallocarray(recorder->uses, recorder->nr_uses + 1, sizeof(*recorder->uses));
	recorder->uses[recorder->nr_uses++] = (struct extra_use){ extra, value };
	return true;
}

static void output_to_stderr(void *context)
{
	(void)context;
	dup2(STDERR_FILENO, STDOUT_FILENO);
}

static int check_ready(struct recorder *recorder)
{
	const char *output = recorder->output ?: SOURCE_DEFAULT_FILE;
	struct stat status;

	if (!strcmp(recorder->ready, output) || outfile_same(recorder->ready, output))
		return cli_error("--ready names the recording itself; give it a file of its own");
	/* Opened now, it gives its reader an end of file if the capture fails to start. */
	if (!stat(recorder->ready, &status) && S_ISFIFO(status.st_mode))
		recorder->ready_fifo = open(recorder->ready, O_WRONLY | O_CLOEXEC);
	return outfile_check(recorder->ready);
}

static int prepare_sources(struct recorder *recorder)
{
	struct source *source = &recorder->source;
	int status = 0;

	if (recorder->ready && check_ready(recorder))
		return 1;
	if (recorder->output && !strcmp(recorder->output, "-"))
		source->in_child = output_to_stderr;
	for (size_t i = 0; i < recorder->nr_uses && !status; i++) {
		if (recorder->uses[i].extra->prepare)
			status = recorder->uses[i].extra->prepare(source, recorder->uses[i].value);
	}
	return status;
}

/* Returns in the recorder. The process that was started ends once recording is on, or failed. */
static void go_to_background(struct recorder *recorder)
{
	int ends[2], status = 0;
	pid_t pid;
	char on;

	if (pipe2(ends, O_CLOEXEC) || (pid = fork()) < 0)
		cli_die("cannot go to the background: %m");
	if (!pid) {
		close(ends[0]);
		recorder->starter = ends[1];
		/* So that $(...) does not wait for the recorder. */
		output_to_stderr(NULL);
		return;
	}
	close(ends[1]);
	if (read(ends[0], &on, 1) == 1)
		exit(printf("%d\n", pid) < 0);
	waitpid(pid, &status, 0);
	exit(WIFEXITED(status) && WEXITSTATUS(status) ? WEXITSTATUS(status) : 1);
}

static int write_ready(struct recorder *recorder)
{
	struct outfile file;
	int status;

	if (outfile_open(&file, recorder->ready))
		return 1;
	out_printf(&file.out, "%d\n", getpid());
	status = outfile_commit(&file);
	if (recorder->ready_fifo >= 0)
		close(recorder->ready_fifo);
	return status;
}

static int announce(struct recorder *recorder)
{
	const struct source *source = &recorder->source;

	if (!recorder->quiet && !source->command && !(source->live & TRACE_LIVE_SNAPSHOT))
		cli_note("recording to %s%s", recorder->target.name,
			 source->duration || recorder->background ? "" : "; Ctrl-C stops");
	else if (!recorder->quiet && source->command && isatty(STDERR_FILENO))
		cli_note("recording to %s while %s runs", recorder->target.name,
			 source->command[0]);
	if (recorder->ready && write_ready(recorder))
		return 1;
	if (recorder->background && write(recorder->starter, "", 1) != 1)
		return 1;
	return 0;
}

static int start_sources(struct recorder *recorder)
{
	int status = 0;

	if (recorder->preload)
		status = preload_pace(recorder->preload, recorder->source.trace);
	status = status ?: record_operations_start(recorder);
	for (size_t i = 0; i < recorder->nr_uses && !status; i++)
		status = recorder->uses[i].extra->start(&recorder->source, recorder->uses[i].value);
	return status ?: stacks_record(&recorder->source);
}

static void copy_records(struct recorder *recorder)
{
	struct trace_writer *writer = recorder->target.writer;
	struct source *source = &recorder->source;
	const struct trace_record *record;
	int step, error = 0;

	/* A command has the terminal to itself. */
	if (!recorder->quiet && !source->command && !recorder->background)
		progress_start("records:", 0);
	while (!error && (step = source_next(source, &record)) > 0) {
		if (step == TRACE_RECORD) {
			if (recorder->operations)
				operations_name_text(recorder->operations, record);
			error = trace_writer_record(writer, record) ?:
								      trace_writer_catch_up(writer);
			continue;
		}
		progress_update(trace_counts(source->trace)->read);
		error = target_idle(&recorder->target, record->time);
	}
	progress_end();
}

static int write_recording(struct recorder *recorder)
{
	struct source *source = &recorder->source;
	int status = target_start(&recorder->target, source->trace) ?: source_start(source);

	if (status)
		return status;
	target_publish(&recorder->target);
	status = announce(recorder);
	if (status)
		return status;
	target_keep(&recorder->target, !recorder->output);
	copy_records(recorder);
	return 0;
}

static void print_summary(const struct recorder *recorder)
{
	const struct trace_counts *counts = trace_counts(recorder->source.trace);
	const struct trace_meta *meta = trace_meta(recorder->source.trace);
	const struct trace_losses losses = trace_losses(recorder->source.trace);

	cli_note("%s records, %s, in %s; wrote %s to %s", COUNT(counts->read),
		 LOSSES_BRIEFLY(&losses), DURATION(meta->end - meta->start),
		 BYTESIZE(recorder->target.bytes), recorder->target.name);
}

int recorder_run(struct recorder *recorder)
{
	struct source *source = &recorder->source;
	int status = prepare_sources(recorder), error;

	if (!status && recorder->background)
		go_to_background(recorder);
	/* A heap's books are closed by its process's exec or exit. */
	if (!status && preload_is_wanted(source)) {
		recorder->preload = preload_prepare(source);
		source_option(source, OPT_EVENT, "task");
		status = !recorder->preload;
	}
	source->silent = recorder->quiet;
	status = status ?: record_operations_prepare(recorder);
	status = status ?: source_open(source);
	status = status ?: target_open(&recorder->target, recorder->output ?: SOURCE_DEFAULT_FILE);
	status = status ?: start_sources(recorder);
	status = status ?: write_recording(recorder);
	error = target_close(&recorder->target);
	status = status ?: error;
	if (!status && !recorder->quiet)
		print_summary(recorder);
	recorder->failed = !recorder->target.kept;
	free(recorder->uses);
	error = source_close(source);
	operations_close(recorder->operations);
	preload_free(recorder->preload);
	return status ?: error;
}

int recorder_run_for(const struct source *reader, int *command_status)
{
	struct recorder recorder;

	recorder_init(&recorder);
	recorder.source.command = reader->command;
	recorder.source.command_only = reader->command_only;
	recorder.source.no_operations = reader->no_operations;
	recorder.source.no_stacks = reader->no_stacks;
	recorder.source.duration = reader->duration;
	recorder.source.buffer_size = reader->buffer_size;
	/* Standard output is for the answer, which may be JSON or binary. */
	recorder.source.in_child = output_to_stderr;
	if (reader->sample_rate)
		recorder_add_extra(&recorder, OPT_SAMPLE, reader->sample_rate);
	if (reader->with_arguments)
		recorder_add_extra(&recorder, OPT_ARGUMENTS, NULL);
	*command_status = recorder_run(&recorder);
	return recorder.failed ? *command_status : 0;
}
