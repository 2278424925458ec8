// SPDX-License-Identifier: MIT
/*
 * stream-repeat FILE COUNT [PATTERN]: writes a recording of COUNT records to standard output, by
 * playing FILE again and again. Each pass has threads and names of its own.
 */
#include <err.h>
#include <stdlib.h>
#include <unistd.h>

#include "trace/writer.h"

static struct trace_writer *writer;
static uint64_t shift, start, end;

static int repeat_name(void *context, const struct trace_name *original)
{
	struct trace_name name = *original;

	(void)context;
	name.from = shift + (name.from > start ? name.from : start);
	name.until = shift + (name.until < end ? name.until : end);
	return trace_writer_name(writer, &name);
}

static struct trace *open_original(char **argv)
{
	struct trace *trace;

	if (trace_open_file(&trace, argv[1]) || (argv[3] && trace_filter_event(trace, argv[3])))
		errx(1, "cannot read %s", argv[1]);
	return trace;
}

int main(int argc, char **argv)
{
	const struct trace_record *record;
	struct trace *whole;
	uint64_t left;

	if (argc < 3 || trace_writer_open(&writer, STDOUT_FILENO, NULL))
		return 2;
	left = strtoull(argv[2], NULL, 10);
	whole = open_original(argv);
	trace_keep_names(whole);
	while (trace_next(whole, &record) > 0)
		;
	if (!trace_counts(whole)->read)
		errx(1, "%s has no such records", argv[1]);
	start = trace_meta(whole)->start;
	end = trace_meta(whole)->end;
	for (unsigned int i = 0; i < trace_event_count(whole); i++)
		trace_writer_event(writer, trace_event_at(whole, i));
	for (; left; shift += end - start + 1) {
		struct trace *trace = open_original(argv);

		trace_each_name(whole, repeat_name, NULL);
		for (; left && trace_next(trace, &record) > 0; left--)
			trace_writer_add(writer, record->time + shift, record->cpu,
					 record->task->key, record->id, record->data, record->size);
		trace_close(trace);
	}
	trace_close(whole);
	return trace_writer_close(writer) != 0;
}
