// SPDX-License-Identifier: MIT
/* etap report: one page that explains a recording. */
#include <stdlib.h>

#include "util/options.h"
#include "recordings.h"
#include "report.h"

static const struct cli_help help[] = {
	TEXT("Usage: etap report [-o PAGE.html] [OPTION]... [FILE... | -- COMMAND]\n"
	     "Make one HTML page of a recording (default: " SOURCE_DEFAULT_FILE "): a heat map of\n"
	     "requests and their paths, who talks to whom, contended locks, and a flame graph if there\n"
	     "are samples. The page needs no network and no other file.\n"
	     "With a COMMAND or -d, record " SOURCE_DEFAULT_FILE " first.\n"
	     "With --since or --db and no FILE, the page is of the incidents that etapd has kept.\n"
	     "Several FILEs, or several --db, are of several machines, and give paths through all.\n"
	     "\n"),
	TAKES_AS(OUTPUT,
		 "where to write; - is standard output (default: named after the recording)"),
	TAKES_AS(SLOWEST, "keep the paths of only the N slowest (default: 5,000, and examples)"),
	EXPORT_OPTIONS,
	TAKES(DB),
	TEXT("\n"
	     "Examples:\n"
	     "  etap record --sample 999 -o slow.etap -- ./load-test && etap report slow.etap\n"
	     "  etap report -o incident.html --from 14:03:07 --to 14:03:10 --slowest 3 slow.etap\n"
	     "  etap report web.etap app.etap db.etap\n"
	     "  etap report --since yesterday\n"),
	{},
};

static int report_main(int argc, char **argv)
{
	struct export_job job = { 0 };
	struct source source = { 0 };
	struct words databases = { 0 };
	enum option_id option;
	bool since = false, reads_recordings;
	int status;

	argc = cli_split_command(argc, argv, &source.command);
	while ((option = cli_option(argc, argv))) {
		if (option == OPT_DB)
			databases_add(&databases, optarg);
		else
			export_option(&job, &source, option);
		since |= option == OPT_SINCE;
	}
	reads_recordings = optind < argc || source.command || source.duration;
	if (reads_recordings && databases.count)
		cli_usage("--db goes without a FILE, a COMMAND and -d");
	if (argc - optind > 1) {
		status = report_machines(recordings_operands(&source, argc - optind, argv + optind),
					 &source, &job);
	} else if (reads_recordings || !(databases.count || since)) {
		export_operands(&source, argc - optind, argv + optind);
		return export_run(&export_report, &job, &source);
	} else {
		status = report_database(databases, &source, job.output, job.slowest);
	}
	free(databases.list);
	source_free_options(&source);
	return status;
}

ETAP_COMMAND(report, CLI_SHARE, "make one HTML page of a recording, to pass around", help,
	     report_main);
