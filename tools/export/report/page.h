/* SPDX-License-Identifier: MIT */
/* The sections of `etap report`'s page. It loads nothing, and only the flame graph has a script. */
#ifndef ETAP_EXPORT_REPORT_PAGE_H
#define ETAP_EXPORT_REPORT_PAGE_H

#include "analysis/locks/locks.h"
#include "analysis/messages/traffic.h"
#include "analysis/why/summary.h"
#include "export/export.h"

#define PAGE_LOCKS 10
#define PAGE_NONE_IN_PART "None lies in the part of the recording that this page shows."

struct page {
	struct out *out;
	struct export_job *job;
	uint64_t start, end; /* of what it covers */
	uint64_t records;
	struct trace_losses losses;
};

/* Up to the first section. */
void page_begin(const struct page *page);
void page_end(const struct page *page);
/* Whether an option chose a part of the recording. */
bool page_is_filtered(const struct page *page);
void page_requests(const struct page *page, struct why_summary *summary,
		   const struct why_counts *counts);
void page_traffic(const struct page *page, const struct traffic *traffic);
void page_locks(const struct page *page, const struct lock_report *report);

/* @nothing, if not NULL, says why the section is empty. It is the page's own HTML. */
void page_section(struct out *out, const char *id, const char *title, const char *nothing);
/* Starts a table. Headings are separated by '|'; one that begins with '>' is of numbers. */
void page_table(struct out *out, const char *class, const char *headings);
/* @command shows the rows that were left out. */
void page_table_end(struct out *out, size_t left_out, const char *command);
void page_text_cell(struct out *out, const char *text);
/* @text is the page's own. */
void page_number_cell(struct out *out, const char *text);
/* A number with a bar behind it. */
void page_bar_cell(struct out *out, const char *text, uint64_t value, uint64_t most);
/* Writes what was put in @words, an out_memory(), as text, and empties it. */
void page_words(struct out *out, struct out *words);

#endif
