/* SPDX-License-Identifier: MIT */
/* A profile's stacks as one tree: processes at the top, then calls by function name. */
#ifndef ETAP_ANALYSIS_PROF_CALLTREE_H
#define ETAP_ANALYSIS_PROF_CALLTREE_H

#include "profile/profile.h"

enum call_kind {
	CALL_USER,
	CALL_INLINED,
	CALL_KERNEL,
	CALL_PROCESS,
	CALL_UNNAMED
};

#define CALL_CUT "[cut short]" /* stands for the callers that a stack lacks */

struct call_node {
	const char *name, *image;
	uint32_t parent, depth; /* the root is node 0, at depth 0 */
	enum call_kind kind;
	uint64_t samples, self;
	struct {
		uint64_t samples, self;
	} sides[2]; /* of two profiles that are compared; one alone is the first */
};

/* Each node comes before its children, and those come in the order of their names. */
struct call_tree {
	struct call_node *nodes;
	size_t count;
	bool is_comparison;
};

/* The tree points into @profile. */
void call_tree_build(struct call_tree *tree, const struct profile *profile);
/* One tree of both. Its samples are weights, in which each profile has one half. */
void call_tree_compare(struct call_tree *tree, const struct profile profiles[2]);
/* From -1 for a call that only the first has to 1, or 0 if its share differs only by chance. */
double call_tree_change(const struct call_tree *tree, const struct call_node *node);
void call_tree_free(struct call_tree *tree);

#endif
