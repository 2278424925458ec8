// SPDX-License-Identifier: MIT
/* The writer, against printf and the C library's UTF-8 decoder. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <locale.h>
#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <wchar.h>

#include "util/proto.h"
#include "unit.h"

static struct out out;

#define WRITES(call, wanted)                                \
	do {                                                \
		out_memory(&out);                           \
		call;                                       \
		ck_assert_str_eq(out_string(&out), wanted); \
		out_close(&out);                            \
	} while (0)

static void check_number(uint64_t value, int width)
{
	char wanted[64], fixed[32];

	snprintf(wanted, sizeof(wanted), "%*" PRIu64, width, value);
	WRITES(out_u64_pad(&out, value, width), wanted);
	snprintf(wanted, sizeof(wanted), "%" PRId64, (int64_t)value);
	WRITES(out_i64(&out, value), wanted);
	snprintf(wanted, sizeof(wanted), "%.*" PRIX64, abs(width) % 16 + 1, value);
	WRITES(out_hex_upper(&out, value, abs(width) % 16 + 1), wanted);
	snprintf(fixed, sizeof(fixed), "%" PRIu64 ".%03" PRIu64, value / 1000, value % 1000);
	snprintf(wanted, sizeof(wanted), "%*s", width, fixed);
	WRITES(out_fixed(&out, value, 3, width), wanted);
}

TEST(numbers_match_printf)
{
	for (uint64_t ten = 1, i = 0; i < 20; i++, ten *= 10) {
		check_number(ten - 1, 0);
		check_number(ten, 0);
	}
	check_number(UINT64_MAX, 0);
	check_number(1ULL << 63, 0);
	for (int round = 0; round < 1000; round++)
		check_number(unit_random() >> unit_random() % 64, (int)(unit_random() % 51) - 25);
}

TEST(doubles_read_back)
{
	for (int round = 0; round < 1000; round++) {
		uint64_t bits = unit_random();
		double value;

		memcpy(&value, &bits, sizeof(value));
		out_memory(&out);
		out_double(&out, value);
		ck_assert(isnan(value) || strtod(out_string(&out), NULL) == value);
		out_close(&out);
	}
	WRITES(out_double(&out, 0.1), "0.1");
	WRITES(out_json_double(&out, NAN), "null");
}

TEST(units_round_to_three_figures)
{
	ck_assert_str_eq(DURATION(999), "999 ns");
	ck_assert_str_eq(DURATION(9996), "10.0 us");
	ck_assert_str_eq(DURATION(999600), "1.00 ms");
	ck_assert_str_eq(BYTESIZE(4 << 20), "4.00 MiB");
	ck_assert_str_eq(COUNT(1002003), "1,002,003");
}

TEST(text_stays_text)
{
	const char *text = "a\"<\\&\n\x1b\xc2\x9b\xff\xe2\x80\xae\xe2\x80\xac\u00e9";

	WRITES(out_text(&out, text), "a\"<\\&\\n\\x1b\\u009b\\xff\\u202e\\u202c\u00e9");
	WRITES(out_json(&out, text), "\"a\\\"<\\\\&\\n\\u001b\\u009b\\ufffd\\u202e\\u202c\u00e9\"");
	WRITES(out_html(&out, text), "a&quot;&lt;\\&amp;\\n\\x1b\\u009b\\xff\\u202e\\u202c\u00e9");
	WRITES(out_dot(&out, "\"\\N&\n"), "\\\"\\\\N&amp;\\\\n");
	WRITES(out_text_pad(&out, "\u65e5\t", 6), "  \u65e5\\t");
	WRITES(out_text_pad(&out, "\u00e9", -3), "\u00e9  ");
}

TEST(any_bytes_become_clean_utf8)
{
	static const char bytes[] =
		"\0\x1b\x7f\x80\x90\x9b\xa0\xae\xbf\xc0\xc2\xe0\xe2\xed\xf0\xf4z";

	ck_assert_ptr_nonnull(setlocale(LC_CTYPE, "C.UTF-8"));
	for (int round = 0; round < 20000; round++) {
		wchar_t wide[128];
		char text[6];
		bool clean;

		for (size_t i = 0; i < sizeof(text); i++)
			text[i] = bytes[unit_random() % (sizeof(bytes) - 1)];
		out_memory(&out);
		out_text_n(&out, text, sizeof(text));
		out_json_n(&out, text, sizeof(text));
		clean = strlen(out_string(&out)) == out_size(&out) &&
			mbstowcs(wide, out.data, 128) != (size_t)-1;
		for (const wchar_t *c = wide; clean && *c; c++)
			clean = *c >= 0x20 && (*c < 0x7f || *c > 0x9f) && *c != 0x202e &&
				*c <= 0x10ffff;
		if (!clean)
			ck_abort_msg("round %d gave %s", round, out.data);
		out_close(&out);
	}
}

TEST(a_full_disk_fails_and_a_closed_pipe_does_not)
{
	int ends[2];

	out_open(&out, open("/dev/full", O_WRONLY), "/dev/full");
	out_repeat(&out, 'x', 200000);
	ck_assert(!out_flush(&out));
	ck_assert_int_eq(out.error, ENOSPC);
	ck_assert_int_eq(out_close(&out), 1);

	signal(SIGPIPE, SIG_IGN);
	ck_assert(!pipe(ends) && !close(ends[0]));
	out_open(&out, ends[1], "a pipe");
	out_printf(&out, "%100000d", 1);
	ck_assert_uint_eq(out_offset(&out), 100000);
	ck_assert(!out_flush(&out));
	ck_assert_int_eq(out_close(&out), 0);
}

static void check_nested(size_t size, const char *head)
{
	size_t mark;

	out_memory(&out);
	mark = proto_begin(&out, 3);
	out_repeat(&out, 'x', size);
	proto_end(&out, mark);
	ck_assert_mem_eq(out.data, head, strlen(head));
	ck_assert_uint_eq(strspn(out_string(&out) + strlen(head), "x"), size);
	out_close(&out);
}

TEST(nested_messages_get_their_lengths)
{
	check_nested(127, "\x1a\x7f");
	check_nested(128, "\x1a\x80\x01");
	check_nested(16383, "\x1a\xff\x7f");
	check_nested(16384, "\x1a\x80\x80\x01");
	WRITES(proto_uint(&out, 1, 150), "\x08\x96\x01");
	WRITES(proto_uint(&out, 16, -2), "\x80\x01\xfe\xff\xff\xff\xff\xff\xff\xff\xff\x01");
}
