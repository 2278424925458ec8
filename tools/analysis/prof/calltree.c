// SPDX-License-Identifier: MIT
/* Merges the stacks of a profile into a tree, and lays that out in the order of a flame graph. */
#include "analysis/prof/calltree.h"

#include <stdlib.h>
#include <string.h>

#include "util/alloc.h"

#define CUT_NAME UINT32_MAX

struct builder {
	const struct profile *profile;
	struct intern edges; /* parent and name -> node */
	struct call_node *nodes;
	size_t capacity;
};

static uint32_t descend(struct builder *builder, uint32_t parent, uint32_t name, uint32_t image,
			enum call_kind kind, uint64_t samples)
{
	uint32_t known = builder->edges.count, edge[] = { parent, name };
	uint32_t id = profile_intern(&builder->edges, edge, sizeof(edge));

	GROW(builder->nodes, builder->capacity, id + 1);
	if (id > known)
		builder->nodes[id] = (struct call_node){
			.name = name == CUT_NAME ? CALL_CUT :
						   profile_string(builder->profile, name),
			.image = profile_string(builder->profile, image),
			.parent = parent,
			.depth = builder->nodes[parent].depth + 1,
			.kind = kind,
		};
	builder->nodes[id].samples += samples;
	return id;
}

static void add_stack(struct builder *builder, const struct profile_stack *stack, uint64_t samples)
{
	uint32_t node = descend(builder, 0, stack->process, 0, CALL_PROCESS, samples);

	if (stack->flags & PROFILE_STACK_CUT)
		node = descend(builder, node, CUT_NAME, 0, CALL_UNNAMED, samples);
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
		node = descend(builder, node, frame->function, image->path, kind, samples);
	}
	builder->nodes[node].self += samples;
	builder->nodes[0].samples += samples;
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

void call_tree_build(struct call_tree *tree, const struct profile *profile)
{
	struct builder builder = { .profile = profile };

	GROW(builder.nodes, builder.capacity, 1);
	builder.nodes[0] = (struct call_node){ .name = "all", .image = "", .kind = CALL_PROCESS };
	for (uint32_t id = 1; id <= profile->stacks.count; id++)
		add_stack(&builder, profile_stack(profile, id), profile_count(profile, id));
	tree->count = builder.edges.count + 1;
	intern_free(&builder.edges);
	lay_out(tree, builder.nodes);
	free(builder.nodes);
}

void call_tree_free(struct call_tree *tree)
{
	free(tree->nodes);
}
