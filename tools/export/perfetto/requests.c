// SPDX-License-Identifier: MIT
/* Requests: all of them side by side, and the slowest each on a track of its own, step by step. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/param.h>

#include "print/why/words.h"
#include "export/perfetto/perfetto.h"
#include "trace/cgroup.h"

#define DEFAULT_SLOWEST 500
#define HISTORY (32 << 20)

struct perfetto_requests {
	struct why *why;
	struct lanes lanes;
	struct out text;
	/* Up to twice as many as are wanted; then the faster half goes. */
	struct why_request **slowest;
	size_t count, wanted;
	uint64_t threshold;
};

static int slowest_first(const void *left, const void *right)
{
	const struct why_request *a = *(struct why_request *const *)left;
	const struct why_request *b = *(struct why_request *const *)right;

	if (a->latency != b->latency)
		return a->latency > b->latency ? -1 : 1;
	return a->number < b->number ? -1 : 1;
}

static void prune(struct perfetto_requests *requests)
{
	qsort(requests->slowest, requests->count, sizeof(*requests->slowest), slowest_first);
	while (requests->count > requests->wanted) {
		requests->threshold = requests->slowest[--requests->count]->latency;
		free(requests->slowest[requests->count]);
	}
}

/* The names of the arguments that say where a thread ran. */
struct place_names {
	const char *container, *pod, *pod_namespace, *unit;
};

#define PLACE_NAMES(prefix)                                                           \
	(&(struct place_names){ prefix "container", prefix "pod", prefix "namespace", \
				prefix "unit" })

static void add_place(struct perfetto *perfetto, const struct why_who *who,
		      const struct place_names *names)
{
	const struct trace_cgroup *cgroup = trace_cgroup(perfetto->trace, who->cgroup);

	if (!cgroup)
		return;
	arg_text(perfetto, names->container, cgroup->container);
	arg_text(perfetto, names->pod, cgroup->pod);
	arg_text(perfetto, names->pod_namespace, cgroup->pod_namespace);
	arg_text(perfetto, names->unit, cgroup->unit);
}

static void add_operation(struct perfetto *perfetto, const struct why_operation *operation)
{
	arg_text(perfetto, "operation", operation->text);
	arg_text(perfetto, "protocol", operation->protocol);
	arg_text(perfetto, "status", operation->status);
	if (operation->failed)
		arg_number(perfetto, "failed", ARG_BOOL, 1);
}

static void add_culprit(struct perfetto *perfetto, const struct why_request *request)
{
	const struct why_culprit *culprit = &request->culprit;

	arg_text(perfetto, "cause", why_cause_name(culprit->cause));
	if (culprit->who.pid)
		arg_number(perfetto, "culprit_pid", ARG_UINT, culprit->who.pid);
	add_place(perfetto, &culprit->who, PLACE_NAMES("culprit_"));
	if (culprit->request)
		arg_number(perfetto, "culprit_request", ARG_UINT, culprit->request);
	arg_text(perfetto, "culprit_operation", culprit->operation);
	arg_stack(perfetto, "culprit_stack", request->steps[culprit->step].stack);
}

static void add_facts(struct perfetto *perfetto, const struct why_request *request)
{
	arg_number(perfetto, "number", ARG_UINT, request->number);
	arg_number(perfetto, "client_pid", ARG_UINT, request->client.pid);
	arg_number(perfetto, "server_pid", ARG_UINT, request->server.pid);
	if (request->operation.text)
		arg_text(perfetto, "address", request->name);
	add_operation(perfetto, &request->operation);
	add_place(perfetto, &request->client, PLACE_NAMES("client_"));
	add_place(perfetto, &request->server, PLACE_NAMES("server_"));
	arg_voucher(perfetto, request->voucher, request->start);
	if (request->began_earlier || request->unfinished)
		arg_text(perfetto, "incomplete", "it reaches beyond the recording");
	else if (request->start_unknown)
		arg_text(perfetto, "incomplete", "nothing shows when it was sent");
	arg_text(perfetto, "outcome", why_outcome_name(request->outcome));
	if (request->streamed)
		arg_number(perfetto, "stream_ns", ARG_UINT, request->streamed);
	if (request->multiplexed)
		arg_number(perfetto, "multiplexed", ARG_BOOL, 1);
	if (request->lost)
		arg_number(perfetto, "lost_records", ARG_UINT, request->lost);
}

/* Every request passes here; only those that may be among the slowest are worth explaining. */
static bool on_request(void *context, const struct why_request *request)
{
	struct perfetto *perfetto = context;
	uint64_t begin = request->start, end = begin + request->latency, track;

	if (!export_has_request(perfetto->job, request) || !slice_clip(perfetto, &begin, &end))
		return false;
	track = track_of_lane(perfetto, &perfetto->requests->lanes, "Requests", begin, end);
	if (track) {
		event_begin(perfetto, TYPE_BEGIN, track, begin, "request",
			    request->operation.text ?: request->name);
		add_facts(perfetto, request);
		slice_end(perfetto, track, end);
	}
	return request->latency > perfetto->requests->threshold;
}

static void on_explained(void *context, const struct why_request *request)
{
	struct perfetto_requests *requests = ((struct perfetto *)context)->requests;

	requests->slowest[requests->count++] = why_request_copy(request);
	if (requests->count == 2 * requests->wanted)
		prune(requests);
}

void requests_start(struct perfetto *perfetto)
{
	struct perfetto_requests *requests = xcalloc(1, sizeof(*requests));
	struct why_options options = { .wanted = on_request,
				       .done = on_explained,
				       .context = perfetto,
				       .span = perfetto->job->span,
				       .history = HISTORY,
				       .samples = &perfetto->samples };

	requests->wanted = perfetto->job->slowest ?: DEFAULT_SLOWEST;
	requests->slowest = xcalloc(2 * requests->wanted, sizeof(*requests->slowest));
	requests->why = why_new(perfetto->trace, &options);
	out_memory(&requests->text);
	perfetto->requests = requests;
}

void requests_feed(struct perfetto *perfetto, const struct trace_record *record)
{
	why_feed(perfetto->requests->why, record);
}

/* Steps are laid end to end: one that adds up several stretches has no single place in time. */
static void write_steps(struct perfetto *perfetto, const struct why_request *request,
			uint64_t track)
{
	struct out *text = &perfetto->requests->text;
	uint64_t at = request->start;

	for (const struct why_step *step = request->steps;
	     step < request->steps + request->nr_steps; step++) {
		uint64_t begin = at, end = at + step->ns;

		if (step->depth)
			continue;
		at = end;
		if (!slice_clip(perfetto, &begin, &end) || begin == end)
			continue;
		out_reset(text);
		words_where(text, step);
		out_str(text, ": ");
		words_what(text, step);
		event_begin(perfetto, TYPE_BEGIN, track, begin, "step", out_string(text));
		arg_text(perfetto, "cause", why_cause_name(step->cause));
		add_place(perfetto, &step->who, PLACE_NAMES(""));
		if (step->request)
			arg_number(perfetto, "for_request", ARG_UINT, step->request);
		arg_text(perfetto, "for_operation", step->operation);
		arg_stack(perfetto, "stack", step->stack);
		if (step->pieces > 1)
			arg_number(perfetto, "stretches_added_up", ARG_UINT, step->pieces);
		if (step->guess)
			arg_number(perfetto, "guessed", ARG_BOOL, 1);
		slice_end(perfetto, track, end);
	}
}

static void write_request(struct perfetto *perfetto, const struct why_request *request, size_t rank)
{
	uint64_t group = track_uuid(TRACK_OF_REQUEST, 0), track;
	uint64_t begin = request->start, end = begin + request->latency;
	struct out *text = &perfetto->requests->text;
	size_t title;

	slice_clip(perfetto, &begin, &end);
	out_reset(text);
	/* The UI sorts tracks by name. */
	out_printf(text, "%0*zu. %s, ", snprintf(NULL, 0, "%zu", perfetto->requests->count), rank,
		   DURATION(request->latency));
	title = out_size(text);
	words_title(text, request);
	track_named(perfetto, group, 0, "Slowest requests");
	track = track_named(perfetto, track_uuid(TRACK_OF_REQUEST, rank), group, out_string(text));
	event_begin(perfetto, TYPE_BEGIN, track, begin, "slow request", text->data + title);
	add_facts(perfetto, request);
	out_reset(text);
	words_verdict(text, request);
	arg_text(perfetto, "verdict", out_string(text));
	add_culprit(perfetto, request);
	event_end(perfetto);
	write_steps(perfetto, request, track);
	event_begin(perfetto, TYPE_END, track, end, NULL, NULL);
	event_end(perfetto);
}

void requests_finish(struct perfetto *perfetto)
{
	struct perfetto_requests *requests = perfetto->requests;

	why_finish(requests->why);
	prune(requests);
	for (size_t i = 0; i < requests->count; i++) {
		write_request(perfetto, requests->slowest[i], i + 1);
		free(requests->slowest[i]);
	}
	why_free(requests->why);
	out_close(&requests->text);
	free(requests->slowest);
	free(requests->lanes.at);
	free(requests);
}
