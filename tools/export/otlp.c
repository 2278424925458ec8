// SPDX-License-Identifier: MIT
/* Requests as OpenTelemetry spans: lines of OTLP/JSON, each an ExportTraceServiceRequest. */
#include <etap/ipc.h>
#include <stdlib.h>

#include "analysis/why/why.h"
#include "util/cli.h"
#include "print/why/words.h"
#include "export/export.h"
#include "util/json.h"
#include "util/losses.h"
#include "trace/limit.h"

/* The collector's file receiver takes lines of up to 1 MiB. */
#define LINE_SIZE LIMIT(900UL << 10)
/* Steps under this share of a request get no event. */
#define EVENT_SHARE 100
#define STATUS_ERROR 2

enum {
	KIND_INTERNAL = 1,
	KIND_SERVER = 2,
	KIND_CLIENT = 3
};

struct otlp {
	struct export_job *job;
	struct out *out;
	struct json json;
	struct why *why;
	struct out scratch;
	uint64_t capture; /* makes ids differ from those of any other recording */
	uint64_t line_start, spans;
	struct why_who service; /* of the open resource */
	bool line_open, has_resource;
};

/* Starts an attribute, up to the object that holds its one typed value. */
static struct json *begin_attribute(struct otlp *otlp, const char *key)
{
	json_object(&otlp->json, NULL);
	json_text(&otlp->json, "key", key);
	json_object(&otlp->json, "value");
	return &otlp->json;
}

static void end_attribute(struct otlp *otlp)
{
	json_end_object(&otlp->json);
	json_end_object(&otlp->json);
}

/* OTLP/JSON writes numbers of 64 bits as strings. */
static void wide_number(struct json *json, const char *key, uint64_t value)
{
	out_u64(json_plain_text(json, key), value);
	json_end_plain_text(json);
}

static void text(struct otlp *otlp, const char *key, const char *value)
{
	if (!value || !*value)
		return;
	json_text_n(begin_attribute(otlp, key), "stringValue", value,
		    strnlen(value, LINE_SIZE / 64));
	end_attribute(otlp);
}

static void integer(struct otlp *otlp, const char *key, uint64_t value)
{
	if (!value)
		return;
	wide_number(begin_attribute(otlp, key), "intValue", value < INT64_MAX ? value : INT64_MAX);
	end_attribute(otlp);
}

static void flag(struct otlp *otlp, const char *key, bool value)
{
	if (!value)
		return;
	json_bool(begin_attribute(otlp, key), "boolValue", true);
	end_attribute(otlp);
}

static void time_key(struct otlp *otlp, const char *key, int64_t wall)
{
	wide_number(&otlp->json, key, wall > 0 ? wall : 0);
}

/* Ends an array, and the object whose last member it is. */
static void end_list(struct otlp *otlp)
{
	json_end_array(&otlp->json);
	json_end_object(&otlp->json);
}

static void begin_line(struct otlp *otlp)
{
	otlp->line_start = out_offset(otlp->out);
	otlp->line_open = true;
	json_object(&otlp->json, NULL);
	json_array(&otlp->json, "resourceSpans");
}

/* The scope comes after its spans, so that the last one can tell of all losses. */
static void end_resource(struct otlp *otlp)
{
	const struct trace_losses losses = trace_losses(otlp->job->trace);
	struct json *const json = &otlp->json;

	json_end_array(json); /* spans */
	json_object(json, "scope");
	json_text(json, "name", "etap");
	json_text(json, "version", trace_meta(otlp->job->trace)->version);
	if (trace_losses_any(&losses)) {
		json_array(json, "attributes");
		text(otlp, "etap.losses", LOSSES(&losses));
		json_end_array(json);
	}
	json_end_object(json);
	json_end_object(json);
	end_list(otlp); /* scopeSpans */
}

static void end_line(struct otlp *otlp)
{
	if (!otlp->line_open)
		return;
	if (otlp->has_resource)
		end_resource(otlp);
	end_list(otlp);
	json_end_line(&otlp->json);
	otlp->line_open = false;
}

/* Leaves the output ready for a span of @service. */
static void enter_resource(struct otlp *otlp, const struct why_who *service)
{
	const struct trace_meta *meta = trace_meta(otlp->job->trace);
	struct json *const json = &otlp->json;

	if (out_offset(otlp->out) - otlp->line_start > LINE_SIZE)
		end_line(otlp);
	if (!otlp->line_open)
		begin_line(otlp);
	else if (service->pid == otlp->service.pid && !strcmp(service->comm, otlp->service.comm))
		return;
	else
		end_resource(otlp);
	otlp->service = *service;
	otlp->has_resource = true;
	json_object(json, NULL);
	json_object(json, "resource");
	json_array(json, "attributes");
	text(otlp, "service.name", service->comm[0] ? service->comm : "unknown_service");
	integer(otlp, "process.pid", service->pid);
	text(otlp, "host.name", meta->host);
	text(otlp, "etap.boot_id", meta->boot_id);
	text(otlp, "os.type", "linux");
	text(otlp, "os.version", meta->kernel);
	end_list(otlp);
	json_array(json, "scopeSpans");
	json_object(json, NULL);
	json_array(json, "spans");
}

/* One to one, so that no two requests of a recording share an id. */
static uint64_t scramble(uint64_t value)
{
	value = (value ^ (value >> 31)) * 0xd6e8feb86659fd93ULL;
	value = (value ^ (value >> 29)) * 0x9e3779b97f4a7c15ULL;
	return (value ^ (value >> 32)) ?: 1;
}

static void span_id(struct otlp *otlp, const char *key, uint64_t number)
{
	out_hex(json_plain_text(&otlp->json, key), scramble(otlp->capture + number), 16);
	json_end_plain_text(&otlp->json);
}

/* The W3C trace flags in the low byte, and above them what is known of the parent. */
static unsigned int span_flags(const struct why_request *request,
			       const struct etap_voucher_name *traceparent)
{
	const unsigned int sampled = 0x1, has_is_remote = 0x100, is_remote = 0x200;
	/* A span's parent is the work of the process that sent it the request. */
	const bool has_parent = request->parent || traceparent;
	const bool stays_in_process =
		request->parent &&
		(!request->server.key || request->server.pid == request->client.pid);

	return (traceparent ? traceparent->trace_flags : sampled) | has_is_remote |
	       (has_parent && !stays_in_process ? is_remote : 0);
}

static void ids(struct otlp *otlp, const struct why_request *request)
{
	const struct trace_name *name = trace_name(otlp->job->trace, ETAP_NAME_VOUCHER,
						   request->root_voucher, request->start);
	const struct etap_voucher_name *voucher = name ? name->data : NULL;
	struct json *const json = &otlp->json;

	if (voucher && !(voucher->flags & ETAP_VOUCHER_TRACEPARENT))
		voucher = NULL;
	if (voucher) {
		json_hex_bytes(json, "traceId", voucher->trace_id, sizeof(voucher->trace_id));
	} else {
		out_hex(json_plain_text(json, "traceId"), scramble(~otlp->capture + request->root),
			16);
		out_hex(json->out, scramble(otlp->capture + request->root), 16);
		json_end_plain_text(json);
	}
	span_id(otlp, "spanId", request->number);
	if (request->parent)
		span_id(otlp, "parentSpanId", request->parent);
	else if (voucher)
		json_hex_bytes(json, "parentSpanId", voucher->parent_id,
			       sizeof(voucher->parent_id));
	json_u64(json, "flags", span_flags(request, voucher));
}

/* Returns what was written to the scratch buffer, which the next write replaces. */
static const char *said(struct otlp *otlp)
{
	const char *words = out_string(&otlp->scratch);

	out_reset(&otlp->scratch);
	return words;
}

static void attributes(struct otlp *otlp, const struct why_request *request)
{
	const struct why_culprit *culprit = &request->culprit;

	json_array(&otlp->json, "attributes");
	integer(otlp, "etap.request", request->number);
	text(otlp, "etap.kind", why_kind_name(request->kind));
	integer(otlp, "etap.client.pid", request->client.pid);
	text(otlp, "etap.client.comm", request->client.comm);
	text(otlp, "network.peer.address", request->peer);
	words_verdict(&otlp->scratch, request);
	text(otlp, "etap.verdict", said(otlp));
	text(otlp, "etap.cause", why_cause_name(culprit->cause));
	integer(otlp, "etap.culprit.ns", culprit->ns);
	integer(otlp, "etap.culprit.pid", culprit->who.pid);
	text(otlp, "etap.culprit.comm", culprit->who.comm);
	integer(otlp, "etap.culprit.for.pid", culprit->client.pid);
	text(otlp, "etap.culprit.for.comm", culprit->client.comm);
	flag(otlp, "etap.culprit.guess", culprit->guess);
	for (int cause = 0; cause < WHY_CAUSES; cause++) {
		if (!request->by_cause[cause])
			continue;
		out_printf(&otlp->scratch, "etap.ns.%s", why_cause_name(cause));
		integer(otlp, said(otlp), request->by_cause[cause]);
	}
	if (request->voucher) {
		out_hex_upper(&otlp->scratch, request->voucher, 16);
		text(otlp, "etap.voucher", said(otlp));
	}
	integer(otlp, "etap.lost", request->lost);
	integer(otlp, "etap.guesses", request->guesses);
	flag(otlp, "etap.parent_guess", request->parent_guessed);
	flag(otlp, "etap.began_earlier", request->began_earlier);
	flag(otlp, "etap.unfinished", request->unfinished);
	flag(otlp, "etap.start_unknown", request->start_unknown);
	flag(otlp, "etap.multiplexed", request->multiplexed);
	integer(otlp, "etap.stream_ns", request->streamed);
	text(otlp, "etap.outcome", why_outcome_name(request->outcome));
	flag(otlp, "etap.estimated", request->sampled);
	json_end_array(&otlp->json);
}

static void events(struct otlp *otlp, const struct why_request *request, int64_t start)
{
	json_array(&otlp->json, "events");
	for (const struct why_step *step = request->steps;
	     step < request->steps + request->nr_steps; step++) {
		if (step->depth || step->ns <= request->latency / EVENT_SHARE)
			continue;
		json_object(&otlp->json, NULL);
		json_text(&otlp->json, "name", why_cause_name(step->cause));
		time_key(otlp, "timeUnixNano", (int64_t)(start + (step->start - request->start)));
		json_array(&otlp->json, "attributes");
		integer(otlp, "etap.ns", step->ns);
		words_where(&otlp->scratch, step);
		text(otlp, "etap.where", said(otlp));
		words_what(&otlp->scratch, step);
		text(otlp, "etap.what", said(otlp));
		end_list(otlp);
	}
	json_end_array(&otlp->json);
}

static void write_span(void *context, const struct why_request *request)
{
	struct otlp *otlp = context;
	int64_t start = trace_wall_time(otlp->job->trace, request->start);
	int kind = request->server.key ? KIND_SERVER : KIND_CLIENT;
	struct why_who service = request->server.key ? request->server : request->client;

	memcpy(service.comm, service.program, sizeof(service.comm));
	enter_resource(otlp, &service);
	json_object(&otlp->json, NULL);
	ids(otlp, request);
	json_text(&otlp->json, "name",
		  request->name[0] ? request->name : why_kind_name(request->kind));
	json_u64(&otlp->json, "kind", request->kind == WHY_EXCHANGE ? kind : KIND_INTERNAL);
	time_key(otlp, "startTimeUnixNano", start);
	time_key(otlp, "endTimeUnixNano", (int64_t)(start + request->latency));
	attributes(otlp, request);
	events(otlp, request, start);
	/* One that is merely still open has not failed. */
	if (request->outcome != WHY_ANSWERED && !request->unfinished) {
		json_object(&otlp->json, "status");
		json_u64(&otlp->json, "code", STATUS_ERROR);
		json_text(&otlp->json, "message", why_outcome_name(request->outcome));
		json_end_object(&otlp->json);
	}
	json_end_object(&otlp->json);
	otlp->spans++;
}

static bool wanted(void *context, const struct why_request *request)
{
	return export_has_request(((struct otlp *)context)->job, request);
}

static void *start(struct export_job *job)
{
	const struct trace_meta *meta = trace_meta(job->trace);
	struct otlp *otlp = xcalloc(1, sizeof(*otlp));

	otlp->job = job;
	otlp->out = job->out;
	otlp->json.out = job->out;
	otlp->capture = scramble(meta->start);
	for (const char *c = meta->boot_id; *c; c++)
		otlp->capture = scramble(otlp->capture + (unsigned char)*c);
	otlp->why = why_new(
		job->trace,
		&(struct why_options){ .done = write_span, .wanted = wanted, .context = otlp });
	out_memory(&otlp->scratch);
	return otlp;
}

static void record(void *state, const struct trace_record *record)
{
	struct otlp *otlp = state;

	why_feed(otlp->why, record);
}

static void finish(void *state)
{
	struct otlp *otlp = state;
	const struct trace_losses losses = trace_losses(otlp->job->trace);

	why_finish(otlp->why);
	if (!otlp->spans)
		cli_warn("no requests to export; `etap why` says what it looks for");
	if (!otlp->spans && trace_losses_any(&losses))
		enter_resource(otlp, &(struct why_who){ 0 });
	else if (!otlp->spans)
		begin_line(otlp);
	end_line(otlp);
	why_free(otlp->why);
	out_close(&otlp->scratch);
	free(otlp);
}

const struct export_format export_otlp = {
	.name = "otlp",
	.suffixes = ".json.jsonl.otlp",
	.start = start,
	.record = record,
	.finish = finish,
};
