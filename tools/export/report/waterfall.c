// SPDX-License-Identifier: MIT
/* The section on requests: their kinds, and the slowest as waterfalls with their verdicts. */
#include <sys/param.h>

#include "util/alloc.h"
#include "print/why/marks.h"
#include "print/why/words.h"
#include "export/report/page.h"

#define MAX_GROUPS 8
#define OPEN_REQUESTS 3
/* A step is listed by itself if it took at least one part in this many of its request. */
#define LEAST_SHARE 40

struct waterfall {
	struct out *out, words;
	const struct why_request *request;
	bool has_indent;
	unsigned int causes; /* a bit for each that has a bar */
};

static void write_row(struct waterfall *fall, unsigned int depth, uint64_t offset, uint64_t ns,
		      unsigned int cause)
{
	double whole = fall->request->latency ?: 1;

	fall->causes |= 1U << cause;
	fall->has_indent |= depth != 0;
	out_printf(fall->out, "<tr%s><td style=\"--depth:%u\">", depth ? " class=\"deep\"" : "",
		   depth);
	page_words(fall->out, &fall->words);
	out_str(fall->out, "</td>");
	page_number_cell(fall->out, DURATION(ns));
	out_printf(fall->out,
		   "<td><div class=\"lane\"><i class=\"c%u\" title=\"%s\" "
		   "style=\"left:%.2f%%;width:%.2f%%\"></i></div></td></tr>\n",
		   cause, why_cause_name(cause), 100 * offset / whole, 100 * ns / whole);
}

static void write_step(struct waterfall *fall, const struct why_step *step, uint64_t offset,
		       bool opens)
{
	words_where(&fall->words, step);
	out_str(&fall->words, ": ");
	words_what(&fall->words, step);
	if (opens)
		out_str(&fall->words, step->state == WHY_BUSY ? ":" : ", which was");
	write_row(fall, step->depth, offset, step->ns, step->cause);
}

/* Neighbouring short steps, which share a row so that the rows add up. */
struct run {
	const struct why_step *last;
	uint64_t offset, ns, by_cause[WHY_CAUSES];
	unsigned int count;
};

static void end_run(struct waterfall *fall, struct run *run)
{
	unsigned int most = 0;

	for (unsigned int cause = 1; cause < WHY_CAUSES; cause++)
		if (run->by_cause[cause] > run->by_cause[most])
			most = cause;
	if (run->count == 1) {
		write_step(fall, run->last, run->offset, false);
	} else if (run->count) {
		out_printf(&fall->words, "%u short steps, chiefly %s", run->count,
			   why_cause_name(most));
		write_row(fall, run->last->depth, run->offset, run->ns, most);
	}
	*run = (struct run){ 0 };
}

static bool is_short(const struct waterfall *fall, const struct why_step *step)
{
	return step->ns < fall->request->latency / LEAST_SHARE && step->state != WHY_LOST;
}

/* The first step after @step that is not below it. */
static const struct why_step *next_sibling(const struct why_step *step, const struct why_step *end)
{
	const unsigned int depth = step->depth;

	while (++step < end && step->depth > depth)
		continue;
	return step;
}

static bool has_long_step(const struct waterfall *fall, const struct why_step *step,
			  const struct why_step *end)
{
	while (step < end && is_short(fall, step))
		step = next_sibling(step, end);
	return step < end;
}

/* The steps below one are laid end to end within it: they have lengths, but no one place. */
/* NOLINTNEXTLINE(misc-no-recursion): the analysis bounds the depth */
static void write_steps(struct waterfall *fall, const struct why_step *step,
			const struct why_step *end, uint64_t offset)
{
	struct run run = { 0 };

	for (const struct why_step *next; step < end; offset += step->ns, step = next) {
		bool opens;

		next = next_sibling(step, end);
		if (is_short(fall, step)) {
			run.offset = run.count++ ? run.offset : offset;
			run.ns += step->ns;
			run.by_cause[step->cause] += step->ns;
			run.last = step;
			continue;
		}
		opens = has_long_step(fall, step + 1, next);
		end_run(fall, &run);
		write_step(fall, step, offset, opens);
		if (opens)
			write_steps(fall, step + 1, next, offset);
	}
	end_run(fall, &run);
}

static void write_facts(const struct page *page, struct waterfall *fall, uint64_t usual)
{
	const struct why_request *request = fall->request;
	struct out *out = fall->out;

	out_printf(out, "<p class=\"soft\">Request %llu, at +%s",
		   (unsigned long long)request->number,
		   DURATION(request->start - MIN(request->start, page->start)));
	if (usual)
		out_printf(out, " &middot; its kind usually takes %s", DURATION(usual));
	if (request->streamed)
		out_printf(out, " &middot; its stream went on for %s", DURATION(request->streamed));
	if (request->guesses)
		out_printf(out, " &middot; guessed links: %u", request->guesses);
	if (request->sampled)
		out_str(out, " &middot; shares are estimated");
	if (request->lost)
		out_printf(out, " &middot; %s records lost meanwhile", COUNT(request->lost));
	if (request->text_size) {
		out_str(out, " &middot; <code>");
		out_html_n(out, request->text, MIN(request->text_size, sizeof(request->text)));
		out_str(out, "</code>");
	}
	out_str(out, "</p>\n");
}

static void write_key(struct out *out, unsigned int present)
{
	out_str(out, "<p class=\"key soft\">");
	for (int cause = 0; cause < WHY_CAUSES; cause++)
		if (present & 1U << cause)
			out_printf(out, "<span><i class=\"c%d\"></i>%s</span> ", cause,
				   why_cause_name(cause));
	out_str(out, "</p>");
}

static void write_request(const struct page *page, const struct why_request *request,
			  const struct why_group *group, bool open)
{
	struct waterfall fall = { .out = page->out, .request = request };
	struct out *out = page->out;

	out_memory(&fall.words);
	out_printf(out, "<details class=\"request\"%s><summary><b>%s%s</b> ", open ? " open" : "",
		   why_latency_is_lower_bound(request) ? "over " : "", DURATION(request->latency));
	words_title(&fall.words, request);
	marks_in_brief(&fall.words, ", ", request);
	page_words(out, &fall.words);
	out_str(out, " <span class=\"verdict\">");
	words_verdict(&fall.words, request);
	page_words(out, &fall.words);
	out_str(out, "</span></summary>\n");
	write_facts(page, &fall, group ? why_group_usual(group) : 0);
	out_str(out, "<div class=\"scroll\"><table class=\"fall\">\n");
	write_steps(&fall, request->steps, request->steps + request->nr_steps, 0);
	out_str(out, "</table></div>");
	write_key(out, fall.causes);
	if (fall.has_indent)
		out_str(out,
			"<p class=\"key soft\">Indented rows divide the time of the row above them: "
			"they show what the thread that it waited for did meanwhile.</p>");
	out_str(out, "</details>\n");
	out_close(&fall.words);
}

static void write_groups(struct out *out, const struct why_summary *summary)
{
	size_t shown = MIN(summary->nr_groups, MAX_GROUPS);

	page_table(out, "groups", "Client|Server|Service or name|>Requests|>Median|>p99|>Slowest");
	for (size_t i = 0; i < shown; i++) {
		const struct why_group *group = summary->groups[i];

		out_str(out, "<tr>");
		page_text_cell(out, group->rest ? "(all others)" : group->client);
		page_text_cell(out, group->server);
		page_text_cell(out, group->name);
		page_number_cell(out, COUNT(group->latency.count));
		page_number_cell(out, DURATION(histogram_percentile(&group->latency, 50)));
		page_number_cell(out, DURATION(histogram_percentile(&group->latency, 99)));
		page_bar_cell(out, DURATION(group->latency.max), group->latency.max,
			      summary->latency.max);
		out_str(out, "</tr>\n");
	}
	page_table_end(out, summary->nr_groups - shown, "etap why");
}

static const char *why_none(const struct page *page, const struct why_counts *counts)
{
	if (page_is_filtered(page) && counts->messages)
		return PAGE_NONE_IN_PART;
	if (page->losses.count[LOSS_NAMES] || page->losses.count[LOSS_DAMAGE])
		return "No requests are known: where a connection's name was lost, the roles of "
		       "its ends are unknown.";
	if (!counts->messages)
		return "No requests: no messages were recorded. <code>etap record</code> without "
		       "<code>-e</code> has all that is needed.";
	return "No requests: no message got a reply on its socket. For other work, use "
	       "<code>etap voucher</code> or <code>etap why --span</code>.";
}

void page_requests(const struct page *page, struct why_summary *summary,
		   const struct why_counts *counts)
{
	page_section(page->out, "requests", "Slowest requests",
		     summary->nr_slowest ? NULL : why_none(page, counts));
	if (!summary->nr_slowest)
		return;
	write_groups(page->out, summary);
	for (size_t i = 0; i < summary->nr_slowest; i++)
		write_request(page, summary->slowest[i],
			      why_summary_group(summary, summary->slowest[i]), i < OPEN_REQUESTS);
}
