/* SPDX-License-Identifier: MIT */
/*
 * The HTML of a report: its frame, and the parts of further sections. The page's policy allows no
 * style and no script but its own and the flame graph's, so an element has classes and data only.
 */
#ifndef ETAP_EXPORT_REPORT_PAGE_H
#define ETAP_EXPORT_REPORT_PAGE_H

#include "export/report/report.h"

/* Up to where the data goes. */
void page_begin(struct out *out, const struct report_source *source, bool has_requests);
void page_end(struct out *out, const struct report_source *source);
/* Nanoseconds since 1970. */
int64_t page_wall_start(const struct report_source *source);

/* @nothing, if not NULL, says why the section is empty. It is the page's own HTML. */
void page_section(struct out *out, const char *id, const char *title, const char *nothing);
void page_note(struct out *out, const struct report_note *note);
/* Starts a table that sorts. Headings are separated by '|'; one that begins with '>' is of numbers. */
void page_table(struct out *out, const char *headings);
/* @command shows the rows that were left out. */
void page_table_end(struct out *out, size_t left_out, const char *command);
void page_text_cell(struct out *out, const char *text);
/* @text is the page's own, and the cell sorts by @value. */
void page_number_cell(struct out *out, const char *text, uint64_t value);
/* A number with a bar behind it. */
void page_bar_cell(struct out *out, const char *text, uint64_t value, uint64_t most);
/* Writes what was put in @words, an out_memory(), as text, and empties it. */
void page_words(struct out *out, struct out *words);

#endif
