/* SPDX-License-Identifier: MIT */
/*
 * Reads values as people type them. Letter case and blanks around a value or before its unit do
 * not matter. Each parser returns 0, -EINVAL or -ERANGE.
 */
#ifndef ETAP_UTIL_PARSE_H
#define ETAP_UTIL_PARSE_H

#include <stdbool.h>
#include <stdint.h>

#include "trace/clock.h"

/* 12, 0x1f, 10_000, 10,000, 10k, 1.5M: the suffixes count in thousands. */
int parse_count(const char *text, uint64_t *count);
/* 512, 4k, 4M, 4MiB, 4mb, 1.5G: every suffix counts in 1024s. */
int parse_size(const char *text, uint64_t *bytes);
/*
 * 250us, 100ms, 1.5s, 2min, 1h30m, 7d. A bare number counts @unit ns; if that is 0, only 0 is.
 * -EDOM: it starts like 3M, which could be minutes or months.
 */
int parse_duration(const char *text, uint64_t unit, uint64_t *ns);
/* Returns the index in @words, which ends with NULL, or -EINVAL. '_' matches '-'. */
int parse_keyword(const char *text, const char *const words[]);
/* Cuts blanks, line ends, no-break spaces and a byte order mark from both ends, in place. */
char *parse_trim(char *text);

#endif
