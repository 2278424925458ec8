// SPDX-License-Identifier: MIT
/* Follows a recording's spans, and passes on the samples of threads that are in one of a name. */
#include "prof_span.h"

#include "capture/source/scoped.h"
#include "profile/records.h"
#include "util/cli.h"
#include "util/out.h"

static void count_span(void *context, const struct span *span)
{
	struct prof_span *filter = context;

	if (!span_is_named(span->event, filter->name))
		return;
	filter->found++;
	filter->untracked += span->has_handle && !span->was_resumed;
}

/* A span may begin before --from, or in a thread that the options leave out. */
int prof_span_open(struct prof_span *filter, struct source *source)
{
	filter->spans = (struct spans){ .closed = count_span, .context = filter };
	return filter->name ? scoped_open(source, &filter->scope, 0) : source_open(source);
}

static bool has_name(const struct span *span, const void *name)
{
	return span_is_named(span->event, name);
}

static bool is_inside(struct prof_span *filter, const struct trace_record *record)
{
	const uint64_t thread = record->task->serial;

	return thread && scope_has(&filter->scope, record) &&
	       (spans_find(&filter->spans, thread, has_name, filter->name) ||
		spans_thread_has_kernels(&filter->spans, thread, filter->name));
}

static void finish(struct prof_span *filter)
{
	spans_finish(&filter->spans, 0);
	if (!filter->found)
		cli_warn("no span '%s' was found; `etap stat FILE` lists the spans that there are",
			 filter->name);
	if (filter->untracked)
		cli_warn(
			"%s of %s spans do not tell when they run, and give no samples; see ETAP_RESUME(3)",
			COUNT(filter->untracked), COUNT(filter->found));
}

int prof_span_next(struct prof_span *filter, struct source *source,
		   const struct trace_record **record)
{
	int step;

	if (!filter->name)
		return source_next(source, record);
	while ((step = source_next(source, record)) > 0) {
		spans_feed(&filter->spans, *record);
		if (sample_is(*record) && is_inside(filter, *record))
			return step;
	}
	finish(filter);
	return step;
}
