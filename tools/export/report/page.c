// SPDX-License-Identifier: MIT
/* The page's frame: its style, where the recording is from, and the parts of tables. */
#include "export/report/page.h"

#include <time.h>

#include "analysis/why/states.h"
#include "export/filters.h"
#include "util/losses.h"
#include "util/parse.h"

static const char head[] =
	"<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
	"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	"<meta name=\"color-scheme\" content=\"light dark\">\n"
	"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
	"style-src 'unsafe-inline'; script-src 'unsafe-inline'\">\n";

static const char frame_style[] =
	":root{--page:#fff;--ink:#1b1f24;--soft:#57606a;--rule:#d8dee4;--card:#f6f8fa;"
	"--link:#0757ba;--meter:#cfe3fa;--warn:#fff3cd}\n"
	"@media(prefers-color-scheme:dark){:root{--page:#111418;--ink:#e6edf3;--soft:#9ba6b2;"
	"--rule:#30363d;--card:#1a1f26;--link:#79b8ff;--meter:#1f3d61;--warn:#463a0c}}\n"
	"body{font:14px/1.45 system-ui,sans-serif;background:var(--page);color:var(--ink);"
	"max-width:1180px;margin:0 auto;padding:16px 20px 40px;overflow-wrap:anywhere}\n"
	"h1{font-size:22px;margin:0}h2{font-size:17px;margin:26px 0 8px}p{margin:6px 0}\n"
	"a{color:var(--link)}nav a{margin-right:16px;display:inline-block}.soft,footer{color:var(--soft)}\n"
	"footer{margin-top:30px;font-size:12px}\n"
	".warning{background:var(--warn);padding:6px 10px;border-radius:6px}\n"
	".scroll{overflow-x:auto}table{border-collapse:collapse;width:100%;"
	"overflow-wrap:break-word}\n"
	"th,td{text-align:left;padding:3px 10px;border-bottom:1px solid var(--rule);"
	"vertical-align:top}\n"
	"th{color:var(--soft);font-weight:600}\n"
	".n{text-align:right;white-space:nowrap;font-variant-numeric:tabular-nums}\n"
	".meter{background:linear-gradient(var(--meter),var(--meter)) right 0 top 4px/"
	"var(--part) 18px "
	"no-repeat}\n"
	"*{print-color-adjust:exact}\n"
	"@media print{nav{display:none}body{padding:0}.scroll{overflow:visible}"
	"tr{break-inside:avoid}h2,summary{break-after:avoid}"
	"details::details-content{content-visibility:visible}}\n";

/* On a phone a row wraps, and each of its cells says what it is. */
static const char narrow_style[] =
	"@media screen and (max-width:700px){body{padding:12px 10px}thead{display:none}\n"
	"table,tbody{display:block}tr{display:flex;flex-wrap:wrap;gap:0 14px;padding:4px 0;"
	"border-bottom:1px solid var(--rule)}\n"
	"td{border:0;padding:1px 0;min-width:0}td:empty{display:none}.meter{background:none}\n"
	"td::before{content:var(--name);color:var(--soft)}\n"
	".fall tr{gap:0;border:0;padding:1px 0}\n"
	".fall td:first-child{flex:1;width:0;padding-left:calc(8px*var(--depth))}\n"
	".fall td:last-child{width:100%;padding:0}}\n";

/* No bar relies on its colour alone. */
static const char request_style[] =
	"details{background:var(--card);border:1px solid var(--rule);border-radius:8px;"
	"margin:10px 0;padding:8px 12px}\n"
	"summary{cursor:pointer}summary b{font-size:15px;margin-right:8px}\n"
	".verdict{display:block;margin:2px 0 2px 16px;font-weight:600}\n"
	".fall{margin-top:6px;table-layout:fixed;font-size:13px}\n"
	".fall td{border:0;padding:1px 6px}.fall tr:hover{background:var(--page)}\n"
	".fall td:first-child{width:50%;padding-left:calc(6px + 16px*var(--depth))}\n"
	".fall .n{width:64px}.fall .deep{color:var(--soft)}\n"
	".lane{position:relative;height:18px;border:solid var(--rule);border-width:0 1px}\n"
	".lane i{position:absolute;top:3px;height:13px;min-width:2px;border-radius:2px}\n"
	".deep .lane i{top:5px;height:9px}\n"
	".key{font-size:12px;margin-top:6px}.key span{margin-right:14px;white-space:nowrap}\n"
	".key i{display:inline-block;width:10px;height:10px;margin-right:4px;border-radius:2px}\n";

static void write_wall_time(struct out *out, int64_t ns)
{
	time_t seconds = ns / (int64_t)NS_PER_S;
	char text[64];
	struct tm date;

	if (gmtime_r(&seconds, &date) && strftime(text, sizeof(text), "%F %T UTC", &date))
		out_str(out, text);
}

static void write_warnings(const struct page *page)
{
	for (int kind = 0; kind < LOSS_KINDS; kind++) {
		struct trace_losses one = { 0 };

		one.count[kind] = page->losses.count[kind];
		if (one.count[kind])
			out_printf(page->out, "<p class=\"warning\">%s: %s.</p>\n", LOSSES(&one),
				   loss_effect(kind));
	}
}

static void write_filters(const struct page *page)
{
	const struct trace_meta *meta = trace_meta(page->job->trace);
	const struct scope *scope = &page->job->scope;
	const bool is_outside = scope->from > meta->end || scope->to < meta->start;
	struct out *out = page->out, words;

	out_memory(&words);
	filters_add_source(&words, page->job->source);
	if (out_size(&words)) {
		out_printf(out, "<p class=\"filters%s\">Only a part is shown: ",
			   is_outside ? " warning" : "");
		page_words(out, &words);
		out_printf(out, ". The whole recording lasts %s%s.</p>\n",
			   DURATION(meta->end > meta->start ? meta->end - meta->start : 0),
			   is_outside ? ", and that time lies outside it" : "");
	}
	out_close(&words);
}

bool page_is_filtered(const struct page *page)
{
	const struct scope *scope = &page->job->scope;

	return scope->some_tasks || scope->from || scope->to != UINT64_MAX;
}

void page_begin(const struct page *page)
{
	const struct trace_meta *meta = trace_meta(page->job->trace);
	struct out *out = page->out;

	out_printf(out, "%s<style>\n%s%s", head, frame_style, request_style);
	for (int cause = 0; cause < WHY_CAUSES; cause++)
		out_printf(out, ".c%d{background:%s}\n", cause, why_causes[cause].colour);
	out_printf(out, "%s</style>\n<title>", narrow_style);
	out_html(out, basename(page->job->input));
	out_str(out, " - ETAP report</title></head>\n<body><header><h1>");
	out_html(out, basename(page->job->input));
	out_str(out, "</h1>\n<p class=\"soft\">");
	out_html(out, meta->host);
	out_str(out, " &middot; ");
	write_wall_time(out, trace_wall_time(page->job->trace, page->start));
	out_printf(out, " &middot; %s &middot; %s records &middot; %s",
		   DURATION(page->end - page->start), COUNT(page->records),
		   LOSSES_BRIEFLY(&page->losses));
	out_str(out, "</p>\n");
	write_filters(page);
	out_str(out, "<nav><a href=\"#requests\">Slowest requests</a>"
		     "<a href=\"#talk\">Who talks to whom</a><a href=\"#locks\">Locks</a>"
		     "<a href=\"#profile\">CPU profile</a></nav>\n");
	write_warnings(page);
	out_str(out, "</header><main>\n");
}

void page_end(const struct page *page)
{
	const struct trace_meta *meta = trace_meta(page->job->trace);
	struct out *out = page->out;

	out_str(out, "</main><footer>Linux ");
	out_html(out, meta->kernel);
	out_printf(out, " &middot; %u CPUs &middot; boot id ", meta->cpus);
	out_html(out, meta->boot_id);
	out_str(out, " &middot; recorded by ETAP ");
	out_html(out, meta->version);
	out_str(out, "</footer></body></html>\n");
}

void page_section(struct out *out, const char *id, const char *title, const char *nothing)
{
	out_printf(out, "<h2 id=\"%s\">%s</h2>\n", id, title);
	if (nothing)
		out_printf(out, "<p class=\"soft\">%s</p>\n", nothing);
}

void page_table(struct out *out, const char *class, const char *headings)
{
	struct out cells;

	out_memory(&cells);
	out_str(out, "<style>");
	for (int column = 1; *headings; column++) {
		const bool number = *headings == '>';
		const int size = (int)strcspn(headings += number, "|");

		out_printf(out, ".%s td:nth-child(%d){--name:'%.*s '}", class, column, size,
			   headings);
		out_printf(&cells, "<th%s>%.*s</th>", number ? " class=\"n\"" : "", size, headings);
		headings += size + (headings[size] == '|');
	}
	out_printf(
		out,
		"</style>\n<div class=\"scroll\"><table class=\"%s\"><thead><tr>%s</tr></thead><tbody>\n",
		class, out_string(&cells));
	out_close(&cells);
}

void page_table_end(struct out *out, size_t left_out, const char *command)
{
	out_str(out, "</tbody></table></div>\n");
	if (left_out)
		out_printf(out, "<p class=\"soft\">and %s more; see <code>%s</code></p>\n",
			   COUNT(left_out), command);
}

void page_text_cell(struct out *out, const char *text)
{
	out_str(out, "<td>");
	out_html(out, text);
	out_str(out, "</td>");
}

void page_number_cell(struct out *out, const char *text)
{
	out_printf(out, "<td class=\"n\">%s</td>", text);
}

void page_bar_cell(struct out *out, const char *text, uint64_t value, uint64_t most)
{
	out_printf(out, "<td class=\"n meter\" style=\"--part:%.0f%%\">%s</td>",
		   most ? 100.0 * value / most : 0, text);
}

void page_words(struct out *out, struct out *words)
{
	out_html_n(out, words->data, out_size(words));
	out_reset(words);
}
