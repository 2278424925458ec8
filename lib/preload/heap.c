// SPDX-License-Identifier: MIT
/*
 * The malloc family. A block is recorded after it is allocated and before it is freed, so the
 * records of one address are in order even when threads take turns with it.
 */
#include <dlfcn.h>
#include <errno.h>
#include <gnu/libc-version.h>
#include <link.h>
#include <malloc.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "preload/blocks.h"

SITE(malloc_site, "heap", "malloc", { "ptr", ETAP_ARG_HEX }, { "bytes", ETAP_ARG_U64 },
     { "stack", ETAP_ARG_HEX });
SITE(free_site, "heap", "free", { "ptr", ETAP_ARG_HEX });
/* realloc() gives its block up first. Then comes heap.malloc, or heap.kept if it failed. */
SITE(realloc_site, "heap", "realloc", { "ptr", ETAP_ARG_HEX });
SITE(kept_site, "heap", "kept", { "ptr", ETAP_ARG_HEX });

static struct {
	void *(*malloc)(size_t size);
	void *(*calloc)(size_t count, size_t size);
	void *(*realloc)(void *old, size_t size);
	void (*free)(void *pointer);
	void *(*memalign)(size_t alignment, size_t size);
	void *(*aligned_alloc)(size_t alignment, size_t size);
	int (*posix_memalign)(void **pointer, size_t alignment, size_t size);
	void *(*valloc)(size_t size);
	void *(*pvalloc)(size_t size);
} next;
static bool ready;
static void (*diverted)(void *pointer);

#define RESOLVE(name) (next.name = next_symbol(#name))

void heap_resolve(void)
{
	if (__atomic_load_n(&ready, __ATOMIC_ACQUIRE) || self.resolving || diverted)
		return;
	RESOLVE(malloc);
	RESOLVE(calloc);
	RESOLVE(realloc);
	RESOLVE(free);
	RESOLVE(memalign);
	RESOLVE(aligned_alloc);
	RESOLVE(posix_memalign);
	RESOLVE(valloc);
	RESOLVE(pvalloc);
	/* A sanitizer starts before libc does, which sets environ. */
	if (!environ && !heap_is_libcs())
		__atomic_fetch_or(&silence, SILENT_TOO_EARLY, __ATOMIC_RELAXED);
	sandbox_note_inherited();
	/* Without the module or a capture, this says no, and costs no memory. */
	if (!silence && heap_is_libcs() && !etap_site_bind(&malloc_site) &&
	    may_record(&malloc_site))
		blocks_start(next_symbol("malloc_usable_size"));
	__atomic_store_n(&ready, true, __ATOMIC_RELEASE);
}

const void *heap_allocator(void)
{
	return next.malloc;
}

bool heap_is_libcs(void)
{
	return same_object(next.malloc, gnu_get_libc_version());
}

bool heap_has_unseen_part(void)
{
	struct mallinfo2 (*libcs_usage)(void);

	/* A second namespace, from dlmopen(), has a libc of its own, and nothing preloaded. */
	if (_r_debug.r_version > 1)
		return true;
	if (heap_is_libcs())
		return false;
	/* Beside another allocator, plug-ins opened with RTLD_DEEPBIND still get libc's. */
	libcs_usage = dlvsym(RTLD_NEXT, "mallinfo2", "GLIBC_2.33");
	return same_object(libcs_usage, gnu_get_libc_version()) &&
	       (libcs_usage().arena || libcs_usage().hblkhd);
}

void heap_divert(void (*sink)(void *pointer))
{
	diverted = sink;
	ready = false;
}

INLINE bool is_ready(void)
{
	if (likely(__atomic_load_n(&ready, __ATOMIC_ACQUIRE)))
		return true;
	heap_resolve();
	return __atomic_load_n(&ready, __ATOMIC_ACQUIRE);
}

INLINE bool wanted(struct etap_site *site)
{
	return may_record(site) && !self.busy && !self.allocating;
}

bool heap_wanted(void)
{
	return wanted(&malloc_site) || wanted(&free_site);
}

void heap_note_block(const void *pointer, size_t size, void *const *frame)
{
	if (!pointer || !wanted(&malloc_site))
		return;
	self.busy = true;
	blocks_add(pointer, size);
	etap_site_emit4(&malloc_site, (uintptr_t)pointer, size,
			stack_id(&heap_describer, frame, NULL), 0);
	pace_count(24);
	pace(&malloc_site);
	self.busy = false;
}

INLINE void note_pointer(struct etap_site *site, const void *pointer)
{
	if (!pointer || !wanted(site))
		return;
	self.busy = true;
#ifdef __x86_64__
	/* Else the clock might be read before the pointer arrives from the thread that made it. */
	__builtin_ia32_lfence();
#endif
	etap_site_emit2(site, (uintptr_t)pointer, 0);
	pace_count(8);
	pace(site);
	self.busy = false;
}

void heap_note_free(const void *pointer)
{
	note_pointer(&free_site, pointer);
}

/* The body of a hook: only there is the frame that of the program's call. */
#define ALLOCATE(alignment, size, call)                                   \
	do {                                                              \
		void *block;                                              \
                                                                          \
		if (!is_ready())                                          \
			return spare_alloc(alignment, size);              \
		if (!wanted(&malloc_site))                                \
			return call;                                      \
		self.allocating = true;                                   \
		block = call;                                             \
		self.allocating = false;                                  \
		heap_note_block(block, size, __builtin_frame_address(0)); \
		return block;                                             \
	} while (0)

static size_t product(size_t count, size_t size)
{
	size_t bytes;

	return __builtin_mul_overflow(count, size, &bytes) ? SIZE_MAX : bytes;
}

HOOK void *malloc(size_t size)
{
	self.probing = false;
	ALLOCATE(0, size, next.malloc(size));
}

HOOK void *calloc(size_t count, size_t size)
{
	ALLOCATE(0, product(count, size), next.calloc(count, size));
}

HOOK void *memalign(size_t alignment, size_t size)
{
	ALLOCATE(alignment, size, next.memalign(alignment, size));
}

HOOK void *aligned_alloc(size_t alignment, size_t size)
{
	ALLOCATE(alignment, size, next.aligned_alloc(alignment, size));
}

HOOK void *valloc(size_t size)
{
	ALLOCATE(4096, size, next.valloc(size));
}

HOOK void *pvalloc(size_t size)
{
	ALLOCATE(4096, size, next.pvalloc(size));
}

HOOK int posix_memalign(void **pointer, size_t alignment, size_t size)
{
	int error;

	if (!is_ready())
		return (*pointer = spare_alloc(alignment, size)) ? 0 : ENOMEM;
	if (!wanted(&malloc_site))
		return next.posix_memalign(pointer, alignment, size);
	self.allocating = true;
	error = next.posix_memalign(pointer, alignment, size);
	self.allocating = false;
	if (!error)
		heap_note_block(*pointer, size, __builtin_frame_address(0));
	return error;
}

HOOK void free(void *pointer)
{
	/* The loader frees memory after it has unmapped a library, whoever asked it to. */
	if (unlikely(_r_debug.r_state == RT_DELETE))
		stack_new_space(true);
	if (!pointer || spare_owns(pointer))
		return;
	blocks_remove(pointer);
	if (likely(is_ready())) {
		note_pointer(&free_site, pointer);
		next.free(pointer);
	} else if (diverted) {
		diverted(pointer);
	}
}

static void *move_spare(void *old, size_t size)
{
	void *block;

	if (old && !spare_owns(old))
		return NULL;
	block = is_ready() ? next.malloc(size) : spare_alloc(0, size);
	if (block && old)
		memcpy(block, old, size < spare_size(old) ? size : spare_size(old));
	return block;
}

static void *resize(void *old, size_t size, void *const *frame)
{
	const bool nested = self.allocating;
	size_t old_size;
	void *block;

	if (!is_ready() || spare_owns(old))
		return move_spare(old, size);
	note_pointer(&realloc_site, old);
	old_size = blocks_size(old);
	blocks_remove(old);
	self.allocating = true;
	block = next.realloc(old, size);
	self.allocating = nested;
	if (block) {
		heap_note_block(block, size, frame);
	} else if (size && old) {
		blocks_add(old, old_size);
		note_pointer(&kept_site, old);
	}
	return block;
}

HOOK void *realloc(void *old, size_t size)
{
	return resize(old, size, __builtin_frame_address(0));
}

HOOK void *reallocarray(void *old, size_t count, size_t size)
{
	return resize(old, product(count, size), __builtin_frame_address(0));
}
