// SPDX-License-Identifier: MIT
/* A request as one line of JSON. Every key is always there, and null where it does not apply. */
#include "print/why/notes.h"
#include "print/why/print.h"
#include "print/why/words.h"
#include "util/json.h"
#include "util/losses.h"

/* Deeper steps are left out, as JSON readers limit nesting. */
#define MAX_JSON_DEPTH 40

static void who_keys(struct json *json, const struct why_who *who)
{
	json_u64(json, "pid", who->pid);
	json_u64(json, "tid", who->tid);
	json_text(json, "comm", who->key ? who->comm : "???");
	json_text(json, "host", who->host);
	if (who->arguments)
		json_text(json, "arguments", who->arguments);
}

static void who_object(struct json *json, const char *key, const struct why_who *who)
{
	json_object(json, key);
	who_keys(json, who);
	json_end_object(json);
}

static void who_or_null(struct json *json, const char *key, const struct why_who *who)
{
	if (json_known(json, key, who->key))
		who_object(json, key, who);
}

/* "stack" has the names alone, and "frames" all that is known of each. */
static void stack_keys(struct json *json, const struct why_stack *stack)
{
	if (!stack) {
		json_null(json, "stack");
		json_null(json, "frames");
		return;
	}
	json_array(json, "stack");
	for (uint32_t i = 0; i < stack->depth; i++)
		json_text(json, NULL, stack->frames[i].function);
	json_end_array(json);
	json_array(json, "frames");
	for (const struct why_frame *at = stack->frames; at < stack->frames + stack->depth; at++) {
		json_object(json, NULL);
		json_text(json, "function", at->function);
		json_text(json, "file", at->file);
		json_u64_or_null(json, "line", at->line, at->line);
		json_bool(json, "kernel", at->kernel);
		json_end_object(json);
	}
	json_end_array(json);
}

/* Ends steps and their lists of steps, until only @depth of them are open. */
static void end_steps(struct json *json, unsigned int *open, unsigned int depth)
{
	for (; *open > depth; --*open) {
		json_end_array(json);
		json_end_object(json);
	}
}

static void path(struct json *json, const struct why_request *request)
{
	unsigned int open = 0;

	json_array(json, "path");
	for (size_t i = 0; i < request->nr_steps; i++) {
		const struct why_step *step = &request->steps[i];

		if (step->depth >= MAX_JSON_DEPTH)
			continue;
		end_steps(json, &open, step->depth);
		json_object(json, NULL);
		json_u64(json, "ns", step->ns);
		json_text(json, "cause", why_cause_name(step->cause));
		json_text(json, "state", why_states[step->state].name);
		who_keys(json, &step->who);
		json_text(json, "peer_host", why_peer_host(step));
		who_or_null(json, "other", &step->other);
		who_or_null(json, "for", &step->client);
		json_u64_or_null(json, "request", step->request, step->request);
		json_text(json, "operation", step->operation);
		json_text(json, "detail", step->detail);
		json_u64_or_null(json, "waiters_ahead", step->state == WHY_LOCKED_OUT, step->ahead);
		json_text(json, "span", step->span);
		json_text(json, "work", step->work);
		json_text(json, "function", step->function);
		stack_keys(json, step->stack);
		json_bool(json, "guess", step->guess);
		json_array(json, "steps");
		open++;
	}
	end_steps(json, &open, 0);
	json_end_array(json);
}

static void next(struct json *json, const struct why_request *request)
{
	struct out words;

	out_memory(&words);
	words_next(&words, request);
	json_text(json, "next", out_size(&words) ? out_string(&words) : NULL);
	out_close(&words);
}

static void culprit(struct json *json, const struct why_request *request)
{
	const struct why_culprit *culprit = &request->culprit;

	json_object(json, "culprit");
	who_keys(json, &culprit->who);
	json_text(json, "cause", why_cause_name(culprit->cause));
	who_or_null(json, "for", &culprit->client);
	json_u64_or_null(json, "request", culprit->request, culprit->request);
	json_text(json, "operation", culprit->operation);
	json_u64(json, "ns", culprit->ns);
	json_text(json, "through", why_cause_name(culprit->through));
	json_text(json, "doing", why_cause_name(request->steps[culprit->step].cause));
	json_text(json, "detail", request->steps[culprit->step].detail);
	json_bool(json, "guess", culprit->guess);
	json_text(json, "program", culprit->who.key ? culprit->who.program : NULL);
	json_u64(json, "processes", culprit->processes);
	json_text(json, "cgroup", culprit->cgroup);
	json_text(json, "container", culprit->container);
	json_text(json, "pod", culprit->pod);
	json_text(json, "pod_namespace", culprit->pod_namespace);
	json_text(json, "unit", culprit->unit);
	json_text(json, "peer_host", culprit->peer_host);
	stack_keys(json, request->steps[culprit->step].stack);
	next(json, request);
	json_end_object(json);
}

static void join(struct json *json, const struct why_join *join)
{
	if (!json_known(json, "join", join->request))
		return;
	json_object(json, "join");
	json_u64(json, "request", join->request);
	json_u64_or_null(json, "wire_ns", join->has_wire, join->wire);
	json_bool(json, "guess", join->guess);
	json_end_object(json);
}

void print_json_start(struct out *out, const struct why_request *request)
{
	struct json *const json = &(struct json){ .out = out };

	json_object(json, NULL);
	json_u64(json, "request", request->number);
	json_text(json, "kind", why_kind_name(request->kind));
	json_text(json, "name", request->name);
	json_text(json, "operation", request->operation.text);
	json_text(json, "protocol", request->operation.protocol);
	json_text(json, "status", request->operation.status);
	json_bool(json, "failed", request->operation.failed);
	json_text(json, "traceparent",
		  request->operation.traceparent[0] ? request->operation.traceparent : NULL);
	who_object(json, "client", &request->client);
	who_or_null(json, "server", &request->server);
	json_text(json, "peer", request->peer);
	json_text(json, "host", request->host);
	join(json, &request->join);
	json_u64(json, "time", request->start);
	json_u64(json, "latency_ns", request->latency);
	json_text(json, "outcome", why_outcome_name(request->outcome));
	culprit(json, request);
	path(json, request);
	notes_json(json, request);
	json_u64_or_null(json, "parent", request->parent, request->parent);
	json_bool(json, "parent_guess", request->parent_guessed);
	if (json_known(json, "voucher", request->voucher))
		json_hex_upper(json, "voucher", request->voucher, 16);
	json_text_n(json, "payload", request->text_size ? request->text : NULL, request->text_size);
	json_bool(json, "began_earlier", request->began_earlier);
	json_bool(json, "unfinished", request->unfinished);
	json_bool(json, "start_unknown", request->start_unknown);
	json_u64_or_null(json, "stream_ns", request->streamed, request->streamed);
	json_bool(json, "multiplexed", request->multiplexed);
	json_bool(json, "estimated", request->sampled);
	json_u64(json, "guesses", request->guesses);
	json_u64(json, "lost", request->lost);
}

void print_json_end(struct out *out, uint64_t usual, const char *saved,
		    const struct trace_losses *losses)
{
	struct json *const json = &(struct json){ .out = out, .after_value = true };

	json_u64_or_null(json, "usual_ns", usual, usual);
	json_text(json, "saved", saved);
	json_losses(json, losses);
	json_end_object(json);
	json_end_line(json);
}
