/* SPDX-License-Identifier: MIT */
/* What libFuzzer calls in a target, and how a target reports a broken rule. */
#ifndef TESTS_FUZZ_TARGET_H
#define TESTS_FUZZ_TARGET_H

#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t room, unsigned int seed);
size_t LLVMFuzzerCustomCrossOver(const uint8_t *first, size_t first_size, const uint8_t *second,
				 size_t second_size, uint8_t *data, size_t room, unsigned int seed);

/* @fault is NULL if all is well. */
static inline int target_verdict(const char *what, const char *fault)
{
	if (!fault)
		return 0;
	printf("FAULT: %s: %s\n", what, fault);
	fflush(stdout);
	abort();
}

#endif
