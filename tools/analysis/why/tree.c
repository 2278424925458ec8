// SPDX-License-Identifier: MIT
/* Builds a request's tree of steps. */
#include "analysis/why/tree.h"

#include <stdlib.h>

#include "analysis/why/culprit.h"
#include "analysis/why/stacks.h"
#include "trace/limit.h"

/* A stretch under this share of the latency joins an equal one nearby, and loses its place. */
#define SMALL_SHARE 100
#define COARSE_SHARE 8
#define LONG_PATH 10
#define MAX_SIBLINGS LIMIT(96)
#define MAX_NODES LIMIT(20000)
/* Past this, only the waits that are not small are noted. */
#define MAX_WAITS LIMIT(10000)

struct node {
	struct step_key key;
	uint32_t first, next; /* the latest child, and the sibling added before */
	uint32_t pieces, function, samples, ahead;
	uint32_t site, site_samples; /* the commonest of those in @function */
	uint32_t step; /* its index, once there are steps */
	uint64_t ns, end, request;
};

struct tree {
	struct node *nodes; /* the first stands for the top */
	size_t nr_nodes, nodes_capacity;
	uint32_t last_large, nr_large;
	uint64_t small, latency;
	bool coarse;
	struct map samples, site_samples; /* by step, and function or site */
	struct why_step *steps;
	size_t nr_steps, steps_capacity;
	struct why_remote_wait *waits; /* until the end, each has a node for its step */
	size_t nr_waits, waits_capacity;
	struct shares shares;
};

struct tree *why_tree_new(void)
{
	return xcalloc(1, sizeof(struct tree));
}

void why_tree_start(struct tree *tree, uint64_t latency, bool coarse)
{
	GROW(tree->nodes, tree->nodes_capacity, 1);
	tree->nodes[TREE_TOP] = (struct node){ 0 };
	tree->nr_nodes = 1;
	tree->nr_steps = tree->nr_waits = 0;
	tree->last_large = tree->nr_large = 0;
	tree->latency = latency;
	tree->coarse = coarse;
	tree->small = latency / SMALL_SHARE;
	if (tree->samples.count) {
		map_free(&tree->samples);
		map_free(&tree->site_samples);
	}
}

bool why_tree_is_long(const struct tree *tree)
{
	return tree->nr_large > LONG_PATH;
}

static bool keeps_its_place(const struct tree *tree, const struct step_key *key, uint64_t ns)
{
	if (!tree->coarse)
		return ns > tree->small;
	return ns > tree->latency / COARSE_SHARE && key->state != WHY_RUNNING &&
	       key->state != WHY_RUNNABLE && key->state != WHY_INTERRUPTED;
}

static uint32_t find(const struct tree *tree, uint32_t parent, const struct step_key *key,
		     uint64_t ns, unsigned int *siblings)
{
	for (uint32_t at = tree->nodes[parent].first; at; at = tree->nodes[at].next) {
		if (!memcmp(&tree->nodes[at].key, key, sizeof(*key)))
			return at;
		if (parent == TREE_TOP &&
		    (at == tree->last_large || keeps_its_place(tree, key, ns)))
			break;
		++*siblings;
	}
	return 0;
}

uint32_t why_tree_add(struct tree *tree, uint32_t parent, const struct step_key *key, uint64_t ns,
		      uint64_t end, uint64_t request)
{
	static const struct step_key others = { .state = WHY_OTHERS };
	struct step_key plain;
	unsigned int siblings = 0;
	uint32_t at = find(tree, parent, key, ns, &siblings);
	struct node *node;

	/* With too many steps, first give up whom they were for, and then what they were. */
	if (!at && ns <= tree->small && (siblings >= MAX_SIBLINGS || tree->nr_nodes > MAX_NODES)) {
		plain = (struct step_key){ .thread = key->thread, .state = key->state };
		key = siblings < 2 * MAX_SIBLINGS && tree->nr_nodes < 2UL * MAX_NODES ? &plain :
											&others;
		at = find(tree, parent, key, ns, &siblings);
	}
	if (!at) {
		at = tree->nr_nodes++;
		GROW(tree->nodes, tree->nodes_capacity, tree->nr_nodes);
		tree->nodes[at] = (struct node){ .key = *key,
						 .next = tree->nodes[parent].first,
						 .end = end,
						 .request = request };
		tree->nodes[parent].first = at;
	}
	if (parent == TREE_TOP && keeps_its_place(tree, key, ns)) {
		tree->nr_large += at != tree->last_large;
		tree->last_large = at;
	}
	node = &tree->nodes[at];
	node->ns += ns;
	node->pieces++;
	if (node->request != request)
		node->request = 0;
	return key == &others ? TREE_TOP : at;
}

void why_tree_note_line(struct tree *tree, uint32_t step, uint32_t ahead)
{
	tree->nodes[step].ahead = later(tree->nodes[step].ahead, ahead);
}

void why_tree_note_wait(struct tree *tree, uint32_t step, const struct why_remote_wait *wait)
{
	if (tree->nr_waits >= MAX_WAITS && wait->ns <= tree->small)
		return;
	GROW(tree->waits, tree->waits_capacity, tree->nr_waits + 1);
	tree->waits[tree->nr_waits] = *wait;
	tree->waits[tree->nr_waits++].step = step;
}

void why_tree_sample(struct tree *tree, uint32_t step, uint32_t function, uint32_t site)
{
	struct map_slot *slot = xmap_insert(&tree->samples, (uint64_t)step << 32 | function);

	xmap_insert(&tree->site_samples, (uint64_t)step << 32 | site)->value++;
	if (++slot->value > tree->nodes[step].samples) {
		tree->nodes[step].samples = slot->value;
		tree->nodes[step].function = function;
	}
}

static void choose_sites(struct tree *tree, const struct why *why)
{
	map_for_each(slot, &tree->site_samples) {
		struct node *node = &tree->nodes[slot->key >> 32];
		const uint32_t site = (uint32_t)slot->key;
		/* The map's order differs from run to run, so it must not break a tie. */
		const bool is_better = slot->value > node->site_samples ||
				       (slot->value == node->site_samples && site < node->site);

		if (node->samples < why_least_samples(why))
			node->function = 0;
		else if (is_better && why_site(why, site).function == node->function) {
			node->site = site;
			node->site_samples = slot->value;
		}
	}
}

static void sort_children(struct tree *tree, struct node *parent)
{
	uint32_t at = parent->first;

	for (parent->first = 0; at;) {
		uint32_t next = tree->nodes[at].next, *link = &parent->first;

		while (*link && tree->nodes[*link].ns > tree->nodes[at].ns)
			link = &tree->nodes[*link].next;
		tree->nodes[at].next = *link;
		*link = at;
		at = next;
	}
}

/* Gives a step with the threads and texts that the node's key stands for. */
typedef struct why_step step_namer(const void *context, const struct node *node);

static struct why_step named_by_analysis(const void *context, const struct node *node)
{
	const struct why *why = context;
	const char *work = why_work(why, node->key.span);
	const struct trace_event *span =
		node->key.span && !work ? trace_event(why->trace, node->key.span) : NULL;

	return (struct why_step){
		.who = why_thread_who(why, node->key.thread, node->end),
		.other = why_thread_who(why, node->key.other, node->end),
		.client = why_thread_who(why, node->key.client, node->end),
		.detail = why_text(why, node->key.detail),
		.span = span ? span->short_name : NULL,
		.work = work,
		.function = why_text(why, node->function),
		.stack = why_site(why, node->key.site ?: node->site).stack,
	};
}

static struct why_step named_by_model(const void *models, const struct node *node)
{
	return ((const struct why_step *)models)[node->key.thread];
}

/* NOLINTNEXTLINE(misc-no-recursion): the walk bounds the depth */
static void flatten(struct tree *tree, step_namer *name, const void *context, struct node *node,
		    uint16_t depth)
{
	const uint32_t index = node->step = tree->nr_steps++;
	struct why_step *step = &tree->steps[index];
	uint64_t below = 0;

	*step = name(context, node);
	step->ns = node->ns;
	step->request = node->request;
	step->pieces = node->pieces;
	step->ahead = node->ahead;
	step->depth = depth;
	step->state = node->key.state;
	step->cause = why_states[node->key.state].cause;
	step->guess = node->key.guess;
	if (!node->first)
		return;
	sort_children(tree, node);
	for (uint32_t at = node->first; at; at = tree->nodes[at].next) {
		below += tree->nodes[at].ns;
		flatten(tree, name, context, &tree->nodes[at], depth + 1);
	}
	/* A plain wait has no cause of its own, and takes that of most of its time. */
	if (tree->steps[index].cause == WHY_UNKNOWN)
		tree->steps[index].cause = tree->steps[index + 1].cause;
	if (below < node->ns) {
		tree->steps[tree->nr_steps++] = (struct why_step){ .ns = node->ns - below,
								   .depth = depth + 1,
								   .state = WHY_OTHERS,
								   .cause = WHY_UNKNOWN };
	}
}

static void list_steps(struct tree *tree, step_namer *name, const void *context,
		       struct why_request *request)
{
	uint64_t start = request->start;

	GROW(tree->steps, tree->steps_capacity, 2 * tree->nr_nodes);
	for (uint32_t at = tree->nodes[TREE_TOP].first; at; at = tree->nodes[at].next) {
		uint32_t index = tree->nr_steps;

		flatten(tree, name, context, &tree->nodes[at], 0);
		tree->steps[index].start = start;
		start += tree->nodes[at].ns;
	}
	request->steps = tree->steps;
	request->nr_steps = tree->nr_steps;
	for (size_t i = 0; i < tree->nr_steps; i++)
		request->guesses += tree->steps[i].guess;
}

static int by_step_then_latest(const void *a, const void *b)
{
	const struct why_remote_wait *left = a, *right = b;

	if (left->step != right->step)
		return left->step < right->step ? -1 : 1;
	return (left->to < right->to) - (left->to > right->to);
}

void why_tree_finish(struct tree *tree, const struct why *why, struct why_request *request)
{
	if (tree->site_samples.count)
		choose_sites(tree, why);
	list_steps(tree, named_by_analysis, why, request);
	for (size_t i = 0; i < tree->nr_waits; i++)
		tree->waits[i].step = tree->nodes[tree->waits[i].step].step;
	if (tree->nr_waits)
		qsort(tree->waits, tree->nr_waits, sizeof(*tree->waits), by_step_then_latest);
	request->remote_waits = tree->nr_waits ? tree->waits : NULL;
	request->nr_remote_waits = tree->nr_waits;
	why_find_culprit(&tree->shares, why, request);
}

void why_tree_finish_like(struct tree *tree, const struct why_step *models,
			  struct why_request *request)
{
	list_steps(tree, named_by_model, models, request);
}

void why_tree_free(struct tree *tree)
{
	map_free(&tree->samples);
	map_free(&tree->site_samples);
	free(tree->nodes);
	free(tree->steps);
	free(tree->waits);
	free(tree->shares.at);
	free(tree);
}
