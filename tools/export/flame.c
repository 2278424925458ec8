// SPDX-License-Identifier: MIT
/* Writes a flame graph as HTML: the call tree as data, and a script that draws what is visible. */
#include "export/flame.h"

#include <inttypes.h>

#include "analysis/prof/calltree.h"
#include "flame_assets.h"

/* A call is left out if it has less than one sample in this many. Its caller keeps its width. */
#define FINEST 100000

static const char controls[] =
	"<div class=\"flame-bar\"><input type=\"search\" aria-label=\"Search functions\" "
	"placeholder=\"Search functions\"><button type=\"button\">Reset zoom</button>"
	"<span class=\"flame-key\"><span class=\"flame-3\">process</span>"
	"<span class=\"flame-0\">user</span><span class=\"flame-1\">inlined</span>"
	"<span class=\"flame-2\">kernel</span><span class=\"flame-4\">unnamed</span></span>"
	"<span class=\"flame-found\" role=\"status\"></span></div>\n"
	"<div class=\"flame-info\">Callers are above their callees. Click or press Enter to zoom "
	"in; Backspace, Escape or Back zooms out; arrows move.</div>\n"
	"<div class=\"flame-plot\"></div><noscript>The flame graph needs JavaScript.</noscript>\n";

static uint32_t text_number(struct intern *texts, const char *text)
{
	return profile_intern(texts, text, strlen(text)) - 1;
}

static void write_calls(struct out *out, const struct call_tree *tree, struct intern *texts)
{
	uint64_t next[PROFILE_MAX_FRAMES + 4] = { 0 }; /* where the next call starts, by depth */

	for (size_t i = 0; i < tree->count; i++) {
		const struct call_node *node = &tree->nodes[i];
		uint64_t start = next[node->depth];

		next[node->depth] += node->samples;
		next[node->depth + 1] = start;
		if (node->samples < tree->nodes[0].samples / FINEST)
			continue;
		out_printf(out, "%u %" PRIu64 " %" PRIu64 " %d %u", node->depth, start,
			   node->samples, (int)node->kind, text_number(texts, node->name));
		out_printf(out, " %u\n", text_number(texts, node->image));
	}
}

/* Names travel as the text of a hidden element, so that none of them is ever part of a script. */
void flame_fragment(struct out *out, const struct profile *profile)
{
	struct intern texts = { 0 };
	struct call_tree tree;

	call_tree_build(&tree, profile);
	out_printf(out,
		   "<div class=\"flame\" data-unit=\"%s\">\n%s%s<div class=\"flame-calls\" hidden>",
		   profile->in_bytes ? "byte" : "sample", "<style>" FLAME_STYLE "</style>\n",
		   controls);
	write_calls(out, &tree, &texts);
	out_str(out, "</div>\n<div class=\"flame-texts\" hidden>");
	for (uint32_t id = 1; id <= texts.count; id++) {
		out_html(out, intern_key(&texts, id));
		out_char(out, '\n');
	}
	out_str(out, "</div>\n<script>" FLAME_SCRIPT "</script>\n</div>\n");
	intern_free(&texts);
	call_tree_free(&tree);
}

void flame_page(struct out *out, const struct profile *profile, const char *title,
		const char *subtitle)
{
	out_str(out, "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
		     "<meta name=\"viewport\" content=\"width=device-width\">\n"
		     "<meta name=\"color-scheme\" content=\"light dark\">\n<title>");
	out_html(out, title);
	out_str(out,
		"</title>\n<style>body{font:14px system-ui,sans-serif;margin:16px;overflow-wrap:anywhere}"
		"h1{font-size:20px;margin:0}</style></head>\n<body><h1>");
	out_html(out, title);
	out_str(out, "</h1>\n<p>");
	out_html(out, subtitle);
	out_str(out, "</p>\n");
	flame_fragment(out, profile);
	out_str(out, "</body></html>\n");
}
