// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * When loaded, uses the allocator a known number of times. Its parameters then say what ETAP's hooks
 * were given. There are more threads than CPUs, so that a callback that can be preempted will be.
 */
#include <linux/completion.h>
#include <linux/delay.h>
#include <linux/kthread.h>
#include <linux/module.h>
#include <linux/slab.h>

#include <etap/sethook.h>

#define THREADS 6
#define ODD_SIZE 1237
#define POOL_SIZE 328
#define BULK 8
#define MAX_DEFERRED 256
#define PATIENCE (20 * HZ)

static unsigned int each, deferred;
module_param(each, uint, 0);
module_param(deferred, uint, 0);

static atomic_t mallocs, preemptible_mallocs, bulk_blocks, deferred_frees;
module_param_named(mallocs, mallocs.counter, int, 0444);
module_param_named(preemptible, preemptible_mallocs.counter, int, 0444);
module_param_named(bulk_blocks, bulk_blocks.counter, int, 0444);
module_param_named(deferred_frees, deferred_frees.counter, int, 0444);

static DECLARE_COMPLETION(finished);
static const struct task_struct *bulk_caller;
static void *blocks[BULK], *awaited[MAX_DEFERRED];

static void on_malloc(void *block, size_t size)
{
	if (size != ODD_SIZE)
		return;
	atomic_inc(&mallocs);
	if (preemptible())
		atomic_inc(&preemptible_mallocs);
}

static int allocate(void *unused)
{
	unsigned int i;

	for (i = 0; i < each; i++) {
		void *block = kmalloc(ODD_SIZE, GFP_KERNEL);

		barrier_data(block);
		kfree(block);
		cond_resched();
	}
	kthread_complete_and_exit(&finished, 0);
}

static int count_mallocs(void)
{
	const int error = etap_malloc_sethook(on_malloc);
	int i, started = 0;

	for (i = 0; !error && i < THREADS; i++)
		started += !IS_ERR(kthread_run(allocate, NULL, "hookcount"));
	while (started--)
		wait_for_completion(&finished);
	etap_malloc_sethook(NULL);
	return error;
}

/* kmemleak allocates for each block too, so only the bulk's own are counted. */
static void on_pool_alloc(void *block)
{
	int i;

	for (i = 0; i < BULK; i++)
		if (in_task() && current == READ_ONCE(bulk_caller) && block == blocks[i])
			atomic_inc(&bulk_blocks);
}

/* A cache with a constructor is merged with no other. */
static void construct(void *block)
{
}

static int count_bulk(void)
{
	struct kmem_cache *pool = kmem_cache_create("hookcount", POOL_SIZE, 0, 0, construct);
	int error = pool ? etap_mp_alloc_sethook(on_pool_alloc) : -ENOMEM;

	if (!error) {
		WRITE_ONCE(bulk_caller, current);
		error = kmem_cache_alloc_bulk(pool, GFP_KERNEL, BULK, blocks) ? 0 : -ENOMEM;
		WRITE_ONCE(bulk_caller, NULL);
		if (!error)
			kmem_cache_free_bulk(pool, BULK, blocks);
	}
	etap_mp_alloc_sethook(NULL);
	kmem_cache_destroy(pool);
	return error;
}

static void on_free(void *block)
{
	unsigned int i;

	for (i = 0; i < deferred; i++)
		if (READ_ONCE(awaited[i]) == block && xchg(&awaited[i], NULL))
			atomic_inc(&deferred_frees);
}

static int count_deferred(void)
{
	const unsigned long deadline = jiffies + PATIENCE;
	int error = etap_free_sethook(on_free);
	unsigned int i;

	for (i = 0; !error && i < deferred; i++) {
		struct {
			struct rcu_head rcu;
		} *block = kmalloc(POOL_SIZE, GFP_KERNEL);

		WRITE_ONCE(awaited[i], block);
		kfree_rcu(block, rcu);
	}
	while (!error && atomic_read(&deferred_frees) < deferred && time_before(jiffies, deadline))
		msleep(20);
	etap_free_sethook(NULL);
	return error;
}

static int __init hookcount_init(void)
{
	if (deferred > MAX_DEFERRED)
		return -EINVAL;
	return count_mallocs() ?: count_bulk() ?: count_deferred();
}

static void __exit hookcount_exit(void)
{
}

module_init(hookcount_init);
module_exit(hookcount_exit);

MODULE_DESCRIPTION("Counts what ETAP's allocator hooks are given");
MODULE_LICENSE("Dual MIT/GPL");
