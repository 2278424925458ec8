// SPDX-License-Identifier: MIT
/* Reads a moment by the wall clock, as people type it. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "util/cli.h"
#include "util/parse.h"

/* The C library would take February 30 for a day in March, and the year 26 at its word. */
static bool convert(struct tm *date, bool gmt, time_t *seconds)
{
	struct tm day = { .tm_year = date->tm_year,
			  .tm_mon = date->tm_mon,
			  .tm_mday = date->tm_mday };

	if (timegm(&day) < 0 || day.tm_mon != date->tm_mon)
		return false;
	*seconds = gmt ? timegm(date) : mktime(date);
	return true;
}

static bool parse_date(const char *text, time_t now, time_t *seconds)
{
	static const char *const days[] = { "today", "yesterday", NULL };
	static const char *const forms[] = { "%F %T", "%FT%T", "%F %R", "%FT%R", "%F", "%T", "%R" };
	int back = parse_keyword(text, days);
	struct tm midnight, date = { 0 };

	/* An epoch's name is in GMT. */
	if (strspn(text, "0123456789") == 12 && strptime(text, "%Y%m%d%H%M", &date) == text + 12)
		return convert(&date, true, seconds);
	localtime_r(&now, &midnight);
	midnight = (struct tm){ .tm_year = midnight.tm_year,
				.tm_mon = midnight.tm_mon,
				.tm_mday = midnight.tm_mday - (back > 0),
				.tm_isdst = -1 };
	if (back >= 0) {
		*seconds = mktime(&midnight);
		return true;
	}
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		const char *rest;

		date = midnight;
		rest = strptime(text, forms[i], &date);
		if (rest && (!*rest || !strcasecmp(rest, "Z")))
			return convert(&date, *rest, seconds);
	}
	return false;
}

int64_t cli_date(const char *option, const char *text)
{
	char *copy = xstrdup(text), *typed = parse_trim(copy), *ago = strcasestr(typed, " ago");
	time_t now = time(NULL), seconds = 0;
	const char *length;
	int error;

	if (ago && !ago[4])
		*ago = 0;
	length = typed + (*typed == '-');
	error = parse_duration(length, 0, &(uint64_t){ 0 });
	if (!error || error == -EDOM)
		seconds = now - (time_t)(cli_duration(option, length, 0) / NS_PER_S);
	else if (!parse_date(typed, now, &seconds) || seconds > INT64_MAX / (int64_t)NS_PER_S)
		cli_usage("%s takes a time such as 2h, yesterday, 14:30, '2026-03-01 14:30' or an "
			  "epoch's name, not '%s'",
			  option, text);
	free(copy);
	return seconds > 0 ? seconds * (int64_t)NS_PER_S : 1;
}
