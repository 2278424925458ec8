// SPDX-License-Identifier: MIT
/* Runs one analysis over a command, the live machine or a recording. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "capture/child/program.h"
#include "capture/source/survey.h"
#include "capture/record/target.h"
#include "trace/loss.h"

#define DEFAULT_TOP 10

void survey_option(struct survey *survey, int option)
{
	if (option == OPT_TOP)
		survey->top = cli_count("--top", optarg, 0, UINT32_MAX) ?: UINT32_MAX;
	else if (option == OPT_OUTPUT && strcmp(optarg, "-") == 0)
		cli_usage("the report goes to standard output, so --output needs a file");
	else if (option == OPT_OUTPUT)
		survey->output = optarg;
	else if (option == OPT_MAX_SIZE)
		survey->max_size = cli_size("--max-size", optarg, 64 << 10, INT64_MAX);
	else if (option == OPT_JSON)
		survey->json = true;
	else
		source_option(&survey->source, option, optarg);
}

static bool is_program(const char *name)
{
	char *path = find_program(name);
	struct trace *trace = NULL;
	struct stat status;
	const bool found = path && !access(path, X_OK) && !stat(path, &status) &&
			   S_ISREG(status.st_mode) && trace_open_file(&trace, name);

	if (trace)
		trace_close(trace);
	free(path);
	return found;
}

static void take_operands(struct survey *survey, int argc, char **argv)
{
	if (optind == argc)
		return;
	if (survey->source.command)
		cli_usage("give a recording or a command, not both");
	if (is_program(argv[optind]))
		cli_usage("to run %s, put -- before it", argv[optind]);
	if (optind + 1 < argc)
		cli_usage("give one recording; to run a command, put -- before it");
	if (survey->output)
		cli_usage("--output is for live records; %s is a recording already", argv[optind]);
	survey->source.file = argv[optind];
}

/* Other tools record the whole machine, even when they run a command. */
static uint32_t command_of(const struct trace_meta *meta)
{
	const char *rest = strchrnul(meta->command, ' ');
	const bool surveyed = !strncasecmp(rest, " locks", 6) || !strncasecmp(rest, " leaks", 6);

	return surveyed ? meta->command_pid : 0;
}

int survey_open(struct survey *survey, int argc, char **argv, bool preload)
{
	struct source *source = &survey->source;
	struct subjects *subjects = &survey->subjects;
	int status;

	take_operands(survey, argc, argv);
	survey->top = survey->top ?: survey->json ? SIZE_MAX : DEFAULT_TOP;
	source->keep_pids = source->quiet = true;
	source->live = TRACE_LIVE_PIN;
	if (preload && source->command && !(survey->preload = preload_prepare(source)))
		return 1;
	status = source_open(source);
	if (status)
		return status;
	survey->command_pid = command_of(trace_meta(source->trace));
	*subjects = (struct subjects){ .trace = source->trace,
				       .pids = source->pids,
				       .nr_pids = source->nr_pids,
				       .except = source->file ? 0 : getpid(),
				       .preloaded = survey->preload ? source->child : 0 };
	if (!subjects->nr_pids && survey->command_pid) {
		subjects->pids = &survey->command_pid;
		subjects->nr_pids = 1;
	}
	return survey->preload ? preload_pace(survey->preload, source->trace) : 0;
}

static int start_recording(struct survey *survey, struct target *target)
{
	int status = target_open(target, survey->output);

	status = status ?: target_start(target, survey->source.trace);
	if (status || source_start(&survey->source))
		return status;
	target_publish(target);
	target_keep(target, false);
	return 0;
}

/* The report goes on when the recording cannot. */
int survey_run(struct survey *survey,
	       void (*feed)(void *analysis, const struct trace_record *record), void *analysis)
{
	struct target target = { .max_size = survey->max_size };
	const struct source *source = &survey->source;
	bool is_announced = source->file || source->command || source->duration;
	const struct trace_record *record;
	int step;

	if (survey->output && start_recording(survey, &target)) {
		target_close(&target);
		return 1;
	}
	while ((step = source_next(&survey->source, &record)) > 0) {
		/* Only now has every producer had its first look. */
		if (!is_announced)
			cli_note("watching; press Ctrl-C for the report");
		is_announced = true;
		if (step == TRACE_RECORD)
			feed(analysis, record);
		if (target.writer && step == TRACE_RECORD)
			trace_writer_record(target.writer, record);
		else if (target.writer)
			target_idle(&target, record->time);
	}
	survey->ran = survey->source.started && survey->source.status < 126;
	return target_close(&target);
}

bool survey_is_whole(const struct survey *survey)
{
	struct trace_losses losses = trace_losses(survey->source.trace);

	/* Neither a lock nor a block depends on these. */
	losses.count[LOSS_SAMPLES] = losses.count[LOSS_UNTRACKED] = losses.count[LOSS_FORGOTTEN] =
		0;
	return !trace_losses_any(&losses);
}

int survey_close(struct survey *survey, int status)
{
	const int own = source_close(&survey->source);

	subjects_free(&survey->subjects);
	preload_free(survey->preload);
	return status ?: own;
}
