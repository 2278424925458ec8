// SPDX-License-Identifier: MIT
/* Values as people type them. */
#include <errno.h>
#include <inttypes.h>

#include "util/cli.h"
#include "util/out.h"
#include "util/parse.h"
#include "unit.h"

static int (*parse)(const char *text, uint64_t *value);

static void reads(const char *text, uint64_t wanted)
{
	uint64_t value = 0;
	int error = parse(text, &value);

	ck_assert_msg(!error && value == wanted, "'%s' gave %" PRIu64 ", %d", text, value, error);
}

/* @texts are separated by '|'. */
static void refuses(int error, const char *texts)
{
	char copy[200], *rest = copy;
	uint64_t value;

	memcpy(copy, texts, strlen(texts) + 1);
	for (const char *text; (text = strsep(&rest, "|"));)
		ck_assert_msg(parse(text, &value) == error, "'%s' did not give %d", text, error);
}

TEST(counts)
{
	parse = parse_count;
	reads("010", 10);
	reads("0x1F", 31);
	reads("10_000", 10000);
	reads("1,234,567", 1234567);
	reads("1.5M", 1500000);
	reads("\ufeff +7\r\n", 7);
	reads("18446744073709551615", UINT64_MAX);
	refuses(-ERANGE, "18446744073709551616|0x10000000000000000");
	refuses(-EINVAL, "|-1|1.5|1,5|0,500|1,2345|12x|1 2|0x|.");
	/* Where the comma and the point trade places, these are 1234.567 and ten thousand. */
	refuses(-EINVAL, "1234,567|10.000");
	reads("10.0", 10);
	reads("1.000k", 1000);
}

TEST(sizes)
{
	parse = parse_size;
	reads("512B", 512);
	reads("4M", 4 << 20);
	reads("4MiB", 4 << 20);
	reads("4\u00a0mb\r", 4 << 20);
	reads("1.5G", 3 << 29);
	reads(".5k", 512);
	refuses(-ERANGE, "16777216T");
	refuses(-EINVAL, "M|4MM|4M4|1,5M|4.000");
}

static int with_unit(const char *text, uint64_t *ns)
{
	return parse_duration(text, 0, ns);
}

TEST(durations)
{
	uint64_t ns;

	parse = with_unit;
	reads("0", 0);
	reads("250\u00b5s", 250000);
	reads("100 MS", 100000000);
	reads("1h30m", 5400000000000);
	reads("1m 1s ", 61000000000);
	reads("123456.123456789s", 123456123456789);
	refuses(-ERANGE, "999999999d");
	refuses(-EINVAL, "|5|1m30|1s1m|-1s|s|1,5s|1234,567s");
	/* To systemd these are months. */
	refuses(-EDOM, "3M|1 M 2s");
	reads("1H30M", 5400000000000);
	reads("3MIN", 180000000000);
	ck_assert_int_eq(parse_duration("2.5\r", NS_PER_S, &ns), 0);
	ck_assert_uint_eq(ns, 2500000000);
}

TEST(what_is_printed_can_be_typed)
{
	for (int round = 0; round < 1000; round++) {
		uint64_t value = unit_random() >> (unit_random() % 48 + 16), back;

		ck_assert(!parse_count(COUNT(value), &back) && back == value);
		ck_assert(!parse_duration(DURATION(value), 0, &back));
		ck_assert(back + value / 190 + 1 >= value && back <= value + value / 190);
		ck_assert(!parse_size(BYTESIZE(value), &back));
		ck_assert(back + value / 190 + 1 >= value && back <= value + value / 190);
	}
}

TEST(keywords_and_suggestions)
{
	static const char *const words[] = { "all", "mach-msg", "perfetto", "record", NULL };
	char text[] = "\ufeff two words\u00a0\r\n";

	ck_assert_int_eq(parse_keyword(" ALL\r", words), 0);
	ck_assert_int_eq(parse_keyword("Mach_Msg", words), 1);
	ck_assert_int_eq(parse_keyword("al", words), -EINVAL);
	ck_assert_int_eq(parse_keyword("allx", words), -EINVAL);
	ck_assert_str_eq(parse_trim(text), "two words");
	ck_assert_str_eq(cli_closest("recrod", words), "record");
	ck_assert_str_eq(cli_closest("perf", words), "perfetto");
	ck_assert_ptr_null(cli_closest("json", words));
}
