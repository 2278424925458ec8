// SPDX-License-Identifier: MIT
/* The conventions for HTTP, RPC, databases, DNS, containers and code. */
#include "export/otlp/conventions.h"

#include <stdlib.h>

static bool speaks(const struct why_operation *operation, const char *protocol)
{
	return operation->protocol && !strcmp(operation->protocol, protocol);
}

static size_t first_word_size(const char *text)
{
	return strcspn(text, " ");
}

static const char *after_first_word(const char *text)
{
	text += first_word_size(text);
	return *text ? text + 1 : text;
}

/* A name is to have few values. A folded path may still have many, so it is only an attribute. */
void otlp_span_name(struct out *out, const struct why_request *request)
{
	const char *text = request->operation.text;

	if (text && first_word_size(text))
		out_bytes(out, text, first_word_size(text));
	else
		out_str(out, request->name[0] ? request->name : why_kind_name(request->kind));
}

static bool is_servers_fault(const struct why_operation *operation)
{
	static const char *const of_grpc[] = { "UNKNOWN",  "DEADLINE_EXCEEDED", "UNIMPLEMENTED",
					       "INTERNAL", "UNAVAILABLE",	"DATA_LOSS" };

	if (speaks(operation, "http"))
		return operation->status[0] != '4';
	for (size_t i = 0; i < sizeof(of_grpc) / sizeof(*of_grpc); i++)
		if (!strcmp(operation->status, of_grpc[i]))
			return true;
	return !speaks(operation, "grpc");
}

const char *otlp_failure(const struct why_request *request)
{
	const struct why_operation *operation = &request->operation;

	/* One that is merely still open has not failed. */
	if (request->outcome != WHY_ANSWERED && !request->unfinished)
		return why_outcome_name(request->outcome);
	if (!operation->failed || !operation->status)
		return NULL;
	return !request->server.key || is_servers_fault(operation) ? operation->status : NULL;
}

void otlp_describe_operation(struct otlp_encoder *encoder, const struct why_request *request)
{
	const struct why_operation *operation = &request->operation;
	const char *text = operation->text;

	otlp_text_if_any(encoder, "error.type", otlp_failure(request));
	if (!text)
		return;
	otlp_text_if_any(encoder, "etap.operation", text);
	if (speaks(operation, "http")) {
		otlp_text_attribute(encoder, "http.request.method", text, first_word_size(text));
		otlp_text_if_any(encoder, "url.path", after_first_word(text));
		otlp_count_if_any(encoder, "http.response.status_code",
				  strtoul(operation->status ?: "", NULL, 10));
	} else if (speaks(operation, "grpc")) {
		otlp_text_if_any(encoder, "rpc.system.name", operation->protocol);
		otlp_text_if_any(encoder, "rpc.method", text + (*text == '/'));
		otlp_text_if_any(encoder, "rpc.response.status_code", operation->status);
	} else if (speaks(operation, "dns")) {
		otlp_text_if_any(encoder, "dns.question.name", after_first_word(text));
		otlp_text_if_any(encoder, "etap.status", operation->status);
	} else {
		otlp_text_if_any(encoder, "db.system.name", operation->protocol);
		otlp_text_if_any(encoder, "db.query.text", text);
		otlp_text_if_any(encoder, "db.response.status_code", operation->status);
	}
}

void otlp_describe_place(struct otlp_encoder *encoder, const struct otlp_place *place)
{
	otlp_text_if_any(encoder, place->pod ? "k8s.container.name" : "container.name",
			 place->container);
	otlp_text_if_any(encoder, "container.id", place->container_id);
	otlp_text_if_any(encoder, "k8s.pod.name", place->pod);
	otlp_text_if_any(encoder, "k8s.namespace.name", place->pod_namespace);
	otlp_text_if_any(encoder, "etap.unit", place->unit);
}

void otlp_describe_stack(struct otlp_encoder *encoder, const char *key,
			 const struct why_stack *stack)
{
	struct out lines;

	if (!stack)
		return;
	out_memory(&lines);
	for (const struct why_frame *at = stack->frames; at < stack->frames + stack->depth; at++) {
		out_printf(&lines, "%s%s", at == stack->frames ? "" : "\n", at->function);
		if (at->file)
			out_printf(&lines, at->line ? " (%s:%u)" : " (%s)", at->file, at->line);
	}
	otlp_text_if_any(encoder, key, out_string(&lines));
	out_close(&lines);
}
