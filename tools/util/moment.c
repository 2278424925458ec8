// SPDX-License-Identifier: MIT
/* Reads every form of time that ETAP prints, and those that people type. */
#include "util/moment.h"

#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "util/cli.h"
#include "util/parse.h"

#define SECOND ((int64_t)NS_PER_S)
#define DAY (86400 * SECOND)
#define DIGITS "0123456789"
/* No machine has been up for 31 years, so from here on a bare number is not seconds since boot. */
#define LONGEST_UPTIME_SECONDS 1000000000
/* 2001, in nanoseconds since 1970. */
#define FIRST_WALL_NS (LONGEST_UPTIME_SECONDS * SECOND)

/* A time this near the records was meant in seconds, and is only a generous bound. */
#define NEAR_RECORDS (60 * NS_PER_S)

/* A date and a time of day, as far as they were given. */
struct calendar {
	struct tm date;
	int64_t fraction; /* ns */
	long east; /* seconds from UTC */
	bool has_day, zoned;
};

static int64_t wall_now(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_sec * SECOND + now.tv_nsec;
}

static struct tm local_date(int64_t wall)
{
	const time_t seconds = wall / SECOND;
	struct tm date = { 0 };

	localtime_r(&seconds, &date);
	return date;
}

/* ISO 8601 allows a comma as well as a point. Digits past the ninth are dropped. */
static const char *read_fraction(const char *text, int64_t *ns)
{
	int64_t scale = SECOND;

	if ((*text != '.' && *text != ',') || !isdigit((unsigned char)text[1]))
		return text;
	for (text++; isdigit((unsigned char)*text); text++) {
		scale /= 10;
		*ns += (*text - '0') * scale;
	}
	return text;
}

/* Whether @text is the local zone's name at that date, as `etapctl status` and date(1) print it. */
static bool is_local_zone(const char *text, struct calendar *calendar)
{
	for (int summer = 0; summer < 2; summer++) {
		struct tm date = calendar->date;

		date.tm_isdst = summer;
		if (mktime(&date) != -1 && date.tm_zone && !strcasecmp(text, date.tm_zone)) {
			calendar->east = date.tm_gmtoff;
			return true;
		}
	}
	return false;
}

static bool read_zone(const char *text, struct calendar *calendar)
{
	static const char *const utc[] = { "Z", "UTC", "GMT", NULL };
	struct tm zone = { 0 };
	const char *rest;

	text += strspn(text, " ");
	calendar->zoned = *text;
	if (!*text || parse_keyword(text, utc) >= 0)
		return true;
	rest = strptime(text, "%z", &zone);
	calendar->east = zone.tm_gmtoff;
	return (rest && !*rest) || is_local_zone(text, calendar);
}

/* Returns what follows the date, which is all of @text if it starts with none. */
static const char *read_day(const char *text, struct calendar *calendar)
{
	static const char *const days[] = { "today", "yesterday" };
	const size_t digits = strspn(text, DIGITS);
	const char *rest = NULL;

	for (int back = 0; back < 2; back++) {
		if (strncasecmp(text, days[back], strlen(days[back])) != 0)
			continue;
		calendar->date.tm_mday -= back;
		timegm(&calendar->date);
		rest = text + strlen(days[back]);
	}
	if (digits == 4 || digits == 8)
		rest = strptime(text, digits == 4 ? "%F" : "%Y%m%d", &calendar->date);
	calendar->has_day = rest;
	if (!rest)
		return text;
	/* As in the name of a saved window. An offset from UTC has at most four digits. */
	if (digits == 8 && *rest == '-' && strspn(rest + 1, DIGITS) == strlen("HHMMSS"))
		return rest + 1;
	rest += strspn(rest, " ");
	return rest + (toupper((unsigned char)rest[0]) == 'T' && isdigit((unsigned char)rest[1]));
}

static bool read_calendar(const char *text, int64_t now, struct calendar *calendar)
{
	static const char *const forms[] = { "%T", "%R", "%H%M%S", "%H%M" };
	const struct tm today = local_date(now);
	size_t digits;

	calendar->date = (struct tm){ .tm_year = today.tm_year,
				      .tm_mon = today.tm_mon,
				      .tm_mday = today.tm_mday };
	text = read_day(text, calendar);
	digits = strspn(text, DIGITS);
	if (!digits)
		return calendar->has_day && read_zone(text, calendar);
	for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
		const bool packed = i >= 2, has_seconds = i % 2 == 0;
		struct tm date = calendar->date;
		const char *rest = strptime(text, forms[i], &date);

		if (!rest || (packed && (!calendar->has_day || digits != (has_seconds ? 6 : 4))))
			continue;
		calendar->date = date;
		if (has_seconds)
			rest = read_fraction(rest, &calendar->fraction);
		return read_zone(rest, calendar);
	}
	return false;
}

/* The C library would take February 30 for a day in March. */
static bool calendar_to_wall(const struct calendar *calendar, int64_t *wall)
{
	struct tm date = calendar->date;
	struct tm day = { .tm_year = date.tm_year, .tm_mon = date.tm_mon, .tm_mday = date.tm_mday };
	time_t seconds;

	if (timegm(&day) < 0 || day.tm_mon != date.tm_mon)
		return false;
	date.tm_isdst = -1;
	seconds = calendar->zoned ? timegm(&date) - calendar->east : mktime(&date);
	if (seconds >= INT64_MAX / SECOND)
		return false;
	*wall = seconds * SECOND + calendar->fraction;
	return true;
}

static bool parse_calendar(struct moment *moment, const char *text, int64_t now)
{
	struct calendar calendar = { 0 };
	const struct tm *date = &calendar.date;

	if (!read_calendar(text, now, &calendar))
		return false;
	moment->kind = calendar.has_day ? MOMENT_WALL : MOMENT_OF_DAY;
	if (calendar.has_day)
		return calendar_to_wall(&calendar, &moment->ns);
	moment->zoned = calendar.zoned;
	moment->ns = (date->tm_hour * 3600L + date->tm_min * 60L + date->tm_sec - calendar.east) *
			     SECOND +
		     calendar.fraction;
	return true;
}

/* An epoch's name is a minute in GMT, with -2, -3 ... after it if several began in that minute. */
static bool parse_epoch_name(const char *text, int64_t *wall)
{
	struct calendar calendar = { .zoned = true };
	const char *rest = text + strspn(text, DIGITS);

	if (rest != text + 12 || strncmp(text, "20", 2) != 0 ||
	    strptime(text, "%Y%m%d%H%M", &calendar.date) != rest)
		return false;
	if (*rest == '-' && isdigit((unsigned char)rest[1]))
		rest += 1 + strspn(rest + 1, DIGITS);
	return !*rest && calendar_to_wall(&calendar, wall);
}

static int parse_length(const char *text, uint64_t unit, int64_t *ns)
{
	uint64_t length = 0;
	const int error = parse_duration(text, unit, &length);

	*ns = (int64_t)length;
	if (error == -ERANGE || length > INT64_MAX)
		return -EINVAL;
	return error;
}

/* Text has seconds with a fraction, and JSON whole nanoseconds: since the boot, or since 1970. */
static int parse_number(struct moment *moment, const char *text)
{
	const char *point = strchr(text, '.');
	const bool whole = !point;

	if (point && strlen(point + 1) == 2 && parse_length(text, NS_PER_US, &moment->as_spy))
		return -EINVAL;
	if (whole && parse_length(text, 1, &moment->whole))
		return -EINVAL;
	if (moment->whole >= LONGEST_UPTIME_SECONDS) {
		moment->kind = moment->whole >= FIRST_WALL_NS ? MOMENT_WALL : MOMENT_NUMBER;
		moment->ns = moment->whole;
		return 0;
	}
	if (parse_length(text, NS_PER_S, &moment->ns)) {
		/* Too large for seconds. */
		moment->kind = MOMENT_NUMBER;
		moment->ns = moment->as_spy;
		return moment->as_spy ? 0 : -EINVAL;
	}
	moment->kind = moment->ns >= FIRST_WALL_NS ? MOMENT_WALL : MOMENT_NUMBER;
	return 0;
}

static int parse_trimmed(struct moment *moment, char *text, enum moment_origin origin, int64_t now)
{
	const size_t size = strlen(text);
	bool back = *text == '-';
	int error;

	moment->kind = MOMENT_WALL;
	if (!strcasecmp(text, "now")) {
		moment->ns = now;
		return 0;
	}
	if (*text == '@')
		return parse_length(text + 1, NS_PER_S, &moment->ns);
	if (*text == '+') {
		moment->kind = MOMENT_OFFSET;
		return parse_length(text + 1, NS_PER_S, &moment->ns);
	}
	if (parse_epoch_name(text, &moment->ns))
		return 0;
	if (!text[strspn(text, DIGITS ".,_")])
		return parse_number(moment, text);
	if (parse_calendar(moment, text, now))
		return 0;
	if (size > 4 && !strcasecmp(text + size - 4, " ago")) {
		text[size - 4] = '\0';
		back = true;
	}
	error = parse_length(text + (*text == '-'), 0, &moment->ns);
	moment->kind = back || origin == MOMENT_BACK_FROM_NOW ? MOMENT_WALL : MOMENT_OFFSET;
	if (moment->kind == MOMENT_WALL)
		moment->ns = now - moment->ns;
	return error;
}

int moment_parse(struct moment *moment, const char *text, enum moment_origin origin, int64_t now)
{
	char *copy = xstrdup(text);
	int error;

	*moment = (struct moment){ .text = text };
	error = parse_trimmed(moment, parse_trim(copy), origin, now);
	free(copy);
	return error;
}

struct moment cli_moment(const char *option, const char *text, enum moment_origin origin)
{
	struct moment moment;
	const int error = moment_parse(&moment, text, origin, wall_now());

	if (error == -EDOM)
		cli_usage("%s: '%s' could be minutes or months; write min, or count days with d",
			  option, text);
	if (error)
		cli_usage(
			"%s takes a time such as 1234.5, +200ms, 14:03:07.5, '2h ago', yesterday, "
			"2026-03-01T14:30+01:00 or @1772371800, not '%s'",
			option, text);
	return moment;
}

/* That time of day on the day of @wall, or @days later. */
static int64_t on_day(const struct moment *moment, int64_t wall, int days)
{
	struct tm date = local_date(wall);
	const int seconds = (int)(moment->ns / SECOND);

	if (moment->zoned)
		return (int64_t)((uint64_t)(wall - wall % DAY) + days * DAY + moment->ns);
	date.tm_mday += days;
	date.tm_hour = seconds / 3600;
	date.tm_min = seconds / 60 % 60;
	date.tm_sec = seconds % 60;
	date.tm_isdst = -1;
	return (int64_t)((uint64_t)mktime(&date) * SECOND + moment->ns % SECOND);
}

/* Of the times with that time of day, the first that is less than half a day before @wall. */
static int64_t near_wall(const struct moment *moment, int64_t wall)
{
	int days = moment->zoned ? -1 : 0;

	while (days < 2 && (int64_t)((uint64_t)on_day(moment, wall, days) - wall) < -DAY / 2)
		days++;
	return on_day(moment, wall, days);
}

static uint64_t from_wall(int64_t wall, const struct moment_frame *frame)
{
	const uint64_t before = (uint64_t)frame->wall - (uint64_t)wall;

	if (wall >= frame->wall)
		return frame->start + ((uint64_t)wall - (uint64_t)frame->wall);
	return before > frame->start ? 0 : frame->start - before;
}

/*
 * Ten digits without a fraction are nanoseconds in the first ten seconds after a boot, or else
 * seconds since 1970, as `date +%s` prints them.
 */
static bool is_unix_seconds(const struct moment *moment)
{
	return moment->whole >= LONGEST_UPTIME_SECONDS && moment->whole < INT64_MAX / SECOND;
}

static uint64_t place_by_kind(const struct moment *moment, const struct moment_frame *frame)
{
	switch (moment->kind) {
	case MOMENT_WALL:
		return from_wall(moment->ns, frame);
	case MOMENT_OF_DAY:
		return from_wall(near_wall(moment, frame->wall), frame);
	case MOMENT_OFFSET:
		return frame->start + moment->ns;
	default:
		/* Those nanoseconds would have to lie within the records, and seconds near them. */
		if (is_unix_seconds(moment) &&
		    ((uint64_t)moment->whole < frame->start ||
		     llabs(moment->whole - frame->wall / SECOND) < 86400))
			return from_wall(moment->whole * SECOND, frame);
		return moment->ns;
	}
}

/* `etap spy` prints microseconds with two decimals: from the start, or by the records' clock. */
uint64_t moment_place(const struct moment *moment, const struct moment_frame *frame)
{
	const uint64_t time = place_by_kind(moment, frame), as_spy = moment->as_spy;
	const bool is_near =
		time + NEAR_RECORDS >= frame->start && time <= frame->end + NEAR_RECORDS;
	bool from_start;

	if (!as_spy || frame->end <= frame->start || is_near)
		return time;
	from_start = as_spy <= frame->end - frame->start;
	if (!from_start && (as_spy < frame->start || as_spy > frame->end))
		return time;
	cli_note("%s is taken as microseconds, as `etap spy` prints them", moment->text);
	return from_start ? frame->start + as_spy : as_spy;
}

int64_t moment_wall(const struct moment *moment)
{
	int64_t wall = moment->ns;

	if (moment->kind == MOMENT_UNSET)
		return 0;
	if (moment->kind == MOMENT_OF_DAY)
		wall = on_day(moment, wall_now(), 0);
	else if (is_unix_seconds(moment) && moment->kind == MOMENT_NUMBER)
		wall = moment->whole * SECOND;
	else if (moment->kind != MOMENT_WALL)
		cli_usage("'%s' is a time within a recording; a database needs a date, a time of "
			  "day, or a time such as '2h ago'",
			  moment->text);
	return wall > 0 ? wall : 1;
}
