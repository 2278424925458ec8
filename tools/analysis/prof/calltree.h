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
};

/* Each node comes before its children, and those come in the order of their names. */
struct call_tree {
	struct call_node *nodes;
	size_t count;
};

/* The tree points into @profile. */
void call_tree_build(struct call_tree *tree, const struct profile *profile);
void call_tree_free(struct call_tree *tree);

#endif
