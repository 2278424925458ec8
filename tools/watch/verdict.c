// SPDX-License-Identifier: MIT
/* The members of a verdict, as the database stores them. A key never changes its meaning. */
#include "watch/verdict.h"

#include <stdlib.h>

#include "util/alloc.h"
#include "watch/overview.h"

/* No time of a verdict is later, so that sums of a few cannot overflow. */
#define MAX_TIME (INT64_MAX / 4)

const char *verdict_cause_name(unsigned int cause)
{
	return cause < WHY_CAUSES ? why_cause_name(cause) : NULL;
}

static const char *state_name(unsigned int state)
{
	return state < WHY_STATES ? why_states[state].name : NULL;
}

static const char *kind_name(unsigned int kind)
{
	return kind <= WHY_COMMAND ? why_kind_name(kind) : NULL;
}

static const char *outcome_name(unsigned int outcome)
{
	return outcome <= WHY_ABANDONED ? why_outcome_name(outcome) : NULL;
}

static const char *loss_name(unsigned int kind)
{
	return kind < LOSS_KINDS ? trace_loss_name(kind) : NULL;
}

#define CAUSE(member) F(member, WORD, .name = verdict_cause_name, .unknown = WHY_UNKNOWN)
#define WHO(member) F(member, STRUCT, .members = who_fields)

/* clang-format off */
#define F(...) FIELD_OF(struct why_who, __VA_ARGS__)
static const struct field who_fields[] = {
	F(key, NUMBER), F(pid, NUMBER), F(tid, NUMBER), F(cgroup, NUMBER),
	F(comm, CHARS), F(program, CHARS),
	{ 0 },
};
#undef F

#define F(...) FIELD_OF(struct why_frame, __VA_ARGS__)
static const struct field frame_fields[] = {
	F(function, TEXT), F(file, TEXT), F(line, NUMBER), F(kernel, FLAG), F(libc, FLAG),
	F(unnamed, FLAG), F(of_runtime, FLAG),
	{ 0 },
};
#undef F

#define F(...) FIELD_OF(struct why_stack, __VA_ARGS__)
static const struct field stack_fields[] = {
	F(cut, FLAG), F(guessed, FLAG),
	{ 0 },
};
#undef F

#define F(...) FIELD_OF(struct why_step, __VA_ARGS__)
static const struct field step_fields[] = {
	F(state, WORD, .name = state_name, .unknown = WHY_UNSEEN), CAUSE(cause),
	F(start, NUMBER), F(ns, NUMBER), F(depth, NUMBER), F(pieces, NUMBER), F(ahead, NUMBER),
	WHO(who), WHO(other), WHO(client), F(request, NUMBER), F(operation, TEXT),
	F(detail, TEXT), F(span, TEXT), F(work, TEXT), F(function, TEXT), F(guess, FLAG),
	F(stack, BLOCK, .head = stack_fields, .members = frame_fields,
	  .element_size = sizeof(struct why_frame),
	  .elements_offset = offsetof(struct why_stack, frames)),
	{ 0 },
};
#undef F

#define F(...) FIELD_OF(struct why_culprit, __VA_ARGS__)
static const struct field culprit_fields[] = {
	WHO(who), F(processes, NUMBER), CAUSE(cause), CAUSE(through), F(ns, NUMBER), F(step, NUMBER),
	F(cgroup, TEXT), F(container, TEXT), F(pod, TEXT), F(pod_namespace, TEXT), F(unit, TEXT),
	WHO(client), F(request, NUMBER), F(operation, TEXT), F(cgroup_limits, FLAG), F(guess, FLAG),
	{ 0 },
};
#undef F

#define F(...) FIELD_OF(struct why_operation, __VA_ARGS__)
static const struct field operation_fields[] = {
	F(text, TEXT), F(protocol, TEXT), F(status, TEXT), F(failed, FLAG), F(traceparent, CHARS),
	{ 0 },
};
#undef F

#define F(...) FIELD_OF(struct why_exchange_id, __VA_ARGS__)
static const struct field id_fields[] = {
	F(connection, NUMBER), F(end, NUMBER), F(behind, NUMBER), F(stream, NUMBER),
	{ 0 },
};
#undef F

#define F(...) FIELD_OF(struct why_crossing, __VA_ARGS__)
static const struct field crossing_fields[] = {
	F(id, STRUCT, .members = id_fields), F(offset, NUMBER),
	F(asked, NUMBER), F(answered, NUMBER), F(resent, NUMBER),
	F(serves, FLAG), F(datagram, FLAG), F(has_reply, FLAG), F(shares_bytes, FLAG),
	F(multiplexed, FLAG),
	{ 0 },
};
#undef F

#define F(...) FIELD_OF(struct why_remote_wait, __VA_ARGS__)
static const struct field remote_wait_fields[] = {
	F(call, STRUCT, .members = crossing_fields), F(name, TEXT), F(operation, TEXT),
	F(from, NUMBER), F(to, NUMBER), F(ns, NUMBER), F(step, NUMBER), F(guess, FLAG),
	{ 0 },
};
#undef F

#define F(...) FIELD_OF(struct why_request, __VA_ARGS__)
static const struct field request_fields[] = {
	F(number, NUMBER), F(parent, NUMBER), F(root, NUMBER), F(origin, NUMBER),
	F(kind, WORD, .name = kind_name), F(outcome, WORD, .name = outcome_name),
	F(name, CHARS), F(peer, TEXT), F(channel, NUMBER), F(voucher, NUMBER), F(root_voucher, NUMBER),
	F(start, NUMBER), F(latency, NUMBER), F(streamed, NUMBER),
	F(lost, NUMBER), F(guesses, NUMBER), F(messages, NUMBER),
	F(began_earlier, FLAG), F(unfinished, FLAG), F(start_unknown, FLAG), F(multiplexed, FLAG),
	F(provisional, FLAG), F(parent_guessed, FLAG), F(sampled, FLAG),
	WHO(client), WHO(server), F(operation, STRUCT, .members = operation_fields),
	F(by_cause, COUNTS, .name = verdict_cause_name), F(culprit, STRUCT, .members = culprit_fields),
	F(steps, LIST, .members = step_fields, .element_size = sizeof(struct why_step),
	  .count_offset = offsetof(struct why_request, nr_steps)),
	F(crossing, STRUCT, .members = crossing_fields),
	F(parent_id, STRUCT, .members = id_fields), F(root_id, STRUCT, .members = id_fields),
	F(remote_waits, LIST, .members = remote_wait_fields,
	  .element_size = sizeof(struct why_remote_wait),
	  .count_offset = offsetof(struct why_request, nr_remote_waits)),
	{ 0 },
};
#undef F

#define F(...) FIELD_OF(struct verdict_party, __VA_ARGS__)
static const struct field party_fields[] = {
	F(cgroup, TEXT), F(container, TEXT), F(container_id, TEXT), F(pod, TEXT),
	F(pod_namespace, TEXT), F(unit, TEXT), F(ancestors, NUMBERS),
	{ 0 },
};
#undef F

#define F(...) FIELD_OF(struct verdict, __VA_ARGS__)
static const struct field verdict_fields[] = {
	F(time, NUMBER), F(host, TEXT), F(service, TEXT), F(address, TEXT), F(outgoing, FLAG),
	F(usual, NUMBER), F(threshold, NUMBER), F(took, NUMBER),
	F(inner, FLAG), F(alike, NUMBER), F(rank, NUMBER), F(number_in_window, NUMBER),
	F(spent, COUNTS, .name = verdict_cause_name), F(losses, COUNTS, .name = loss_name),
	F(client, STRUCT, .members = party_fields), F(server, STRUCT, .members = party_fields),
	F(traceparent, TEXT), F(request, STRUCT, .members = request_fields),
	{ 0 },
};
#undef F
/* clang-format on */

void verdict_write(struct out *out, const struct verdict *verdict)
{
	fields_write(out, verdict_fields, verdict);
}

static bool has_whole_frames(const struct why_stack *stack)
{
	for (uint32_t i = 0; stack && i < stack->depth; i++)
		if (!stack->frames[i].function)
			return false;
	return true;
}

/* What a join of several machines relies on. */
static bool crosses_sensibly(const struct why_request *request)
{
	const struct why_crossing *own = &request->crossing;

	if (own->id.connection && (own->asked < request->start || own->asked > MAX_TIME))
		return false;
	for (uint32_t i = 0; i < request->nr_remote_waits; i++) {
		const struct why_remote_wait *wait = &request->remote_waits[i];

		if (wait->from >= wait->to || wait->to > MAX_TIME || wait->call.asked > MAX_TIME)
			return false;
	}
	return true;
}

/* What the printers rely on. They recurse by depth, so that is bounded as the analysis bounds it. */
static bool makes_sense(const struct verdict *verdict)
{
	const struct why_request *request = &verdict->request;
	const unsigned int max_depth = 4000;

	if (!verdict->service || !verdict->address || !request->latency ||
	    request->latency > MAX_TIME || verdict->took > MAX_TIME || verdict->time < 0 ||
	    verdict->time > MAX_TIME * 3 || !crosses_sensibly(request))
		return false;
	if (request->culprit.step >= request->nr_steps || request->culprit.ns > request->latency)
		return false;
	for (uint32_t i = 0; i < request->nr_steps; i++) {
		const struct why_step *step = &request->steps[i];

		if (step->depth > (i ? step[-1].depth + 1 : 0) || step->depth > max_depth ||
		    !has_whole_frames(step->stack))
			return false;
	}
	return true;
}

struct verdict *verdict_read(const char *text, size_t size)
{
	struct verdict *verdict = xcalloc(1, sizeof(*verdict));

	if (fields_read(text, size, verdict_fields, verdict, &verdict->owned) &&
	    makes_sense(verdict))
		return verdict;
	verdict_free(verdict);
	return NULL;
}

struct verdict *verdict_copy(const struct verdict *verdict)
{
	struct verdict *copy;
	struct out line;

	out_memory(&line);
	verdict_write(&line, verdict);
	copy = verdict_read(line.data, out_size(&line));
	out_close(&line);
	if (copy && verdict->saved)
		copy->saved = owned_add(&copy->owned, xstrdup(verdict->saved));
	return copy;
}

char *service_on_host(const char *name, const char *host)
{
	return xasprintf("%s%s%s", name, host ? " on " : "", host ?: "");
}

void verdict_service_words(struct out *out, const struct verdict *verdict)
{
	char *name = service_on_host(verdict->service, verdict->request.host);

	service_words(out, name, verdict->address, verdict->outgoing);
	free(name);
}

void verdict_free(void *pointer)
{
	struct verdict *verdict = pointer;

	if (verdict)
		owned_free(&verdict->owned);
	free(verdict);
}
