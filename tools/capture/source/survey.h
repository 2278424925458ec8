/* SPDX-License-Identifier: MIT */
/* What `etap locks` and `etap leaks` share: their operands, their common options, and one pass. */
#ifndef ETAP_CAPTURE_SOURCE_SURVEY_H
#define ETAP_CAPTURE_SOURCE_SURVEY_H

#include "analysis/stacks/subjects.h"
#include "util/options.h"
#include "util/symbols.h"
#include "capture/child/preload.h"

/* For a command's help: what survey_option() takes. */
#define SURVEY_OPTIONS                                                                          \
	TAKES(TOP), SOURCE_TASK_OPTIONS, SOURCE_LIVE_OPTIONS,                                   \
		TAKES_AS(OUTPUT, "also keep the records, to report on them again"),             \
		TAKES_AS(MAX_SIZE, "keep at most this much of them (4G)"), SOURCE_TIME_OPTIONS, \
		SYMBOL_OPTIONS, TAKES(JSON)

struct survey {
	struct source source;
	struct subjects subjects;
	struct preload *preload;
	const char *output;
	uint64_t max_size;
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
