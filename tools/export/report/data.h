/* SPDX-License-Identifier: MIT */
/*
 * How data gets to the page's script; data.js is the other end. Texts travel as plain JSON, so that
 * grep finds what a page gives away. Long columns of numbers are varints, compressed.
 */
#ifndef ETAP_EXPORT_REPORT_DATA_H
#define ETAP_EXPORT_REPORT_DATA_H

#include "util/json.h"

/* A string, as out_text() shows it. NULL becomes "". */
void data_text(struct json *json, const char *key, const char *text);
/* Adds to a column how far @value is from the one before it, which may be greater. */
void data_difference(struct out *columns, uint64_t value, uint64_t previous);
/* Each writes an element that no browser runs or shows, from an out_memory(). */
void data_write_json(struct out *out, const char *id, const struct out *json);
void data_write_columns(struct out *out, const char *id, const struct out *columns);

#endif
