/* SPDX-License-Identifier: MIT */
/*
 * How a subcommand gets its records: from a file or live, filtered, perhaps around a command.
 * These functions print their own errors and warnings.
 *
 *	struct source source = { .file = ..., .defaults = source_default_patterns };
 *
 *	if (source_open(&source))
 *		return source_close(&source);
 *	while ((step = source_next(&source, &record)) > 0)
 *		...;
 *	print the report;
 *	return source_close(&source);
 */
#ifndef ETAP_CAPTURE_SOURCE_H
#define ETAP_CAPTURE_SOURCE_H

#include <sys/types.h>

#include "capture/source/pairing.h"
#include "trace/trace.h"

/* What `etap record` writes, and what tools that need a file read, unless told otherwise. */
#define SOURCE_DEFAULT_FILE "trace.etap"

/* What `etap record` turns on without -e: all that `why` and `spy` need. Ends with NULL. */
extern const char *const source_default_patterns[];
/* Whether @pattern is the word that stands for those. */
bool source_is_default(const char *pattern);

/* Lines for --help, on the options that source_option() takes. */
#define SOURCE_HELP_TIME                                                                     \
	"      --from TIME     start at TIME: seconds as etapdump prints them, +TIME from\n" \
	"                      the start (+1.5s, +200ms), or a time of day (14:03:07.5)\n"   \
	"      --to TIME       stop at TIME\n"
#define SOURCE_HELP_PID "  -p, --pid PID       only this process and its children\n"
#define SOURCE_HELP_EVENT "  -e, --event PATTERN only these events, as in sched or 'user.*'\n"

enum source_option {
	SOURCE_EVENT = 'e', /* repeats, or a list with commas */
	SOURCE_PID = 'p', /* likewise */
	SOURCE_FROM = 0x1000,
	SOURCE_TO,
	SOURCE_DURATION, /* live: stop after this long */
};

struct source {
	/* Set these before source_open(). */
	const char *file; /* NULL for live */
	unsigned int live; /* TRACE_LIVE_* */
	const char *const
		*defaults; /* live, without -e: turned on where they exist; ends with NULL */
	char *const *command; /* live: run by the first source_next(); its end ends the capture */
	void (*in_child)(void *context); /* runs between fork and exec of the command */
	void *context;
	uint64_t linger; /* live: go on for this many nanoseconds after the command has ended */
	bool command_only; /* keep to the command and its children */
	bool keep_pids; /* leave -p to the caller: see pids */
	bool module_optional; /* without the module, warn and read feeds only */
	bool quiet; /* no closing line of counts; warnings remain */

	struct trace *trace; /* from source_open() to source_close() */
	pid_t child; /* the command, forked by source_open() and held before its exec */
	uint64_t from, to; /* as source_open() worked them out; 0 and UINT64_MAX if not given */
	uint32_t *pids;
	unsigned int nr_pids;
	char **patterns;
	unsigned int nr_patterns;

	/* Private. */
	const char *from_text, *to_text;
	uint64_t duration;
	uint64_t memory_before; /* the process's peak when the file was opened */
	unsigned int countdown; /* records until progress and memory are looked at again */
	struct etap_ioc_ipc_info pairing; /* as it stood at the start */
	bool started, ended;
	int status;
};

/* Returns 0, or 2 for a bad argument. @argument must outlive the source. */
int source_option(struct source *source, enum source_option option, const char *argument);
/* Returns 0 or an exit status. Live, -e turns its events on, and Ctrl-C ends the stream cleanly. */
int source_open(struct source *source);
/* Lets the command run now, and not at the first source_next(). Returns 0 or an exit status. */
int source_start(struct source *source);
/* As trace_next(), with progress on a terminal. A failure is printed and kept for source_close(). */
int source_next(struct source *source, const struct trace_record **record);
/*
 * Prints counts and warnings of loss or damage, and frees all. Returns the exit status: that of a
 * failure, else the command's own, else 0. A cut or damaged recording is a warning.
 */
int source_close(struct source *source);

/* Appends the patterns in @text, which has commas between them. Returns 0 or 2. */
int source_split_patterns(const char *text, char ***patterns, unsigned int *count);
/* Reads the value of --from or --to. Returns false if it is no time. */
bool source_parse_time(const struct trace *trace, const char *text, uint64_t *time);

/* Warns of all that is missing from what was read. source_close() does so itself. */
void source_warn(const struct source *source);
/* Says why trace_open_file() gave @error. Returns 1. */
int source_explain_file(const char *path, int error);
/* Says why etap_control_open() or trace_open_live() gave @error, and the remedy. Returns 1. */
int source_explain_module(int error);
/* Says why @pattern was refused with @error, and suggests a name. Returns 1. */
int source_explain_pattern(struct etap_control *control, const char *pattern, int error);

#endif
