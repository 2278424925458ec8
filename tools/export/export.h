/* SPDX-License-Identifier: MIT */
/* What `etap export` and `etap report` give a format: one pass over a recording. */
#ifndef ETAP_EXPORT_H
#define ETAP_EXPORT_H

#include "analysis/scope.h"
#include "common/outfile.h"
#include "common/source.h"

struct export_job {
	struct trace *trace;
	const char *input; /* the recording's name */
	struct scope *scope; /* what --from, --to and --pid ask for */
	struct out *out; /* NULL for a folder */
	int folder; /* its descriptor, or -1 */
	const char *output; /* the final name, for messages */
	uint64_t slowest; /* --slowest, or 0 */
	bool failed; /* a format sets it, after a message, to have the output discarded */
};

/*
 * A format sees every record up to the scope's end, from all processes, so that it knows what led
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

/* Reads @source, which is not yet open, and writes @job->output. Returns the exit status. */
int export_run(const struct export_format *format, struct export_job *job, struct source *source);

#endif
