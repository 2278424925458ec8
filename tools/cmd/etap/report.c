// SPDX-License-Identifier: MIT
/* etap report: one page that explains a recording. */
#include "util/cli.h"
#include "export/export.h"

static const char help[] =
	"Usage: etap report [-o PAGE.html] [OPTION]... [FILE]\n"
	"Make one HTML page of a recording (default: " SOURCE_DEFAULT_FILE "): the slowest\n"
	"requests, who talks to whom, the most contended locks, and a flame graph if there are\n"
	"samples. The page needs no network and no other file.\n"
	"\n"
	"  -o, --output PAGE   where to write; - is standard output (default: named after FILE)\n"
	"      --slowest N     how many requests to explain (default: 10)\n" SOURCE_HELP_TIME
		SOURCE_HELP_PID "\n"
	"Examples:\n"
	"  etap record --sample 999 -o slow.etap -- ./load-test && etap report slow.etap\n"
	"  etap report -o incident.html --from 14:03:07 --to 14:03:10 --slowest 3 slow.etap\n";

static int report_main(int argc, char **argv)
{
	static const struct option longs[] = { EXPORT_OPTIONS, { 0 } };
	struct export_job job = { 0 };
	struct source source = { 0 };
	int option;

	while ((option = cli_option(argc, argv, "o:p:", longs)) != -1)
		export_option(&job, &source, option);
	export_operands(&source, argc - optind, argv + optind);
	return export_run(&export_report, &job, &source);
}

ETAP_COMMAND(report, CLI_SHARE, "make one HTML page of a recording, to pass around", help,
	     report_main);
