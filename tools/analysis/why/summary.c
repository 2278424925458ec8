// SPDX-License-Identifier: MIT
/* Adds requests up by group, and keeps the slowest in heaps. */
#include "analysis/why/summary.h"

#include <stdlib.h>

#include "trace/heap.h"
#include "trace/clock.h"
#include "trace/limit.h"
#include "util/xtable.h"

#define MAX_GROUPS LIMIT(4000)
#define MIN_FOR_USUAL 5
/* No person or timeout notices less than this, so it is not called slow. */
#define SLOW_FLOOR (10 * NS_PER_MS)
/* Two to each power of two. */
#define BANDS 128
/* Of the requests in a band, so many are explained, and after them one in so many. */
#define SAMPLE_RATE 64

struct band {
	uint64_t count, explained, by_cause[WHY_CAUSES];
};

struct group {
	struct why_group shown;
	struct band *bands[BANDS];
};

/* What is kept of a request that may prove slow. */
struct outline {
	struct group *group;
	uint64_t origin;
	struct why_culprit culprit;
	uint64_t by_cause[WHY_CAUSES];
};

/* The slowest so far, keyed by latency, so that the quickest of them is on top. */
struct slowest {
	struct heap heap;
	size_t limit;
};

struct why_summary_state {
	struct intern keys;
	struct slowest whole, outlines;
	size_t groups_capacity;
};

/* Of two with one latency, the later request counts as the quicker. */
static struct heap_item rank_of(const struct why_request *request)
{
	return (struct heap_item){ request->latency, ~request->number, NULL };
}

static bool slowest_wants(const struct slowest *slowest, const struct heap_item *entry)
{
	const struct heap *heap = &slowest->heap;

	return heap->count < slowest->limit ||
	       (heap->count && heap_precedes(heap_top(heap), entry));
}

static void slowest_add(struct slowest *slowest, struct heap_item entry)
{
	if (slowest->heap.count == slowest->limit)
		free(heap_pop(&slowest->heap).value);
	if (!heap_push(&slowest->heap, entry))
		out_of_memory();
}

static void slowest_free(struct slowest *slowest)
{
	for (size_t i = 1; i <= slowest->heap.count; i++)
		free(slowest->heap.items[i].value);
	heap_free(&slowest->heap);
}

void why_summary_init(struct why_summary *summary, size_t keep)
{
	*summary = (struct why_summary){ .state = xcalloc(1, sizeof(*summary->state)) };
	summary->state->whole.limit = keep;
	summary->state->outlines.limit = WHY_SLOW_LIMIT;
}

/* Compared as bytes, up to the end of the name. */
struct group_key {
	uint8_t kind;
	char client[16], server[16];
	char operation[sizeof(char *)]; /* equal texts of one analysis have one address */
	char hosts[sizeof(char *[2])]; /* likewise */
	char name[2 * WHY_TEXT_SIZE];
};

static struct group *group_of(struct why_summary *summary, const struct why_request *request)
{
	struct why_summary_state *state = summary->state;
	const size_t name_size = strnlen(request->name, sizeof(request->name) - 1);
	const size_t size = offsetof(struct group_key, name) + name_size;
	const char *const hosts[] = { request->client.host, request->server.host };
	struct group_key key = { .kind = request->kind };
	struct group *group;
	uint32_t id;
	bool rest;

	if (request->kind == WHY_EXCHANGE)
		memcpy(key.client, request->client.program, sizeof(key.client));
	memcpy(key.server, request->server.program, sizeof(key.server));
	memcpy(key.operation, &request->operation.text, sizeof(key.operation));
	memcpy(key.hosts, hosts, sizeof(key.hosts));
	memcpy(key.name, request->name, name_size);
	id = intern_find(&state->keys, &key, size);
	/* Endless operations must leave room for other services. */
	if (!id && request->operation.text && summary->nr_groups >= MAX_GROUPS / 2) {
		memset(key.operation, 0, sizeof(key.operation));
		id = intern_find(&state->keys, &key, size);
	}
	rest = !id && summary->nr_groups >= MAX_GROUPS;
	id = id ?: xintern(&state->keys, &key, rest ? 1 : size);
	memcpy(&group, intern_value(&state->keys, id), sizeof(struct group *));
	if (group)
		return group;
	group = xcalloc(1, sizeof(*group));
	group->shown.kind = request->kind;
	group->shown.rest = rest;
	if (!rest) {
		memcpy(group->shown.client, key.client, sizeof(key.client));
		memcpy(group->shown.server, key.server, sizeof(key.server));
		group->shown.client_host = request->client.host;
		group->shown.server_host = request->server.host;
		memcpy(group->shown.name, request->name, name_size);
		memcpy(&group->shown.operation, key.operation, sizeof(key.operation));
	}
	memcpy(intern_value(&state->keys, id), &group, sizeof(struct group *));
	GROW(summary->groups, state->groups_capacity, summary->nr_groups + 1);
	summary->groups[summary->nr_groups++] = &group->shown;
	return group;
}

const struct why_group *why_summary_group(struct why_summary *summary,
					  const struct why_request *request)
{
	return &group_of(summary, request)->shown;
}

static unsigned int band_of(uint64_t latency)
{
	unsigned int power = 63 - __builtin_clzll(latency | 2);

	return 2 * power + ((latency >> (power - 1)) & 1);
}

static struct band *band_in(struct group *group, uint64_t latency)
{
	struct band **band = &group->bands[band_of(latency)];

	return *band ?: (*band = xcalloc(1, sizeof(**band)));
}

static void count(struct why_summary *summary, struct group *group,
		  const struct why_request *request)
{
	struct why_group *shown = &group->shown;

	histogram_add(&summary->latency, request->latency);
	histogram_add(&shown->latency, request->latency);
	band_in(group, request->latency)->count++;
	shown->unanswered += request->outcome == WHY_UNANSWERED;
	shown->abandoned += request->outcome == WHY_ABANDONED;
	shown->failed += request->operation.failed;
	shown->streams += !!request->streamed;
	shown->multiplexed += request->multiplexed;
}

bool why_summary_wants(void *context, const struct why_request *request)
{
	struct why_summary *summary = context;
	struct heap_item entry = rank_of(request);
	struct group *group = group_of(summary, request);
	uint64_t seen = band_in(group, request->latency)->count;

	if (request->provisional || seen < SAMPLE_RATE || seen % SAMPLE_RATE == 0 ||
	    slowest_wants(&summary->state->outlines, &entry) ||
	    slowest_wants(&summary->state->whole, &entry))
		return true;
	count(summary, group, request);
	return false;
}

void why_summary_add(void *context, const struct why_request *request)
{
	struct why_summary *summary = context;
	struct why_summary_state *state = summary->state;
	struct heap_item entry = rank_of(request);
	struct group *group = group_of(summary, request);
	struct band *band = band_in(group, request->latency);

	if (request->provisional)
		return;
	count(summary, group, request);
	band->explained++;
	for (int cause = 0; cause < WHY_CAUSES; cause++)
		band->by_cause[cause] += request->by_cause[cause];
	if (slowest_wants(&state->outlines, &entry)) {
		struct outline *outline = xmalloc(sizeof(*outline));

		outline->group = group;
		outline->origin = request->origin;
		outline->culprit = request->culprit;
		memcpy(outline->by_cause, request->by_cause, sizeof(outline->by_cause));
		entry.value = outline;
		slowest_add(&state->outlines, entry);
	}
	if (slowest_wants(&state->whole, &entry)) {
		entry.value = why_request_copy(request);
		slowest_add(&state->whole, entry);
	}
}

uint64_t why_group_usual(const struct why_group *group)
{
	return group->latency.count < MIN_FOR_USUAL || group->rest ?
		       0 :
		       histogram_percentile(&group->latency, 50);
}

/* Compared as bytes: it has no padding. */
struct blame_key {
	uint64_t cgroup;
	const char *operation, *host, *peer_host;
	uint32_t cause, client;
	char program[16];
};

static void blame(struct why_summary *summary, struct intern *culprits, struct map *processes,
		  const struct heap_item *entry)
{
	const struct outline *outline = entry->value;
	const struct why_culprit *culprit = &outline->culprit;
	struct blame_key key = { .cgroup = culprit->who.cgroup,
				 .operation = culprit->operation,
				 .host = culprit->who.host,
				 .peer_host = culprit->peer_host,
				 .cause = culprit->cause,
				 .client = culprit->client.pid };
	struct why_blame *blame;
	uint32_t id;

	memcpy(key.program, culprit->who.program, sizeof(key.program));
	id = xintern(culprits, &key, sizeof(key));
	blame = &summary->blames[id - 1];
	if (id > summary->nr_blames) {
		summary->nr_blames = id;
		*blame = (struct why_blame){ .culprit = *culprit, .worst = ~entry->tie };
	} else {
		blame->culprit.ns += culprit->ns;
	}
	/* Each victim's culprit may be another of the program's processes. */
	if (!xmap_insert(processes, (uint64_t)id << 32 | culprit->who.pid)->value++ &&
	    ++blame->processes > blame->culprit.processes)
		blame->culprit.processes = blame->processes;
	blame->victims++;
}

/* Slow is far above the usual; where all are alike or too few, it is near the slowest of all. */
static void find_slow(struct why_summary *summary)
{
	const struct heap *heap = &summary->state->outlines.heap;
	struct intern culprits = { 0 };
	struct map origins = { 0 }, processes = { 0 };

	summary->any_slow = summary->latency.max >= SLOW_FLOOR;
	summary->blames = xcalloc(heap->count + 1, sizeof(*summary->blames));
	for (size_t i = 1; i <= heap->count; i++) {
		const struct heap_item *entry = &heap->items[i];
		const struct outline *outline = entry->value;
		struct why_group *group = &outline->group->shown;
		uint64_t usual = why_group_usual(group);
		bool unusual = usual && entry->key / WHY_SLOW_FACTOR >= usual;

		if (unusual) {
			group->nr_slow++;
			for (int cause = 0; cause < WHY_CAUSES; cause++)
				group->slow[cause] += outline->by_cause[cause];
		}
		if (summary->any_slow && entry->key < SLOW_FLOOR)
			continue;
		/* Of the hops of one request, the slowest comes first and stands for all. */
		if ((unusual || entry->key >= summary->latency.max / 2) &&
		    !xmap_insert(&origins, outline->origin)->value++) {
			summary->nr_slow++;
			blame(summary, &culprits, &processes, entry);
		}
	}
	intern_free(&culprits);
	map_free(&origins);
	map_free(&processes);
}

static void take_means(struct group *group)
{
	struct why_group *shown = &group->shown;
	unsigned int median = band_of(histogram_percentile(&shown->latency, 50));

	for (unsigned int i = 0; i <= median; i++) {
		const struct band *band = group->bands[i];

		if (!band || !band->explained)
			continue;
		for (int cause = 0; cause < WHY_CAUSES; cause++)
			shown->usual[cause] +=
				band->by_cause[cause] / band->explained * band->count;
		shown->nr_usual += band->count;
	}
	for (int cause = 0; cause < WHY_CAUSES; cause++) {
		shown->usual[cause] /= shown->nr_usual ?: 1;
		shown->slow[cause] /= shown->nr_slow ?: 1;
	}
}

static int by_slowest(const void *a, const void *b)
{
	const struct why_group *left = *(struct why_group *const *)a;
	const struct why_group *right = *(struct why_group *const *)b;

	return (left->latency.max < right->latency.max) - (left->latency.max > right->latency.max);
}

static int by_harm(const void *a, const void *b)
{
	const struct why_blame *left = a, *right = b;

	return (left->culprit.ns < right->culprit.ns) - (left->culprit.ns > right->culprit.ns);
}

void why_summary_finish(struct why_summary *summary)
{
	struct heap *whole = &summary->state->whole.heap;

	heap_sort_descending(whole);
	heap_sort_descending(&summary->state->outlines.heap);
	summary->slowest = xcalloc(whole->count + 1, sizeof(struct why_request *));
	for (; summary->nr_slowest < whole->count; summary->nr_slowest++)
		summary->slowest[summary->nr_slowest] = whole->items[summary->nr_slowest + 1].value;
	find_slow(summary);
	qsort(summary->blames, summary->nr_blames, sizeof(*summary->blames), by_harm);
	for (size_t i = 0; i < summary->nr_groups; i++)
		take_means((struct group *)summary->groups[i]);
	if (summary->nr_groups)
		qsort(summary->groups, summary->nr_groups, sizeof(struct why_group *), by_slowest);
}

void why_summary_free(struct why_summary *summary)
{
	for (size_t i = 0; i < summary->nr_groups; i++) {
		struct group *group = (struct group *)summary->groups[i];

		for (unsigned int band = 0; band < BANDS; band++)
			free(group->bands[band]);
		histogram_free(&group->shown.latency);
		free(group);
	}
	slowest_free(&summary->state->whole);
	slowest_free(&summary->state->outlines);
	intern_free(&summary->state->keys);
	histogram_free(&summary->latency);
	free(summary->state);
	free(summary->groups);
	free(summary->slowest);
	free(summary->blames);
}
