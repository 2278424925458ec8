// SPDX-License-Identifier: MIT
/* etap report --since: one page of what etapd has stored. */
#include <stdlib.h>

#include "export/report/links.h"
#include "export/report/report.h"
#include "report.h"
#include "trace/clock.h"
#include "util/cli.h"
#include "util/outfile.h"
#include "watch/history.h"

#define DEFAULT_OUTPUT "incidents.html"

struct page {
	struct history history;
	struct report *report;
	struct out words;
	int64_t start, end;
};

static const char *name_of(struct page *page, const char *name, const char *address, bool outgoing)
{
	out_reset(&page->words);
	service_words(&page->words, name, address, outgoing);
	return out_string(&page->words);
}

static void cover(struct page *page, int64_t start, int64_t end)
{
	if (!page->start || start < page->start)
		page->start = start;
	if (end > page->end)
		page->end = end;
}

/* The machine may have been started anew between two requests, so the page goes by the wall clock. */
static void add_verdict(void *context, const struct verdict *verdict)
{
	struct page *page = context;
	struct why_request *request = why_request_copy(&verdict->request);

	why_request_set_start(request, (uint64_t)verdict->time);
	request->provisional = false;
	out_reset(&page->words);
	verdict_service_words(&page->words, verdict);
	report_add(page->report, request, out_string(&page->words));
	cover(page, verdict->time, verdict->time + (int64_t)request->latency);
	free(request);
}

static void add_counts(void *context, int64_t start, int64_t end,
		       const struct service_counts *counts)
{
	struct page *page = context;
	struct report_count count = {
		.service = name_of(page, counts->name, counts->address, counts->outgoing),
		.start = (uint64_t)start,
		.end = (uint64_t)end,
	};

	if (start <= 0 || end < start)
		return;
	for (unsigned int i = 0; i < ETAP_LATENCY_BUCKETS; i++) {
		count.least = etap_bucket_start(i);
		count.most =
			i + 1 < ETAP_LATENCY_BUCKETS ? etap_bucket_start(i + 1) : REPORT_NO_BOUND;
		count.count = counts->buckets[i];
		if (count.count)
			report_add_count(page->report, &count);
	}
	cover(page, start, end);
}

static void add_incidents(struct page *page)
{
	const struct incidents *incidents = &page->history.incidents;

	for (const struct incident *at = incidents->all; at < incidents->all + incidents->count;
	     at++)
		report_add_incident(page->report,
				    &(struct report_incident){ .start = (uint64_t)at->start,
							       .end = (uint64_t)at->end,
							       .culprit = at->culprit,
							       .victims = at->victims,
							       .worst = at->worst });
}

static void write_page(struct page *page, struct out *out)
{
	static const struct report_note notes[] = {
		{ .text = "These are the slow requests that etapd has explained. Of many that were "
			  "alike it lists the slowest, and an incident's victims are all of them." },
		{ 0 },
	};
	static const struct report_note if_empty[] = {
		{ .text = "No slow request of that time is stored." },
		{ 0 },
	};
	const int64_t end = page->end ?: page->history.until ?: wall_ns();
	struct out sections;

	out_memory(&sections);
	if (page->history.machines)
		page_links(&sections, page->history.machines);
	out_reset(&page->words);
	history_command(&page->history, &page->words);
	report_write(page->report,
		     &(struct report_source){ .title = "Slow requests",
					      .start = (uint64_t)(page->start ?: end),
					      .end = (uint64_t)end,
					      .only_slow = true,
					      .command = out_string(&page->words),
					      .notes = notes,
					      .if_empty = if_empty,
					      .sections = out_string(&sections) },
		     out);
	out_close(&sections);
}

int report_database(struct words databases, const struct source *options, const char *output,
		    uint64_t slowest)
{
	const struct verdict_filter filter = { .tasks = options };
	struct page page = { .report = report_new(&(struct report_limits){ .slowest = slowest }) };
	int status = history_open(&page.history, databases, &filter);
	struct outfile file;

	output = output ?: DEFAULT_OUTPUT;
	out_memory(&page.words);
	status = status ?: history_read(&page.history, add_verdict, &page);
	/* Counts are of whole services, and know no thread. */
	if (!status && !verdict_filter_is_set(&filter))
		status = history_read_counts(&page.history, add_counts, &page);
	status = status ?: outfile_open(&file, output);
	if (!status) {
		add_incidents(&page);
		write_page(&page, &file.out);
		status = outfile_commit(&file);
	}
	if (!status && strcmp(output, "-") != 0)
		cli_note("wrote %s", output);
	out_close(&page.words);
	report_free(page.report);
	history_close(&page.history);
	return status;
}
