// SPDX-License-Identifier: MIT
/* Writes a profile as folded stacks: "process;caller;callee COUNT". */
#include "analysis/prof/calltree.h"
#include "export/flame.h"

void folded_write(struct out *out, const struct profile *profile)
{
	size_t ends[PROFILE_MAX_FRAMES + 4] = { 0 }; /* of the line so far, by depth */
	struct call_tree tree;
	struct out line;

	call_tree_build(&tree, profile);
	out_memory(&line);
	for (size_t i = 1; i < tree.count; i++) {
		const struct call_node *node = &tree.nodes[i];
		size_t start = ends[node->depth - 1];

		line.pos = line.data + start;
		out_text(&line, node->name);
		/* The format has no way to escape its separator. */
		for (char *at = line.data + start; at < line.pos; at++)
			if (*at == ';')
				*at = ':';
		if (node->self) {
			out_bytes(out, line.data, out_size(&line));
			out_char(out, ' ');
			out_u64(out, node->self);
			out_char(out, '\n');
		}
		out_char(&line, ';');
		ends[node->depth] = out_size(&line);
	}
	out_close(&line);
	call_tree_free(&tree);
}
