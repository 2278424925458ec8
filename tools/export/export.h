/* SPDX-License-Identifier: MIT */
/* What `etap export` and `etap report` give a format: one pass over a recording. */
#ifndef ETAP_EXPORT_H
#define ETAP_EXPORT_H

#include "util/outfile.h"
#include "util/symbols.h"
#include "analysis/scope.h"
#include "capture/source/source.h"

struct export_job {
	struct trace *trace;
	const char *input; /* the recording's name */
	struct scope scope; /* what --from, --to and --pid ask for */
	const struct source *source;
	struct out *out; /* NULL for a folder */
	int folder; /* its descriptor, or -1 */
	const char *output; /* the final name, for messages */
	uint64_t slowest; /* --slowest, or 0 */
	const char *span; /* for why_options: --span, or what export_run() chose; or NULL */
	bool only_spans; /* no other request is wanted */
	bool has_spans, has_requests; /* so far: of apps, and of any kind that is wanted */
	bool failed; /* a format sets it, after a message, to have the output discarded */
};

/*
 * A format sees every record until a little after the scope's end, so that it knows what led
 * up to the part that it writes. Keeping to the scope is its own job.
 */
struct export_format {
	const char *name;
	const char *suffixes; /* that select it, as in ".pftrace.pb"; the first is the default */
	bool binary; /* refused on a terminal */
	bool (*owns_entry)(int folder, const char *name); /* set for a folder: see outdir_open() */
	void *(*start)(struct export_job *job);
	void (*record)(void *state, const struct trace_record *record);
	void (*finish)(void *state); /* also frees */
};

extern const struct export_format export_perfetto, export_ctf, export_otlp, export_report;

struct why_request;
/*
 * Whether a request is of the kind asked for, overlaps the scope's time, and has its client or
 * server within the scope.
 */
bool export_has_request(struct export_job *job, const struct why_request *request);

/* For a command's help: what export_option() takes, beside -o and --slowest. */
#define EXPORT_OPTIONS                                                                             \
	TAKES(SPAN), SOURCE_TIME_OPTIONS, SOURCE_TASK_OPTIONS, SOURCE_LIVE_OPTIONS, TAKES(SAMPLE), \
		SYMBOL_OPTIONS
void export_option(struct export_job *job, struct source *source, int option);
/* Takes the recording from the operands, or else the default one. */
void export_operands(struct source *source, int count, char **operands);
/* Ends with a usage error if @output is no place for the format, or would replace @input. */
void export_check_output(const struct export_format *format, const char *output, const char *input);
/* Reads @source, which is not yet open, and writes @job->output. Returns the exit status. */
int export_run(const struct export_format *format, struct export_job *job, struct source *source);

#endif
