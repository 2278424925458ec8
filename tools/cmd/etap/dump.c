// SPDX-License-Identifier: MIT
/* etap dump, or etapdump: prints the buffers or a recording, record by record. */
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include <etap/control.h>

#include "util/cli.h"
#include "util/progress.h"
#include "capture/source/source.h"
#include "print/dump/print.h"

static const char help[] =
	"Usage: etapdump [OPTION]... [FILE]\n"
	"Prints records in time order: those in the kernel's buffers, or those of a recording.\n"
	"FILE may be - for standard input. `etap dump` is the same command.\n"
	"\n"
	"  -f, --follow        go on with new records until Ctrl-C; -e then turns its events on\n"
	"  -n, --new           follow, without what the buffers already hold\n"
	"      --hold          have new records dropped rather than unread ones overwritten\n"
	"      --duration TIME stop following after TIME\n" SOURCE_HELP_EVENT SOURCE_HELP_PID
		SOURCE_HELP_TIME "      --wall          show the date and time of day\n"
	"      --json          one JSON object per record\n"
	"  -q, --quiet         no banner and no closing counts\n"
	"\n"
	"Examples:\n"
	"  etap enable user sched; ./app; etapdump\n"
	"  etapdump -f -e task.exec\n"
	"  etapdump --json -p 1234 --from +2s --to +2.1s trace.etap\n";

enum {
	OPTION_JSON = 256,
	OPTION_WALL,
	OPTION_HOLD
};

static const struct option options[] = {
	{ "follow", no_argument, NULL, 'f' },
	{ "new", no_argument, NULL, 'n' },
	{ "hold", no_argument, NULL, OPTION_HOLD },
	{ "duration", required_argument, NULL, SOURCE_DURATION },
	{ "event", required_argument, NULL, SOURCE_EVENT },
	{ "pid", required_argument, NULL, SOURCE_PID },
	{ "from", required_argument, NULL, SOURCE_FROM },
	{ "to", required_argument, NULL, SOURCE_TO },
	{ "wall", no_argument, NULL, OPTION_WALL },
	{ "json", no_argument, NULL, OPTION_JSON },
	{ "quiet", no_argument, NULL, 'q' },
	{ 0 },
};

static void print_banner(struct etap_control *control)
{
	struct etap_ioc_info info = { .size = sizeof(info) };

	if (etap_control_info(control, &info))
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

static int print_all(struct source *source, unsigned int flags)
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
	while (!out.error && (step = source_next(source, &record)) > 0) {
		if (step == TRACE_RECORD)
			printer_record(printer, record);
		else
			out_flush(&out);
	}
	printer_free(printer);
	return out_close(&out);
}

static int dump_main(int argc, char **argv)
{
	struct source source = { .live = TRACE_LIVE_ALL | TRACE_LIVE_OLDEST | TRACE_LIVE_SNAPSHOT };
	unsigned int flags = 0;
	int option, status;
	bool follow;

	while ((option = cli_option(argc, argv, "fne:p:q", options)) != -1) {
		if (option == 'f')
			source.live &= ~TRACE_LIVE_SNAPSHOT;
		else if (option == 'n')
			source.live &= ~(TRACE_LIVE_SNAPSHOT | TRACE_LIVE_OLDEST);
		else if (option == OPTION_HOLD)
			source.live |= TRACE_LIVE_PIN;
		else if (option == OPTION_JSON)
			flags |= PRINT_JSON;
		else if (option == OPTION_WALL)
			flags |= PRINT_WALL;
		else if (option == 'q')
			source.quiet = true;
		else if (source_option(&source, option, optarg))
			return EXIT_USAGE;
	}
	follow = !(source.live & TRACE_LIVE_SNAPSHOT);
	if (argc - optind > 1)
		cli_usage("give one recording, not %d", argc - optind);
	source.file = optind < argc ? argv[optind] : NULL;
	if (source.file && (follow || (source.live & TRACE_LIVE_PIN)))
		cli_usage(
			"--follow, --new and --hold are for the kernel's buffers, not for a file");
	if (source.duration && !follow)
		cli_usage("--duration needs --follow; to cut a recording, use --from and --to");
	if (source.file)
		source.live = 0;
	if (follow)
		source.live |= TRACE_LIVE_NO_SELF;
	if (source_open(&source)) {
		if (!source.trace && !source.file && !access(SOURCE_DEFAULT_FILE, R_OK))
			cli_note("to print the recording here, run: etapdump " SOURCE_DEFAULT_FILE);
		return source_close(&source);
	}
	if (!source.file && !source.quiet)
		print_banner(trace_control(source.trace));
	if (follow && !source.nr_patterns && !source.quiet)
		hint_if_all_off(source.trace);
	status = print_all(&source, flags);
	if (!source.file && !follow && !source.quiet && !trace_counts(source.trace)->read)
		hint_if_all_off(source.trace);
	return source_close(&source) ?: status;
}

ETAP_COMMAND(dump, CLI_CAPTURE, "print records, live or from a recording", help, dump_main);
