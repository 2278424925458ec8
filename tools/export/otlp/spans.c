// SPDX-License-Identifier: MIT
/* Resources, attributes and events. The numbers are those of OTLP's trace.proto. */
#include "export/otlp/spans.h"

#include "export/otlp/fields.h"
#include "export/otlp/ids.h"
#include "print/why/words.h"
#include "util/losses.h"

/* Steps under this share of a request get no event. */
#define EVENT_SHARE 100
#define STATUS_ERROR 2

enum {
	KIND_INTERNAL = 1,
	KIND_SERVER = 2,
	KIND_CLIENT = 3
};

void otlp_spans_init(struct otlp_spans *spans, struct out *out, enum otlp_encoding encoding,
		     const struct otlp_machine *machine)
{
	*spans = (struct otlp_spans){ .encoder = { .json.out = out, .encoding = encoding },
				      .machine = *machine,
				      .seed = otlp_seed(machine) };
	out_memory(&spans->words);
}

void otlp_spans_free(struct otlp_spans *spans)
{
	out_close(&spans->words);
}

/* Returns what was written to the words, which the next write replaces. */
static const char *said(struct otlp_spans *spans)
{
	const char *words = out_string(&spans->words);

	out_reset(&spans->words);
	return words;
}

/* Ends a list, and the message whose last member it is. */
static void end_both(struct otlp_encoder *encoder)
{
	otlp_end_list(encoder);
	otlp_end_message(encoder);
}

static void begin_resource(struct otlp_spans *spans, const struct why_who *service,
			   const struct otlp_place *place)
{
	struct otlp_encoder *const encoder = &spans->encoder;

	spans->service = *service;
	spans->has_resource = true;
	otlp_begin_item(encoder);
	otlp_begin_message(encoder, "resource", 1);
	otlp_begin_list(encoder, "attributes", 1);
	otlp_text_if_any(encoder, "service.name",
			 service->program[0] ? service->program : "unknown_service");
	otlp_count_if_any(encoder, "process.pid", service->pid);
	otlp_describe_place(encoder, place);
	otlp_text_if_any(encoder, "host.name", spans->machine.host);
	otlp_text_if_any(encoder, "etap.boot_id", spans->machine.boot_id);
	otlp_text_if_any(encoder, "os.type", "linux");
	otlp_text_if_any(encoder, "os.version", spans->machine.kernel);
	end_both(encoder);
	otlp_begin_list(encoder, "scopeSpans", 2);
	otlp_begin_item(encoder);
	otlp_begin_list(encoder, "spans", 2);
}

/* The scope comes after its spans, so that the last one can tell of all losses. */
static void end_resource(struct otlp_spans *spans)
{
	struct otlp_encoder *const encoder = &spans->encoder;

	if (!spans->has_resource)
		return;
	spans->has_resource = false;
	otlp_end_list(encoder);
	otlp_begin_message(encoder, "scope", 1);
	otlp_string(encoder, "name", 1, "etap");
	otlp_string(encoder, "version", 2, spans->machine.version ?: "");
	if (trace_losses_any(&spans->losses)) {
		otlp_begin_list(encoder, "attributes", 3);
		otlp_text_if_any(encoder, "etap.losses", LOSSES(&spans->losses));
		otlp_end_list(encoder);
	}
	otlp_end_message(encoder);
	otlp_end_message(encoder);
	end_both(encoder);
}

void otlp_spans_begin(struct otlp_spans *spans)
{
	otlp_begin_document(&spans->encoder);
	otlp_begin_list(&spans->encoder, "resourceSpans", 1);
}

void otlp_spans_end(struct otlp_spans *spans)
{
	if (!spans->has_resource && trace_losses_any(&spans->losses))
		begin_resource(spans, &(struct why_who){ 0 }, &(struct otlp_place){ 0 });
	end_resource(spans);
	otlp_end_list(&spans->encoder);
	otlp_end_document(&spans->encoder);
}

static void describe_culprit(struct otlp_spans *spans, const struct why_request *request)
{
	struct otlp_encoder *const encoder = &spans->encoder;
	const struct why_culprit *culprit = &request->culprit;

	words_verdict(&spans->words, request);
	otlp_text_if_any(encoder, "etap.verdict", said(spans));
	otlp_text_if_any(encoder, "etap.cause", why_cause_name(culprit->cause));
	otlp_count_if_any(encoder, "etap.culprit.ns", culprit->ns);
	otlp_count_if_any(encoder, "etap.culprit.pid", culprit->who.pid);
	otlp_text_if_any(encoder, "etap.culprit.comm", culprit->who.comm);
	otlp_text_if_any(encoder, "etap.culprit.container", culprit->container);
	otlp_text_if_any(encoder, "etap.culprit.pod", culprit->pod);
	otlp_text_if_any(encoder, "etap.culprit.unit", culprit->unit);
	otlp_count_if_any(encoder, "etap.culprit.for.pid", culprit->client.pid);
	otlp_text_if_any(encoder, "etap.culprit.for.comm", culprit->client.comm);
	otlp_text_if_any(encoder, "etap.culprit.operation", culprit->operation);
	if (culprit->step < request->nr_steps)
		otlp_describe_stack(encoder, "etap.culprit.stacktrace",
				    request->steps[culprit->step].stack);
	otlp_flag_if_set(encoder, "etap.culprit.guess", culprit->guess);
	for (int cause = 0; cause < WHY_CAUSES; cause++) {
		if (!request->by_cause[cause])
			continue;
		out_printf(&spans->words, "etap.ns.%s", why_cause_name(cause));
		otlp_count_if_any(encoder, said(spans), request->by_cause[cause]);
	}
}

static void write_attributes(struct otlp_spans *spans, const struct otlp_span *span)
{
	struct otlp_encoder *const encoder = &spans->encoder;
	const struct why_request *request = span->request;

	otlp_begin_list(encoder, "attributes", 9);
	otlp_count_if_any(encoder, "etap.request", request->number);
	otlp_text_if_any(encoder, "etap.kind", why_kind_name(request->kind));
	otlp_count_if_any(encoder, "etap.client.pid", request->client.pid);
	otlp_text_if_any(encoder, "etap.client.comm", request->client.comm);
	otlp_text_if_any(encoder, "network.peer.address", request->peer);
	if (request->operation.text)
		otlp_text_if_any(encoder, "etap.address", request->name);
	otlp_describe_operation(encoder, request);
	describe_culprit(spans, request);
	if (request->voucher) {
		out_hex_upper(&spans->words, request->voucher, 16);
		otlp_text_if_any(encoder, "etap.voucher", said(spans));
	}
	otlp_count_if_any(encoder, "etap.lost", request->lost);
	otlp_count_if_any(encoder, "etap.guesses", request->guesses);
	otlp_flag_if_set(encoder, "etap.parent_guess", request->parent_guessed);
	otlp_flag_if_set(encoder, "etap.began_earlier", request->began_earlier);
	otlp_flag_if_set(encoder, "etap.unfinished", request->unfinished && !span->took);
	otlp_flag_if_set(encoder, "etap.start_unknown", request->start_unknown);
	otlp_flag_if_set(encoder, "etap.multiplexed", request->multiplexed);
	otlp_count_if_any(encoder, "etap.stream_ns", request->streamed);
	if (span->took)
		otlp_count_if_any(encoder, "etap.explained_ns", request->latency);
	else
		otlp_text_if_any(encoder, "etap.outcome", why_outcome_name(request->outcome));
	otlp_flag_if_set(encoder, "etap.estimated", request->sampled);
	otlp_count_if_any(encoder, "etap.usual_ns", span->usual);
	otlp_count_if_any(encoder, "etap.alike", span->alike);
	otlp_fields(encoder, request);
	otlp_end_list(encoder);
}

static void write_events(struct otlp_spans *spans, const struct why_request *request, int64_t start)
{
	struct otlp_encoder *const encoder = &spans->encoder;

	otlp_begin_list(encoder, "events", 11);
	for (const struct why_step *step = request->steps;
	     step < request->steps + request->nr_steps; step++) {
		if (step->depth || step->ns <= request->latency / EVENT_SHARE)
			continue;
		otlp_begin_item(encoder);
		otlp_string(encoder, "name", 2, why_cause_name(step->cause));
		otlp_time(encoder, "timeUnixNano", 1,
			  (int64_t)(start + (step->start - request->start)));
		otlp_begin_list(encoder, "attributes", 3);
		otlp_count_if_any(encoder, "etap.ns", step->ns);
		words_where(&spans->words, step);
		otlp_text_if_any(encoder, "etap.where", said(spans));
		words_what(&spans->words, step);
		otlp_text_if_any(encoder, "etap.what", said(spans));
		otlp_describe_stack(encoder, "code.stacktrace", step->stack);
		end_both(encoder);
	}
	otlp_end_list(encoder);
}

void otlp_spans_add(struct otlp_spans *spans, const struct otlp_span *span)
{
	struct otlp_encoder *const encoder = &spans->encoder;
	const struct why_request *request = span->request;
	const struct why_who *service = request->server.key ? &request->server : &request->client;
	const uint32_t side =
		request->server.key || request->crossing.serves ? KIND_SERVER : KIND_CLIENT;
	const char *failure = otlp_failure(request);

	if (service->pid != spans->service.pid || service->cgroup != spans->service.cgroup ||
	    strcmp(service->program, spans->service.program) != 0)
		end_resource(spans);
	if (!spans->has_resource)
		begin_resource(spans, service, &span->place);
	otlp_begin_item(encoder);
	otlp_write_ids(encoder, spans->seed, span);
	otlp_span_name(&spans->words, request);
	otlp_string(encoder, "name", 5, said(spans));
	otlp_enum(encoder, "kind", 6, request->kind == WHY_EXCHANGE ? side : KIND_INTERNAL);
	otlp_time(encoder, "startTimeUnixNano", 7, span->start);
	otlp_time(encoder, "endTimeUnixNano", 8,
		  (int64_t)(span->start + (span->took ?: request->latency)));
	write_attributes(spans, span);
	write_events(spans, request, span->start);
	if (failure) {
		otlp_begin_message(encoder, "status", 15);
		otlp_enum(encoder, "code", 3, STATUS_ERROR);
		otlp_string(encoder, "message", 2, failure);
		otlp_end_message(encoder);
	}
	otlp_end_message(encoder);
}
