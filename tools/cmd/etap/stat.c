// SPDX-License-Identifier: MIT
/* etap stat: counts, rates and percentiles per event and per span. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include <etap/control.h>
#include <etap/pattern.h>

#include "util/options.h"
#include "util/parse.h"
#include "capture/source/source.h"
#include "stat_gate.h"

static const struct cli_help help[] = {
	TEXT("Usage: etap stat [OPTION]... [FILE]\n"
	     "       etap stat [OPTION]... -- COMMAND [ARGUMENT]...\n"
	     "Counts events and spans, and gives rates and percentiles of their times or sizes.\n"
	     "Without FILE it watches the whole machine until Ctrl-C, or until COMMAND ends. The\n"
	     "kernel then keeps the totals of its own events, so that a flood loses nothing.\n"
	     "\n"),
	TAKES(EVENT),
	SOURCE_TASK_OPTIONS,
	TAKES(ONLY_COMMAND),
	SOURCE_LIVE_OPTIONS,
	TAKES(INTERVAL),
	TAKES(OBJECTS),
	TAKES(BY_FIELD),
	TAKES_AS(TOP, "with --objects or --by, the N largest of each event (default 10)"),
	TAKES(HISTOGRAM),
	TAKES(WIDTH),
	TAKES(TOTALS),
	TAKES(BASELINE),
	TAKES(FAIL_STAT),
	SOURCE_TIME_OPTIONS,
	TAKES_AS(JSON, "one JSON object for each row"),
	TEXT("\n"
	     "Examples:\n"
	     "  etap stat -d 5s                         what the machine does\n"
	     "  etap stat -e syscall -- make            the system calls during a build\n"
	     "  etap stat -O -e mem.pool_alloc -I 1s    the busiest slab caches, each second\n"
	     "  etap stat -e 'user.*' trace.etap        an app's spans in a recording\n"
	     "  etap stat --baseline old.etap --fail 'user.request:p99>+20%' new.etap\n"),
	{},
};

static const char *const default_patterns[] = {
	"user",	     "sched",	    "task",	    "syscall",	      "irq.*exit", "timer.done",
	"mem.fault", "lock.waited", "futex.waited", "block.complete", NULL,
};

struct run {
	struct source source;
	struct stats stats;
	struct stat_view view;
	struct gate gate;
	struct out out;
	uint64_t interval;
	bool json;
	bool standing; /* --totals */
	bool in_kernel; /* the kernel counts the events that it can */
	const char **patterns; /* what the kernel is to count; ends with NULL */
	size_t given; /* those before the defaults, which are ours to free */
	struct totals before;
	struct trace_losses losses_before;
};

static bool is_judged(const struct run *run)
{
	return run->gate.baseline || run->gate.nr_rules;
}

static void parse(struct run *run, int argc, char **argv)
{
	struct source *source = &run->source;
	const int words = cli_split_command(argc, argv, &source->command);
	enum option_id option;

	while ((option = cli_option(words, argv))) {
		if (option == OPT_INTERVAL)
			run->interval = cli_duration("--interval", optarg, NS_PER_S);
		else if (option == OPT_OBJECTS)
			run->stats.by_object = true;
		else if (option == OPT_TOP)
			run->view.top =
				cli_count("--top", optarg, 0, STATS_MAX_ROWS) ?: STATS_MAX_ROWS;
		else if (option == OPT_HISTOGRAM)
			run->view.histogram = true;
		else if (option == OPT_WIDTH)
			run->stats.width = cli_duration("--width", optarg, 1);
		else if (option == OPT_TOTALS)
			run->standing = true;
		else if (option == OPT_BY_FIELD)
			run->stats.by_field = parse_trim(optarg);
		else if (option == OPT_BASELINE)
			run->gate.baseline = optarg;
		else if (option == OPT_FAIL_STAT)
			gate_add_rule(&run->gate, optarg);
		else if (option == OPT_JSON)
			run->json = true;
		else
			source_option(source, option, optarg);
		if (option == OPT_INTERVAL && run->interval < NS_PER_MS)
			cli_usage("--interval must be at least 1ms");
		if (option == OPT_WIDTH &&
		    (!run->stats.width || run->stats.width > UINT64_MAX / 16))
			cli_usage("--width must be above 0 and below 36 years");
	}
	source_operands(source, words - optind, argv + optind);
	if (source->command_only && !source->command)
		cli_usage("--only-command needs a command after --");
	if (run->stats.by_field && run->stats.by_object)
		cli_usage("give --by or --objects, not both");
	if (is_judged(run) && (run->interval || run->standing))
		cli_usage("--baseline and --fail go with neither --interval nor --totals");
	/* Totals know no processes, times or fields, have the kernel's width, and are coarser. */
	if (run->standing)
		source->needs_module = "keeping totals in the kernel";
	run->in_kernel = !source->file && (run->standing || !producer_is_bpf()) &&
			 !source_selects_tasks(source) && !source->command_only &&
			 !run->stats.width && !source->first.kind && !source->last.kind &&
			 !run->stats.by_field && !is_judged(run);
	if (run->standing && (!run->in_kernel || source->command || run->interval))
		cli_usage("--totals goes with no file, command, --pid, --by, --width or times");
}

static int subscribe_to_totals(struct etap_control *control, const char *pattern)
{
	struct etap_wish wish = {
		.size = sizeof(wish),
		.flags = ETAP_TRACE_EVENT_ON | ETAP_TRACE_EVENT_OWNED,
		.mode = ETAP_CUMULATIVE,
		.type = ETAP_CONTENTION | ETAP_DURATION,
		.count = 1,
		.patterns = &pattern,
	};

	return etap_control_wish(control, &wish);
}

/* Has the kernel total what it can of a pattern, and record the rest. */
static int turn_on(struct trace *trace, const char *pattern, bool *any_totalled)
{
	struct etap_control *control = trace_control(trace);
	const unsigned int count = etap_control_event_count(control);
	char name[ETAP_PATTERN_SIZE];
	bool totalled = false;
	int error;

	for (unsigned int row = 0; row < count && !totalled; row++) {
		const struct etap_event_entry *entry = etap_control_event(control, row);

		totalled = etap_has_totals(entry->id) &&
			   etap_pattern_matches(pattern, etap_control_definition(control, entry));
	}
	if (!totalled)
		return trace_enable(trace, pattern);
	error = subscribe_to_totals(control, pattern);
	*any_totalled |= !error;
	for (unsigned int row = 0; row < count && !error; row++) {
		const struct etap_event_entry *entry = etap_control_event(control, row);
		const struct etap_event_def *def = etap_control_definition(control, entry);

		if (etap_has_totals(entry->id) || !etap_pattern_matches(pattern, def))
			continue;
		/* The whole subsystem, if that is meant: apps may define more events yet. */
		snprintf(name, sizeof(name), "%s.%s", def->subsystem,
			 etap_glob(pattern, def->subsystem) ? "*" : def->name);
		error = trace_enable(trace, name);
		if (error == -EOPNOTSUPP)
			error = 0;
	}
	return error;
}

static int start_totals(struct run *run)
{
	struct etap_control *control = trace_control(run->source.trace);
	bool any_totalled = false;
	int error;

	for (size_t i = 0; run->patterns[i]; i++) {
		error = turn_on(run->source.trace, run->patterns[i], &any_totalled);
		if (error && (i < run->given || (error != -EOPNOTSUPP && error != -ENOENT)))
			return source_explain_pattern(control, run->patterns[i], error);
	}
	/* The totals' times would not be this capture's. */
	run->in_kernel = any_totalled;
	if (!any_totalled)
		return 0;
	/* Alone, it starts all events from nothing at one moment; else it subtracts what was there. */
	if (!totals_clear(control))
		return 0;
	error = totals_read(control, &run->before);
	return error ? cli_error("cannot read the kernel's totals: %s", strerror(-error)) : 0;
}

static bool is_asked_for(const struct run *run, unsigned int id)
{
	const struct trace_event *event = trace_event(run->source.trace, id);
	const char *const *pattern = run->patterns;

	while (event && *pattern && !etap_pattern_matches(*pattern, event->def))
		pattern++;
	return event && *pattern && !source_excludes(&run->source, event->def);
}

static void add_totals(struct run *run)
{
	struct totals now, new;
	int error = totals_read(trace_control(run->source.trace), &now);

	if (!error)
		error = trace_update_names(run->source.trace) ?:
				totals_since(&now, &run->before, &new);
	if (error)
		cli_die("cannot read the kernel's totals: %s", strerror(-error));
	if (run->before.rows && now.generation != run->before.generation)
		cli_warn("somebody reset the kernel's totals; they cover only the time since");
	for (size_t i = 0; i < new.count; i++)
		if (is_asked_for(run, new.rows[i].event))
			stats_add_total(&run->stats, &new.rows[i], now.time);
	run->view.from = new.since;
	run->view.to = new.time;
	trace_losses_add(&run->view.losses, LOSS_UNCOUNTED, new.lost);
	if (run->stats.by_object && run->stats.in_others)
		cli_warn("the kernel's table of %s rows is full: %s hits are counted as (others); "
			 "load the module with a larger totals_rows",
			 COUNT(now.capacity), COUNT(run->stats.in_others));
	if (new.lost)
		cli_warn("%s hits are in no total: the kernel had no room to follow them",
			 COUNT(new.lost));
	totals_free(&new);
	totals_free(&run->before);
	run->before = now;
}

static void print_rows(struct run *run)
{
	struct stat_pairs pairs;

	if (!run->gate.baseline) {
		(run->json ? stat_print_json : stat_print_table)(&run->out, &run->stats,
								 &run->view);
		return;
	}
	pairs = stat_pair_up(&run->gate.stats, &run->stats);
	(run->json ? stat_print_changes_json : stat_print_changes)(&run->out, &pairs,
								   &run->gate.view, &run->view);
	free(pairs.all);
}

static void report(struct run *run, uint64_t until)
{
	const struct trace_losses losses = trace_losses(run->source.trace);

	run->view.to = until > run->view.from ? until : run->view.from;
	run->view.losses = trace_losses_since(&losses, &run->losses_before);
	run->losses_before = losses;
	if (run->in_kernel)
		add_totals(run);
	else if (run->stats.in_others)
		cli_warn("more than %s objects: %s hits are counted as (others); narrow it with -e",
			 COUNT(STATS_MAX_ROWS), COUNT(run->stats.in_others));
	stats_sort(&run->stats);
	print_rows(run);
	out_flush(&run->out);
	gate_judge(&run->gate, &run->source, &run->stats, &run->view);
	stats_restart(&run->stats);
	run->view.from = until;
}

static void follow(struct run *run)
{
	const struct trace_meta *meta = trace_meta(run->source.trace);
	const struct trace_record *record;
	uint64_t mark = run->source.from > meta->start ? run->source.from : meta->start;
	int step;

	run->view.from = mark;
	while ((step = source_next(&run->source, &record)) > 0 && !run->out.error) {
		if (run->interval && record->time > mark && record->time - mark >= run->interval) {
			report(run, mark + run->interval);
			out_str(&run->out, run->json ? "" : "\n");
			out_flush(&run->out);
			/* Intervals in which nothing happened have no table. */
			mark += (record->time - mark) / run->interval * run->interval;
			run->view.from = mark;
		}
		if (step == TRACE_RECORD && !(run->in_kernel && etap_has_totals(record->id)))
			stats_feed(&run->stats, record);
	}
	mark = run->source.to < meta->end ? run->source.to : meta->end;
	stats_finish(&run->stats, mark);
	if (step >= 0)
		report(run, mark);
}

/* Lets the trace learn the names of interrupts, caches and processes. */
static void show_standing(struct run *run)
{
	const struct trace_record *record;

	trace_stop(run->source.trace);
	while (source_next(&run->source, &record) > 0)
		;
	report(run, 0);
	if (!run->before.count)
		cli_note(
			"no totals yet: an event has some once it happens after 'etap enable --mode cumulative PATTERN'");
}

static uint64_t kernel_width(const struct trace *trace)
{
	struct etap_ioc_info info = { .size = sizeof(info) };

	if (!trace_control(trace) || etap_control_info(trace_control(trace), &info))
		return ETAP_DEFAULT_WIDTH;
	return info.cb_width ?: ETAP_DEFAULT_WIDTH;
}

/* The source would turn them on as records. */
static void take_patterns(struct run *run)
{
	struct source *source = &run->source;
	bool defaults = !source->nr_patterns;

	run->patterns = xcalloc(source->nr_patterns + ARRAY_SIZE(default_patterns), sizeof(char *));
	for (unsigned int i = 0; i < source->nr_patterns; i++) {
		if (!source_is_default(source->patterns[i])) {
			run->patterns[run->given++] = source->patterns[i];
			continue;
		}
		defaults = true;
		free(source->patterns[i]);
	}
	source->nr_patterns = 0;
	if (defaults && run->standing)
		run->patterns[run->given] = "*";
	else if (defaults)
		memcpy(run->patterns + run->given, default_patterns, sizeof(default_patterns));
}

static int stat_main(int argc, char **argv)
{
	static const char *const none[] = { NULL };
	struct run run = { .source = { .quiet = true, .live = TRACE_LIVE_NO_SELF },
			   .view.top = 10 };
	int status, command_status;

	parse(&run, argc, argv);
	if (run.in_kernel)
		take_patterns(&run);
	run.source.defaults = run.in_kernel ? none : default_patterns;
	status = gate_read_baseline(&run.gate, &run.source, &run.stats) ?: source_open(&run.source);
	if (!status && run.in_kernel && !run.standing)
		status = start_totals(&run);
	if (!status) {
		run.stats.trace = run.source.trace;
		run.stats.width = run.stats.width ?: kernel_width(run.source.trace);
		out_stdout(&run.out);
		if (run.standing)
			show_standing(&run);
		else
			follow(&run);
		status = out_close(&run.out) ?: run.gate.failed;
		if (run.stats.by_field && !run.stats.field_was_found)
			status = cli_error(
				"no record has a field '%s'; `etap list -v` shows the fields",
				run.stats.by_field);
	}
	gate_free(&run.gate);
	stats_free(&run.stats);
	totals_free(&run.before);
	while (run.given)
		free((char *)run.patterns[--run.given]);
	free(run.patterns);
	command_status = source_close(&run.source);
	return status ?: command_status;
}

ETAP_COMMAND(stat, CLI_EXPLAIN, "counts, rates and percentiles of events and spans", help,
	     stat_main);
