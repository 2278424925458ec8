// SPDX-License-Identifier: MIT
/* Adds a request's own steps to the tree, and hands its waits for other machines to graft_call.c. */
#include "analysis/why/machines/graft.h"

#include <stdlib.h>

#include "analysis/why/walk.h"

/* NOLINTBEGIN(misc-no-recursion): MAX_DEPTH and MAX_HOPS bound it */

/* What tells steps apart. Compared as bytes: it has no padding. */
struct model_key {
	uint64_t threads[3];
	const void *texts[8];
};

static uint32_t model_of(struct graft *graft, const struct why_step *step)
{
	const struct model_key key = {
		{ step->who.key, step->other.key, step->client.key },
		{ step->who.host, step->other.host, step->operation, step->detail, step->span,
		  step->work, step->function, step->stack },
	};
	const uint32_t known = graft->model_keys.count;
	const uint32_t id = xintern(&graft->model_keys, &key, sizeof(key));

	if (id > known) {
		GROW(graft->models, graft->models_capacity, id + 1);
		graft->models[id] = *step;
	}
	return id;
}

void graft_name_client(const struct hop *hop, struct why_step *step)
{
	const struct kept *outermost = machines_outermost(hop->graft->machines, step->request);

	if (outermost && outermost->entry.number != step->request) {
		step->client = *outermost->client;
		step->request = outermost->entry.number;
		step->operation =
			step->operation ? outermost->side.operation ?: step->operation : NULL;
	} else if (hop->on_behalf && !step->request && !step->client.key) {
		step->client = hop->on_behalf->client;
		step->request = hop->on_behalf->request;
		step->operation = hop->on_behalf->operation;
	}
}

uint32_t graft_plain(const struct hop *hop, struct why_step step, struct stretch stretch)
{
	struct graft *graft = hop->graft;
	struct tree *tree = graft->machines->tree;
	const bool is_small = graft_is_small(graft, stretch);
	uint32_t node;

	if (!stretch.ns)
		return TREE_TOP;
	graft_name_client(hop, &step);
	node = why_tree_add(
		tree, stretch.parent,
		&(struct step_key){ .thread = model_of(graft, &step),
				    .state = step.state,
				    .guess = step.guess || (stretch.guess && !is_small) },
		stretch.ns, 0, step.request);
	why_tree_note_line(tree, node, step.ahead);
	return node;
}

static const struct why_remote_wait *first_wait_of(const struct why_request *request, uint32_t step)
{
	size_t low = 0, high = request->nr_remote_waits;

	while (low < high) {
		const size_t middle = (low + high) / 2;

		if (request->remote_waits[middle].step < step)
			low = middle + 1;
		else
			high = middle;
	}
	return low < request->nr_remote_waits ? &request->remote_waits[low] : NULL;
}

/* The waits of a step lie end to end at its end. Returns how much of it is left before them. */
static uint64_t add_waits(const struct hop *hop, uint32_t index, struct stretch stretch)
{
	const struct why_request *request = hop->request;
	const struct why_step *step = &request->steps[index];
	uint64_t end = step->ns;

	for (const struct why_remote_wait *wait = first_wait_of(request, index);
	     wait && wait < request->remote_waits + request->nr_remote_waits &&
	     wait->step == index && wait->ns <= end;
	     end -= wait++->ns)
		graft_wait(hop, step, wait, part_of(stretch, end - wait->ns, end));
	return end;
}

/* A server that the request itself woke was not waiting for its client: the request was, for it. */
static struct why_step as_part_of_path(const struct why_request *request, uint32_t index)
{
	struct why_step step = request->steps[index];

	if (!index && request->crossing.serves && step.state == WHY_ON_NETWORK &&
	    step.detail == request->peer) {
		step.state = WHY_IN_TRANSIT;
		step.detail = NULL;
	}
	return step;
}

/* The steps below one have lengths but no places, so each gets its share of any part of it. */
static void add_step(const struct hop *hop, uint32_t index, struct stretch stretch)
{
	const struct why_request *request = hop->request;
	const struct why_step *step = &request->steps[index];
	struct stretch below;
	uint64_t start = 0;

	if (!stretch.ns)
		return;
	stretch = part_of(stretch, 0, add_waits(hop, index, stretch));
	below = (struct stretch){ .to = step->ns,
				  .ns = stretch.ns,
				  .parent = graft_plain(hop, as_part_of_path(request, index),
							stretch),
				  .depth = stretch.depth + 1 };
	if (below.parent == TREE_TOP || below.depth >= MAX_DEPTH)
		return;
	for (uint32_t i = index + 1; i < request->nr_steps && request->steps[i].depth > step->depth;
	     i++) {
		const uint64_t ns = earlier(request->steps[i].ns, step->ns - start);

		if (request->steps[i].depth > step->depth + 1)
			continue;
		stretch = part_of(below, start, start + ns);
		add_step(hop, i, stretch);
		start += ns;
	}
}

void graft_request(const struct hop *hop, struct stretch stretch)
{
	const struct why_request *request = hop->request;
	const struct why_step unseen = { .state = WHY_UNSEEN, .who.host = request->host };
	uint64_t end = request->latency;

	graft_plain(hop, unseen, part_of(stretch, end, UINT64_MAX));
	for (uint32_t i = request->nr_steps; i--;) {
		const uint64_t ns = earlier(request->steps[i].ns, end);

		if (request->steps[i].depth)
			continue;
		add_step(hop, i, part_of(stretch, end - ns, end));
		end -= ns;
	}
	graft_plain(hop, unseen, part_of(stretch, 0, end));
}

/* NOLINTEND(misc-no-recursion) */

static void build(const struct hop *hop, bool coarse)
{
	const uint64_t latency = hop->request->latency;

	hop->graft->visits = 0;
	why_tree_start(hop->graft->machines->tree, latency, coarse);
	graft_request(hop, (struct stretch){ .to = latency, .ns = latency, .parent = TREE_TOP });
}

static void graft_servers(const struct hop *hop)
{
	struct graft *graft = hop->graft;
	struct why_request *request = graft->request;
	struct tree *tree = graft->machines->tree;

	GROW(graft->models, graft->models_capacity, 1);
	graft->models[0] = (struct why_step){ 0 };
	build(hop, false);
	if (why_tree_is_long(tree))
		build(hop, true);
	for (uint32_t i = 0; i < request->nr_steps; i++)
		request->guesses -= request->guesses && request->steps[i].guess;
	why_tree_finish_like(tree, graft->models, request);
	request->remote_waits = NULL;
	request->nr_remote_waits = 0;
	map_for_each(slot, &graft->lost)
		request->lost += slot->value;
	map_free(&graft->lost);
	intern_free(&graft->model_keys);
	free(graft->models);
}

void machines_graft(struct machines *machines, struct kept *kept, struct why_request *request)
{
	struct graft graft = { .machines = machines, .request = request };
	const struct hop hop = { .graft = &graft, .kept = kept, .request = request };

	if (request->nr_remote_waits) {
		kept->visiting = true;
		graft_servers(&hop);
		kept->visiting = false;
		return;
	}
	for (uint32_t i = 0; i < request->nr_steps; i++)
		graft_name_client(&hop, &request->steps[i]);
}
