// SPDX-License-Identifier: MIT
/* The sections on messages and on locks. */
#include "export/report/tables.h"

#include <inttypes.h>
#include <sys/param.h>

#include "print/stacks/frames.h"
#include "export/report/page.h"
#include "print/spy/print.h"

#define MAX_PAIRS 20

static void side_cell(struct out *out, const struct traffic_key *key, const struct party *side)
{
	char text[PARTY_TEXT_SIZE];

	out_str(out, "<td>");
	out_html(out, side->kind == PARTY_PROCESS ? side->comm : traffic_side(text, key, side));
	out_str(out, side->guessed ? " <span class=\"soft\">(a guess)</span></td>" : "</td>");
}

static void delivery_cell(struct out *out, const struct histogram *delivery, double percent)
{
	const uint64_t ns = histogram_percentile(delivery, percent);

	page_number_cell(out, delivery->count ? DURATION(ns) : "-", ns);
}

void page_traffic(struct out *out, const struct traffic *traffic, bool filtered)
{
	size_t shown = MIN(traffic->count, MAX_PAIRS);
	const char *nothing = filtered ? PAGE_NONE_IN_PART : "No message was recorded.";

	page_section(out, "talk", "Who talks to whom", shown ? NULL : nothing);
	if (!shown)
		return;
	page_table(out, "From|To|Channel|>Messages|>Bytes|>Unpaired|>Median delivery|>p99");
	for (const struct traffic_pair *pair = traffic->pairs; pair < traffic->pairs + shown;
	     pair++) {
		out_str(out, "<tr class=\"pair\">");
		side_cell(out, &pair->key, &pair->key.from);
		side_cell(out, &pair->key, &pair->key.to);
		page_text_cell(out, channel_type_name(pair->key.type));
		page_bar_cell(out, COUNT(pair->messages), pair->messages, traffic->pairs->messages);
		page_number_cell(out, BYTESIZE(pair->bytes), pair->bytes);
		page_number_cell(out, COUNT(pair->unpaired), pair->unpaired);
		delivery_cell(out, &pair->delivery, 50);
		delivery_cell(out, &pair->delivery, 99);
		out_str(out, "</tr>\n");
	}
	page_table_end(out, traffic->count - shown, "etap spy --summary --by-name");
}

/* The call site and thread of the greatest share. */
static void share_cell(struct out *out, struct out *words, struct stacks *stacks,
		       const struct lock_share *shares, size_t count)
{
	struct frames frames;

	out_str(out, "<td>");
	if (count && shares->thread.tid) {
		out_html(out, shares->thread.comm);
		out_printf(out, " (%u) ", shares->thread.tid);
	}
	if (count && shares->path) {
		stacks_name(stacks, shares->path, &frames);
		out_frame(words, frames_caller(&frames));
		out_str(out, "<span class=\"soft\">");
		page_words(out, words);
		out_str(out, "</span>");
	}
	if (!count || !(shares->path || shares->thread.tid))
		out_str(out, "unknown");
	out_str(out, "</td>");
}

static void write_lock(struct out *out, const struct lock_report *report,
		       const struct lock_row *row, uint64_t most)
{
	struct out words;

	out_memory(&words);
	out_str(out, "<tr class=\"lock\"><td>");
	if (row->name)
		out_html(out, row->name);
	else
		out_printf(out, "0x%" PRIx64, row->address);
	out_str(out, "<br><span class=\"soft\">");
	out_html(out, row->kind);
	if (row->comm) {
		out_str(out, " in ");
		out_html(out, row->comm);
		out_printf(out, " (%u)", row->pid);
	}
	out_str(out, "</span></td>");
	page_bar_cell(out, DURATION(row->waited), row->waited, most);
	page_number_cell(out, COUNT(row->waits), row->waits);
	page_number_cell(out, DURATION(row->longest_wait), row->longest_wait);
	share_cell(out, &words, report->stacks, row->sites, row->nr_sites);
	share_cell(out, &words, report->stacks, row->holders, row->nr_holders);
	out_str(out, "</tr>\n");
	out_close(&words);
}

void page_locks(struct out *out, const struct lock_report *report, bool filtered)
{
	const char *nothing = filtered ? PAGE_NONE_IN_PART : "No wait for a lock was recorded.";
	size_t count = 0, shown = 0;
	uint64_t most = 0;

	for (size_t i = 0; i < report->nr_rows; i++) {
		count += !report->rows[i].idle;
		most = report->rows[i].idle ? most : MAX(most, report->rows[i].waited);
	}
	page_section(out, "locks", "Locks", count ? NULL : nothing);
	if (!count)
		return;
	page_table(out, "Lock|>Waited|>Waits|>Longest|Mostly waited for by|Mostly held by");
	for (size_t i = 0; i < report->nr_rows && shown < PAGE_LOCKS; i++) {
		if (report->rows[i].idle)
			continue;
		write_lock(out, report, &report->rows[i], most);
		shown++;
	}
	page_table_end(out, count - shown, "etap locks --top N");
}
