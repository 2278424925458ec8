// SPDX-License-Identifier: MIT
/* etap dump, or etapdump: prints the buffers or a recording, record by record. */
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include <etap/control.h>

#include "util/options.h"
#include "util/parse.h"
#include "util/progress.h"
#include "capture/source/source.h"
#include "print/dump/print.h"

static const struct cli_help help[] = {
	TEXT("Usage: etapdump [OPTION]... [FILE]\n"
	     "       etapdump [OPTION]... -- COMMAND [ARGUMENT]...\n"
	     "Prints records in time order: those in the kernel's buffers, or those of a recording.\n"
	     "FILE may be - for standard input. `etap dump` is the same command. With COMMAND or -d,\n"
	     "it follows new records.\n"
	     "\n"),
	TAKES(FOLLOW),
	TAKES(NEW),
	TAKES(HOLD),
	SOURCE_LIVE_OPTIONS,
	TAKES_AS(TOP, "stop after N records"),
	TAKES(EVENT),
	SOURCE_TASK_OPTIONS,
	TAKES(ONLY_COMMAND),
	SOURCE_TIME_OPTIONS,
	TAKES(WALL),
	TAKES_AS(JSON, "one JSON object per record"),
	TAKES_AS(QUIET, "no banner and no closing counts"),
	TEXT("\n"
	     "Examples:\n"
	     "  etap enable user sched; ./app; etapdump\n"
	     "  etapdump -f -e task.exec\n"
	     "  etapdump --json -p 1234 --from +2s --to +2.1s trace.etap\n"),
	{},
};

static void print_banner(struct etap_control *control)
{
	struct etap_ioc_info info = { .size = sizeof(info) };

	if (!control || etap_control_info(control, &info))
		return;
	fprintf(stderr,
		"ETAP configuration [ee:%u se:%u eo:%" PRIx64 " so:%" PRIx64
		" cw:%u ms:%u me:%u mc:%u]\n",
		info.et_entries, info.st_entries, (uint64_t)info.et_offset,
		(uint64_t)info.st_offset, info.cb_width, info.mb_size, info.mb_entries,
		info.mb_cpus);
	fputs("ETAP event table mapped\nETAP subsystem table mapped\n", stderr);
	for (unsigned int cpu = 0; cpu < info.mb_cpus; cpu++)
		fprintf(stderr, "ETAP monitored buffer #%u mapped\n", cpu);
}

static void hint_if_all_off(const struct trace *trace)
{
	for (unsigned int i = 0; i < trace_event_count(trace); i++) {
		const struct trace_event *event = trace_event_at(trace, i);

		if (event->on && strcmp(event->subsystem, "etap"))
			return;
	}
	cli_note("no event is on; try `etap enable user`, or `etapdump -f -e sched`");
}

static int print_all(struct source *source, unsigned int flags, uint64_t limit)
{
	const struct trace_record *record;
	struct printer *printer;
	struct out out;
	int step;

	out_stdout(&out);
	printer = printer_new(&out, source->trace, flags);
	if (isatty(STDOUT_FILENO)) {
		progress_end();
		if (!(flags & PRINT_JSON))
			printer_heading(printer);
	}
	while (!out.error && limit && (step = source_next(source, &record)) > 0) {
		if (step == TRACE_RECORD) {
			printer_record(printer, record);
			limit--;
		} else {
			out_flush(&out);
		}
	}
	printer_free(printer);
	return out_close(&out);
}

/*
 * Without a number after it, -n is short for --new, also among other letters as in -qn. Turns each
 * such -n into -f, which --new implies, and returns whether there was one.
 */
static bool take_short_new(int argc, char **argv)
{
	bool found = false;

	for (int i = 1; i < argc; i++) {
		char *letter = *argv[i] == '-' ? argv[i] + 1 + strspn(argv[i] + 1, "fq") : NULL;
		const char *value;
		uint64_t count;

		if (!letter || *letter != 'n')
			continue;
		value = letter[1] ? letter + 1 : i + 1 < argc ? argv[i + 1] : "";
		if (!parse_count(value, &count))
			continue;
		*letter = 'f';
		found = true;
	}
	return found;
}

static int dump_main(int argc, char **argv)
{
	struct source source = { .live = TRACE_LIVE_ALL | TRACE_LIVE_OLDEST | TRACE_LIVE_SNAPSHOT };
	unsigned int flags = 0;
	uint64_t limit = UINT64_MAX;
	enum option_id option;
	bool follow;
	int status;

	argc = cli_split_command(argc, argv, &source.command);
	if (take_short_new(argc, argv))
		source.live &= ~TRACE_LIVE_OLDEST;
	while ((option = cli_option(argc, argv))) {
		if (option == OPT_FOLLOW)
			source.live &= ~TRACE_LIVE_SNAPSHOT;
		else if (option == OPT_NEW)
			source.live &= ~(TRACE_LIVE_SNAPSHOT | TRACE_LIVE_OLDEST);
		else if (option == OPT_HOLD)
			source.live |= TRACE_LIVE_PIN;
		else if (option == OPT_JSON)
			flags |= PRINT_JSON;
		else if (option == OPT_WALL)
			flags |= PRINT_WALL;
		else if (option == OPT_QUIET)
			source.quiet = true;
		else if (option == OPT_TOP)
			limit = cli_count("--top", optarg, 0, UINT64_MAX) ?: UINT64_MAX;
		else
			source_option(&source, option, optarg);
	}
	source_operands(&source, argc - optind, argv + optind);
	if ((source.live & TRACE_LIVE_SNAPSHOT) && !source.file &&
	    (source.command || source.duration))
		source.live &= ~(TRACE_LIVE_SNAPSHOT | TRACE_LIVE_OLDEST);
	source.silent = source.quiet;
	/* With BPF, no other tool can have turned events on. */
	if (source.command || producer_is_bpf())
		source.defaults = source_default_patterns;
	else if (source.command_only)
		cli_usage("--only-command needs a command after --");
	follow = !(source.live & TRACE_LIVE_SNAPSHOT);
	if (source.file && (follow || (source.live & TRACE_LIVE_PIN)))
		cli_usage(
			"--follow, --new and --hold are for the kernel's buffers, not for a file");
	if (source.buffer_size && !follow && !source.file)
		cli_usage("--buffer-size is for a capture; give --follow, -d or a COMMAND");
	if (source.file)
		source.live = 0;
	if (follow)
		source.live |= TRACE_LIVE_NO_SELF;
	if (source_open(&source))
		return source_close(&source);
	if (!source.file && !source.quiet)
		print_banner(trace_control(source.trace));
	if (follow && !source.nr_patterns && !source.quiet)
		hint_if_all_off(source.trace);
	status = print_all(&source, flags, limit);
	if (!source.file && !follow && !source.quiet && !trace_counts(source.trace)->read)
		hint_if_all_off(source.trace);
	return source_close(&source) ?: status;
}

ETAP_COMMAND(dump, CLI_CAPTURE, "print records, live or from a recording", help, dump_main);
