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
#include "capture/source/producer.h"
#include "trace/loss.h"
#include "trace/trace.h"
#include "util/moment.h"
#include "util/word_list.h"

/* What `etap record` writes, and what tools that need a file read, unless told otherwise. */
#define SOURCE_DEFAULT_FILE "trace.etap"

/* What `etap record` turns on without -e: all that `why` and `spy` need. Ends with NULL. */
extern const char *source_default_patterns[];
/* Whether @pattern is the word that stands for those. */
bool source_is_default(const char *pattern);

/* For a command's help (util/options.h): the groups of options that source_option() takes. */
#define SOURCE_TASK_OPTIONS TAKES(PID), TAKES(TID), TAKES(COMM), TAKES(CGROUP), TAKES(CONTAINER)
#define SOURCE_TIME_OPTIONS TAKES(FROM), TAKES(TO), TAKES(SINCE), TAKES(UNTIL)
#define SOURCE_LIVE_OPTIONS TAKES(DURATION), TAKES(BUFFER_SIZE), TAKES(PRODUCER)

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
	bool keep_pids; /* leave -p to the caller; the other filters of threads only mark them */
	bool module_optional; /* without the module, warn and read feeds only */
	const char *needs_module; /* or NULL: what the tool does that BPF cannot */
	bool silent; /* no note of what BPF leaves out */
	bool quiet; /* no closing line of counts; warnings remain */
	bool record_first; /* file is yet to be recorded: see source_default_to_file() */
	bool with_arguments; /* that recording is to have each program's arguments */
	bool no_operations; /* a recording is to read no message's bytes */
	bool no_stacks; /* a recording is to go without those of long waits and runs */
	const char *sample_rate; /* for that recording, or NULL for no samples */

	struct trace *trace; /* from source_open() to source_close() */
	pid_t child; /* the command, forked by source_open() and held before its exec */
	const char *program; /* the first word of the command that source_record() ran */
	uint64_t from, to; /* as source_open() worked them out; 0 and UINT64_MAX if not given */
	uint32_t *pids;
	unsigned int nr_pids;
	char **patterns;
	unsigned int nr_patterns;
	uint32_t *tids;
	unsigned int nr_tids;
	struct words comms, excluded; /* of --comm, and of -e -PATTERN */
	struct words cgroups, containers; /* the first as tidy paths */
	struct moment first, last; /* as given by --from or --since, and --to or --until */
	uint64_t duration, buffer_size;

	/* Private. */
	int recorded_status; /* of the command that record_first ran */
	uint64_t memory_before; /* the process's peak when the file was opened */
	unsigned int countdown; /* records until progress and memory are looked at again */
	struct trace_losses told; /* live: the account at the latest warning */
	uint64_t told_at;
	bool started, ended;
	int status;
};

/*
 * Takes -e, --only-command or an option of the groups above, or ends with a usage error. @option
 * is an enum option_id. @argument must outlive the source.
 */
void source_option(struct source *source, int option, const char *argument);
/* Takes the one recording that @operands may name. */
void source_operands(struct source *source, int count, char **operands);
/*
 * For a command that needs a recording: if none is named, it reads the default one. With a COMMAND
 * or a duration, source_open() records that first.
 */
void source_default_to_file(struct source *source);
/* Makes that recording now, ahead of source_open(). Returns the exit status of a failure, or 0. */
int source_record(struct source *source, int *command_status);
/* Whether any option chose among the threads. */
bool source_selects_tasks(const struct source *source);
/* Whether -e leaves this event out. */
bool source_excludes(const struct source *source, const struct etap_event_def *def);
/* Whether -e, if it was given, lets it through. */
bool source_includes(const struct source *source, const struct etap_event_def *def);
/* After reading: whether the options chose a time or threads that the records do not have. */
bool source_filters_miss(const struct source *source);
/* A source with the options of @model, which is not open. Each of the two needs source_close(). */
struct source source_copy(const struct source *model);
/* Likewise, for the recording @file of an earlier run. Ids and a command are not of that run. */
struct source source_for_baseline(const struct source *model, const char *file);
void source_free_options(struct source *source);

/* Returns 0 or an exit status. Live, -e turns its events on, and Ctrl-C ends the stream cleanly. */
int source_open(struct source *source);
/* Closes a recording in silence, so that source_open() reads it again. */
void source_rewind(struct source *source);
/* Turns more events on for a live source that is open. Returns 0 or an exit status. */
int source_enable(struct source *source, const char *pattern);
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

/* Warns of all that is missing from what was read. source_close() does so itself. */
void source_warn(const struct source *source);
/* The part of that which names filters that matched nothing. */
void source_warn_of_filters(const struct source *source);
/* Live, once events are on: says in one line if the BPF hooks cannot run. */
void source_warn_of_hooks(const struct source *source);
/* Live, at @time: warns of losses that are new. source_next() does so itself. */
void source_warn_now(struct source *source, uint64_t time);
/* After a live source failed to open: points to the default recording, if there is one. */
void source_hint_default_file(const struct source *source);
/* Says why trace_open_file() gave @error. Returns 1. */
int source_explain_file(const char *path, int error);
/* Says why etap_control_open() gave @error, and the remedy. Returns 1. */
int source_explain_module(int error);
/* Says why @pattern was refused with @error, and suggests a name. Returns 1. */
int source_explain_pattern(struct etap_control *control, const char *pattern, int error);
/* The same by the events of @trace. */
int source_explain_pattern_in(const struct trace *trace, const char *pattern, int error);

#endif
