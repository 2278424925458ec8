// SPDX-License-Identifier: MIT
/* Adds requests up by group, and keeps the slowest in heaps. */
#include "analysis/why/summary.h"

#include <stdlib.h>

#include "util/xtable.h"

#define MAX_GROUPS 2000
#define MIN_FOR_USUAL 5
/* A request is slow at this many times its group's median. */
#define SLOW_FACTOR 4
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
	struct why_culprit culprit;
	uint64_t by_cause[WHY_CAUSES];
};

struct entry {
	uint64_t latency, number;
	void *item;
};

/* The quickest of the slowest is on top. */
struct heap {
	struct entry *entries;
	size_t count, capacity, limit;
};

struct why_summary_state {
	struct intern keys;
	struct heap whole, outlines;
	size_t groups_capacity;
};

static bool is_quicker(const struct entry *a, const struct entry *b)
{
	return a->latency < b->latency || (a->latency == b->latency && a->number > b->number);
}

static int slowest_first(const void *a, const void *b)
{
	return is_quicker(a, b) - is_quicker(b, a);
}

static bool heap_wants(const struct heap *heap, const struct entry *entry)
{
	return heap->count < heap->limit || (heap->count && is_quicker(heap->entries, entry));
}

static void heap_add(struct heap *heap, struct entry entry)
{
	size_t at = 0, child;

	if (heap->count < heap->limit) {
		GROW(heap->entries, heap->capacity, heap->count + 1);
		for (at = heap->count++; at && is_quicker(&entry, &heap->entries[(at - 1) / 2]);
		     at = (at - 1) / 2)
			heap->entries[at] = heap->entries[(at - 1) / 2];
	} else {
		free(heap->entries[0].item);
		for (; (child = 2 * at + 1) < heap->count; at = child) {
			child += child + 1 < heap->count &&
				 is_quicker(&heap->entries[child + 1], &heap->entries[child]);
			if (!is_quicker(&heap->entries[child], &entry))
				break;
			heap->entries[at] = heap->entries[child];
		}
	}
	heap->entries[at] = entry;
}

static void heap_sort(struct heap *heap)
{
	if (heap->count)
		qsort(heap->entries, heap->count, sizeof(*heap->entries), slowest_first);
}

static void heap_free(struct heap *heap)
{
	for (size_t i = 0; i < heap->count; i++)
		free(heap->entries[i].item);
	free(heap->entries);
}

void why_summary_init(struct why_summary *summary, size_t keep)
{
	*summary = (struct why_summary){ .state = xcalloc(1, sizeof(*summary->state)) };
	summary->state->whole.limit = keep;
	summary->state->outlines.limit = WHY_SLOW_LIMIT;
}

static struct group *group_of(struct why_summary *summary, const struct why_request *request)
{
	struct why_summary_state *state = summary->state;
	char key[33 + sizeof(request->name)] = { (char)request->kind };
	size_t size = 33 + strnlen(request->name, sizeof(request->name) - 1);
	struct group *group;
	uint32_t id;
	bool rest;

	if (request->kind == WHY_EXCHANGE)
		memcpy(key + 1, request->client.comm, 16);
	memcpy(key + 17, request->server.comm, 16);
	memcpy(key + 33, request->name, size - 33);
	id = intern_find(&state->keys, key, size);
	rest = !id && summary->nr_groups >= MAX_GROUPS;
	id = id ?: xintern(&state->keys, key, rest ? 1 : size);
	memcpy(&group, intern_value(&state->keys, id), sizeof(struct group *));
	if (group)
		return group;
	group = xcalloc(1, sizeof(*group));
	group->shown.kind = request->kind;
	group->shown.rest = rest;
	if (!rest) {
		memcpy(group->shown.client, key + 1, 16);
		memcpy(group->shown.server, request->server.comm, 16);
		memcpy(group->shown.name, request->name, size - 33);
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

static void count(struct why_summary *summary, struct group *group, uint64_t latency)
{
	histogram_add(&summary->latency, latency);
	histogram_add(&group->shown.latency, latency);
	band_in(group, latency)->count++;
}

bool why_summary_wants(void *context, const struct why_request *request)
{
	struct why_summary *summary = context;
	struct entry entry = { request->latency, request->number, NULL };
	struct group *group = group_of(summary, request);
	uint64_t seen = band_in(group, request->latency)->count;

	if (seen < SAMPLE_RATE || seen % SAMPLE_RATE == 0 ||
	    heap_wants(&summary->state->outlines, &entry) ||
	    heap_wants(&summary->state->whole, &entry))
		return true;
	count(summary, group, request->latency);
	return false;
}

void why_summary_add(void *context, const struct why_request *request)
{
	struct why_summary *summary = context;
	struct why_summary_state *state = summary->state;
	struct entry entry = { request->latency, request->number, NULL };
	struct group *group = group_of(summary, request);
	struct band *band = band_in(group, request->latency);

	count(summary, group, request->latency);
	band->explained++;
	for (int cause = 0; cause < WHY_CAUSES; cause++)
		band->by_cause[cause] += request->by_cause[cause];
	if (heap_wants(&state->outlines, &entry)) {
		struct outline *outline = xmalloc(sizeof(*outline));

		outline->group = group;
		outline->culprit = request->culprit;
		memcpy(outline->by_cause, request->by_cause, sizeof(outline->by_cause));
		entry.item = outline;
		heap_add(&state->outlines, entry);
	}
	if (heap_wants(&state->whole, &entry)) {
		entry.item = why_request_copy(request);
		heap_add(&state->whole, entry);
	}
}

uint64_t why_group_usual(const struct why_group *group)
{
	return group->latency.count < MIN_FOR_USUAL || group->rest ?
		       0 :
		       histogram_percentile(&group->latency, 50);
}

static void blame(struct why_summary *summary, struct intern *culprits, const struct entry *entry)
{
	const struct outline *outline = entry->item;
	const struct why_culprit *culprit = &outline->culprit;
	uint32_t key[] = { culprit->who.pid, culprit->cause, culprit->client.pid };
	uint32_t id = xintern(culprits, key, sizeof(key));
	struct why_blame *blame = &summary->blames[id - 1];

	if (id > summary->nr_blames) {
		summary->nr_blames = id;
		*blame = (struct why_blame){ .culprit = *culprit, .worst = entry->number };
	} else {
		blame->culprit.ns += culprit->ns;
	}
	blame->victims++;
}

/* Slow is far above the usual; where all are alike or too few, it is near the slowest of all. */
static void find_slow(struct why_summary *summary)
{
	const struct heap *heap = &summary->state->outlines;
	struct intern culprits = { 0 };

	summary->blames = xcalloc(heap->count + 1, sizeof(*summary->blames));
	for (const struct entry *entry = heap->entries;
	     heap->count && entry < heap->entries + heap->count; entry++) {
		const struct outline *outline = entry->item;
		struct why_group *group = &outline->group->shown;
		uint64_t usual = why_group_usual(group);
		bool unusual = usual && entry->latency / SLOW_FACTOR >= usual;

		if (unusual) {
			group->nr_slow++;
			for (int cause = 0; cause < WHY_CAUSES; cause++)
				group->slow[cause] += outline->by_cause[cause];
		}
		if (unusual || entry->latency >= summary->latency.max / 2) {
			summary->nr_slow++;
			blame(summary, &culprits, entry);
		}
	}
	intern_free(&culprits);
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
	struct heap *whole = &summary->state->whole;

	heap_sort(whole);
	heap_sort(&summary->state->outlines);
	summary->slowest = xcalloc(whole->count + 1, sizeof(struct why_request *));
	for (; summary->nr_slowest < whole->count; summary->nr_slowest++)
		summary->slowest[summary->nr_slowest] = whole->entries[summary->nr_slowest].item;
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
	heap_free(&summary->state->whole);
	heap_free(&summary->state->outlines);
	intern_free(&summary->state->keys);
	histogram_free(&summary->latency);
	free(summary->state);
	free(summary->groups);
	free(summary->slowest);
	free(summary->blames);
}
