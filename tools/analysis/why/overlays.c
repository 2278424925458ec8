// SPDX-License-Identifier: MIT
/* Keeps overlays, and finds the one that shows at a place and a time. */
#include <stdlib.h>

#include "analysis/why/model.h"

/* One of a list: all layers over one thing. */
struct layer {
	struct overlay_layer is;
	struct overlay *at;
	size_t count, capacity;
	struct layer *next;
};

static bool is_same(const struct overlay_layer *a, const struct overlay_layer *b)
{
	return a->state == b->state && a->one_cpu == b->one_cpu && a->cpu == b->cpu;
}

static struct layer *find(const struct why *why, const struct overlay_layer *wanted)
{
	struct layer *layer = map_get(&why->overlays.by_key[wanted->target], wanted->key);

	while (layer && !is_same(&layer->is, wanted))
		layer = layer->next;
	return layer;
}

void why_overlay_add(struct why *why, const struct overlay_layer *wanted, struct overlay overlay)
{
	struct layer *layer = find(why, wanted);

	if (layer)
		overlay.start = later(overlay.start, layer->at[layer->count - 1].end);
	if (overlay.start >= overlay.end)
		return;
	if (!layer) {
		struct map_slot *slot =
			xmap_insert(&why->overlays.by_key[wanted->target], wanted->key);

		layer = xcalloc(1, sizeof(*layer));
		layer->is = *wanted;
		layer->next = slot->pointer;
		slot->pointer = layer;
		why->grown += sizeof(*layer);
	}
	overlay.state = wanted->state;
	GROW(layer->at, layer->capacity, layer->count + 1);
	layer->at[layer->count++] = overlay;
	why->grown += sizeof(overlay);
}

struct overlay *why_overlay_latest(const struct why *why, const struct overlay_layer *wanted)
{
	struct layer *layer = find(why, wanted);

	return layer ? &layer->at[layer->count - 1] : NULL;
}

/* How many start before @time. */
static size_t count_before(const struct layer *layer, uint64_t time)
{
	size_t low = 0, high = layer->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (layer->at[middle].start < time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static bool applies(const struct overlay_layer *layer, const struct overlay_place *place)
{
	const struct why_state_row *row = &why_states[layer->state];

	if (layer->one_cpu && layer->cpu != place->cpu)
		return false;
	if (row->covers && !(row->covers & WHY_STATE_BIT(place->state)))
		return false;
	return row->priority > why_states[place->state].priority;
}

/* Narrows @top, a stretch that keeps its end, by the layers over one thing. */
static void look(const struct why *why, enum overlay_target target, uint64_t key,
		 const struct overlay_place *place, struct overlay *top)
{
	const struct layer *layer = map_get(&why->overlays.by_key[target], key);

	for (; layer; layer = layer->next) {
		bool above = why_states[layer->is.state].priority > why_states[top->state].priority;
		size_t count =
			above && applies(&layer->is, place) ? count_before(layer, top->end) : 0;
		struct overlay found;

		if (!count)
			continue;
		found = layer->at[count - 1];
		if (found.end < top->end) {
			top->start = later(top->start, found.end);
			continue;
		}
		found.start = later(found.start, top->start);
		found.end = top->end;
		*top = found;
	}
}

struct overlay why_overlay_last(const struct why *why, const struct overlay_place *place,
				uint64_t from, uint64_t to)
{
	struct overlay top = { .start = from, .end = to, .state = place->state };

	if (place->thread)
		look(why, OVER_THREAD, place->thread, place, &top);
	if (place->process)
		look(why, OVER_PROCESS, place->process, place, &top);
	if (place->cgroup && why->overlays.by_key[OVER_CGROUP].count) {
		const struct trace_cgroup *cgroup = trace_cgroup(why->trace, place->cgroup);

		look(why, OVER_CGROUP, place->cgroup, place, &top);
		while (cgroup && (cgroup = cgroup->parent))
			look(why, OVER_CGROUP, cgroup->id, place, &top);
	}
	if (place->connection)
		look(why, OVER_CONNECTION, place->connection, place, &top);
	look(why, OVER_MACHINE, 0, place, &top);
	return top;
}

struct forgetting {
	uint64_t horizon;
	size_t most, kept;
};

static struct layer *free_layer(struct layer *layer)
{
	struct layer *next = layer->next;

	free(layer->at);
	free(layer);
	return next;
}

static bool forget_layers(struct map_slot *slot, void *context)
{
	struct forgetting *forgetting = context;
	struct layer *first = slot->pointer;

	for (struct layer **link = &first; *link;) {
		struct layer *layer = *link;
		size_t drop = layer->count - earlier(layer->count, forgetting->most);

		while (drop < layer->count && layer->at[drop].end < forgetting->horizon)
			drop++;
		if (drop == layer->count) {
			*link = free_layer(layer);
			continue;
		}
		layer->count -= drop;
		memmove(layer->at, layer->at + drop, layer->count * sizeof(*layer->at));
		forgetting->kept += sizeof(*layer) + layer->count * sizeof(*layer->at);
		link = &layer->next;
	}
	slot->pointer = first;
	return !first;
}

size_t why_overlays_forget(struct overlays *overlays, uint64_t horizon, size_t most)
{
	struct forgetting forgetting = { .horizon = horizon, .most = most };

	for (int target = 0; target < OVERLAY_TARGETS; target++)
		map_remove_if(&overlays->by_key[target], forget_layers, &forgetting);
	return forgetting.kept;
}

static void free_layers(void *first)
{
	for (struct layer *layer = first; layer;)
		layer = free_layer(layer);
}

void why_overlays_free(struct overlays *overlays)
{
	for (int target = 0; target < OVERLAY_TARGETS; target++)
		map_free_with(&overlays->by_key[target], free_layers);
}
