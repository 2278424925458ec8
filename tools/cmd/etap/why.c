// SPDX-License-Identifier: MIT
/* etap why: where the time of slow requests went, from a recording or as they happen. */
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/options.h"
#include "util/symbols.h"
#include "profile/records.h"
#include "capture/source/scoped.h"
#include "capture/source/source.h"
#include "util/xtable.h"
#include "print/why/print.h"
#include "print/why/spool.h"
#include "trace/clock.h"
#include "recordings.h"
#include "why.h"

#define DEFAULT_WINDOWS 20
#define DEFAULT_BUDGET 0.5
#define MAX_SLOWEST_TEXT 10000
/* Past --to, it looks this often whether it can stop, but reads a short rest of the file anyway. */
#define RECORDS_PER_LOOK LIMIT(100000)
#define SHORT_REST LIMIT(4UL << 20)

static const struct cli_help help[] = {
	TEXT("Usage: etap why [OPTION]... [FILE]...\n"
	     "       etap why [OPTION]... -- COMMAND [ARGUMENT]...\n"
	     "       etap why --over TIME [OPTION]... [-- COMMAND]\n"
	     "       etap why --since TIME [OPTION]...\n"
	     "Finds the requests in a recording (" SOURCE_DEFAULT_FILE
	     " by default), and says where the\n"
	     "time of the slowest went. With a COMMAND or -d, records that file first. With --over\n"
	     "and no FILE, works live. With --since or --db and no FILE, reads what etapd has kept.\n"
	     "Several FILEs, or several --db, are of several machines, and give paths through all.\n"
	     "\n"),
	TAKES(CLIENT),
	TAKES(SERVER),
	TAKES(SPAN),
	TAKES(WHOLE_COMMAND),
	TAKES_AS(BASELINE, "say which cause and step of each kind of request grew since FILE"),
	TAKES(REQUEST),
	TAKES_AS(SLOWEST, "list N requests (10; with --json, all)"),
	TAKES_AS(OVER, "only requests slower than TIME, as in 100ms; live, also auto"),
	TAKES_AS(JSON, "a line of JSON per request, slowest first"),
	SOURCE_TIME_OPTIONS,
	SOURCE_TASK_OPTIONS,
	SYMBOL_OPTIONS,
	TAKES_AS(SAMPLE, "sample a new recording too, so that steps on the CPU name a function"),
	TAKES_AS(ARGUMENTS,
		 "give a new recording each program's arguments, to tell like ones apart"),
	TAKES(DB),
	TAKES_AS(NO_STACKS, "take no call stacks of long waits and runs"),
	TEXT("Live:\n"),
	TAKES_AS(BUDGET, "spend at most this share of one CPU on explaining (50%)"),
	TAKES(NO_OPERATIONS),
	TAKES(SAVE),
	TAKES(KEEP_WINDOWS),
	SOURCE_LIVE_OPTIONS,
	TEXT("\n"
	     "Examples:\n"
	     "  etap why -- curl -s localhost/slow\n"
	     "  etap why --arguments -- make -j8\n"
	     "  etap why --baseline old.etap --span request new.etap\n"
	     "  etap why --client psql --slowest 1 --json db.etap\n"
	     "  etap why web.etap app.etap db.etap\n"
	     "  etap why --over 100ms --server redis-server\n"
	     "  etap why --since yesterday\n"),
	{},
};

struct job {
	struct source source;
	struct scope scope;
	/* By scope_key(): whether the filters cover a thread, also once its name is gone. */
	struct map in_scope;
	struct why_summary summary;
	struct windows windows;
	struct spool *spool;
	struct why_request *chosen; /* by --request */
	struct profile frames; /* of those samples that were recorded as a bare offset */
	struct sample_reader samples;
	bool hinted; /* at how to get names */
	struct out out;
	const char *client, *server, *span;
	uint64_t request, slowest, over;
	uint64_t shown; /* live */
	bool json;
	bool command; /* the recorded command is the request */
	const char *baseline;
	struct words databases, files; /* the second only if there are several */
	bool is_stored; /* the requests come from etapd's database */
	struct watch_rules rules;
	struct why *why;
	struct why_growth *growth; /* or NULL: takes the requests in place of the summary */
	enum why_run run;
};

static void take_option(struct job *job, enum option_id option)
{
	if (option == OPT_CLIENT)
		job->client = optarg;
	else if (option == OPT_SERVER)
		job->server = optarg;
	else if (option == OPT_SPAN)
		job->span = optarg;
	else if (option == OPT_REQUEST)
		job->request = cli_count("--request", optarg, 1, UINT64_MAX);
	else if (option == OPT_SLOWEST)
		job->slowest = cli_count(cli_option_name(), optarg, 1, UINT64_MAX);
	else if (option == OPT_OVER)
		job->over = cli_threshold("--over", optarg);
	else if (option == OPT_BUDGET)
		job->rules.budget = cli_budget("--budget", optarg);
	else if (option == OPT_NO_OPERATIONS)
		job->rules.no_operations = job->source.no_operations = true;
	else if (option == OPT_DB)
		databases_add(&job->databases, optarg);
	else if (option == OPT_JSON)
		job->json = true;
	else if (option == OPT_SAMPLE)
		job->source.sample_rate = optarg;
	else if (option == OPT_ARGUMENTS)
		job->source.with_arguments = true;
	else if (option == OPT_WHOLE_COMMAND)
		job->command = true;
	else if (option == OPT_BASELINE)
		job->baseline = optarg;
	else if (option == OPT_SAVE)
		job->windows.folder = optarg;
	else if (option == OPT_KEEP_WINDOWS)
		job->windows.limit = cli_count("--keep", optarg, 0, UINT32_MAX);
	else
		source_option(&job->source, option, optarg);
}

static void check_stored(const struct job *job, bool is_live)
{
	const struct source *source = &job->source;

	if (source->file || source->command || source->duration)
		cli_usage("--db goes without a FILE, a COMMAND and -d");
	if (is_live || source->buffer_size || source->sample_rate || source->with_arguments)
		cli_usage("options for capturing do not go with etapd's database");
	if (job->span || job->command || job->baseline)
		cli_usage("--span, --command and --baseline need a recording; name its FILE");
}

static void parse_options(struct job *job, int argc, char **argv)
{
	bool saves = false, since = false;

	argc = cli_split_command(argc, argv, &job->source.command);
	for (enum option_id option; (option = cli_option(argc, argv));) {
		take_option(job, option);
		saves |= option == OPT_SAVE || option == OPT_KEEP_WINDOWS || option == OPT_BUDGET;
		since |= option == OPT_SINCE;
	}
	if (argc - optind > 1)
		job->files = recordings_operands(&job->source, argc - optind, argv + optind);
	source_operands(&job->source, argc > optind, argv + optind);
	if (job->files.count && (job->command || job->baseline))
		cli_usage("--command and --baseline take one recording, not several");
	job->is_stored = job->databases.count || (since && !job->source.file &&
						  !job->source.command && !job->source.duration);
	if (job->over == OVER_OFF ||
	    (job->over == OVER_AUTO && (job->is_stored || job->source.file || job->span)))
		cli_usage("here, --over takes a time such as 100ms");
	if (job->is_stored) {
		check_stored(job, saves);
		return;
	}
	if (!job->over)
		source_default_to_file(&job->source);
	if (job->source.sample_rate && !job->source.record_first)
		cli_usage(
			"a sampling rate is for a new recording: give a COMMAND or -d, and no --over");
	if (job->source.with_arguments && !job->source.record_first)
		cli_usage(
			"--arguments is for a new recording: give a COMMAND or -d, and no --over");
	if (job->command && (job->span || !job->source.file))
		cli_usage("--command needs a recording, and goes without --span");
	if (job->baseline && (job->over || job->request || job->slowest))
		cli_usage(
			"--baseline compares all requests, so not with --over, --request or --slowest");
	if (job->source.file && saves)
		cli_usage("--save, --keep and --budget are for live use: give --over, and no FILE");
	if (!job->source.file && (job->request || job->slowest))
		cli_usage("--request and --slowest are for a recording; name its FILE");
	if (!job->json && job->slowest > MAX_SLOWEST_TEXT)
		cli_usage("--slowest takes at most %d, unless with --json", MAX_SLOWEST_TEXT);
}

/* A thread that moves may pass --cgroup or --container in one cgroup, and not in the next. */
static uint64_t scope_key(const struct job *job, uint32_t thread, uint64_t cgroup)
{
	return job->source.cgroups.count || job->source.containers.count ? cgroup << 32 | thread :
									   thread;
}

static bool is_in_scope(const struct job *job, const struct why_who *who)
{
	return map_value(&job->in_scope, scope_key(job, who->key, who->cgroup));
}

static bool matches(const struct job *job, const struct why_request *request)
{
	if (job->scope.some_tasks && !is_in_scope(job, &request->client) &&
	    !is_in_scope(job, &request->server))
		return false;
	return request->start <= job->scope.to &&
	       request->start + request->latency >= job->scope.from &&
	       (!job->span || request->kind == WHY_SPAN) &&
	       (!job->command || request->kind == WHY_COMMAND) &&
	       who_is_called(&request->client, job->client) &&
	       who_is_called(&request->server, job->server);
}

static bool wanted(void *context, const struct why_request *request)
{
	struct job *job = context;
	bool printed = request->latency >= job->over && (job->spool || !job->source.file);

	return matches(job, request) &&
	       (printed || job->growth || request->number == job->request ||
		why_summary_wants(&job->summary, request));
}

static void hint_at_names(struct job *job, const struct why_request *request)
{
	for (size_t i = 0; !job->hinted && i < request->nr_steps; i++) {
		const char *function = request->steps[i].function;
		char *hint = function ? profile_offset_hint(&job->frames, function) : NULL;

		job->hinted = hint;
		symbols_note_hint(hint);
	}
}

static void show(struct job *job, const struct why_request *request, const char *saved)
{
	uint64_t usual = why_group_usual(why_summary_group(&job->summary, request));

	hint_at_names(job, request);
	if (job->json) {
		const struct trace_losses losses = trace_losses(job->source.trace);

		print_json_start(&job->out, request);
		print_json_end(&job->out, usual, saved, &losses);
	} else {
		print_request(&job->out, request, usual, job->request);
	}
}

/* @lost counts the records that matter to the reader: the request's, or the recording's. */
static void show_doubts(struct job *job, const struct why_request *request, uint64_t lost)
{
	struct trace_losses losses = trace_losses(job->source.trace);

	losses.count[LOSS_RECORDS] = lost;
	print_doubts(&job->out, request, &losses);
}

static void show_live(struct job *job, const struct why_request *request)
{
	const char *saved = windows_save(&job->windows, request);

	if (job->shown++ && !job->json)
		out_char(&job->out, '\n');
	show(job, request, saved);
	if (!job->json) {
		show_doubts(job, request, request->lost);
		out_str(&job->out, saved ? " Saved in " : "");
		out_text(&job->out, saved ?: "");
		out_char(&job->out, '\n');
	}
	if (!out_flush(&job->out))
		trace_stop(job->source.trace);
}

static void done(void *context, const struct why_request *request)
{
	struct job *job = context;

	if (job->growth) {
		why_growth_add(job->growth, job->run, request);
		return;
	}
	why_summary_add(&job->summary, request);
	if (request->latency < job->over)
		return;
	if (job->request) {
		if (request->number == job->request)
			job->chosen = why_request_copy(request);
	} else if (!job->source.file) {
		show_live(job, request);
	} else if (job->spool) {
		spool_add(job->spool, request, why_summary_group(&job->summary, request));
	}
}

static void stop_if_done(struct job *job, struct why *why, uint64_t now)
{
	uint64_t done, total;

	trace_progress(job->source.trace, &done, &total);
	if (total > done + SHORT_REST && why_is_done_with(why, job->scope.to))
		trace_filter_time(job->source.trace, 0, now);
}

static void analyse(struct job *job, struct why *why)
{
	const struct trace_record *record;
	uint64_t beyond = 0;
	int step;

	while ((step = source_next(&job->source, &record)) > 0) {
		if (step == TRACE_IDLE) {
			why_idle(why, record->time);
			continue;
		}
		if (job->scope.some_tasks && record->task->key)
			xmap_insert(&job->in_scope,
				    scope_key(job, record->task->key, record->task->cgroup))
				->value = scope_has_task(&job->scope, record->task);
		why_feed(why, record);
		if (record->time > job->scope.to && ++beyond % RECORDS_PER_LOOK == 0)
			stop_if_done(job, why, record->time);
	}
	why_finish(why);
	why_summary_finish(&job->summary);
}

static void explain_nothing(const struct job *job, const struct why_counts *counts)
{
	const struct trace_losses losses = trace_losses(job->source.trace);

	if (job->command)
		cli_note(
			"no requests, and the start of a command is not in the recording; use `etap why -- COMMAND`");
	else if (job->span && !counts->spans)
		cli_note(
			"the recording has no spans; an app makes them with ETAP_BEGIN and ETAP_END");
	else if (job->summary.latency.count)
		cli_note("none of %s requests took %s; the slowest took %s",
			 COUNT(job->summary.latency.count), DURATION(job->over),
			 DURATION(job->summary.latency.max));
	else if (job->span)
		cli_note(
			"no whole span '%s' matches; `etap stat FILE` lists the spans that there are",
			job->span);
	else if (counts->requests)
		cli_note(
			"no request matches; without options, `etap why` lists the kinds that there are");
	else if (losses.count[LOSS_NAMES] || losses.count[LOSS_DAMAGE])
		cli_note(
			"no requests are known: where a connection's name was lost, the roles of its ends are unknown");
	else if (!counts->messages && !job->source.file)
		cli_note("no requests: no message was sent in that time");
	else if (!counts->messages)
		cli_note(
			"no requests: no messages were recorded; `etap record` without -e has all that is needed");
	else
		cli_note(
			"no requests: none of %s messages got a reply on its socket; for other work, use `etap voucher` or --span",
			COUNT(counts->messages));
}

static void print_closing(struct job *job, const struct why_request *request, uint64_t lost)
{
	uint64_t next = request->culprit.request;

	show_doubts(job, request, lost);
	if (next && !job->span && !job->command) {
		out_printf(&job->out, " Next: etap why --request %llu", (unsigned long long)next);
		/* After a leap, requests are numbered from there. */
		if (trace_meta(job->source.trace)->resumed)
			out_printf(&job->out, " --from %llu.%09llu", job->scope.from / NS_PER_S,
				   job->scope.from % NS_PER_S);
		if (strcmp(job->source.file, SOURCE_DEFAULT_FILE) != 0) {
			out_char(&job->out, ' ');
			out_shell_word(&job->out, job->source.file);
		}
	}
	out_char(&job->out, '\n');
}

static int report(struct job *job, const struct why_counts *counts)
{
	const struct trace_losses losses = trace_losses(job->source.trace);
	struct why_summary *summary = &job->summary;
	size_t kept = summary->nr_slowest;

	if (counts->requests && !counts->switches)
		cli_warn(
			"the recording has no sched.switch, so most time is unknown; record without -e");
	if (counts->spans_elsewhere)
		cli_note(
			"%s of these spans ended on another thread or in an interrupt, and are not explained; `etap stat` has their times",
			COUNT(counts->spans_elsewhere));
	if (job->spool)
		spool_finish(job->spool, &job->out, job->slowest ?: UINT64_MAX, &losses);
	job->spool = NULL;
	if (job->request && !job->chosen)
		return cli_error("no request %llu matches; `etap why` lists requests",
				 (unsigned long long)job->request);
	if (!summary->latency.count || summary->latency.max < job->over) {
		explain_nothing(job, counts);
	} else if (!job->source.file) {
		if (!job->json)
			print_summary(&job->out, summary);
	} else if (job->json) {
		for (size_t i = 0; i < kept && summary->slowest[i]->latency >= job->over; i++)
			show(job, summary->slowest[i], NULL);
		if (job->chosen)
			show(job, job->chosen, NULL);
	} else {
		show(job, job->chosen ?: summary->slowest[0], NULL);
		print_closing(job, job->chosen ?: summary->slowest[0], counts->lost);
		if (!job->chosen && summary->latency.count > 1 && job->slowest != 1) {
			print_slowest(&job->out, summary, job->over);
			print_summary(&job->out, summary);
		}
	}
	return 0;
}

/* A request that reaches into the time asked for needs its records from outside. */
static int open_and_analyse(struct job *job)
{
	struct source *source = &job->source;
	const bool all = job->json && (!job->slowest || job->slowest > MAX_SLOWEST_TEXT);
	const bool lists = source->file && !job->request && !job->growth;
	const int status = scoped_open(source, &job->scope, UINT64_MAX);

	if (status)
		return status;
	job->samples.profile = &job->frames;
	job->why = why_new(source->trace,
			   &(struct why_options){ .done = done,
						  .wanted = wanted,
						  .context = job,
						  .span = job->span,
						  .command = job->command,
						  .samples = &job->samples,
						  .hurry_over = source->file ? 0 : job->over });
	why_summary_init(&job->summary, lists && !all ? job->slowest ?: WHY_DEFAULT_SLOWEST : 0);
	job->spool = lists && all ? spool_new(WHY_SPOOL_MEMORY) : NULL;
	if (!source->file)
		cli_note("watching for requests over %s; Ctrl-C ends", DURATION(job->over));
	analyse(job, job->why);
	return 0;
}

/* Leaves the options, and the source as it is. */
static void forget_analysis(struct job *job)
{
	if (!job->why)
		return;
	if (job->spool)
		spool_finish(job->spool, &job->out, 0, NULL);
	free(job->chosen);
	why_summary_free(&job->summary);
	map_free(&job->in_scope);
	why_free(job->why);
	sample_reader_free(&job->samples);
	profile_free(&job->frames);
	job->samples = (struct sample_reader){ 0 };
	job->frames = (struct profile){ 0 };
	job->why = NULL;
	job->spool = NULL;
	job->chosen = NULL;
}

static bool has_only_its_command(const struct job *job)
{
	const struct trace_losses losses = trace_losses(job->source.trace);
	struct stat status;

	/* Then there may well have been requests. */
	if (losses.count[LOSS_NAMES] || losses.count[LOSS_DAMAGE])
		return false;
	return !job->command && !job->span && !job->client && !job->server && job->source.file &&
	       job->source.ended && !why_counts(job->why)->requests &&
	       trace_meta(job->source.trace)->command_pid && strcmp(job->source.file, "-") != 0 &&
	       !stat(job->source.file, &status) && S_ISREG(status.st_mode);
}

/* A command's history takes much memory, so it is kept only once no other request was found. */
static int find_requests(struct job *job)
{
	const int status = open_and_analyse(job);

	if (status || !has_only_its_command(job))
		return status;
	forget_analysis(job);
	source_rewind(&job->source);
	job->command = true;
	return open_and_analyse(job);
}

static int compare(struct job *new)
{
	struct why_growth growth = { 0 };
	struct job old = *new;
	int status, closed;

	old.source = source_for_baseline(&new->source, new->baseline);
	old.growth = new->growth = &growth;
	old.run = WHY_OLD;
	new->run = WHY_NEW;
	status = find_requests(&old) ?: find_requests(new);
	why_growth_finish(&growth);
	if (!status && !growth.nr_kinds) {
		explain_nothing(new, why_counts(new->why));
	} else if (!status) {
		const struct trace_losses losses[WHY_RUNS] = { trace_losses(old.source.trace),
							       trace_losses(new->source.trace) };

		(new->json ? print_growth_json : print_growth)(&new->out, &growth, losses);
	}
	if (growth.left_out)
		cli_warn("%s requests are of too many kinds, and were left out",
			 COUNT(growth.left_out));
	why_growth_free(&growth);
	new->growth = NULL;
	forget_analysis(&old);
	closed = source_close(&old.source);
	return status ?: closed;
}

/* The module times no span, so to watch those, every record is read. */
static bool uses_watcher(const struct job *job)
{
	return !job->source.file && !job->span;
}

static int hand_over(struct job *job)
{
	const bool is_live = !job->is_stored && !job->files.count;
	const struct verdict_filter filter = { .tasks = &job->source,
					       .client = job->client,
					       .server = job->server,
					       .over = is_live ? 0 : job->over };
	const struct why_query query = { job->databases, job->files,   job->span,
					 job->request,	 job->slowest, job->json };
	int status;

	if (!is_live) {
		status = (job->is_stored ? why_read_database : why_read_machines)(&filter, &query);
		free(job->databases.list);
		source_free_options(&job->source);
		return status;
	}
	if (job->source.first.kind || job->source.last.kind)
		cli_usage("live, a time cannot be chosen; give -d to end after a while");
	job->rules.over = job->over;
	job->rules.no_stacks = job->source.no_stacks;
	job->rules.buffer_size = job->source.buffer_size;
	return why_watch(&job->source, &filter, &job->rules, &job->windows, job->json);
}

static int why_main(int argc, char **argv)
{
	struct job job = {
		.source = { .defaults = source_default_patterns, .quiet = true },
		.windows = { .folder = ".", .limit = DEFAULT_WINDOWS },
		.rules = watch_default_rules(),
	};
	int status = 0, closed;

	job.rules.budget = DEFAULT_BUDGET;
	parse_options(&job, argc, argv);
	if (job.is_stored || job.files.count || uses_watcher(&job))
		return hand_over(&job);
	if (!job.source.file && job.windows.limit)
		status = windows_prepare(&job.windows);
	out_stdout(&job.out);
	if (job.baseline)
		status = compare(&job);
	else if (!status)
		status = find_requests(&job) ?: report(&job, why_counts(job.why));
	forget_analysis(&job);
	closed = out_close(&job.out);
	status = status ?: closed;
	windows_free(&job.windows);
	closed = source_close(&job.source);
	return status ?: closed;
}

ETAP_COMMAND(why, CLI_EXPLAIN, "say where a slow request's time went", help, why_main);
