// SPDX-License-Identifier: MIT
/* Frees its host's block, and keeps one of its own. */
#include <stdlib.h>

void swap(void *block);

static void *volatile kept;

void swap(void *block)
{
	free(block);
	kept = malloc(777);
}
