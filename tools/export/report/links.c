// SPDX-License-Identifier: MIT
/* The table of links between machines, with their clocks and the machines that are missing. */
#include "export/report/links.h"

#include <sys/param.h>

#include "export/report/page.h"
#include "print/why/machines.h"

#define MAX_LINKS 1000

static void count_cell(struct out *out, uint64_t count)
{
	page_number_cell(out, COUNT(count), count);
}

static void time_cell(struct out *out, bool is_known, uint64_t ns)
{
	page_number_cell(out, is_known ? DURATION(ns) : "-", ns);
}

static void write_link(struct out *out, const struct machines_link *link)
{
	out_str(out, "<tr class=\"link\">");
	page_text_cell(out, link->client);
	page_text_cell(out, link->server ?: "not recorded");
	page_text_cell(out, link->name);
	count_cell(out, link->calls);
	count_cell(out, link->joined);
	count_cell(out, link->guessed);
	time_cell(out, link->wire.count, histogram_percentile(&link->wire, 50));
	time_cell(out, link->wire.count, link->wire.max);
	count_cell(out, link->resent);
	time_cell(out, link->resent, link->resent_ns);
	out_str(out, "</tr>\n");
}

static void write_note(struct out *out, const struct machines *machines,
		       void (*say)(struct out *out, const struct machines *machines))
{
	struct out words;

	out_memory(&words);
	say(&words, machines);
	if (out_size(&words))
		page_note(out, &(struct report_note){ .text = out_string(&words) });
	out_close(&words);
}

void page_links(struct out *out, const struct machines *machines)
{
	size_t count;
	const struct machines_link *links = machines_links(machines, &count);

	page_section(out, "links", "Between machines",
		     count ? NULL : "None of these machines called another.");
	if (!count)
		return;
	page_table(out, "From|To|Address|>Calls|>Joined|>Guessed|>Median on the wire|>Longest|"
			">Resent|>Waited for that");
	for (size_t i = 0; i < MIN(count, MAX_LINKS); i++)
		write_link(out, &links[i]);
	page_table_end(out, count - MIN(count, MAX_LINKS), "etap why --json");
	write_note(out, machines, words_clocks);
	write_note(out, machines, words_missing);
}
