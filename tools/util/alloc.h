/* SPDX-License-Identifier: MIT */
/* Allocation for the tools: it succeeds, or the program ends with a message. */
#ifndef ETAP_UTIL_ALLOC_H
#define ETAP_UTIL_ALLOC_H

#include <stddef.h>

#ifndef ARRAY_SIZE
#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#endif

_Noreturn void out_of_memory(void);

__attribute__((returns_nonnull)) void *xmalloc(size_t size);
__attribute__((returns_nonnull)) void *xcalloc(size_t count, size_t size);
/* libiberty's demangler calls this, and would otherwise link in its own xmalloc() too. */
__attribute__((returns_nonnull)) void *xrealloc(void *old, size_t size);
__attribute__((returns_nonnull)) void *xreallocarray(void *old, size_t count, size_t size);
__attribute__((returns_nonnull)) char *xstrdup(const char *text);
__attribute__((returns_nonnull)) char *xstrndup(const char *text, size_t size);
__attribute__((returns_nonnull, format(printf, 1, 2))) char *xasprintf(const char *format, ...);
__attribute__((returns_nonnull)) void *xgrow(void *array, size_t *capacity, size_t count,
					     size_t size);

/* Makes room for @count elements, by doubling. New ones are zero. @capacity is a size_t. */
#define GROW(array, capacity, count)                                                      \
	do {                                                                              \
		if ((size_t)(count) > (capacity))                                         \
			(array) = xgrow((array), &(capacity), (count), sizeof(*(array))); \
	} while (0)

#endif
