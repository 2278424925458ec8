// SPDX-License-Identifier: MIT
/* `etap export --format otlp`: a recording's requests as lines of OTLP/JSON. */
#include <stdlib.h>

#include "analysis/why/traceparent.h"
#include "analysis/why/why.h"
#include "export/export.h"
#include "export/otlp/spans.h"
#include "trace/cgroup.h"
#include "trace/limit.h"
#include "util/cli.h"

/* The collector's file receiver takes lines of up to 1 MiB. */
#define LINE_SIZE LIMIT(900UL << 10)

struct otlp_export {
	struct export_job *job;
	struct why *why;
	struct otlp_spans spans;
	uint64_t line_start, count;
};

static void end_line(struct otlp_export *export)
{
	export->spans.losses = trace_losses(export->job->trace);
	otlp_spans_end(&export->spans);
	export->line_start = out_offset(export->job->out);
}

static struct otlp_place place_of(struct trace *trace, const struct why_request *request)
{
	const uint64_t id = request->server.key ? request->server.cgroup : request->client.cgroup;
	const struct trace_cgroup *cgroup = id ? trace_cgroup(trace, id) : NULL;

	if (!cgroup)
		return (struct otlp_place){ 0 };
	return (struct otlp_place){ cgroup->container, cgroup->container_id, cgroup->pod,
				    cgroup->pod_namespace, cgroup->unit };
}

static void write_span(void *context, const struct why_request *request)
{
	struct otlp_export *export = context;
	struct trace *trace = export->job->trace;
	char traceparent[OPERATION_TRACEPARENT_SIZE + 1];

	if (out_offset(export->job->out) - export->line_start > LINE_SIZE) {
		end_line(export);
		otlp_spans_begin(&export->spans);
	}
	export->spans.losses = trace_losses(trace);
	otlp_spans_add(
		&export->spans,
		&(struct otlp_span){ .request = request,
				     .start = trace_wall_time(trace, request->start),
				     .place = place_of(trace, request),
				     .traceparent = why_traceparent(traceparent, trace, request) });
	export->count++;
}

static bool wanted(void *context, const struct why_request *request)
{
	return export_has_request(((struct otlp_export *)context)->job, request);
}

static void *start(struct export_job *job)
{
	const struct trace_meta *meta = trace_meta(job->trace);
	struct otlp_export *export = xcalloc(1, sizeof(*export));

	export->job = job;
	otlp_spans_init(&export->spans, job->out, OTLP_JSON,
			&(struct otlp_machine){ meta->host, meta->boot_id, meta->kernel,
						meta->version, meta->start });
	otlp_spans_begin(&export->spans);
	export->why = why_new(job->trace, &(struct why_options){ .done = write_span,
								 .wanted = wanted,
								 .context = export,
								 .span = job->span });
	return export;
}

static void record(void *state, const struct trace_record *record)
{
	why_feed(((struct otlp_export *)state)->why, record);
}

static void finish(void *state)
{
	struct otlp_export *export = state;

	why_finish(export->why);
	if (!export->count)
		cli_warn("no requests to export; `etap why` says what it looks for");
	end_line(export);
	why_free(export->why);
	otlp_spans_free(&export->spans);
	free(export);
}

const struct export_format export_otlp = {
	.name = "otlp",
	.suffixes = ".json.jsonl.otlp",
	.start = start,
	.record = record,
	.finish = finish,
};
