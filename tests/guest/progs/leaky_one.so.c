// SPDX-License-Identifier: MIT
/* A plug-in for leaky. */
#include <stdlib.h>

void leak(void);
void *volatile kept;

void leak(void)
{
	kept = malloc(111);
}
