// SPDX-License-Identifier: MIT
/* Drives a format through one pass over a recording. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "analysis/spans.h"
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
	if (job->only_spans && request->kind != WHY_SPAN)
		return false;
	job->has_requests = true;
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
	else if (option == OPT_SPAN)
		job->span = optarg;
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

void export_check_output(const struct export_format *format, const char *output, const char *input)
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

/* Returns whether any record was within the scope. */
static bool feed(const struct export_format *format, void *state, struct export_job *job,
		 struct source *source)
{
	const struct trace_record *record;
	bool any = false;

	while (!job->failed && !(job->out && job->out->error) && source_next(source, &record) > 0) {
		any = any || scope_has(&job->scope, record);
		job->has_spans |=
			record->event->kind == ETAP_KIND_SPAN && !span_is_kernels(record->event);
		format->record(state, record);
	}
	return any;
}

/* A report of an instrumented program that has no other requests is of its outermost spans. */
static bool may_turn_to_spans(const struct export_format *format, const struct export_job *job)
{
	const struct trace_losses losses = trace_losses(job->trace);
	struct stat status;

	if (format != &export_report || job->span || !job->has_spans || job->has_requests)
		return false;
	/* Then there may well have been requests. */
	if (losses.count[LOSS_NAMES] || losses.count[LOSS_DAMAGE])
		return false;
	return !job->failed && !job->source->status && !out_offset(job->out) &&
	       strcmp(job->input, "-") != 0 && !stat(job->input, &status) &&
	       S_ISREG(status.st_mode);
}

/* Requests may yet turn up while a format finishes, so its output is held back until then. */
static void finish_or_turn_to_spans(const struct export_format *format, void *state,
				    struct export_job *job, struct source *source)
{
	struct out held, file = *job->out;

	out_memory(job->out);
	format->finish(state);
	held = *job->out;
	*job->out = file;
	if (job->has_requests)
		out_bytes(job->out, held.data, out_size(&held));
	out_close(&held);
	if (job->has_requests || job->failed)
		return;
	cli_note(
		"there are no other requests, so the outermost spans are taken, as by --span '" SPAN_ANY
		"'");
	source_rewind(source);
	job->failed = scoped_open(source, &job->scope, BEYOND);
	if (job->failed)
		return;
	job->trace = source->trace;
	job->span = SPAN_ANY;
	state = format->start(job);
	feed(format, state, job, source);
	format->finish(state);
}

static void convert(const struct export_format *format, struct export_job *job,
		    struct source *source)
{
	void *state = format->start(job);
	const bool any = feed(format, state, job, source);

	if (may_turn_to_spans(format, job))
		finish_or_turn_to_spans(format, state, job, source);
	else
		format->finish(state);
	if (job->only_spans && !job->has_requests && !job->failed)
		cli_warn(
			"no whole span '%s' was found; `etap stat FILE` lists the spans that there are",
			job->span);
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
	export_check_output(format, job->output, source->file);
	/* In OTLP a span's parent may be an exchange, and its calls are its children. */
	job->only_spans = job->span && format != &export_otlp;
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
