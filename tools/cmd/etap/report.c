// SPDX-License-Identifier: MIT
/* etap report: one page that explains a recording. */
#include "util/options.h"
#include "export/export.h"

static const struct cli_help help[] = {
	TEXT("Usage: etap report [-o PAGE.html] [OPTION]... [FILE | -- COMMAND]\n"
	     "Make one HTML page of a recording (default: " SOURCE_DEFAULT_FILE "): the slowest\n"
	     "requests, who talks to whom, the most contended locks, and a flame graph if there are\n"
	     "samples. The page needs no network and no other file.\n"
	     "With a COMMAND or -d, record " SOURCE_DEFAULT_FILE " first.\n"
	     "\n"),
	TAKES_AS(OUTPUT,
		 "where to write; - is standard output (default: named after the recording)"),
	TAKES_AS(SLOWEST, "how many requests to explain (default: 10)"),
	EXPORT_OPTIONS,
	TEXT("\n"
	     "Examples:\n"
	     "  etap record --sample 999 -o slow.etap -- ./load-test && etap report slow.etap\n"
	     "  etap report -o incident.html --from 14:03:07 --to 14:03:10 --slowest 3 slow.etap\n"),
	{},
};

static int report_main(int argc, char **argv)
{
	struct export_job job = { 0 };
	struct source source = { 0 };
	enum option_id option;

	argc = cli_split_command(argc, argv, &source.command);
	while ((option = cli_option(argc, argv)))
		export_option(&job, &source, option);
	export_operands(&source, argc - optind, argv + optind);
	return export_run(&export_report, &job, &source);
}

ETAP_COMMAND(report, CLI_SHARE, "make one HTML page of a recording, to pass around", help,
	     report_main);
