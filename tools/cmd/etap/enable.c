// SPDX-License-Identifier: MIT
/* etap enable and etap disable: turn events on and off until told otherwise. */
#include <errno.h>
#include <stdlib.h>

#include <etap/control.h>
#include <etap/pattern.h>
#include <etap/totals.h>

#include "util/options.h"
#include "capture/source/source.h"

#define PATTERN_HELP \
	"A PATTERN is a subsystem or subsystem.event, with * and ?. `etap list` shows them.\n"

static const struct cli_help enable_help[] = {
	TEXT("Usage: etap enable [OPTION]... PATTERN...\n"
	     "Has the kernel keep the newest records of these events, for etapdump, until `etap disable`.\n"
	     "Events that programs define later are covered too. The mode is monitored unless given.\n" PATTERN_HELP
	     "\n"),
	TAKES(MODE),
	TAKES(TYPE),
	TAKES(FLAGGED),
	TAKES_AS(QUIET, "print only errors"),
	TEXT("\n"
	     "Examples:\n"
	     "  etap enable user sched.switch\n"
	     "  etap enable 'task.*'\n"
	     "  etap enable default      # what `etap record` records\n"),
	{},
};

static const struct cli_help disable_help[] = {
	TEXT("Usage: etap disable [OPTION]... PATTERN...\n"
	     "Turns events off, in both modes unless one is given. What a running tool turned on for\n"
	     "itself stays on until it ends.\n" PATTERN_HELP "\n"),
	TAKES(MODE),
	TAKES(TYPE),
	TAKES_AS(ALL, "all events"),
	TAKES_AS(QUIET, "print only errors"),
	TEXT("\n"
	     "Examples:\n"
	     "  etap disable sched\n"
	     "  etap disable --all\n"),
	{},
};

struct request {
	struct etap_wish wish;
	char **patterns;
	unsigned int count;
	bool quiet;
};

static int parse_request(struct request *request, int argc, char **argv, bool on)
{
	static const char *const modes[] = { "monitored", "cumulative", "both", NULL };
	static const char *const types[] = { "contention", "duration", "both", NULL };
	static const unsigned int mode_bits[] = { ETAP_MONITORED, ETAP_CUMULATIVE,
						  ETAP_MONITORED | ETAP_CUMULATIVE };
	static const unsigned int type_bits[] = { ETAP_CONTENTION, ETAP_DURATION,
						  ETAP_CONTENTION | ETAP_DURATION };
	struct etap_wish *wish = &request->wish;
	int option, status = 0;

	*wish = (struct etap_wish){
		.size = sizeof(*wish),
		.flags = on ? ETAP_TRACE_EVENT_ON | ETAP_TRACE_EVENT_ALL_THREADS : 0,
		.mode = mode_bits[on ? 0 : 2],
		.type = type_bits[2],
	};
	while ((option = cli_option(argc, argv))) {
		if (option == OPT_MODE)
			wish->mode = mode_bits[cli_keyword("--mode", optarg, modes)];
		else if (option == OPT_TYPE)
			wish->type = type_bits[cli_keyword("--type", optarg, types)];
		else if (option == OPT_FLAGGED)
			wish->flags &= ~ETAP_TRACE_EVENT_ALL_THREADS;
		else if (option == OPT_ALL)
			source_split_patterns("*", &request->patterns, &request->count);
		else
			request->quiet = true;
	}
	while (optind < argc && !status)
		status = source_split_patterns(argv[optind++], &request->patterns, &request->count);
	if (!status && !request->count)
		cli_usage("name the events, as in `etap %s user sched`", argv[0]);
	if (request->count > ETAP_MAX_PATTERNS)
		cli_usage("give at most %d patterns at once", ETAP_MAX_PATTERNS);
	return status;
}

static int explain_refusal(struct etap_control *control, const struct etap_wish *wish, int error)
{
	const char *pattern = wish->patterns[wish->failed % wish->count];
	const bool holds = wish->type == ETAP_DURATION;

	if (error == -ENODATA)
		return cli_error(
			"the kernel keeps no totals of '%s'; leave out --mode, or count it with: etap stat -e '%s'",
			pattern, pattern);
	if (error == -EDOM)
		return cli_error("'%s' is of the type %s, not %s; leave out --type", pattern,
				 holds ? "contention" : "duration",
				 holds ? "duration" : "contention");
	return source_explain_pattern(control, pattern, error);
}

/* The named patterns change together or not at all. The default ones count where they exist. */
static int apply(struct etap_control *control, struct request *request)
{
	const char **named = xcalloc(request->count, sizeof(*named));
	struct etap_wish wish = request->wish;
	bool defaults = false;
	int error, status = 0;

	for (unsigned int i = 0; i < request->count; i++) {
		if (!source_is_default(request->patterns[i]))
			named[wish.count++] = request->patterns[i];
		else
			defaults = true;
	}
	wish.patterns = named;
	error = wish.count ? etap_control_wish(control, &wish) : 0;
	if (error)
		status = explain_refusal(control, &wish, error);
	request->wish.matched = wish.matched;
	wish.count = 1;
	for (wish.patterns = source_default_patterns; defaults && !status && *wish.patterns;
	     wish.patterns++) {
		if (!etap_control_wish(control, &wish))
			request->wish.matched += wish.matched;
	}
	free(named);
	return status;
}

/* Of the events that were named: how many have a status that passes @test. */
static unsigned int count_named(const struct etap_control *control, const struct request *request,
				bool (*test)(const struct etap_event_entry *entry))
{
	unsigned int count = 0;

	for (unsigned int row = 0; row < etap_control_event_count(control); row++) {
		const struct etap_event_entry *entry = etap_control_event(control, row);
		bool named = false;

		for (unsigned int i = 0; i < request->count && !named && test(entry); i++)
			named = etap_pattern_matches(request->patterns[i],
						     etap_control_definition(control, entry));
		count += named;
	}
	return count;
}

static bool is_unavailable(const struct etap_event_entry *entry)
{
	return entry->flags & ETAP_EVENT_UNAVAILABLE;
}

static bool is_on_for_a_tool(const struct etap_event_entry *entry)
{
	return entry->status & ~entry->lasting;
}

static bool has_no_totals(const struct etap_event_entry *entry)
{
	return !etap_has_totals(entry->id);
}

static void report(const struct etap_control *control, const struct request *request, bool on)
{
	unsigned int matched = request->wish.matched;
	unsigned int others = count_named(control, request, on ? is_unavailable : is_on_for_a_tool);
	const unsigned int untotalled = count_named(control, request, has_no_totals);

	if (on && !matched)
		cli_note("no such event is defined yet; it will be on when a program defines it");
	else
		cli_note("%u event%s %s", matched, matched == 1 ? "" : "s", on ? "on" : "off");
	if (on && request->wish.mode & ETAP_CUMULATIVE && (untotalled || !matched))
		cli_warn(
			"the kernel keeps no totals of apps' events, tasks and messages; `etap stat` counts those");
	if (others && on)
		cli_warn("%u cannot be provided by this kernel; `etap list` marks them", others);
	else if (others)
		cli_note("%u stay on for a running tool", others);
}

static int change(int argc, char **argv, bool on)
{
	struct request request = { 0 };
	struct etap_control *control;
	int status = parse_request(&request, argc, argv, on);
	int error = status ? 0 : etap_control_open(&control);

	if (error)
		status = source_explain_module(error);
	if (!status) {
		status = apply(control, &request);
		if (!status && !request.quiet)
			report(control, &request, on);
		etap_control_close(control);
	}
	for (unsigned int i = 0; i < request.count; i++)
		free(request.patterns[i]);
	free(request.patterns);
	return status;
}

static int enable_main(int argc, char **argv)
{
	return change(argc, argv, true);
}

static int disable_main(int argc, char **argv)
{
	return change(argc, argv, false);
}

ETAP_COMMAND(enable, CLI_CONTROL, "turn events on", enable_help, enable_main);
ETAP_COMMAND(disable, CLI_CONTROL, "turn events off", disable_help, disable_main);
