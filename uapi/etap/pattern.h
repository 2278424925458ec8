/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The rule by which a pattern names events, the same in the module and in the tools. */
#ifndef ETAP_UAPI_PATTERN_H
#define ETAP_UAPI_PATTERN_H

#include <etap/tables.h>

/* The size of "subsystem.event", and so of a pattern, with its NUL. */
#define ETAP_PATTERN_SIZE (ETAP_SUBSYSTEM_NAME_SIZE + ETAP_EVENT_NAME_SIZE)

static inline int etap_pattern_fold(char c)
{
	return c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c;
}

/* "*" stands for any run of bytes and "?" for one. ASCII letter case is ignored. */
static inline int etap_glob(const char *pattern, const char *text)
{
	const char *after_star = pattern;
	const char *resume = text;
	int starred = 0;

	while (*text) {
		if (*pattern == '*') {
			starred = 1;
			after_star = ++pattern;
			resume = text;
		} else if (*pattern == '?' ||
			   etap_pattern_fold(*pattern) == etap_pattern_fold(*text)) {
			pattern++;
			text++;
		} else if (starred) {
			pattern = after_star;
			text = ++resume;
		} else {
			return 0;
		}
	}
	while (*pattern == '*')
		pattern++;
	return !*pattern;
}

/* A pattern names an event if it matches its subsystem's name, or "subsystem.event". */
static inline int etap_pattern_matches(const char *pattern, const struct etap_event_def *def)
{
	char full[ETAP_PATTERN_SIZE];
	int at = 0;
	int i;

	for (i = 0; i < ETAP_SUBSYSTEM_NAME_SIZE - 1 && def->subsystem[i]; i++)
		full[at++] = def->subsystem[i];
	full[at] = 0;
	if (etap_glob(pattern, full))
		return 1;
	full[at++] = '.';
	for (i = 0; i < ETAP_EVENT_NAME_SIZE - 1 && def->name[i]; i++)
		full[at++] = def->name[i];
	full[at] = 0;
	return etap_glob(pattern, full);
}

#endif
