// SPDX-License-Identifier: MIT
/* Each way to write a time names the instant that it should. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "util/cli.h"
#include "util/moment.h"
#include "util/parse.h"
#include "unit.h"

#define S ((int64_t)NS_PER_S)
/* 2026-03-01 13:03:00 UTC, by `date -ud ... +%s`. The records start then, 500 s after the boot. */
#define WALL (1772370180 * S)
#define START (500 * S)
#define BERLIN "CET-1CEST,M3.5.0,M10.5.0/3"

static void set_zone(const char *zone)
{
	setenv("TZ", zone, 1);
	tzset();
}

static int64_t place(const char *text, enum moment_origin origin, int64_t wall)
{
	struct moment moment;

	ck_assert_msg(!moment_parse(&moment, text, origin, wall + 60 * S), "'%s' is refused", text);
	return (int64_t)moment_place(&moment,
				     &(struct moment_frame){ START, wall, START + 20 * S });
}

TEST(every_form_names_the_same_instant)
{
	static const char *const texts[] = {
		"507.5",
		"507.500000000",
		"507500000000",
		"+7.5",
		" +7500MS\r\n",
		"7.5s",
		"14:03:07.5",
		"13:03:07.5Z",
		"08:03:07.5-05:00",
		"2026-03-01 14:03:07.5",
		"2026-03-01T14:03:07,5",
		"2026-03-01t13:03:07.5z",
		"2026-03-01T18:33:07.500+05:30",
		"2026-03-01T14:03:07.5+0100",
		"2026-03-01T14:03:07.5+01",
		"2026-03-02T02:03:07.5000000001+13:00",
		"20260301T130307.5Z",
		"20260301-140307.5",
		"507.50",
		"1772370187.50",
		"7500000.00",
		"507500000.00",
		"2026-03-01 14:03:07.5 CET",
		"2026-03-01 13:03:07.5 UTC",
		"@1772370187.5",
		"1772370187.5",
		"1772370187500000000",
		"52.5s ago",
		"-52500ms",
		"Today 14:03:07.5",
		"\ufeff14:03:07.5\u00a0",
	};

	set_zone(BERLIN);
	for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
		const int64_t got = place(texts[i], MOMENT_FROM_START, WALL);

		ck_assert_msg(got == START + 7500 * S / 1000, "'%s' is %" PRId64, texts[i], got);
	}
	ck_assert_int_eq(place("now", MOMENT_FROM_START, WALL), START + 60 * S);
	ck_assert_int_eq(place("10s", MOMENT_BACK_FROM_NOW, WALL), START + 50 * S);
	ck_assert_int_eq(place("1772370187", MOMENT_FROM_START, WALL), START + 7 * S);
	ck_assert_int_eq(place("202603011304", MOMENT_FROM_START, WALL), START + 60 * S);
	ck_assert_int_eq(place("202603011304-2", MOMENT_FROM_START, WALL), START + 60 * S);
	ck_assert_int_eq(place("1,234.5", MOMENT_FROM_START, WALL), 1234500 * S / 1000);
	ck_assert_int_eq(place("yesterday", MOMENT_FROM_START, WALL), 0);
	ck_assert_int_eq(place("2026-03-02", MOMENT_FROM_START, WALL),
			 START + (9 * 60 + 57) * 60 * S);
}

TEST(a_number_is_microseconds_only_where_seconds_make_no_sense)
{
	const struct moment_frame after_a_week = { 604800 * S, WALL, 604810 * S };
	struct moment moment;

	ck_assert_int_eq(place("530.25", MOMENT_FROM_START, WALL), 530250 * S / 1000);
	ck_assert_int_eq(place("99999", MOMENT_FROM_START, WALL), 99999 * S);
	ck_assert_int_eq(place("99999.5", MOMENT_FROM_START, WALL), 99999 * S + S / 2);
	ck_assert_int_eq(place("2793.75", MOMENT_FROM_START, WALL), START + 2793750);
	ck_assert(!moment_parse(&moment, "604801000000.25", MOMENT_FROM_START, WALL));
	ck_assert_uint_eq(moment_place(&moment, &after_a_week), 604801 * S + 250);
}

TEST(a_time_of_day_may_be_past_midnight)
{
	set_zone("UTC");
	ck_assert_int_eq(place("00:00:30", MOMENT_FROM_START, WALL + (10 * 60 + 56) * 60 * S),
			 START + 90 * S);
}

TEST(what_is_no_time_is_refused)
{
	static const char *const texts[] = {
		"",
		"noon",
		"25:00",
		"14:61",
		"2026-02-30",
		"2026-13-01",
		"2026-03-01T",
		"14:03 Mars",
		"2026-03-01T14:03+",
		"@",
		"@-1",
		"+",
		"1.2.3",
		"99999999999999999999",
		"9999-01-01",
		"2h hence",
	};
	struct moment moment;

	for (size_t i = 0; i < ARRAY_SIZE(texts); i++)
		ck_assert_msg(moment_parse(&moment, texts[i], MOMENT_FROM_START, WALL) == -EINVAL,
			      "'%s'", texts[i]);
	ck_assert_int_eq(moment_parse(&moment, "3M", MOMENT_BACK_FROM_NOW, WALL), -EDOM);
}

TEST(what_strftime_prints_is_read_back)
{
	static const char *const zones[] = { "UTC", BERLIN, "NST3:30NDT,M3.2.0,M11.1.0",
					     "NZST-12" };
	static const char *const forms[] = { "%FT%T%z", "%F %T %Z", "%Y%m%dT%H%M%S%z", "@%s" };
	unsigned int seed = 1;

	for (int i = 0; i < 2000; i++) {
		const time_t seconds = 1000000000 + rand_r(&seed) % 1100000000;
		struct moment moment;
		struct tm date;
		char text[64];

		set_zone(zones[i % 4]);
		strftime(text, sizeof(text), forms[i / 4 % 4], localtime_r(&seconds, &date));
		ck_assert_msg(!moment_parse(&moment, text, MOMENT_FROM_START, WALL) &&
				      moment_wall(&moment) == seconds * S,
			      "'%s'", text);
	}
}
