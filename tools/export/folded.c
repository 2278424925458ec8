// SPDX-License-Identifier: MIT
/* Writes a profile as folded stacks: "process;caller;callee COUNT", or two counts. */
#include "analysis/prof/calltree.h"
#include "export/flame.h"

static void write_tree(struct out *out, const struct call_tree *tree)
{
	size_t ends[PROFILE_MAX_FRAMES + 4] = { 0 }; /* of the line so far, by depth */
	struct out line;

	out_memory(&line);
	for (size_t i = 1; i < tree->count; i++) {
		const struct call_node *node = &tree->nodes[i];
		size_t start = ends[node->depth - 1];

		line.pos = line.data + start;
		out_text(&line, node->name);
		/* The format has no way to escape its separator. */
		for (char *at = line.data + start; at < line.pos; at++)
			if (*at == ';')
				*at = ':';
		if (node->sides[0].self || node->sides[1].self) {
			out_bytes(out, line.data, out_size(&line));
			for (int side = 0; side <= tree->is_comparison; side++) {
				out_char(out, ' ');
				out_u64(out, node->sides[side].self);
			}
			out_char(out, '\n');
		}
		out_char(&line, ';');
		ends[node->depth] = out_size(&line);
	}
	out_close(&line);
}

void folded_write(struct out *out, const struct profile *profile)
{
	struct call_tree tree;

	call_tree_build(&tree, profile);
	write_tree(out, &tree);
	call_tree_free(&tree);
}

void folded_write_changes(struct out *out, const struct profile profiles[2])
{
	struct call_tree tree;

	call_tree_compare(&tree, profiles);
	write_tree(out, &tree);
	call_tree_free(&tree);
}
