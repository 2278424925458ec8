// SPDX-License-Identifier: MIT
/* Explains each recording by itself, so that only one analysis is in memory at a time. */
#include "recordings.h"

#include <stdlib.h>

#include "analysis/why/why.h"
#include "capture/source/scoped.h"
#include "export/export.h"
#include "profile/records.h"
#include "util/cli.h"
#include "util/losses.h"

struct reading {
	struct recordings *recordings;
	struct export_job filters;
	unsigned int machine;
	int64_t to_wall;
};

void databases_add(struct words *databases, char *folder)
{
	databases->list = xreallocarray(databases->list, databases->count + 1, sizeof(char *));
	databases->list[databases->count++] = folder;
}

struct words recordings_operands(const struct source *model, int count, char **operands)
{
	if (model->command || model->duration || model->buffer_size || model->sample_rate)
		cli_usage("options for capturing do not go with several recordings");
	if (count > MAX_MACHINES)
		cli_usage("give at most %d recordings", MAX_MACHINES);
	for (int i = 0; i < count; i++) {
		if (!strcmp(operands[i], "-"))
			cli_usage("several recordings are named as files, and not by -");
		for (int j = 0; j < i; j++)
			if (outfile_same(operands[i], operands[j]))
				cli_usage("%s is given twice", operands[i]);
	}
	return (struct words){ operands, count };
}

static void add_request(void *context, const struct why_request *request)
{
	struct reading *reading = context;
	struct machines_entry *entry =
		machines_add(reading->recordings->machines, reading->machine, request,
			     reading->to_wall, reading->filters.trace);

	if (entry)
		entry->chosen = export_has_request(&reading->filters, request);
}

static int64_t to_wall_of(const struct trace *trace)
{
	const uint64_t start = trace_meta(trace)->start;

	return (int64_t)((uint64_t)trace_wall_time(trace, start) - start);
}

/* Times are given by the first recording's clock. All of it is read, so that numbers stay the same. */
static int find_times(struct recordings *recordings, struct source *source)
{
	const int status = source_open(source);

	if (status)
		return status;
	if (source->first.kind)
		recordings->from = trace_wall_time(source->trace, source->from);
	if (source->last.kind)
		recordings->to = trace_wall_time(source->trace, source->to);
	source_rewind(source);
	return 0;
}

static void analyse(struct reading *reading, struct source *source)
{
	struct profile frames = { 0 };
	struct sample_reader samples = { .profile = &frames };
	struct why *why =
		why_new(source->trace, &(struct why_options){ .done = add_request,
							      .context = reading,
							      .span = reading->recordings->span,
							      .samples = &samples });
	const struct trace_record *record;

	while (source_next(source, &record) > 0)
		why_feed(why, record);
	why_finish(why);
	if (why_counts(why)->requests && !why_counts(why)->switches)
		cli_warn(
			"%s has no sched.switch, so most of its time is unknown; record without -e",
			source->file);
	why_free(why);
	sample_reader_free(&samples);
	profile_free(&frames);
}

static void add_totals(struct reading *reading, const struct trace *trace)
{
	struct recordings *recordings = reading->recordings;
	const struct trace_losses losses = trace_losses(trace);

	if (!reading->machine) {
		recordings->start =
			(int64_t)(trace_meta(trace)->start + (uint64_t)reading->to_wall);
		recordings->end = (int64_t)(trace_meta(trace)->end + (uint64_t)reading->to_wall);
	}
	recordings->records += trace_counts(trace)->read;
	for (int kind = 0; kind < LOSS_KINDS; kind++)
		trace_losses_add(&recordings->losses, kind, losses.count[kind]);
	if (trace_losses_any(&losses))
		cli_note("in %s: %s", recordings->files.list[reading->machine], LOSSES(&losses));
}

static int read_one(struct recordings *recordings, unsigned int machine, struct source *source)
{
	struct reading reading = { .recordings = recordings,
				   .filters.only_spans = recordings->span,
				   .machine = machine };
	int status = 0;

	if (!machine && (source->first.kind || source->last.kind))
		status = find_times(recordings, source);
	source->first = source->last = (struct moment){ 0 };
	status = status ?: scoped_open(source, &reading.filters.scope, 0);
	if (status)
		return status;
	reading.filters.trace = source->trace;
	reading.to_wall = to_wall_of(source->trace);
	machines_name(recordings->machines, machine, trace_meta(source->trace)->host, source->file);
	analyse(&reading, source);
	add_totals(&reading, source->trace);
	return source->status;
}

/* A filter need not find anything on every machine, so none is warned of. */
static void close_source(struct source *source)
{
	source_free_options(source);
	source_close(source);
	source->file = NULL;
}

int recordings_read(struct recordings *recordings, const struct source *model)
{
	int status = 0;

	recordings->machines = machines_new(recordings->files.count);
	recordings->sources = xcalloc(recordings->files.count, sizeof(*recordings->sources));
	recordings->from = INT64_MIN;
	recordings->to = INT64_MAX;
	for (unsigned int i = 0; i < recordings->files.count && !status; i++) {
		struct source *source = &recordings->sources[i];

		*source = source_copy(model);
		source->file = recordings->files.list[i];
		source->quiet = true;
		status = read_one(recordings, i, source);
		/* The fields of a span are printed through its trace. */
		if (!recordings->span)
			close_source(source);
	}
	if (!status)
		machines_join(recordings->machines);
	return status;
}

void recordings_visit(struct recordings *recordings,
		      void (*visit)(void *context, const struct machines_entry *entry,
				    struct why_request *request),
		      void *context)
{
	struct machines *machines = recordings->machines;

	for (size_t i = 0; i < machines_size(machines); i++) {
		const struct machines_entry *entry = machines_entry(machines, i);

		if (entry->chosen && !entry->is_servers_view &&
		    machines_entry_overlaps(entry, recordings->from, recordings->to))
			visit(context, entry, machines_explain(machines, entry));
	}
}

void recordings_free(struct recordings *recordings)
{
	machines_free(recordings->machines);
	for (unsigned int i = 0; recordings->sources && i < recordings->files.count; i++)
		if (recordings->sources[i].file)
			close_source(&recordings->sources[i]);
	free(recordings->sources);
}
