// SPDX-License-Identifier: MIT
/* etap spy: messages, vouchers and importance, live or from recordings. */
#include <stdlib.h>
#include <unistd.h>

#include "util/options.h"
#include "util/outfile.h"
#include "util/parse.h"
#include "capture/source/scoped.h"
#include "capture/echo/echo.h"
#include "print/spy/print.h"

static const struct cli_help help[] = {
	TEXT("Usage: etap spy [OPTION]... [FILE]...\n"
	     "       etap spy [OPTION]... -- COMMAND...\n"
	     "Show messages between processes, and the vouchers and importance that they carry.\n"
	     "Without a FILE, watch this machine until Ctrl-C, or while COMMAND runs.\n"
	     "\n"),
	TAKES(MACH_MSG),
	TAKES(LIFECYCLE),
	TAKES(SUMMARY),
	TAKES(BY_NAME),
	TAKES(JSON),
	TAKES(OUTPUT),
	TAKES(RAW_TIMESTAMPS),
	TAKES(MACH_ABSOLUTE_TIME),
	TAKES(EVENT_INDEX),
	TAKES_AS(VERBOSE, "add channels, sizes, payloads and more flags"),
	TAKES_AS(TOP, "in the summary, only the N busiest pairs"),
	TAKES(LOOK_AHEAD),
	SOURCE_LIVE_OPTIONS,
	SOURCE_TIME_OPTIONS,
	SOURCE_TASK_OPTIONS,
	TEXT("\n"
	     "Examples:\n"
	     "  etap spy | grep BOOST                   watch priority inheritance\n"
	     "  etap spy --mach-msg user trace.etap     all messages in a recording\n"
	     "  etap spy -- etap voucher probe -- curl -s localhost\n"
	     "  etap spy --summary=dot trace.etap | dot -Tsvg >traffic.svg\n"),
	{},
};

/* Live, how long all messages may be hidden before the user is told why. */
#define HINT_AFTER (3 * NS_PER_S)

enum view {
	VIEW_TABLE,
	VIEW_DOT,
	VIEW_LINES
};

struct job {
	struct spy_options options;
	struct spy_printer printer;
	struct outfile file;
	struct traffic traffic;
	enum view view;
	const char *output;
	struct source model; /* the options, for each source */
	size_t top;
	bool json, opened, hinted, several;
};

static void parse_options(struct job *job, int argc, char **argv)
{
	static const char *const levels[] = { "all", "user", "voucher", "none", NULL };
	static const char *const lifecycles[] = { "all", "user", "none", NULL };
	static const char *const views[] = { "table", "dot", "graphviz", NULL };
	enum option_id option;
	int level = -1, index;

	while ((option = cli_option(argc, argv))) {
		switch (option) {
		case OPT_MACH_MSG:
			level = cli_keyword("--mach-msg", optarg, levels);
			break;
		case OPT_LIFECYCLE:
			index = cli_keyword("--lifecycle", optarg, lifecycles);
			job->options.lifecycle = index == 2 ? SPY_NONE : index;
			break;
		case OPT_SUMMARY:
			/* "--summary dot" means the same, unless a recording has that name. */
			if (!optarg && optind < argc && parse_keyword(argv[optind], views) >= 0 &&
			    access(argv[optind], F_OK))
				optarg = argv[optind++];
			index = optarg ? cli_keyword("--summary", optarg, views) : 0;
			job->view = index ? VIEW_DOT : VIEW_TABLE;
			break;
		case OPT_BY_NAME:
			job->traffic.by_name = true;
			break;
		case OPT_JSON:
			job->json = true;
			break;
		case OPT_OUTPUT:
			job->output = optarg;
			break;
		case OPT_RAW_TIMESTAMPS:
			job->printer.raw_timestamps = true;
			break;
		case OPT_MACH_ABSOLUTE_TIME:
			job->printer.absolute_units = true;
			break;
		case OPT_EVENT_INDEX:
			job->printer.event_index = true;
			break;
		case OPT_VERBOSE:
			job->printer.verbose = true;
			break;
		case OPT_LOOK_AHEAD:
			job->options.look_ahead = cli_duration("--look-ahead", optarg, 0);
			if (job->options.look_ahead > TRACE_NAME_MEMORY / 2)
				cli_usage("--look-ahead can be at most %s",
					  DURATION(TRACE_NAME_MEMORY / 2));
			break;
		case OPT_TOP:
			job->top = cli_count("--top", optarg, 0, UINT32_MAX) ?: UINT32_MAX;
			break;
		default:
			source_option(&job->model, option, optarg);
		}
	}
	if (level < 0)
		level = job->view == VIEW_LINES ? SPY_VOUCHER : SPY_USER;
	job->traffic.level = job->options.messages = level;
	if (job->json && job->view == VIEW_DOT)
		cli_usage("choose either --json or --summary=dot");
	if (job->traffic.by_name && job->view == VIEW_LINES)
		cli_usage("--by-name needs --summary");
	if (job->top && job->view == VIEW_LINES)
		cli_usage("--top needs --summary");
}

/* Live lines can be read as they come. */
static int open_output(struct job *job, bool live)
{
	if (outfile_open(&job->file, job->output))
		return 1;
	if (live && job->view == VIEW_LINES) {
		outfile_publish(&job->file);
		outfile_settle(&job->file, false);
	}
	return 0;
}

static void hint(struct job *job, const struct spy_counts *counts)
{
	if (job->hinted || counts->shown || !counts->plain)
		return;
	job->hinted = true;
	out_flush(&job->file.out);
	cli_note("no message had a voucher or importance, so %s sends and receives were hidden; "
		 "--mach-msg user shows them",
		 COUNT(counts->plain));
}

static void print_lines(struct job *job, struct source *source, struct echo *echo)
{
	struct spy *spy = spy_new(source->trace, &job->options);
	const struct trace_record *record;
	struct out *out = &job->file.out;
	bool timed = !source->file;
	struct spy_counts counts;
	int step;

	job->printer.trace = source->trace;
	job->printer.origin = trace_meta(source->trace)->start;
	if (!job->json && job->several && source->file) {
		out_str(out, out_offset(out) ? "\n==> " : "==> ");
		out_text(out, source->file);
		out_str(out, " <==\n");
	}
	if (!job->json)
		spy_print_header(&job->printer);
	if (!source->file)
		out_flush(out);
	while (!out->error && (step = source_next(source, &record)) > 0) {
		if (!timed)
			job->printer.origin = record->time;
		timed = true;
		if (step == TRACE_IDLE) {
			spy_idle(spy, record->time);
			out_flush(out);
			if (record->time > job->printer.origin + HINT_AFTER)
				hint(job, spy_counts(spy));
		} else if (source->file || !echo_is(echo, record)) {
			spy_feed(spy, record);
		}
	}
	counts = spy_finish(spy);
	out_flush(out);
	hint(job, &counts);
	if (counts.forgotten)
		cli_warn("over %s sends were unread at once; receives of the oldest show ???",
			 COUNT(MESSAGES_MAX_PENDING));
}

static void add_up(struct job *job, struct source *source, struct echo *echo)
{
	const struct trace_record *record;
	struct trace_losses losses;
	int step;

	if (!source->file && !source->command)
		cli_note("counting messages; %s",
			 source->duration ? "the summary comes at the end" : "Ctrl-C ends");
	traffic_begin(&job->traffic, source->trace, job->options.scope);
	while ((step = source_next(source, &record)) > 0)
		if (step == TRACE_RECORD && (source->file || !echo_is(echo, record)))
			traffic_feed(&job->traffic, record);
	traffic_end(&job->traffic);
	losses = trace_losses(source->trace);
	for (int kind = 0; kind < LOSS_KINDS; kind++)
		trace_losses_add(&job->traffic.losses, kind, losses.count[kind]);
	job->traffic.losses.count[LOSS_RECORDS] = job->traffic.lost;
}

static void check_recorded(const struct source *source)
{
	const struct trace_event *send = trace_event(source->trace, ETAP_EV_IPC_SEND);

	if (source->file && (!send || !send->on))
		cli_warn("%s was recorded without messages; record with -e ipc, or with no -e",
			 source->file);
}

/* @file is NULL for live. */
static int read_source(struct job *job, const char *file)
{
	/* A close and a sleep can each end a message's importance. */
	static const char *const events[] = { "position",     "ipc.unsent",	"ipc.adopt",
					      "ipc.boost",    "ipc.background", "ipc.socket",
					      "sched.switch", "task",		NULL };
	struct source source = source_copy(&job->model);
	struct echo echo = { .self = getpid() };
	struct scope scope;

	source.file = file;
	source.defaults = events;
	source.quiet = !job->printer.verbose;
	if (scoped_open(&source, &scope, job->options.look_ahead))
		return source_close(&source);
	if (!job->opened && open_output(job, !file)) {
		source_close(&source);
		exit(EXIT_FAILURE);
	}
	job->opened = true;
	job->options.scope = &scope;
	echo.trace = source.trace;
	if (job->view == VIEW_LINES)
		print_lines(job, &source, &echo);
	else
		add_up(job, &source, &echo);
	job->options.scope = NULL;
	echo_free(&echo);
	check_recorded(&source);
	scoped_explain(&source, &scope);
	return source_close(&source);
}

static void print_summary(struct job *job)
{
	struct traffic shown;

	traffic_sort(&job->traffic);
	shown = job->traffic;
	if (job->top && job->top < shown.count)
		shown.count = job->top;
	if (job->json)
		traffic_print_json(&job->file.out, &shown);
	else if (job->view == VIEW_DOT)
		traffic_print_dot(&job->file.out, &shown);
	else
		traffic_print_table(&job->file.out, &shown);
	if (!job->traffic.count)
		cli_note("no message passed the filters");
	traffic_free(&job->traffic);
}

static int spy_main(int argc, char **argv)
{
	struct job job = {
		.options = { .lifecycle = SPY_USER, .look_ahead = NS_PER_S },
		.view = VIEW_LINES,
	};
	int status = 0;

	argc = cli_split_command(argc, argv, &job.model.command);
	parse_options(&job, argc, argv);
	job.printer.out = &job.file.out;
	job.options.line = job.json ? spy_print_json : spy_print_line;
	job.options.context = &job.printer;
	job.several = argc - optind > 1;
	for (int i = optind; i < argc; i++)
		if (outfile_same(job.output, argv[i]))
			cli_usage("%s is both a recording to read and the output", argv[i]);
	if (optind == argc)
		status = read_source(&job, NULL);
	for (int i = optind; i < argc; i++)
		status = read_source(&job, argv[i]) ?: status;
	source_free_options(&job.model);
	if (!job.opened)
		return status;
	if (job.view != VIEW_LINES)
		print_summary(&job);
	return outfile_commit(&job.file) ?: status;
}

ETAP_COMMAND(spy, CLI_EXPLAIN, "show who talks to whom, with vouchers and importance", help,
	     spy_main);
