// SPDX-License-Identifier: MIT
/* etap record: saves the stream of records to a file. */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include <etap/control.h>

#include "util/cli.h"
#include "util/out.h"
#include "util/parse.h"
#include "capture/child/preload.h"
#include "util/progress.h"
#include "capture/record/extras.h"
#include "capture/record/target.h"
#include "trace/writer.h"

/* With a round of reading every quarter second, a kill loses at most about a second. */
#define FLUSH_INTERVAL (700 * NS_PER_MS)

static const char help[] =
	"Usage: etap record [OPTION]... [-- COMMAND [ARGUMENT]...]\n"
	"Records the whole machine until Ctrl-C, or while COMMAND runs. Without -e, that is all\n"
	"that `etap why` and `etap spy` need. The file can be read on any machine.\n"
	"\n"
	"  -o, --output FILE   write FILE, or - for standard output (" SOURCE_DEFAULT_FILE ")\n"
	"  -e, --event PATTERN record these events, as in sched or 'user.*'; -e default adds\n"
	"                      the usual ones to them\n" SOURCE_HELP_PID
	"      --only-command  only COMMAND and its children\n"
	"  -d, --duration TIME stop after TIME\n"
	"      --snapshot      save what the buffers hold now, and stop\n"
	"      --buffer-size SIZE  resize each CPU's buffer for this capture\n"
	"      --overwrite     if the recorder falls behind, lose the oldest records, not the newest\n"
	"      --ready FILE    write the recorder's pid to FILE once recording is on\n"
	"      --background    print that pid and return once recording is on\n" RECORD_EXTRAS_HELP
	"  -q, --quiet         print only warnings and errors\n"
	"\n"
	"Examples:\n"
	"  etap record -- curl -s localhost/slow; etap why\n"
	"  etap record -o app.etap -e user -e sched -p 1234 --duration 10s\n"
	"  pid=$(etap record --background); ./workload; kill $pid\n";

enum {
	OPTION_ONLY_COMMAND = 256,
	OPTION_SNAPSHOT,
	OPTION_BUFFER_SIZE,
	OPTION_OVERWRITE,
	OPTION_READY,
	OPTION_BACKGROUND,
	OPTION_EXTRA,
};

static const struct option own_options[] = {
	{ "output", required_argument, NULL, 'o' },
	{ "event", required_argument, NULL, SOURCE_EVENT },
	{ "pid", required_argument, NULL, SOURCE_PID },
	{ "only-command", no_argument, NULL, OPTION_ONLY_COMMAND },
	{ "duration", required_argument, NULL, 'd' },
	{ "snapshot", no_argument, NULL, OPTION_SNAPSHOT },
	{ "buffer-size", required_argument, NULL, OPTION_BUFFER_SIZE },
	{ "overwrite", no_argument, NULL, OPTION_OVERWRITE },
	{ "ready", required_argument, NULL, OPTION_READY },
	{ "background", no_argument, NULL, OPTION_BACKGROUND },
	{ "quiet", no_argument, NULL, 'q' },
};

struct extra_use {
	const struct record_extra *extra;
	const char *value;
};

struct recorder {
	struct source source;
	struct target target;
	struct preload *preload;
	const char *output, *ready;
	uint64_t buffer_size, size_before;
	bool quiet, background;
	int starter; /* with --background, a pipe to the process that waits for recording to be on */
	struct extra_use *uses;
	size_t nr_uses;
};

static int take_option(struct recorder *recorder, int option)
{
	struct source *source = &recorder->source;

	switch (option) {
	case 'o':
		recorder->output = optarg;
		return 0;
	case 'd':
		return source_option(source, SOURCE_DURATION, optarg);
	case 'q':
		recorder->quiet = true;
		return 0;
	case OPTION_ONLY_COMMAND:
		source->command_only = true;
		return 0;
	case OPTION_SNAPSHOT:
		source->live = TRACE_LIVE_OLDEST | TRACE_LIVE_SNAPSHOT | TRACE_LIVE_ALL;
		return 0;
	case OPTION_BUFFER_SIZE:
		recorder->buffer_size = cli_size("--buffer-size", optarg, ETAP_MIN_BUFFER_SIZE,
						 ETAP_MAX_BUFFER_SIZE);
		return 0;
	case OPTION_OVERWRITE:
		source->live &= ~TRACE_LIVE_PIN;
		return 0;
	case OPTION_READY:
		recorder->ready = optarg;
		return 0;
	case OPTION_BACKGROUND:
		recorder->background = true;
		return 0;
	case SOURCE_EVENT:
	case SOURCE_PID:
		return source_option(source, option, optarg);
	default:
		recorder->uses[recorder->nr_uses++] =
			(struct extra_use){ &record_extras[option - OPTION_EXTRA], optarg };
		return 0;
	}
}

static void output_to_stderr(void *context)
{
	(void)context;
	dup2(STDERR_FILENO, STDOUT_FILENO);
}

static int parse_options(struct recorder *recorder, int argc, char **argv)
{
	struct option options[ARRAY_SIZE(own_options) + RECORD_MAX_EXTRAS] = { 0 };
	struct source *source = &recorder->source;
	int option, status = 0;

	memcpy(options, own_options, sizeof(own_options));
	for (int i = 0; record_extras[i].option; i++)
		options[ARRAY_SIZE(own_options) + i] =
			(struct option){ record_extras[i].option, required_argument, NULL,
					 OPTION_EXTRA + i };
	while (!status && (option = cli_option(argc, argv, "+o:e:p:d:q", options)) != -1)
		status = take_option(recorder, option);
	if (status)
		return status;
	source->command = optind < argc ? argv + optind : NULL;
	if (source->command_only && !source->command)
		cli_usage("--only-command needs a command");
	if ((source->live & TRACE_LIVE_SNAPSHOT) &&
	    (source->command || source->duration || recorder->buffer_size || recorder->nr_uses))
		cli_usage("--snapshot saves the past, so it goes only with -o, -e and -p");
	if (recorder->output && !strcmp(recorder->output, "-")) {
		if (recorder->background)
			cli_usage("--background prints a pid, so it needs -o FILE");
		source->in_child = output_to_stderr;
	}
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

static int announce(struct recorder *recorder)
{
	const struct source *source = &recorder->source;

	if (!recorder->quiet && !source->command && !(source->live & TRACE_LIVE_SNAPSHOT))
		cli_note("recording to %s%s", recorder->target.name,
			 source->duration || recorder->background ? "" : "; Ctrl-C stops");
	else if (!recorder->quiet && source->command && isatty(STDERR_FILENO))
		cli_note("recording to %s while %s runs", recorder->target.name,
			 source->command[0]);
	if (recorder->ready) {
		int fd = open(recorder->ready, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666);

		if (fd < 0 || dprintf(fd, "%d\n", getpid()) < 0 || close(fd))
			return cli_error("cannot write %s: %m", recorder->ready);
	}
	if (recorder->background && write(recorder->starter, "", 1) != 1)
		return 1;
	return 0;
}

/* Sets the size, and gives in @size the one before. With @expected, only if that is the size now. */
static int swap_buffer_size(struct etap_control *control, uint64_t *size, uint64_t *expected)
{
	struct etap_ioc_info info = { .size = sizeof(info) };
	int error = etap_control_info(control, &info);
	uint64_t wanted = *size;

	*size = info.mb_size;
	if (error || wanted == info.mb_size || (*expected && *expected != info.mb_size))
		return error;
	error = etap_control_resize(control, wanted, 0) ?: etap_control_info(control, &info);
	*expected = info.mb_size;
	return error;
}

static int start_sources(struct recorder *recorder)
{
	struct etap_control *control = trace_control(recorder->source.trace);
	int status = 0;

	if (control && recorder->buffer_size) {
		recorder->size_before = recorder->buffer_size;
		recorder->buffer_size = 0;
		errno = -swap_buffer_size(control, &recorder->size_before, &recorder->buffer_size);
		if (errno)
			return cli_error(
				"cannot resize the buffers: %m; try a smaller --buffer-size");
	}
	if (recorder->preload)
		status = preload_pace(recorder->preload, recorder->source.trace);
	for (size_t i = 0; i < recorder->nr_uses && !status; i++)
		status = recorder->uses[i].extra->start(&recorder->source, recorder->uses[i].value);
	return status;
}

static int copy_records(struct recorder *recorder, struct trace_writer *writer)
{
	struct source *source = &recorder->source;
	const struct trace_record *record;
	uint64_t flushed = 0;
	int step, error = 0;

	/* A command has the terminal to itself. */
	if (!recorder->quiet && !source->command && !recorder->background)
		progress_start("records:", 0);
	while (!error && (step = source_next(source, &record)) > 0) {
		if (step == TRACE_RECORD) {
			error = trace_writer_record(writer, record) ?:
								      trace_writer_catch_up(writer);
			continue;
		}
		progress_update(trace_counts(source->trace)->read);
		if (record->time - flushed >= FLUSH_INTERVAL) {
			flushed = record->time;
			error = trace_writer_flush(writer);
		}
	}
	progress_end();
	return error;
}

static int explain_write(const struct recorder *recorder, int error, uint64_t written)
{
	errno = -error;
	if (!written)
		return cli_error("cannot write %s: %m", recorder->target.name);
	return cli_error("cannot write %s: %m; recording stopped, and its first %s can be read",
			 recorder->target.name, BYTESIZE(written));
}

static int write_recording(struct recorder *recorder, uint64_t *bytes)
{
	struct source *source = &recorder->source;
	struct trace_writer *writer;
	int status, error;

	/* The command was forked before, and keeps the signals as they were. */
	signal(SIGPIPE, SIG_IGN);
	signal(SIGXFSZ, SIG_IGN);
	error = trace_writer_open(&writer, recorder->target.fd, source->trace);
	if (error)
		return explain_write(recorder, error, 0);
	error = trace_writer_flush(writer);
	status = error ? explain_write(recorder, error, 0) : source_start(source);
	/* The command is running by now, so a recording under another name is better than none. */
	if (!status)
		target_publish(&recorder->target, !recorder->output);
	status = status ?: announce(recorder);
	if (!status && !copy_records(recorder, writer))
		trace_writer_flush(writer);
	*bytes = trace_writer_bytes(writer);
	error = trace_writer_close(writer);
	return status ?: error ? explain_write(recorder, error, *bytes) : 0;
}

static void print_summary(const struct recorder *recorder, uint64_t bytes)
{
	const struct trace_counts *counts = trace_counts(recorder->source.trace);
	const struct trace_meta *meta = trace_meta(recorder->source.trace);

	cli_note("%s records, %s lost, in %s; wrote %s to %s", COUNT(counts->read),
		 COUNT(counts->lost), DURATION(meta->end - meta->start), BYTESIZE(bytes),
		 recorder->target.name);
}

static int record_main(int argc, char **argv)
{
	struct recorder recorder = {
		.source = { .live = TRACE_LIVE_PIN | TRACE_LIVE_BATCH,
			    .defaults = source_default_patterns,
			    .quiet = true },
		.target.fd = -1,
		.uses = xcalloc(argc, sizeof(*recorder.uses)),
	};
	struct source *source = &recorder.source;
	int status = parse_options(&recorder, argc, argv), error;
	uint64_t bytes = 0;

	if (!status && recorder.background)
		go_to_background(&recorder);
	/* A heap's books are closed by its process's exec or exit. */
	if (!status && preload_is_wanted(source)) {
		recorder.preload = preload_prepare(source);
		status = recorder.preload ? source_option(source, SOURCE_EVENT, "task") : 1;
	}
	status = status ?: source_open(source);
	status = status ?: target_open(&recorder.target, recorder.output ?: SOURCE_DEFAULT_FILE);
	status = status ?: start_sources(&recorder);
	status = status ?: write_recording(&recorder, &bytes);
	error = target_close(&recorder.target);
	if (error && !status)
		status = explain_write(&recorder, error, 0);
	if (recorder.size_before && recorder.buffer_size)
		swap_buffer_size(trace_control(source->trace), &recorder.size_before,
				 &recorder.buffer_size);
	if (!status && !recorder.quiet)
		print_summary(&recorder, bytes);
	free(recorder.uses);
	error = source_close(source);
	preload_free(recorder.preload);
	return status ?: error;
}

ETAP_COMMAND(record, CLI_CAPTURE, "save records to a file", help, record_main);
