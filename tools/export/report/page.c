// SPDX-License-Identifier: MIT
/* The page's frame: its policy, style and script, where it is from, and the parts of tables. */
#include "export/report/page.h"

#include <inttypes.h>
#include <sys/param.h>
#include <time.h>

#include "flame_assets.h"
#include "report_assets.h"
#include "trace/clock.h"
#include "util/losses.h"

static const char head[] =
	"<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
	"<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; "
	"script-src '" REPORT_SCRIPT_HASH "' '" FLAME_SCRIPT_HASH "'; "
	"style-src '" REPORT_STYLE_HASH "' '" FLAME_STYLE_HASH "'; "
	"base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'\">\n"
	"<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
	"<meta name=\"color-scheme\" content=\"light dark\">\n"
	"<style>" REPORT_STYLE "</style>\n";

int64_t page_wall_start(const struct report_source *source)
{
	return (int64_t)(source->start + (uint64_t)source->to_wall);
}

static void write_wall_time(struct out *out, int64_t ns)
{
	const time_t seconds = ns / (int64_t)NS_PER_S;
	char text[64];
	struct tm date;

	if (gmtime_r(&seconds, &date) && strftime(text, sizeof(text), "%F %T UTC", &date))
		out_str(out, text);
}

static void write_origin(struct out *out, const struct report_source *source)
{
	out_str(out, "<p class=\"soft\">");
	if (source->host && *source->host) {
		out_html(out, source->host);
		out_str(out, " &middot; ");
	}
	write_wall_time(out, page_wall_start(source));
	if (source->began) {
		out_printf(out, " &middot; %s",
			   DURATION(MAX(source->end, source->start) - source->start));
	} else {
		out_str(out, " to ");
		write_wall_time(out, (int64_t)(source->end + (uint64_t)source->to_wall));
	}
	if (source->records)
		out_printf(out, " &middot; %s records &middot; %s", COUNT(source->records),
			   LOSSES_BRIEFLY(&source->losses));
	out_str(out, "</p>\n");
}

static void write_losses(struct out *out, const struct trace_losses *losses)
{
	for (int kind = 0; kind < LOSS_KINDS; kind++) {
		struct trace_losses one = { 0 };

		one.count[kind] = losses->count[kind];
		if (one.count[kind])
			out_printf(out, "<p class=\"warning\">%s: %s.</p>\n", LOSSES(&one),
				   loss_effect(kind));
	}
}

void page_note(struct out *out, const struct report_note *note)
{
	out_printf(out, "<p class=\"note %s\">", note->warning ? "warning" : "soft");
	out_html(out, note->text);
	if (note->command) {
		out_str(out, " <code>");
		out_html(out, note->command);
		out_str(out, "</code>");
	}
	out_str(out, "</p>\n");
}

static void write_notes(struct out *out, const struct report_note *notes)
{
	for (; notes && notes->text; notes++)
		page_note(out, notes);
}

void page_begin(struct out *out, const struct report_source *source, bool has_requests)
{
	out_str(out, head);
	out_str(out, "<title>");
	out_html(out, source->title);
	out_str(out, " - ETAP report</title></head>\n<body><header><h1>");
	out_html(out, source->title);
	out_str(out, "</h1><nav aria-label=\"Sections\"></nav>\n");
	write_origin(out, source);
	write_notes(out, source->notes);
	write_losses(out, &source->losses);
	out_str(out, "</header><main aria-busy=\"true\">\n");
	if (has_requests) {
		out_str(out, REPORT_BODY);
	} else {
		page_section(out, "requests", "Requests",
			     source->if_empty ? NULL : "There is none.");
		write_notes(out, source->if_empty);
	}
	out_str(out, source->sections ?: "");
}

void page_end(struct out *out, const struct report_source *source)
{
	out_str(out, "</main><footer>");
	out_html(out, source->footer ?: "");
	out_str(out, "</footer>\n<script>" REPORT_SCRIPT "</script></body></html>\n");
}

void page_section(struct out *out, const char *id, const char *title, const char *nothing)
{
	out_printf(out, "<h2 id=\"%s\">%s</h2>\n", id, title);
	if (nothing)
		out_printf(out, "<p class=\"soft\">%s</p>\n", nothing);
}

void page_table(struct out *out, const char *headings)
{
	out_str(out, "<div class=\"written\"><table><thead><tr>");
	while (*headings) {
		const bool number = *headings == '>';
		const int size = (int)strcspn(headings += number, "|");

		out_printf(out, "<th%s>%.*s</th>", number ? " class=\"n\"" : "", size, headings);
		headings += size + (headings[size] == '|');
	}
	out_str(out, "</tr></thead><tbody>\n");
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

void page_number_cell(struct out *out, const char *text, uint64_t value)
{
	out_printf(out, "<td class=\"n\" data-value=\"%" PRIu64 "\">%s</td>", value, text);
}

void page_bar_cell(struct out *out, const char *text, uint64_t value, uint64_t most)
{
	out_printf(out,
		   "<td class=\"n\" data-value=\"%" PRIu64 "\" data-most=\"%" PRIu64 "\">%s</td>",
		   value, most, text);
}

void page_words(struct out *out, struct out *words)
{
	out_html_n(out, words->data, out_size(words));
	out_reset(words);
}
