// SPDX-License-Identifier: MIT
/* Finds the functions that the hooks hide, and serves allocations until they are found. */
#include <dlfcn.h>
#include <errno.h>

#include "preload/preload.h"
#include "preload/unwind.h"

#define SPARE_SIZE (64 << 10)

__thread struct preload_thread self;

static _Alignas(16) char spare[SPARE_SIZE];
static size_t spare_used;

void *next_symbol(const char *name)
{
	const struct preload_thread before = self;
	const int error = errno;
	void *symbol;

	self.busy = self.resolving = true;
	symbol = dlsym(RTLD_NEXT, name);
	/* The program must not find our failure. The second call frees its text. */
	if (!symbol && dlerror())
		dlerror();
	self = before;
	errno = error;
	return symbol;
}

void *spare_alloc(size_t alignment, size_t size)
{
	size_t room, start;
	char *block;

	alignment = alignment > 16 ? alignment : 16;
	room = (size + alignment + 15) & ~15UL;
	if (size > SPARE_SIZE || alignment > SPARE_SIZE ||
	    (start = __atomic_fetch_add(&spare_used, room, __ATOMIC_RELAXED)) + room > SPARE_SIZE) {
		errno = ENOMEM;
		return NULL;
	}
	block = spare + start + alignment;
	block -= (uintptr_t)block % alignment;
	((size_t *)block)[-1] = size;
	return block;
}

bool spare_owns(const void *pointer)
{
	return (uintptr_t)pointer - (uintptr_t)spare <= SPARE_SIZE;
}

size_t spare_size(const void *pointer)
{
	return ((const size_t *)pointer)[-1];
}

bool same_object(const void *one, const void *other)
{
	struct object first, second;

	return object_find((uintptr_t)one, &first) && object_find((uintptr_t)other, &second) &&
	       first.headers == second.headers;
}
