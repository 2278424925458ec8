// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Uses the allocator in each of its ways, and counts what the hooks were told. A kernel can keep
 * every prototype, and still send some of its calls past them; a missed free is then a false leak.
 */
#include "memory_test.h"

#include <linux/rcupdate.h>
#include <linux/sched.h>

#include "compat/slab.h"
#include "failure.h"

#define BLOCKS 8
/* A test sees the allocations of its own thread, which are more than its blocks only by accident. */
#define MAX_SEEN 64

struct block {
	struct rcu_head rcu;
};

bool etap_testing_memory __read_mostly;

/* One test runs at a time, under etap_lock. */
static const struct task_struct *tester;
static void *blocks[BLOCKS];
static const void *allocated[MAX_SEEN];
static unsigned int nr_allocated;
static unsigned long freed_blocks; /* a bit for each; any CPU may free one */

void etap_memory_test_saw(const void *block, bool freed)
{
	unsigned int i;

	for (i = 0; freed && i < BLOCKS; i++)
		if (block == READ_ONCE(blocks[i]))
			set_bit(i, &freed_blocks);
	if (!freed && in_task() && current == READ_ONCE(tester) && nr_allocated < MAX_SEEN)
		allocated[nr_allocated++] = block;
}

static void begin(void)
{
	memset(blocks, 0, sizeof(blocks));
	nr_allocated = 0;
	freed_blocks = 0;
	WRITE_ONCE(tester, current);
	WRITE_ONCE(etap_testing_memory, true);
}

static bool was_allocated(const void *block)
{
	unsigned int i;

	for (i = 0; i < nr_allocated; i++)
		if (allocated[i] == block)
			return true;
	return false;
}

/* Ends a test of the first count blocks. */
static int judge(const char *function, unsigned int count, bool freeing)
{
	unsigned int i, seen = 0;

	barrier(); /* The compiler takes the allocator to leave this file's variables alone. */
	WRITE_ONCE(etap_testing_memory, false);
	if (!blocks[0])
		return -ENOMEM;
	for (i = 0; i < count; i++)
		seen += freeing ? test_bit(i, &freed_blocks) : was_allocated(blocks[i]);
	return seen == count ? 0 :
			       etap_failure("the hooks saw %u of %u blocks that passed %s()", seen,
					    count, function);
}

static int try_kmalloc(bool freeing)
{
	begin();
	WRITE_ONCE(blocks[0], kmalloc(sizeof(struct block), GFP_KERNEL));
	kfree(blocks[0]);
	return judge(freeing ? "kfree" : "kmalloc", 1, freeing);
}

/* A cache with a constructor is merged with no other. */
static void construct_nothing(void *block)
{
}

static struct kmem_cache *make_pool(void)
{
	return kmem_cache_create("etap_test", sizeof(struct block), 0, 0, construct_nothing);
}

/* Where there are sheaves, destroying a cache waits for its blocks that kfree_rcu() was given. */
static int try_kfree_rcu(void)
{
	struct kmem_cache *pool = make_pool();
	struct block *block = pool ? kmem_cache_alloc(pool, GFP_KERNEL) : NULL;

	begin();
	WRITE_ONCE(blocks[0], block);
	kfree_rcu(block, rcu);
	kmem_cache_destroy(pool);
	return judge("kfree_rcu", 1, true);
}

static int try_single(struct kmem_cache *pool, bool freeing)
{
	begin();
	WRITE_ONCE(blocks[0], kmem_cache_alloc(pool, GFP_KERNEL));
	if (blocks[0])
		kmem_cache_free(pool, blocks[0]);
	return judge(freeing ? "kmem_cache_free" : "kmem_cache_alloc", 1, freeing);
}

static int try_bulk(struct kmem_cache *pool, bool freeing)
{
	void *bulk[BLOCKS];

	begin();
	if (kmem_cache_alloc_bulk(pool, GFP_KERNEL, BLOCKS, bulk)) {
		/* Freeing overwrites the array. */
		memcpy(blocks, bulk, sizeof(blocks));
		kmem_cache_free_bulk(pool, BLOCKS, bulk);
	}
	return judge(freeing ? "kmem_cache_free_bulk" : "kmem_cache_alloc_bulk", BLOCKS, freeing);
}

static int try_pool(bool freeing)
{
	struct kmem_cache *pool = make_pool();
	int error;

	if (!pool)
		return -ENOMEM;
	error = try_single(pool, freeing);
	/* A kernel without return probes gets no bulk allocations, which attaching them has noted. */
	if (!error && (freeing || IS_ENABLED(CONFIG_KRETPROBES)))
		error = try_bulk(pool, freeing);
	kmem_cache_destroy(pool);
	return error;
}

#define DEFINE_TEST(name, trial)                        \
	int etap_test_##name(void)                      \
	{                                               \
		static bool passed;                     \
		const int error = passed ? 0 : (trial); \
                                                        \
		passed = !error;                        \
		return error;                           \
	}

DEFINE_TEST(kmalloc, try_kmalloc(false))
/* Without sheaves, kfree_rcu() ends in a bulk free some seconds later, and nothing can wait for it. */
DEFINE_TEST(kfree, try_kmalloc(true) ?: (ETAP_HAS_SHEAVES ? try_kfree_rcu() : 0))
DEFINE_TEST(pool_alloc, try_pool(false))
DEFINE_TEST(pool_free, try_pool(true))
