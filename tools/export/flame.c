// SPDX-License-Identifier: MIT
/* Writes a flame graph as HTML: the call tree as data, and a script that draws what is visible. */
#include "export/flame.h"

#include <inttypes.h>

#include "analysis/prof/calltree.h"

/* A call is left out if it has less than one sample in this many. Its caller keeps its width. */
#define FINEST 100000

static const char style[] =
	"<style>\n"
	".flame{font:12px/17px system-ui,sans-serif;print-color-adjust:exact}\n"
	"@media print{.flame input,.flame button,.flame-info{display:none}}\n"
	"@media(max-width:700px){.flame .flame-info{height:51px;white-space:normal}}\n"
	".flame-bar{display:flex;flex-wrap:wrap;gap:6px 12px;align-items:center;margin:6px 0}\n"
	".flame-bar input,.flame-bar button{font:inherit;padding:3px 8px}\n"
	".flame-key span{padding:1px 6px;color:#111}\n"
	".flame-info{height:17px;margin:4px 0;overflow:hidden;white-space:nowrap;"
	"text-overflow:ellipsis}\n"
	".flame-plot{position:relative;overflow:hidden}\n"
	".flame-plot div{position:absolute;height:17px;overflow:hidden;white-space:nowrap;"
	"text-overflow:ellipsis;text-indent:3px;color:#111;cursor:pointer;"
	"box-shadow:inset -1px 0 #fff9}\n"
	".flame-plot div:hover,.flame-plot div:focus{outline:1px solid #111;outline-offset:-1px}\n"
	".flame-0{background:#f7b267}.flame-1{background:#fbdca3}.flame-2{background:#94c5ec}\n"
	".flame-3{background:#a9d6b0}.flame-4{background:#d0d0d0}\n"
	".flame-plot .flame-hit{background:#e98af0}.flame-plot .flame-above{opacity:.6}\n"
	"</style>\n";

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

static const char script[] =
	"<script>(() => {\n"
	"const box = document.currentScript.parentNode, part = s => box.querySelector(s);\n"
	"const plot = part('.flame-plot'), search = part('input');\n"
	"const texts = part('.flame-texts').textContent.split('\\n');\n"
	"const nodes = [], path = [], ROW = 18;\n"
	"for (const line of part('.flame-calls').textContent.trim().split('\\n')) {\n"
	"  const [depth, start, samples, kind, name, image] = line.split(' ').map(Number);\n"
	"  const node = {depth, samples, kind, name: texts[name], image: texts[image], kids: [],\n"
	"    up: path[depth - 1], start, index: nodes.length};\n"
	"  if (node.up) node.up.kids.push(node);\n"
	"  nodes.push(path[depth] = node);\n"
	"}\n"
	"let zoomed = nodes[history.state?.zoomed] ?? nodes[0], cells = new Map();\n"
	"const share = n => `${n.toLocaleString('en')} ${box.dataset.unit}${n == 1 ? '' : 's'}, ` +\n"
	"  `${(100 * n / (nodes[0].samples || 1)).toFixed(2)}%`;\n"
	"const about = n => `${n.name} (${share(n.samples)}) ${n.image}`;\n"
	"function draw() {\n"
	"  const least = zoomed.samples / 2000, all = document.createDocumentFragment();\n"
	"  const focused = document.activeElement?.node, above = [];\n"
	"  let rows = 0;\n"
	"  function put(node, left, width, more) {\n"
	"    const cell = all.appendChild(document.createElement('div'));\n"
	"    cell.className = `flame-${node.kind}${node.hit ? ' flame-hit' : ''}${more}`;\n"
	"    Object.assign(cell.style, {left: left + '%', width: width + '%',\n"
	"      top: node.depth * ROW + 'px'});\n"
	"    Object.assign(cell, {node, title: about(node), role: 'button', tabIndex: -1});\n"
	"    if (width > 1.5) Object.assign(cell, {textContent: node.name, tabIndex: 0});\n"
	"    cells.set(node, cell);\n"
	"    rows = Math.max(rows, node.depth + 1);\n"
	"  }\n"
	"  cells = new Map();\n"
	"  for (let n = zoomed.up; n; n = n.up) above.unshift(n);\n"
	"  for (const n of above) put(n, 0, 100, ' flame-above');\n"
	"  for (const todo = [zoomed], unit = 100 / (zoomed.samples || 1); todo.length;) {\n"
	"    const n = todo.pop();\n"
	"    put(n, (n.start - zoomed.start) * unit, n.samples * unit, '');\n"
	"    todo.push(...n.kids.filter(kid => kid.samples >= least).reverse());\n"
	"  }\n"
	"  plot.replaceChildren(all);\n"
	"  plot.style.height = rows * ROW + 'px';\n"
	"  if (focused) (cells.get(focused) ?? cells.get(zoomed)).focus();\n"
	"}\n"
	"// Names hold [, +, ( and *, so text comes first. Alone, [...] is always a name.\n"
	"function matcher(typed) {\n"
	"  const text = typed.toLowerCase(), contains = name => name.toLowerCase().includes(text);\n"
	"  if (/^\\[[^\\]]*\\]$/.test(typed) || nodes.some(n => contains(n.name))) return [contains, ''];\n"
	"  try {\n"
	"    const pattern = new RegExp(typed, 'i');\n"
	"    return [name => pattern.test(name), ', as a regular expression'];\n"
	"  } catch {\n"
	"    return [contains, ''];\n"
	"  }\n"
	"}\n"
	"function find() {\n"
	"  const typed = search.value.trim(), [matches, how] = matcher(typed);\n"
	"  let sum = 0;\n"
	"  for (const n of nodes) {\n"
	"    n.hit = typed && n.up && matches(n.name);\n"
	"    n.under = n.up && (n.up.hit || n.up.under);\n"
	"    if (n.hit && !n.under) sum += n.samples;\n"
	"  }\n"
	"  part('.flame-found').textContent = typed ? `Matched ${share(sum)}${sum ? how : ''}` : '';\n"
	"  draw();\n"
	"}\n"
	"function zoom(node) {\n"
	"  if (!node || node == zoomed) return;\n"
	"  zoomed = node;\n"
	"  draw();\n"
	"  history.pushState({zoomed: node.index}, '');\n"
	"}\n"
	"function neighbour(node, step) {\n"
	"  const row = [...cells.keys()].filter(n => n.depth == node.depth);\n"
	"  return row[row.indexOf(node) + step];\n"
	"}\n"
	"const widest = list => list.filter(n => cells.has(n)).sort((a, b) => b.samples - a.samples)[0];\n"
	"const go = node => cells.get(node)?.focus();\n"
	"const keys = {\n"
	"  Enter: zoom, ' ': zoom, Backspace: () => zoom(zoomed.up), Escape: () => zoom(nodes[0]),\n"
	"  ArrowUp: n => go(n.up), ArrowDown: n => go(widest(n.kids)),\n"
	"  ArrowLeft: n => go(neighbour(n, -1)), ArrowRight: n => go(neighbour(n, 1)),\n"
	"};\n"
	"plot.addEventListener('click', e => zoom(e.target.node));\n"
	"plot.addEventListener('keydown', e => {\n"
	"  if (!keys[e.key] || !e.target.node || e.altKey || e.ctrlKey || e.metaKey) return;\n"
	"  e.preventDefault();\n"
	"  keys[e.key](e.target.node);\n"
	"});\n"
	"for (const type of ['mouseover', 'focusin']) plot.addEventListener(type, e => {\n"
	"  if (e.target.node) part('.flame-info').textContent = about(e.target.node);\n"
	"});\n"
	"// A link within the page makes an entry with no state, which keeps the zoom.\n"
	"addEventListener('popstate', e => {\n"
	"  zoomed = nodes[e.state?.zoomed] ?? zoomed;\n"
	"  history.replaceState({zoomed: zoomed.index}, '');\n"
	"  draw();\n"
	"});\n"
	"part('button').addEventListener('click', () => zoom(nodes[0]));\n"
	"search.addEventListener('input', find);\n"
	"draw();\n"
	"history.replaceState({zoomed: zoomed.index}, '');\n"
	"})()</script>\n";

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
		   profile->in_bytes ? "byte" : "sample", style, controls);
	write_calls(out, &tree, &texts);
	out_str(out, "</div>\n<div class=\"flame-texts\" hidden>");
	for (uint32_t id = 1; id <= texts.count; id++) {
		out_html(out, intern_key(&texts, id));
		out_char(out, '\n');
	}
	out_printf(out, "</div>\n%s</div>\n", script);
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
