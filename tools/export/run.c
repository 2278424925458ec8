// SPDX-License-Identifier: MIT
/* Drives a format through one pass over a recording. */
#include <stdlib.h>
#include <unistd.h>

#include "analysis/why/why.h"
#include "util/options.h"
#include "util/parse.h"
#include "capture/source/scoped.h"
#include "export/export.h"

#define MAX_SLOWEST 10000
/* Read past --to, to learn how what was then under way ended. */
#define BEYOND (5 * NS_PER_S)

static bool has_thread(struct export_job *job, const struct why_who *who,
		       const struct why_request *request)
{
	const struct trace_task *task = trace_task(job->trace, who->key, request->start);

	if (!task->serial)
		task = trace_task(job->trace, who->key, request->start + request->latency);
	return scope_has_task(&job->scope, task);
}

bool export_has_request(struct export_job *job, const struct why_request *request)
{
	return request->start <= job->scope.to &&
	       request->start + request->latency >= job->scope.from &&
	       (has_thread(job, &request->client, request) ||
		has_thread(job, &request->server, request));
}

void export_option(struct export_job *job, struct source *source, int option)
{
	if (option == OPT_OUTPUT)
		job->output = optarg;
	else if (option == OPT_SLOWEST)
		job->slowest = cli_count(cli_option_name(), optarg, 1, MAX_SLOWEST);
	else if (option == OPT_SAMPLE)
		source->sample_rate = optarg;
	else
		source_option(source, option, optarg);
}

void export_operands(struct source *source, int count, char **operands)
{
	if (count > 1)
		cli_usage("give one recording; the output's name goes after -o");
	source_operands(source, count, operands);
	source_default_to_file(source);
	if (source->sample_rate && !source->record_first)
		cli_usage("a sampling rate is for a new recording: give a COMMAND after --, or -d");
}

/* The recording's name in the current folder, with the format's first suffix. */
static char *default_output(const struct export_format *format, const char *input)
{
	const char *name = strcmp(input, "-") ? basename(input) : "trace";
	const char *suffix = strrchr(name, '.');
	int stem = suffix && !strcmp(suffix, ".etap") ? suffix - name : (int)strlen(name);

	return xasprintf("%.*s.%.*s", stem, name, (int)strcspn(format->suffixes + 1, "."),
			 format->suffixes + 1);
}

static void check_output(const struct export_format *format, const char *output, const char *input)
{
	if (outfile_same(output, input))
		cli_usage("%s is both the recording and the output", output);
	if (strlen(output) > 5 && !strcmp(output + strlen(output) - 5, ".etap"))
		cli_usage("-o names the output, and %s is named like a recording", output);
	if (strcmp(output, "-"))
		return;
	if (format->owns_entry)
		cli_usage("%s output is a folder; name one with -o", format->name);
	if (format->binary && isatty(STDOUT_FILENO))
		cli_usage("%s output is binary, and standard output is a terminal", format->name);
}

static void convert(const struct export_format *format, struct export_job *job,
		    struct source *source)
{
	void *state = format->start(job);
	const struct trace_record *record;
	bool any = false;

	while (!job->failed && !(job->out && job->out->error) && source_next(source, &record) > 0) {
		any = any || scope_has(&job->scope, record);
		format->record(state, record);
	}
	format->finish(state);
	job->failed |= source->status != 0;
	if (!any && !job->failed && (job->scope.from || job->scope.to != UINT64_MAX))
		cli_warn("no record lies between --from and --to");
	else if (!job->failed)
		scoped_explain(source, &job->scope);
}

static int write_folder(const struct export_format *format, struct export_job *job,
			struct source *source)
{
	struct outdir dir;

	if (outdir_open(&dir, job->output, format->owns_entry))
		return 1;
	job->folder = dir.fd;
	convert(format, job, source);
	if (!job->failed)
		return outdir_commit(&dir);
	outdir_discard(&dir);
	return 1;
}

static int write_file(const struct export_format *format, struct export_job *job,
		      struct source *source)
{
	struct outfile file;

	if (outfile_open(&file, job->output))
		return 1;
	job->out = &file.out;
	job->folder = -1;
	convert(format, job, source);
	job->out = NULL;
	if (!job->failed)
		return outfile_commit(&file);
	outfile_discard(&file);
	return 1;
}

int export_run(const struct export_format *format, struct export_job *job, struct source *source)
{
	char *chosen = job->output ? NULL : default_output(format, source->file);
	int status;

	job->output = job->output ?: chosen;
	job->input = source->file;
	job->source = source;
	check_output(format, job->output, source->file);
	source->quiet = true;
	status = scoped_open(source, &job->scope, BEYOND);
	if (!status) {
		job->trace = source->trace;
		status = (format->owns_entry ? write_folder : write_file)(format, job, source);
	}
	status = source_close(source) ?: status;
	if (!status && strcmp(job->output, "-"))
		cli_note("wrote %s", job->output);
	free(chosen);
	return status;
}
