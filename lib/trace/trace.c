// SPDX-License-Identifier: MIT
/* The life of a trace, and the calls that are the same for a file and for the running kernel. */
#include <errno.h>
#include <stdlib.h>

#include "trace/internal.h"
#include "trace/pair/pair.h"

struct trace *trace_new(void)
{
	struct trace *trace = calloc(1, sizeof(*trace));

	if (!trace)
		return NULL;
	trace->filter.to = UINT64_MAX;
	trace_meta_init(&trace->meta);
	return trace;
}

void trace_close(struct trace *trace)
{
	if (!trace)
		return;
	if (trace->close)
		trace->close(trace);
	for (unsigned int i = 0; i < trace->nr_events; i++)
		free(trace->events[i]);
	free(trace->events);
	pattern_list_free(&trace->filter.events);
	pattern_list_free(&trace->filter.excluded);
	pattern_list_free(&trace->filter.comms);
	pattern_list_free(&trace->filter.cgroups);
	pattern_list_free(&trace->filter.containers);
	free(trace->filter.pids);
	free(trace->filter.tids);
	pair_free(trace);
	names_free(&trace->names);
	trace_meta_free(&trace->meta);
	free(trace);
}

int trace_next(struct trace *trace, const struct trace_record **record)
{
	*record = &trace->record;
	return trace->next(trace);
}

const struct trace_meta *trace_meta(const struct trace *trace)
{
	return &trace->meta;
}

void trace_set_command(struct trace *trace, const char *words, uint32_t pid)
{
	trace_meta_set(&trace->meta, "command", words);
	trace->meta.command_pid = pid;
}

const struct trace_counts *trace_counts(const struct trace *trace)
{
	return &trace->counts;
}

void trace_progress(const struct trace *trace, uint64_t *done, uint64_t *total)
{
	*done = trace->done;
	*total = trace->total;
}

void trace_keep_names(struct trace *trace)
{
	trace->names.keep = true;
}

int trace_add_name(struct trace *trace, const struct trace_name *name)
{
	int error = names_add(&trace->names, name, 0);

	trace->counts.lost_names += error != 0;
	return error;
}

const struct trace_name *trace_name(struct trace *trace, unsigned int kind, uint64_t key,
				    uint64_t time)
{
	const struct name_entry *entry = names_find(&trace->names, kind, key, time);

	return entry ? &entry->name : NULL;
}

int trace_each_name(struct trace *trace, int (*visit)(void *context, const struct trace_name *name),
		    void *context)
{
	int result = 0;

	for (struct name_entry *entry = trace->names.first; entry && !result; entry = entry->next)
		result = visit(context, &entry->name);
	return result;
}

int64_t trace_wall_time(const struct trace *trace, uint64_t time)
{
	const struct name_history *steps = names_history(&trace->names, NAME_WALL_OFFSET, 0);
	uint32_t started;

	if (!steps || !steps->count)
		return time;
	started = names_started(steps, time);
	return time + steps->entries[started ? started - 1 : 0]->data[0];
}
