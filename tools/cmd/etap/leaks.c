// SPDX-License-Identifier: MIT
/* etap leaks: memory that was never freed, by call stack. */
#include "capture/source/survey.h"
#include "export/leaks.h"
#include "util/outfile.h"
#include "print/stacks/frames.h"
#include "print/leaks/leaks.h"

#define DEFAULT_DEPTH 12
/* The kernel frees much of a process's memory some RCU grace periods after its exit. */
#define KERNEL_LINGER_NS 1000000000ULL

struct run {
	struct survey survey;
	struct leak_view view;
	struct outfile flame;
	const char *flame_path;
	bool kernel;
	bool gates; /* --fail */
	enum leak_kind last_failing; /* the kinds up to this one fail the gate */
};

static const struct cli_help help[] = {
	TEXT("Usage: etap leaks [OPTION]... -- COMMAND [ARGUMENT]...\n"
	     "       etap leaks [OPTION]... [FILE]\n"
	     "Shows the memory that was allocated and never freed, in exact bytes by call stack,\n"
	     "whether it is lost or still reachable, and the peak. COMMAND and its children need no\n"
	     "rebuild. Without COMMAND or FILE it watches the kernel (--kernel), or programs that\n"
	     "were started with libetap-preload.\n"
	     "\n"),
	TAKES(KERNEL),
	TAKES(SORT_LEAKS),
	TAKES(DEPTH),
	TAKES(FAIL_LEAKS),
	TAKES(FLAME),
	SURVEY_OPTIONS,
	TEXT("\n"
	     "Examples:\n"
	     "  etap leaks -- ./server --once\n"
	     "  etap leaks --fail lost -- ./tests\n"
	     "  etap leaks --sort peak --flame peak.html -- python3 job.py\n"
	     "  etap leaks --kernel --duration 30s\n"
	     "  etap leaks -o heap.etap -- make; etap leaks --json heap.etap\n"),
	{},
};

static const char *const user_patterns[] = { "heap", "task", NULL };
static const char *const kernel_patterns[] = {
	"mem.malloc", "mem.free", "mem.pool_alloc", "mem.pool_free", "stack.memory", "task", NULL
};

static void feed(void *leaks, const struct trace_record *record)
{
	leaks_feed(leaks, record);
}

/* "0 bytes" would be a lie where nothing could be seen. Returns whether that is so. */
static bool explain_blindness(const struct survey *survey, const struct leak_report *report,
			      bool kernel)
{
	const struct subjects *subjects = &survey->subjects;
	const struct trace_event *event = trace_event_named(subjects->trace, "mem.malloc");

	if (!kernel)
		preload_explain_missed(survey->preload, subjects);
	for (uint32_t i = 1; !kernel && i <= subjects->bypassed.count; i++)
		cli_warn("%s has a malloc of its own, built in; its allocations are not seen",
			 (const char *)intern_key(&subjects->bypassed, i));
	if (report->allocated.blocks ||
	    (kernel ? event && event->on : subjects->entered > subjects->bypassed.count))
		return false;
	if (survey->source.file)
		cli_error("%s has no %s; record them with: etap leaks %s-o FILE -- COMMAND",
			  survey->source.file, kernel ? "kernel allocations" : "heap events",
			  kernel ? "--kernel " : "");
	else if (survey->source.command)
		cli_error("no allocation could be seen, so there is no report");
	else
		cli_error(
			"no program with libetap-preload allocated meanwhile; run: etap leaks -- COMMAND");
	return true;
}

static const char *why_inexact(const struct run *run, const struct leak_report *report)
{
	const struct subjects *subjects = &run->survey.subjects;

	if (!survey_is_whole(&run->survey))
		return "records are missing";
	if (report->untracked)
		return "there were too many blocks to follow";
	/* The kernel's unseen frees are usual, and are only counted. */
	if (run->kernel)
		return NULL;
	if (subjects->missed.count || subjects->bypassed.count || subjects->sandboxed.count)
		return "a program's allocations were not seen";
	if (report->partly_seen || report->unseen_frees)
		return "some code allocates or frees past libetap-preload";
	return NULL;
}

static int report_leaks(struct run *run, struct leak_report *report)
{
	const struct survey *survey = &run->survey;
	struct leak_view *view = &run->view;
	struct out out;

	view->top = survey->top;
	view->start = trace_meta(survey->source.trace)->start;
	view->losses = trace_losses(survey->source.trace);
	view->inexact = why_inexact(run, report);
	out_stdout(&out);
	(survey->json ? print_leaks_json : print_leaks)(&out, report, view);
	out_flush(&out);
	warn_of_missing_file(report->stacks);
	if (report->untracked)
		cli_warn("%s blocks were not followed: at most %s can be at once",
			 COUNT(report->untracked), COUNT(LEAKS_MAX_BLOCKS));
	if (report->unseen_frees)
		cli_warn(
			"blocks that were freed unseen, as their addresses came again: %s; others so freed may be listed as leaks",
			COUNT(report->unseen_frees));
	return out_close(&out);
}

/* It passes only what is known to be clean. */
static int check_gate(const struct run *run, const struct leak_report *report)
{
	const struct amount failing = leaks_up_to(report->by_kind, run->last_failing);
	const struct amount unchecked = report->by_kind[LEAK_UNCHECKED];

	if (run->view.inexact)
		return cli_error("cannot tell whether memory is lost: %s", run->view.inexact);
	if (failing.blocks)
		return cli_error("%s bytes in %s block%s %s", COUNT(failing.bytes),
				 COUNT(failing.blocks), failing.blocks == 1 ? " are" : "s are",
				 run->last_failing == LEAK_UNCHECKED ? "never freed" :
				 run->last_failing == LEAK_POSSIBLE  ? "lost or possibly lost" :
								       "lost");
	if (unchecked.blocks)
		return cli_error(
			"cannot tell whether %s bytes are lost: only a process that exits, and uses glibc's malloc, is checked",
			COUNT(unchecked.bytes));
	return 0;
}

static void parse(struct run *run, int argc, char **argv)
{
	static const char *const orders[] = { "leaked", "peak", "allocations", NULL };
	static const char *const gates[] = { "lost", "possible", "any", NULL };
	static const enum leak_kind last_failing[] = { LEAK_INDIRECT, LEAK_POSSIBLE,
						       LEAK_UNCHECKED };
	int option;

	while ((option = cli_option(argc, argv))) {
		if (option == OPT_KERNEL)
			run->kernel = true;
		else if (option == OPT_SORT_LEAKS)
			run->view.order = cli_keyword("--sort", optarg, orders);
		else if (option == OPT_DEPTH)
			run->view.depth = cli_count("--depth", optarg, 1, UINT32_MAX);
		else if (option == OPT_FLAME)
			run->flame_path = optarg;
		else if (option == OPT_FAIL_LEAKS)
			run->last_failing = last_failing[cli_keyword("--fail", optarg, gates)];
		else
			survey_option(&run->survey, option);
		run->gates |= option == OPT_FAIL_LEAKS;
	}
	if (run->flame_path && strcmp(run->flame_path, "-") == 0)
		cli_usage("the report goes to standard output, so --flame needs a file");
	if (run->flame_path && optind < argc && outfile_same(run->flame_path, argv[optind]))
		cli_usage("--flame would replace the recording %s", argv[optind]);
}

/* Returns an exit status; the command's own is not in it. */
static int conclude(struct run *run, struct leak_report *report)
{
	int status;

	if (!run->survey.ran || explain_blindness(&run->survey, report, run->kernel)) {
		if (run->flame_path)
			outfile_discard(&run->flame);
		return !run->survey.source.command || (run->gates && run->survey.ran);
	}
	status = report_leaks(run, report);
	if (run->flame_path) {
		leaks_flame_page(&run->flame.out, report, &run->view, &run->survey.source);
		status |= outfile_commit(&run->flame);
	}
	return status | (run->gates ? check_gate(run, report) : 0);
}

static int leaks_main(int argc, char **argv)
{
	struct run run = { .view.depth = DEFAULT_DEPTH };
	struct survey *survey = &run.survey;
	struct leaks *leaks;
	int status;

	argc = cli_split_command(argc, argv, &survey->source.command);
	parse(&run, argc, argv);
	survey->source.defaults = run.kernel ? kernel_patterns : user_patterns;
	survey->source.linger = run.kernel ? KERNEL_LINGER_NS : 0;
	survey->source.needs_module = "finding leaks";
	status = survey_open(survey, argc, argv, !run.kernel);
	if (!status && run.flame_path)
		status = outfile_open(&run.flame, run.flame_path);
	if (status)
		return survey_close(survey, status);
	leaks = leaks_new(&survey->subjects, run.kernel);
	status = survey_run(survey, feed, leaks);
	status |= conclude(&run, leaks_finish(leaks));
	leaks_free(leaks);
	return survey_close(survey, status);
}

ETAP_COMMAND(leaks, CLI_EXPLAIN, "show memory that was never freed", help, leaks_main);
