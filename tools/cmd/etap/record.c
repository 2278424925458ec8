// SPDX-License-Identifier: MIT
/* etap record: saves the stream of records to a file. */
#include "capture/record/extras.h"
#include "capture/record/operations.h"
#include "util/options.h"

static const struct cli_help help[] = {
	TEXT("Usage: etap record [OPTION]... [-- COMMAND [ARGUMENT]...]\n"
	     "Records the whole machine until Ctrl-C, or while COMMAND runs. Without -e, that is all\n"
	     "that `etap why` and `etap spy` need. The file can be read on any machine.\n"
	     "\n"),
	TAKES_AS(OUTPUT, "write FILE, or - for standard output (" SOURCE_DEFAULT_FILE ")"),
	TAKES_AS(
		EVENT,
		"record these events, as in sched or 'user.*'; -e default adds the usual ones to them, and -e -irq leaves events out"),
	SOURCE_TASK_OPTIONS,
	TAKES(ONLY_COMMAND),
	SOURCE_LIVE_OPTIONS,
	TAKES_AS(MAX_SIZE, "stop when the file has this size (4G); it never fills the disk"),
	TAKES(SNAPSHOT),
	TAKES(OVERWRITE),
	TAKES(READY),
	TAKES(BACKGROUND),
	TAKES(NO_OPERATIONS),
	TAKES(TLS),
	RECORD_EXTRA_OPTIONS,
	TAKES_AS(NO_STACKS, "take no call stacks of long waits and runs"),
	TAKES(QUIET),
	TEXT("\n"
	     "Examples:\n"
	     "  etap record -- curl -s localhost/slow; etap why\n"
	     "  etap record -o app.etap -e user -e sched -p 1234 --duration 10s\n"
	     "  pid=$(etap record --background); ./workload; kill $pid\n"),
	{},
};

static void take_option(struct recorder *recorder, enum option_id option)
{
	struct source *source = &recorder->source;

	if (option == OPT_OUTPUT)
		recorder->output = optarg;
	else if (option == OPT_QUIET)
		recorder->quiet = true;
	else if (option == OPT_MAX_SIZE)
		recorder->target.max_size = cli_size("--max-size", optarg, 64 << 10, INT64_MAX);
	else if (option == OPT_SNAPSHOT)
		source->live = TRACE_LIVE_OLDEST | TRACE_LIVE_SNAPSHOT | TRACE_LIVE_ALL;
	else if (option == OPT_OVERWRITE)
		source->live &= ~TRACE_LIVE_PIN;
	else if (option == OPT_READY)
		recorder->ready = optarg;
	else if (option == OPT_BACKGROUND)
		recorder->background = true;
	else if (option == OPT_NO_OPERATIONS)
		source->no_operations = true;
	else if (option == OPT_TLS)
		recorder->tls_library = optarg ?: "libssl";
	else if (!recorder_add_extra(recorder, option, optarg))
		source_option(source, option, optarg);
}

static int record_main(int argc, char **argv)
{
	struct recorder recorder;
	struct source *source = &recorder.source;

	recorder_init(&recorder);
	for (enum option_id option; (option = cli_leading_option(argc, argv));)
		take_option(&recorder, option);
	source->command = optind < argc ? argv + optind : NULL;
	if (source->command_only && !source->command)
		cli_usage("--only-command needs a command");
	if ((source->live & TRACE_LIVE_SNAPSHOT) &&
	    (source->command || source->duration || source->buffer_size || recorder.nr_uses))
		cli_usage("--snapshot saves the past, so it goes only with -o, -e and -p");
	if (recorder.tls_library && !record_wants_operations(&recorder))
		cli_usage(
			"--tls adds to the operations of the usual events, so it goes without --no-operations and --snapshot, and -e needs default");
	if (recorder.background && recorder.output && !strcmp(recorder.output, "-"))
		cli_usage("--background prints a pid, so it needs -o FILE");
	return recorder_run(&recorder);
}

ETAP_COMMAND(record, CLI_CAPTURE, "save records to a file", help, record_main);
