// SPDX-License-Identifier: MIT
/* Runs the analysis of `etap why` on a window, with each service's own threshold. */
#include "watch/slow.h"

#include <stdlib.h>

#include "analysis/why/traceparent.h"
#include "analysis/why/why.h"
#include "trace/cgroup.h"
#include "util/histogram.h"
#include "util/xtable.h"

/* Of requests that are alike, so many keep a verdict of their own; and so many in all. */
#define KEPT_OF_A_LIKE 10
#define KEPT_IN_ALL 200
/* Past this, a window's further slow requests are only counted. */
#define MAX_EXPLAINED 20000
#define MIN_FOR_USUAL 5
/* A verdict keeps the waits for other machines that took one part in this many of it. */
#define WAIT_SHARE 100
#define HISTORY_BYTES (32UL << 20)

struct slow_request {
	struct why_request *request;
	const struct service *service; /* or NULL */
	struct verdict *verdict; /* NULL if it is folded into another */
	bool inner;
};

struct search {
	const struct explain_job *job;
	struct trace *trace;
	uint64_t lowest;
	struct intern services; /* by a request's server -> its service, plus 1 */
	struct intern kinds; /* -> a histogram of those that were not slow */
	struct slow_request *slow;
	size_t count, capacity;
	struct out key;
};

static uint64_t *value_by_key(struct search *search, struct intern *table)
{
	const uint32_t id = xintern(table, search->key.data, out_size(&search->key));

	out_reset(&search->key);
	return intern_value(table, id);
}

static void add_to_key(struct search *search, const char *text)
{
	out_bytes(&search->key, text ?: "", strlen(text ?: "") + 1);
}

static const struct service *service_of(struct search *search, const struct why_request *request)
{
	const struct why_who *owner = request->server.key ? &request->server : &request->client;
	const struct service *service;
	uint64_t *known;

	add_to_key(search, request->kind == WHY_EXCHANGE ? request->name : "");
	add_to_key(search, owner->program);
	out_bytes(&search->key, &owner->cgroup, sizeof(owner->cgroup));
	known = value_by_key(search, &search->services);
	if (!*known)
		*known = 1 + (uintptr_t)services_of_request(search->job->services, request);
	service = (const struct service *)(uintptr_t)(*known -
						      1); /* NOLINT(performance-no-int-to-ptr) */
	return service;
}

/* A connect that a full queue turns away reaches no service that the module knows. */
static uint64_t threshold_of(const struct search *search, const struct why_request *request,
			     const struct service *service)
{
	const struct watch_rules *rules = search->job->services->rules;
	char address[SERVICE_ADDRESS_SIZE];
	uint64_t rule;

	if (watch_is_own_program(request->client.program))
		return OVER_OFF;
	if (service)
		return service->counts.threshold;
	if (!strcmp(request->name, "unix socket pair"))
		return OVER_OFF;
	service_address_of(address, request);
	rule = watch_rule_for(rules, request->server.program, request->server.program, address);
	return rule == OVER_AUTO ? rules->floor : rule;
}

static struct histogram *kind_of(struct search *search, const struct why_request *request)
{
	struct histogram **histogram;

	add_to_key(search, request->name);
	add_to_key(search, request->operation.text ?: request->client.program);
	histogram = (struct histogram **)value_by_key(search, &search->kinds);
	return *histogram ?: (*histogram = xcalloc(1, sizeof(**histogram)));
}

static bool wanted(void *context, const struct why_request *request)
{
	struct search *search = context;

	if (request->latency >= search->lowest &&
	    request->latency >= threshold_of(search, request, service_of(search, request)))
		return request->start + request->latency > search->job->after &&
		       search->count < MAX_EXPLAINED;
	if (request->outcome == WHY_ANSWERED && !why_latency_is_lower_bound(request))
		histogram_add(kind_of(search, request), request->latency);
	return false;
}

/* Another machine has no verdict of a short call, so a join could do nothing with it. */
static struct why_request *without_short_waits(struct why_request *request)
{
	const uint32_t count = request->nr_remote_waits;

	request->nr_remote_waits = 0;
	for (uint32_t i = 0; i < count; i++)
		if (request->remote_waits[i].ns >= request->latency / WAIT_SHARE)
			request->remote_waits[request->nr_remote_waits++] =
				request->remote_waits[i];
	if (!request->nr_remote_waits)
		request->remote_waits = NULL;
	return request;
}

static void done(void *context, const struct why_request *request)
{
	struct search *search = context;

	GROW(search->slow, search->capacity, search->count + 1);
	search->slow[search->count++] =
		(struct slow_request){ .request = without_short_waits(why_request_copy(request)),
				       .service = service_of(search, request) };
}

static struct verdict_party party_of(struct trace *trace, const struct why_who *who, uint64_t time)
{
	const struct trace_cgroup *cgroup = who->cgroup ? trace_cgroup(trace, who->cgroup) : NULL;
	const struct trace_task *task = trace_task(trace, who->key, time);
	struct verdict_party party = { 0 };

	if (cgroup)
		party = (struct verdict_party){ .cgroup = cgroup->path,
						.container = cgroup->container,
						.container_id = cgroup->container_id,
						.pod = cgroup->pod,
						.pod_namespace = cgroup->pod_namespace,
						.unit = cgroup->unit };
	for (size_t i = 0; i < VERDICT_ANCESTORS && task->parent; i++) {
		task = trace_task(trace, task->parent,
				  task->start_time > trace_meta(trace)->start ?
					  task->start_time :
					  trace_meta(trace)->start);
		party.ancestors[i] = task->pid;
	}
	return party;
}

/* The window's own median is of that very kind, but a stall may leave it with too few. */
static uint64_t usual_of(struct search *search, const struct slow_request *slow)
{
	const struct histogram *kind = kind_of(search, slow->request);
	const uint64_t *buckets = slow->service ? slow->service->counts.buckets : NULL;

	if (kind->count >= MIN_FOR_USUAL)
		return histogram_percentile(kind, 50);
	if (!buckets || slow->request->operation.text ||
	    buckets_count(buckets) < MIN_FOR_USUAL + 2 * slow->service->counts.slow)
		return 0;
	return buckets_percentile(buckets, 50);
}

static struct verdict *verdict_of(struct search *search, const struct slow_request *slow)
{
	const struct why_request *request = slow->request;
	const bool is_named = slow->service && !slow->service->is_address;
	const uint64_t end = request->start + request->latency;
	struct verdict *verdict = xcalloc(1, sizeof(*verdict));
	char *address = owned_add(&verdict->owned, xmalloc(SERVICE_ADDRESS_SIZE));

	verdict->request = *request;
	verdict->time = trace_wall_time(search->trace, request->start);
	verdict->host = trace_meta(search->trace)->host;
	verdict->usual = usual_of(search, slow);
	verdict->threshold = threshold_of(search, request, slow->service);
	verdict->outgoing = service_address_of(address, request);
	verdict->address = address;
	verdict->service = verdict->outgoing ? request->client.program : request->server.program;
	if (is_named)
		verdict->service = slow->service->counts.name;
	verdict->inner = slow->inner;
	verdict->number_in_window = request->number;
	verdict->client = party_of(search->trace, &request->client, end);
	verdict->server = party_of(search->trace, &request->server, end);
	verdict->traceparent =
		why_traceparent(owned_add(&verdict->owned, xmalloc(OPERATION_TRACEPARENT_SIZE + 1)),
				search->trace, request);
	verdict->losses = trace_losses(search->trace);
	return verdict;
}

static struct verdict **last_of_its_like(struct search *search, struct intern *likes,
					 const struct slow_request *slow)
{
	const struct why_request *request = slow->request;
	const char marks[] = { (char)request->culprit.cause, (char)request->outcome,
			       (char)slow->inner, (char)!request->culprit.client.key };

	add_to_key(search, request->name);
	add_to_key(search, request->client.program);
	add_to_key(search, request->server.program);
	add_to_key(search, request->culprit.who.program);
	add_to_key(search, request->culprit.cgroup);
	out_bytes(&search->key, marks, sizeof(marks));
	return (struct verdict **)value_by_key(search, likes);
}

static int slowest_first(const void *left, const void *right)
{
	const struct why_request *a = ((const struct slow_request *)left)->request;
	const struct why_request *b = ((const struct slow_request *)right)->request;

	if (a->latency != b->latency)
		return a->latency > b->latency ? -1 : 1;
	return (a->number > b->number) - (a->number < b->number);
}

static void mark_inner_hops(struct search *search)
{
	struct map numbers = { 0 };

	for (size_t i = 0; i < search->count; i++)
		xmap_insert(&numbers, search->slow[i].request->number);
	for (struct slow_request *at = search->slow; at < search->slow + search->count; at++)
		at->inner = at->request->origin != at->request->number &&
			    map_find(&numbers, at->request->origin);
	map_free(&numbers);
}

/* The slowest of each like is always kept, so no request is folded into one that it is not like. */
static void fold(struct search *search)
{
	struct intern likes = { 0 };
	size_t kept = 0;

	for (struct slow_request *at = search->slow; at < search->slow + search->count; at++) {
		struct verdict **last = last_of_its_like(search, &likes, at);
		const uint32_t rank = *last ? (*last)->rank + 1 : 0;

		if (!rank || search->job->keep_all ||
		    (rank < KEPT_OF_A_LIKE && kept < KEPT_IN_ALL)) {
			at->verdict = *last = verdict_of(search, at);
			at->verdict->rank = rank;
			kept++;
		} else {
			(*last)->alike++;
		}
		for (int cause = 0; cause < WHY_CAUSES; cause++)
			(*last)->spent[cause] += at->request->by_cause[cause];
	}
	intern_free(&likes);
}

static void free_search(struct search *search)
{
	for (size_t i = 0; i < search->count; i++) {
		verdict_free(search->slow[i].verdict);
		free(search->slow[i].request);
	}
	for (uint32_t id = 1; id <= search->kinds.count; id++) {
		struct histogram *kind = *(struct histogram **)intern_value(&search->kinds, id);

		histogram_free(kind);
		free(kind);
	}
	free(search->slow);
	intern_free(&search->kinds);
	intern_free(&search->services);
	out_close(&search->key);
}

int find_slow_requests(struct trace *recording, const struct explain_job *job, struct out *lines)
{
	struct search search = { .job = job,
				 .trace = recording,
				 .lowest = services_first_limit(job->services) };
	struct why *why = why_new(recording, &(struct why_options){ .done = done,
								    .wanted = wanted,
								    .context = &search,
								    .history = HISTORY_BYTES });
	const struct trace_record *record;
	int step;

	out_memory(&search.key);
	trace_keep_names(recording);
	while ((step = trace_next(recording, &record)) > 0)
		why_feed(why, record);
	why_idle(why, trace_meta(recording)->end);
	why_finish(why);
	if (search.count)
		qsort(search.slow, search.count, sizeof(*search.slow), slowest_first);
	mark_inner_hops(&search);
	fold(&search);
	for (size_t i = 0; i < search.count; i++)
		if (search.slow[i].verdict)
			verdict_write(lines, search.slow[i].verdict);
	free_search(&search);
	why_free(why);
	return step;
}
