// SPDX-License-Identifier: MIT
/* etap locks: kernel locks, futexes and pthread locks, ranked by time waited. */
#include "capture/locks/blocked.h"
#include "capture/source/survey.h"
#include "print/stacks/frames.h"
#include "print/locks/locks.h"

/* Less than this is not worth a word. */
#define NOTABLE_DELAY_NS 100000000ULL

static const struct cli_help help[] = {
	TEXT("Usage: etap locks [OPTION]... [-- COMMAND [ARGUMENT]...]\n"
	     "       etap locks [OPTION]... FILE\n"
	     "Ranks kernel locks, futexes and pthread locks by the time that threads waited for\n"
	     "them, and shows where they waited and who held the lock meanwhile. With COMMAND it\n"
	     "keeps to that command and its children; without, it watches the whole machine.\n"
	     "\n"),
	TAKES_AS(ALL, "also rank idle waits: conditions, and futexes that look so"),
	TAKES(STACKS),
	TAKES(NO_HOLDS),
	TAKES(NO_PRELOAD),
	SURVEY_OPTIONS,
	TEXT("\n"
	     "Examples:\n"
	     "  etap locks -- ./server --threads 8\n"
	     "  etap locks --duration 10s\n"
	     "  etap locks --pid \"$(pidof mysqld)\" --stacks\n"
	     "  etap locks --json trace.etap\n"),
	{},
};

/* --no-holds leaves the first out. */
static const char *const patterns[] = { "lock.held", "lock.wait",   "lock.waited",
					"lock.spun", "stack.locks", "futex",
					"pthread",   "task",	    NULL };

static void feed(void *locks, const struct trace_record *record)
{
	locks_feed(locks, record);
}

static bool has_lock_events(const struct trace *trace)
{
	for (unsigned int i = 0; i < trace_event_count(trace); i++) {
		const struct trace_event *event = trace_event_at(trace, i);

		if (event->on && (strcmp(event->subsystem, "lock") == 0 ||
				  strcmp(event->subsystem, "futex") == 0 ||
				  strcmp(event->subsystem, "pthread") == 0))
			return true;
	}
	return false;
}

static int report_locks(struct survey *survey, const struct lock_report *report,
			struct lock_view *view)
{
	struct out out;

	preload_explain_missed(survey->preload, &survey->subjects);
	if (!report->nr_rows && survey->source.file && !has_lock_events(survey->source.trace))
		return cli_error("%s has no lock events; record them with: etap locks -o FILE",
				 survey->source.file);
	view->top = survey->top;
	view->losses = trace_losses(survey->source.trace);
	out_stdout(&out);
	(survey->json ? print_locks_json : print_locks)(&out, report, view);
	out_flush(&out);
	warn_of_missing_file(report->stacks);
	if (view->losses.count[LOSS_RECORDS] && !survey->source.file)
		cli_note(
			"--no-holds makes fewer records, and `etap stat` keeps exact totals of kernel locks");
	if (report->untracked)
		cli_warn("%s records were not counted: at most %s locks can be followed",
			 COUNT(report->untracked), COUNT(LOCKS_MAX));
	if (survey->preload && preload_waited(survey->preload) >= NOTABLE_DELAY_NS)
		cli_note(
			"threads were held back for %s in all, so that no record was lost; --no-preload disturbs less",
			DURATION(preload_waited(survey->preload)));
	return out_close(&out);
}

static int locks_main(int argc, char **argv)
{
	struct survey survey = { .source.defaults = patterns };
	struct lock_view view = {};
	struct locks *locks;
	bool preload = true;
	int option, status;

	argc = cli_split_command(argc, argv, &survey.source.command);
	while ((option = cli_option(argc, argv))) {
		if (option == OPT_ALL)
			view.all = true;
		else if (option == OPT_STACKS)
			view.stacks = true;
		else if (option == OPT_NO_PRELOAD)
			preload = false;
		else if (option == OPT_NO_HOLDS)
			survey.source.defaults = patterns + 1;
		else
			survey_option(&survey, option);
	}
	if (preload && survey.source.command && producer_is_bpf()) {
		cli_note("pthread locks show as futexes: following them by name needs the module");
		preload = false;
	}
	status = survey_open(&survey, argc, argv, preload);
	if (!status && !survey.source.file)
		status = blocked_watch(&survey.subjects);
	if (status)
		return survey_close(&survey, status);
	locks = locks_new(&survey.subjects);
	if (view.stacks)
		locks_keep_stacks_apart(locks);
	status = survey_run(&survey, feed, locks);
	if (survey.ran)
		status |= report_locks(&survey, locks_finish(locks, survey.top), &view);
	locks_free(locks);
	return survey_close(&survey, status);
}

ETAP_COMMAND(locks, CLI_EXPLAIN, "rank locks by the time waited for them", help, locks_main);
