// SPDX-License-Identifier: GPL-2.0 OR MIT
/* mem.malloc, mem.free, mem.pool_alloc and mem.pool_free: kmalloc and the slab caches. */
#include <linux/hash.h>
#include <linux/slab.h>
#include <linux/stacktrace.h>
#include <linux/uaccess.h>
#include <trace/events/kmem.h>

#include "compat/slab.h"
#include "memory_test.h"
#include "parts.h"
#include "points.h"
#include "returns.h"
#include "texts.h"

/* The most frames between this file and the caller of an allocator. */
#define INNER_FRAMES 8
#define SAMPLE_CACHE "etap_sample"
#define MAX_NAME_WORD 32
#define ANSWER_BITS 8

struct alloc_record {
	struct etap_ev_alloc fixed;
	unsigned long frames[ETAP_MAX_KERNEL_STACK + INNER_FRAMES];
};

/* Which word of the private struct kmem_cache points to its name; 0 until it is known. */
static unsigned int name_word;

static const char *cache_name(const struct kmem_cache *cache)
{
	return cache ? ((const char *const *)cache)[name_word] : NULL;
}

static size_t object_size(const struct kmem_cache *cache)
{
	return cache ? kmem_cache_size((struct kmem_cache *)cache) : 0;
}

static noinline void record_with_stack(u16 event, const struct etap_ev_alloc *fixed)
{
	struct alloc_record record;
	unsigned int count, first = 0;

	count = stack_trace_save(record.frames, ARRAY_SIZE(record.frames), 0);
	while (first < count && record.frames[first] != fixed->site)
		first++;
	if (first == count) {
		first = 0;
		count = 1;
		record.frames[0] = fixed->site;
	}
	count = min_t(unsigned int, count - first, ETAP_MAX_KERNEL_STACK);
	memmove(record.frames, record.frames + first, count * sizeof(record.frames[0]));
	record.fixed = *fixed;
	record.fixed.stack.length = count * sizeof(record.frames[0]);
	etap_emit(event, &record, sizeof(record.fixed) + record.fixed.stack.length);
}

/* In both, cache is NULL for kmalloc. */
static void allocated(const void *ptr, size_t size, unsigned long site,
		      const struct kmem_cache *cache)
{
	const enum etap_point point = cache ? ETAP_POINT_MP_ALLOC : ETAP_POINT_MALLOC;
	const u16 event = cache ? ETAP_EV_MEM_POOL_ALLOC : ETAP_EV_MEM_MALLOC;
	struct etap_ev_alloc payload = {
		.ptr = (unsigned long)ptr,
		.site = site,
		.bytes = size,
		.stack.offset = sizeof(payload),
	};

	if (ZERO_OR_NULL_PTR(ptr))
		return;
	etap_memory_seen(ptr, false);
	if (etap_point_live(point) && !etap_point_memory(point, ptr, size, site, cache_name(cache)))
		return;
	if (cache && etap_on(event))
		payload.pool = etap_text_key(ETAP_NAME_POOL, cache_name(cache));
	etap_total(event, size, .object = payload.pool, .site = cache ? 0 : site);
	if (!etap_wanted(event))
		return;
	if (etap_on(ETAP_EV_STACK_MEMORY))
		record_with_stack(event, &payload);
	else
		etap_emit(event, &payload, sizeof(payload));
}

static void freed(const void *ptr, unsigned long site, const struct kmem_cache *cache)
{
	const enum etap_point point = cache ? ETAP_POINT_MP_FREE : ETAP_POINT_FREE;
	const u16 event = cache ? ETAP_EV_MEM_POOL_FREE : ETAP_EV_MEM_FREE;
	struct etap_ev_free payload = { .ptr = (unsigned long)ptr, .site = site };

	if (ZERO_OR_NULL_PTR(ptr))
		return;
	etap_memory_seen(ptr, true);
	if (etap_point_live(point) &&
	    !etap_point_memory(point, ptr, object_size(cache), site, cache_name(cache)))
		return;
	if (cache && etap_on(event))
		payload.pool = etap_text_key(ETAP_NAME_POOL, cache_name(cache));
	etap_total(event, ETAP_NO_VALUE, .object = payload.pool, .site = cache ? 0 : site);
	etap_record(event, &payload, sizeof(payload));
}

/*
 * Some kernels report a large allocation twice: first with a site inside the allocator. Naming a
 * site is slow, so the answers are kept: the site itself, or its complement if it is inside.
 */
static noinline bool is_inside_allocator(unsigned long site)
{
	static unsigned long answers[1 << ANSWER_BITS];
	unsigned long *slot = &answers[hash_long(site, ANSWER_BITS)];
	unsigned long answer = READ_ONCE(*slot);
	char name[16];

	if (answer != site && answer != ~site) {
		snprintf(name, sizeof(name), "%ps", (void *)site);
		answer = strstarts(name, "__kmalloc") || strstarts(name, "__do_kmalloc") ? ~site :
											   site;
		WRITE_ONCE(*slot, answer);
	}
	return answer != site;
}

static void on_kmalloc(void *unused, unsigned long site, const void *ptr, size_t asked,
		       size_t given, gfp_t flags, int node)
{
	if (likely(asked <= KMALLOC_MAX_CACHE_SIZE) || !is_inside_allocator(site))
		allocated(ptr, asked, site, NULL);
}

static void on_kfree(void *unused, unsigned long site, const void *ptr)
{
	freed(ptr, site, NULL);
}

static void on_cache_alloc(void *unused, unsigned long site, const void *ptr,
			   struct kmem_cache *cache, gfp_t flags, int node)
{
	allocated(ptr, object_size(cache), site, cache);
}

static void on_cache_free(void *unused, unsigned long site, const void *ptr,
			  const struct kmem_cache *cache)
{
	freed(ptr, site, cache);
}

/* Bulk calls pass no tracepoint. Unless a sheaf took it, kfree_rcu() ends here, with no cache. */
ETAP_DEFINE_ENTRY(on_bulk_free)
{
	const struct kmem_cache *cache = (const void *)etap_arg(regs, 0);
	void *const *objects = (void *const *)etap_arg(regs, 2);
	const size_t count = etap_arg(regs, 1);
	size_t i;

	/* It may be attached for kfree() alone, before names can be read. */
	for (i = 0; i < count && (!cache || READ_ONCE(name_word)); i++)
		freed(objects[i], caller, cache);
}

static bool enter_bulk_alloc(const struct etap_return *self, struct pt_regs *regs,
			     union etap_carried *carried)
{
	carried->blocks.cache = (void *)regs_get_kernel_argument(regs, 0);
	carried->blocks.count = regs_get_kernel_argument(regs, 2);
	carried->blocks.address = (void *)regs_get_kernel_argument(regs, 3);
	return true;
}

static void leave_bulk_alloc(const struct etap_return *self, long result, unsigned long caller,
			     union etap_carried *carried)
{
	const struct kmem_cache *cache = carried->blocks.cache;
	void *const *objects = carried->blocks.address;
	const bool given = ETAP_BULK_GIVES_BOOL ? (u8)result : (int)result;
	size_t i;

	for (i = 0; given && i < carried->blocks.count; i++)
		allocated(objects[i], object_size(cache), caller, cache);
}

#define BULK_ALLOC(name)                                                          \
	(ETAP_BULK_GIVES_BOOL ? name "(kmem_cache *, _, long, void **) -> bool" : \
				name "(kmem_cache *, _, long, void **) -> int")

static struct etap_return bulk_alloc = {
	.functions = { BULK_ALLOC("kmem_cache_alloc_bulk_noprof"),
		       BULK_ALLOC("kmem_cache_alloc_bulk") },
	.enter = enter_bulk_alloc,
	.leave = leave_bulk_alloc,
	.event = ETAP_EV_MEM_POOL_ALLOC,
};

static int attach_bulk_alloc(void)
{
	return etap_returns_attach(&bulk_alloc, 1, 0);
}

static void detach_bulk_alloc(void)
{
	etap_returns_detach(&bulk_alloc, 1, 0);
}

static bool enter_sheaf_free(const struct etap_return *self, struct pt_regs *regs,
			     union etap_carried *carried)
{
	carried->blocks.address = (void *)regs_get_kernel_argument(regs, 1);
	return true;
}

/* A block that no sheaf took goes the old way, and is reported there. */
static void leave_sheaf_free(const struct etap_return *self, long result, unsigned long caller,
			     union etap_carried *carried)
{
	if ((u8)result)
		freed(carried->blocks.address, caller, NULL);
}

static struct etap_return sheaf_free = {
	.functions = { "__kfree_rcu_sheaf(_, void *) -> bool" },
	.enter = enter_sheaf_free,
	.leave = leave_sheaf_free,
	.event = ETAP_EV_MEM_FREE,
};

static int attach_sheaf_free(void)
{
	return etap_returns_attach(&sheaf_free, 1, 0);
}

static void detach_sheaf_free(void)
{
	etap_returns_detach(&sheaf_free, 1, 0);
}

/* A cache with a constructor is never merged into one of another name. */
static void construct_nothing(void *object)
{
}

static bool points_to_sample_name(const char *const *word)
{
	char text[sizeof(SAMPLE_CACHE)];
	const char *pointer;

	return !get_kernel_nofault(pointer, word) && virt_addr_valid(pointer) &&
	       !copy_from_kernel_nofault(text, pointer, sizeof(text)) &&
	       !memcmp(text, SAMPLE_CACHE, sizeof(text));
}

static int learn_names(void)
{
	struct kmem_cache *sample;
	unsigned int word;
	int error = etap_texts_prepare();

	if (error || name_word)
		return error;
	sample = kmem_cache_create(SAMPLE_CACHE, sizeof(long), 0, 0, construct_nothing);
	if (!sample)
		return -ENOMEM;
	for (word = 1; word < MAX_NAME_WORD && !name_word; word++)
		if (points_to_sample_name((const char *const *)sample + word))
			WRITE_ONCE(name_word, word);
	kmem_cache_destroy(sample);
	return name_word ? 0 : -EOPNOTSUPP;
}

static struct etap_hook single_kfree = { ETAP_TRACEPOINT(kfree, on_kfree) };
static struct etap_hook cache_alloc = { ETAP_TRACEPOINT(kmem_cache_alloc, on_cache_alloc) };
static struct etap_hook cache_free = { ETAP_TRACEPOINT(kmem_cache_free, on_cache_free) };
static struct etap_hook bulk_frees = { ETAP_FUNCTION(
	on_bulk_free, "kmem_cache_free_bulk(kmem_cache *, long, void **)") };
static struct etap_hook bulk_allocs = {
	.parts = ETAP_HOOKS(NULL),
	.prepare = attach_bulk_alloc,
	.finish = detach_bulk_alloc,
	.optional = true,
};
static struct etap_hook sheaf_frees = {
	.parts = ETAP_HOOKS(NULL),
	.prepare = attach_sheaf_free,
	.finish = detach_sheaf_free,
};

struct etap_hook etap_malloc_source = {
	ETAP_TRACEPOINT(kmalloc, on_kmalloc),
	.verify = etap_test_kmalloc,
};
struct etap_hook etap_free_source = {
	.parts = ETAP_HOOKS(&single_kfree, &bulk_frees, ETAP_HAS_SHEAVES ? &sheaf_frees : NULL),
	.verify = etap_test_kfree,
};
struct etap_hook etap_pool_alloc_source = {
	.prepare = learn_names,
	.parts = ETAP_HOOKS(&cache_alloc, &bulk_allocs),
	.verify = etap_test_pool_alloc,
};
struct etap_hook etap_pool_free_source = {
	.prepare = learn_names,
	.parts = ETAP_HOOKS(&cache_free, &bulk_frees),
	.verify = etap_test_pool_free,
};

static const struct etap_event events[] = {
	{ .id = ETAP_EV_MEM_MALLOC, .hooks = ETAP_HOOKS(&etap_malloc_source) },
	{ .id = ETAP_EV_MEM_FREE, .hooks = ETAP_HOOKS(&etap_free_source) },
	{ .id = ETAP_EV_MEM_POOL_ALLOC, .hooks = ETAP_HOOKS(&etap_pool_alloc_source) },
	{ .id = ETAP_EV_MEM_POOL_FREE, .hooks = ETAP_HOOKS(&etap_pool_free_source) },
	{ .id = ETAP_EV_STACK_MEMORY },
};

int etap_memory_init(void)
{
	return etap_events_register(events, ARRAY_SIZE(events));
}
