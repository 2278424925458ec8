// SPDX-License-Identifier: MIT
/* etap leaks: memory that was never freed, by call stack. */
#include "capture/source/survey.h"
#include "print/stacks/frames.h"
#include "print/leaks/leaks.h"

#define DEFAULT_DEPTH 12
/* The kernel frees much of a process's memory some RCU grace periods after its exit. */
#define KERNEL_LINGER_NS 1000000000ULL

static const struct cli_help help[] = {
	TEXT("Usage: etap leaks [OPTION]... -- COMMAND [ARGUMENT]...\n"
	     "       etap leaks [OPTION]... [FILE]\n"
	     "Shows the memory that was allocated and never freed, in exact bytes by call stack,\n"
	     "and the peak. COMMAND and its children need no rebuild. Without COMMAND or FILE it\n"
	     "watches the kernel (--kernel), or programs that were started with libetap-preload.\n"
	     "\n"),
	TAKES(KERNEL),
	TAKES(SORT_LEAKS),
	TAKES(DEPTH),
	SURVEY_OPTIONS,
	TEXT("\n"
	     "Examples:\n"
	     "  etap leaks -- ./server --once\n"
	     "  etap leaks --sort peak -- python3 job.py\n"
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
		preload_explain_missed(survey->preload, &subjects->missed);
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

static int report_leaks(struct survey *survey, struct leak_report *report, struct leak_view *view)
{
	struct out out;

	view->top = survey->top;
	view->start = trace_meta(survey->source.trace)->start;
	view->lost = trace_counts(survey->source.trace)->lost;
	view->exact = survey_is_whole(survey) && !report->untracked;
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

static int leaks_main(int argc, char **argv)
{
	static const char *const orders[] = { "leaked", "peak", "allocations", NULL };
	struct leak_view view = { .depth = DEFAULT_DEPTH };
	struct survey survey = {};
	struct leak_report *report;
	struct leaks *leaks;
	bool kernel = false;
	int option, status;

	argc = cli_split_command(argc, argv, &survey.source.command);
	while ((option = cli_option(argc, argv))) {
		if (option == OPT_KERNEL)
			kernel = true;
		else if (option == OPT_SORT_LEAKS)
			view.order = cli_keyword("--sort", optarg, orders);
		else if (option == OPT_DEPTH)
			view.depth = cli_count("--depth", optarg, 1, UINT32_MAX);
		else
			survey_option(&survey, option);
	}
	survey.source.defaults = kernel ? kernel_patterns : user_patterns;
	survey.source.linger = kernel ? KERNEL_LINGER_NS : 0;
	status = survey_open(&survey, argc, argv, !kernel);
	if (status)
		return survey_close(&survey, status);
	leaks = leaks_new(&survey.subjects, kernel);
	status = survey_run(&survey, feed, leaks);
	report = leaks_finish(leaks);
	if (survey.ran && !explain_blindness(&survey, report, kernel))
		status |= report_leaks(&survey, report, &view);
	else if (!survey.source.command)
		status = 1;
	leaks_free(leaks);
	return survey_close(&survey, status);
}

ETAP_COMMAND(leaks, CLI_EXPLAIN, "show memory that was never freed", help, leaks_main);
