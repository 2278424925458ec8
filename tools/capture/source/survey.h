/* SPDX-License-Identifier: MIT */
/* What `etap locks` and `etap leaks` share: their operands, their common options, and one pass. */
#ifndef ETAP_CAPTURE_SOURCE_SURVEY_H
#define ETAP_CAPTURE_SOURCE_SURVEY_H

#include "analysis/stacks/subjects.h"
#include "util/cli.h"
#include "capture/child/preload.h"

enum survey_option {
	SURVEY_JSON = 0x2000,
	SURVEY_OWN
};

#define SURVEY_SHORTS "n:p:o:d:"
#define SURVEY_LONGS                                                                             \
	{ "top", required_argument, NULL, 'n' }, { "pid", required_argument, NULL, SOURCE_PID }, \
		{ "output", required_argument, NULL, 'o' },                                      \
		{ "duration", required_argument, NULL, 'd' },                                    \
		{ "from", required_argument, NULL, SOURCE_FROM },                                \
		{ "to", required_argument, NULL, SOURCE_TO },                                    \
	{                                                                                        \
		"json", no_argument, NULL, SURVEY_JSON                                           \
	}
#define SURVEY_HELP                                                                               \
	"  -n, --top N         show N rows (10; with --json, all)\n" SOURCE_HELP_PID              \
	"  -d, --duration TIME stop after TIME, as in 10s\n"                                      \
	"  -o, --output FILE   also keep the records, to report on them again\n" SOURCE_HELP_TIME \
	"      --json          one object per line\n"                                             \
	"  -h, --help          print this help\n"                                                 \
	"      --version       print the version\n"

struct survey {
	struct source source;
	struct subjects subjects;
	struct preload *preload;
	const char *output;
	uint32_t command_pid;
	size_t top;
	bool json;
	bool ran; /* after survey_run(): there is something to report on */
};

void survey_option(struct survey *survey, int option);
/* Takes the operands, and opens the source. Returns an exit status. */
int survey_open(struct survey *survey, int argc, char **argv, bool preload);
int survey_run(struct survey *survey,
	       void (*feed)(void *analysis, const struct trace_record *record), void *analysis);
/* Whether no record is known to be missing. */
bool survey_is_whole(const struct survey *survey);
/* Returns the exit status: @status unless that is 0. */
int survey_close(struct survey *survey, int status);

#endif
