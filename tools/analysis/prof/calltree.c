// SPDX-License-Identifier: MIT
/* Merges the stacks of a profile into a tree, and lays that out in the order of a flame graph. */
#include "analysis/prof/calltree.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

#define SIDE_WEIGHT 1e12
/* In standard deviations. Chance gives one in some 370 calls a larger change. */
#define BEYOND_NOISE 3

struct builder {
	struct intern names; /* the texts of both profiles */
	struct intern edges; /* parent and name -> node */
	struct call_node *nodes;
	size_t capacity;
	/* Of the stack that is being added: */
	const struct profile *profile;
	uint32_t *name_of; /* by the profile's string, or 0 */
	int side;
	uint64_t samples, weight;
};

static uint32_t descend(struct builder *builder, uint32_t parent, uint32_t name,
			const struct call_node *like)
{
	uint32_t known = builder->edges.count, edge[] = { parent, name };
	uint32_t id = profile_intern(&builder->edges, edge, sizeof(edge));

	GROW(builder->nodes, builder->capacity, id + 1);
	if (id > known) {
		builder->nodes[id] = *like;
		builder->nodes[id].parent = parent;
		builder->nodes[id].depth = builder->nodes[parent].depth + 1;
	}
	builder->nodes[id].samples += builder->weight;
	builder->nodes[id].sides[builder->side].samples += builder->samples;
	return id;
}

static uint32_t descend_by_string(struct builder *builder, uint32_t parent, uint32_t name,
				  uint32_t image, enum call_kind kind)
{
	const struct call_node like = { .name = profile_string(builder->profile, name),
					.image = profile_string(builder->profile, image),
					.kind = kind };

	if (!builder->name_of[name])
		builder->name_of[name] =
			profile_intern(&builder->names, like.name, strlen(like.name));
	return descend(builder, parent, builder->name_of[name], &like);
}

static void add_stack(struct builder *builder, const struct profile_stack *stack)
{
	static const struct call_node cut = { .name = CALL_CUT, .image = "", .kind = CALL_UNNAMED };
	uint32_t node = descend_by_string(builder, 0, stack->process, 0, CALL_PROCESS);

	if (stack->flags & PROFILE_STACK_CUT)
		node = descend(builder, node, 0, &cut);
	for (uint32_t i = 0; i < stack->depth; i++) {
		const struct profile_frame *frame =
			profile_frame(builder->profile, stack->frames[i]);
		const struct profile_image *image = profile_image(builder->profile, frame->image);
		enum call_kind kind = CALL_USER;

		if (image->flags & PROFILE_IMAGE_KERNEL)
			kind = CALL_KERNEL;
		else if (frame->flags & PROFILE_FRAME_UNNAMED)
			kind = CALL_UNNAMED;
		else if (frame->flags & PROFILE_FRAME_INLINED)
			kind = CALL_INLINED;
		node = descend_by_string(builder, node, frame->function, image->path, kind);
	}
	builder->nodes[node].self += builder->weight;
	builder->nodes[node].sides[builder->side].self += builder->samples;
	builder->nodes[0].samples += builder->weight;
	builder->nodes[0].sides[builder->side].samples += builder->samples;
}

static void add_profile(struct builder *builder, const struct profile *profile, bool is_compared)
{
	builder->profile = profile;
	builder->name_of = xcalloc(profile->strings.count + 1UL, sizeof(*builder->name_of));
	for (uint32_t id = 1; id <= profile->stacks.count; id++) {
		builder->weight = builder->samples = profile_count(profile, id);
		if (is_compared && builder->samples)
			builder->weight = (uint64_t)(SIDE_WEIGHT * (double)builder->samples /
						     (double)profile->samples);
		add_stack(builder, profile_stack(profile, id));
	}
	free(builder->name_of);
}

static int by_name(const void *a, const void *b, void *context)
{
	const struct call_node *nodes = context;

	return strcmp(nodes[*(const uint32_t *)a].name, nodes[*(const uint32_t *)b].name);
}

/* A node's place is its parent's, plus one, plus the sizes of the subtrees of its elders. */
static void lay_out(struct call_tree *tree, struct call_node *nodes)
{
	uint32_t *order = xcalloc(tree->count, sizeof(*order));
	uint32_t *size = xcalloc(tree->count, sizeof(*size));
	uint32_t *taken = xcalloc(tree->count, sizeof(*taken));
	uint32_t *place = xcalloc(tree->count, sizeof(*place));

	for (uint32_t id = (uint32_t)tree->count - 1; id; id--) {
		order[id] = id;
		size[nodes[id].parent] += ++size[id];
	}
	qsort_r(order + 1, tree->count - 1, sizeof(*order), by_name, nodes);
	for (size_t i = 1; i < tree->count; i++) {
		place[order[i]] = 1 + taken[nodes[order[i]].parent];
		taken[nodes[order[i]].parent] += size[order[i]];
	}
	tree->nodes = xcalloc(tree->count, sizeof(*nodes));
	for (size_t id = 0; id < tree->count; id++) {
		place[id] += place[nodes[id].parent];
		tree->nodes[place[id]] = nodes[id];
		tree->nodes[place[id]].parent = place[nodes[id].parent];
	}
	free(order);
	free(size);
	free(taken);
	free(place);
}

static void build(struct call_tree *tree, const struct profile *profiles, int count)
{
	struct builder builder = { 0 };

	GROW(builder.nodes, builder.capacity, 1);
	builder.nodes[0] = (struct call_node){ .name = "all", .image = "", .kind = CALL_PROCESS };
	tree->is_comparison = count > 1;
	for (; builder.side < count; builder.side++)
		add_profile(&builder, &profiles[builder.side], tree->is_comparison);
	tree->count = builder.edges.count + 1;
	intern_free(&builder.names);
	intern_free(&builder.edges);
	lay_out(tree, builder.nodes);
	free(builder.nodes);
}

void call_tree_build(struct call_tree *tree, const struct profile *profile)
{
	build(tree, profile, 1);
}

void call_tree_compare(struct call_tree *tree, const struct profile profiles[2])
{
	build(tree, profiles, 2);
}

double call_tree_change(const struct call_tree *tree, const struct call_node *node)
{
	const double all[] = { (double)tree->nodes[0].sides[0].samples,
			       (double)tree->nodes[0].sides[1].samples };
	const double own[] = { (double)node->sides[0].samples, (double)node->sides[1].samples };
	const double before = own[0] / all[0], after = own[1] / all[1];
	const double pooled = (own[0] + own[1]) / (all[0] + all[1]);
	const double noise = sqrt(pooled * (1 - pooled) * (1 / all[0] + 1 / all[1]));

	return fabs(after - before) > BEYOND_NOISE * noise ? (after - before) / (after + before) :
							     0;
}

void call_tree_free(struct call_tree *tree)
{
	free(tree->nodes);
}
