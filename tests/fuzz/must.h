/* SPDX-License-Identifier: MIT */
/* An assertion whose condition is always evaluated. */
#ifndef TESTS_FUZZ_MUST_H
#define TESTS_FUZZ_MUST_H

#include <stdio.h>
#include <stdlib.h>

#define must(condition)                                                                \
	do {                                                                           \
		if (!(condition)) {                                                    \
			printf("%s:%d: not so: %s\n", __FILE__, __LINE__, #condition); \
			fflush(stdout);                                                \
			abort();                                                       \
		}                                                                      \
	} while (0)

#endif
