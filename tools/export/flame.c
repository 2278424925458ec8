// SPDX-License-Identifier: MIT
/* Writes a flame graph as HTML: the call tree as data, and a script that draws what is visible. */
#include "export/flame.h"

#include <inttypes.h>
#include <math.h>

#include "analysis/prof/calltree.h"
#include "flame_assets.h"

/* A call is left out if it has less than one sample in this many. Its caller keeps its width. */
#define FINEST 100000

/* The colours of a comparison follow those of enum call_kind: three blues, grey, and three reds. */
#define UNCHANGED_COLOUR 8

static const char key_of_kinds[] =
	"<span class=\"flame-3\">process</span><span class=\"flame-0\">user</span>"
	"<span class=\"flame-1\">inlined</span><span class=\"flame-2\">kernel</span>"
	"<span class=\"flame-4\">unnamed</span>";
static const char key_of_changes[] =
	"<span class=\"flame-5\">smaller in B</span><span class=\"flame-8\">within noise</span>"
	"<span class=\"flame-11\">larger in B</span>";

static void write_controls(struct out *out, const char *key)
{
	out_printf(
		out,
		"<div class=\"flame-bar\"><input type=\"search\" aria-label=\"Search functions\" "
		"placeholder=\"Search functions\"><button type=\"button\">Reset zoom</button>"
		"<span class=\"flame-key\">%s</span>"
		"<span class=\"flame-found\" role=\"status\"></span></div>\n"
		"<div class=\"flame-info\">Callers are above their callees. Click or press Enter to zoom "
		"in; Backspace, Escape or Back zooms out; arrows move.</div>\n"
		"<div class=\"flame-plot\"></div><noscript>The flame graph needs JavaScript.</noscript>\n",
		key);
}

/* The shades part where one share is one and a half times the other, and three times. */
static int colour_of(const struct call_tree *tree, const struct call_node *node)
{
	const double change = tree->is_comparison ? call_tree_change(tree, node) : 0;
	const int shade = (fabs(change) > 0) + (fabs(change) >= 0.2) + (fabs(change) >= 0.5);

	if (!tree->is_comparison)
		return (int)node->kind;
	return UNCHANGED_COLOUR + (change < 0 ? -shade : shade);
}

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
			   node->samples, colour_of(tree, node), text_number(texts, node->name));
		out_printf(out, " %u", text_number(texts, node->image));
		for (int side = 0; tree->is_comparison && side < 2; side++)
			out_printf(out, " %" PRIu64, node->sides[side].samples);
		out_char(out, '\n');
	}
}

/* Names travel as the text of a hidden element, so that none of them is ever part of a script. */
static void write_graph(struct out *out, const struct call_tree *tree, const char *unit)
{
	struct intern texts = { 0 };

	out_printf(out, "<div class=\"flame\" data-unit=\"%s\">\n", unit);
	out_str(out, "<style>" FLAME_STYLE "</style>\n");
	write_controls(out, tree->is_comparison ? key_of_changes : key_of_kinds);
	out_str(out, "<div class=\"flame-calls\" hidden>");
	write_calls(out, tree, &texts);
	out_str(out, "</div>\n<div class=\"flame-texts\" hidden>");
	for (uint32_t id = 1; id <= texts.count; id++) {
		out_html(out, intern_key(&texts, id));
		out_char(out, '\n');
	}
	out_str(out, "</div>\n<script>" FLAME_SCRIPT "</script>\n</div>\n");
	intern_free(&texts);
}

void flame_fragment(struct out *out, const struct profile *profile)
{
	struct call_tree tree;

	call_tree_build(&tree, profile);
	write_graph(out, &tree, profile->in_bytes ? "byte" : "sample");
	call_tree_free(&tree);
}

static void start_page(struct out *out, const char *title, const char *subtitle)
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
}

void flame_page(struct out *out, const struct profile *profile, const char *title,
		const char *subtitle)
{
	start_page(out, title, subtitle);
	flame_fragment(out, profile);
	out_str(out, "</body></html>\n");
}

void flame_page_of_changes(struct out *out, const struct profile profiles[2], const char *title,
			   const char *subtitle)
{
	struct call_tree tree;

	start_page(out, title, subtitle);
	call_tree_compare(&tree, profiles);
	write_graph(out, &tree, "sample");
	call_tree_free(&tree);
	out_str(out, "</body></html>\n");
}
