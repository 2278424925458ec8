// SPDX-License-Identifier: MIT
/*
 * Records every kind of field, span and counter, then events with seeded random contents, which it
 * also prints.
 * Also: 32
 */
#include <etap.h>
#include <mach/etap.h>

#include "expect.h"

static int scoped(int early)
{
	ETAP_SCOPE("scope");

	if (early)
		return 1;
	ETAP_COUNTER("depth", -3);
	return 0;
}

static void random_contents(unsigned int seed)
{
	static char text[2][6000];

	for (int round = 0; round < 200; round++) {
		const size_t size = (size_t)rand_r(&seed) % (ETAP_DATA_SIZE + 1);

		for (int i = 0; i < 2; i++) {
			const int length = rand_r(&seed) % (round % 8 ? 40 : 5000);

			for (int at = 0; at < length; at++)
				text[i][at] = (char)('a' + rand_r(&seed) % 26);
			text[i][length] = 0;
		}
		ETAP_EVENT("texts", ETAP_STR("a", text[0]), ETAP_U64("round", round),
			   ETAP_STR("b", text[1]));
		EXPECT_EQUAL(etap_probe(-round, size, text[0]), KERN_SUCCESS);
		printf("%s,%s,", text[0], text[1]);
		for (size_t at = 0; at < size; at++)
			printf("%02x", text[0][at]);
		putchar('\n');
	}
}

int main(int argc, char **argv)
{
	const uint64_t words[] = { 1, UINT64_MAX };

	EXPECT_EQUAL(argc, 2);
	errno = EDOM;
	ETAP_EVENT("bare");
	EXPECT_EQUAL(errno, EDOM);
	for (int twice = 0; twice < 2; twice++) {
		ETAP_EVENT("one", ETAP_U64("a", UINT64_MAX));
		ETAP_EVENT("three", ETAP_I64("a", INT64_MIN), ETAP_F64("b", -1.5),
			   ETAP_U64("c", 3));
		ETAP_EVENT("five", ETAP_U64("a", 1), ETAP_U64("b", 2), ETAP_U64("c", 3),
			   ETAP_U64("d", 4), ETAP_U64("e", 5));
	}
	ETAP_EVENT("slices", ETAP_STR("null", NULL), ETAP_STRN("part", "abcdef", 3),
		   ETAP_BYTES("bytes", "\0\377", 2), ETAP_WORDS("words", words, 2));
	ETAP_COUNTER_F64("load", 0.25);
	ETAP_BEGIN("outer");
	ETAP_BEGIN("forgotten");
	scoped(1);
	ETAP_END("outer");
	scoped(0);
	random_contents((unsigned int)strtoul(argv[1], NULL, 10));
	return 0;
}
