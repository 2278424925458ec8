// SPDX-License-Identifier: MIT
/* Allocation that succeeds or ends the program. */
#include "util/alloc.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "util/cli.h"

void out_of_memory(void)
{
	cli_die("out of memory");
}

static void *checked(void *memory)
{
	if (!memory)
		out_of_memory();
	return memory;
}

void *xmalloc(size_t size)
{
	return checked(malloc(size ?: 1));
}

void *xcalloc(size_t count, size_t size)
{
	return checked(calloc(count ?: 1, size ?: 1));
}

void *xrealloc(void *old, size_t size)
{
	return xreallocarray(old, 1, size);
}

void *xreallocarray(void *old, size_t count, size_t size)
{
	return checked(reallocarray(old, count ?: 1, size ?: 1));
}

char *xstrdup(const char *text)
{
	return checked(strdup(text));
}

char *xstrndup(const char *text, size_t size)
{
	return checked(strndup(text, size));
}

char *xasprintf(const char *format, ...)
{
	va_list args;
	char *text;
	int size;

	va_start(args, format);
	size = vasprintf(&text, format, args);
	va_end(args);
	return checked(size < 0 ? NULL : text);
}

void *xgrow(void *array, size_t *capacity, size_t count, size_t size)
{
	size_t wanted = *capacity ? *capacity * 2 : 4;

	if (wanted < count)
		wanted = count;
	array = xreallocarray(array, wanted, size);
	memset((char *)array + *capacity * size, 0, (wanted - *capacity) * size);
	*capacity = wanted;
	return array;
}
