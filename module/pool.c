// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Free lists that callbacks draw on, and a worker that keeps them filled. */
#include "pool.h"

#include <linux/percpu.h>
#include <linux/slab.h>

#define CHUNK_SIZE 16384
#define BATCH 16U

struct etap_free_object {
	struct etap_free_object *next; /* in its batch */
	struct etap_free_object *next_batch; /* of a batch's first object */
};

/* Used by its own CPU, with interrupts off. */
struct etap_pool_cache {
	struct etap_free_object *open;
	struct etap_free_object *full; /* a whole batch, or NULL */
	unsigned int nr_open;
};

static void give_batch(struct etap_pool *pool, struct etap_free_object *batch)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&pool->lock, flags);
	batch->next_batch = pool->batches;
	WRITE_ONCE(pool->batches, batch);
	WRITE_ONCE(pool->nr_free, pool->nr_free + BATCH);
	raw_spin_unlock_irqrestore(&pool->lock, flags);
}

static bool should_grow(const struct etap_pool *pool)
{
	return READ_ONCE(pool->nr_free) < pool->spare - pool->spare / 4 &&
	       READ_ONCE(pool->nr_total) < pool->limit;
}

/* With interrupts off. A pool that has run dry costs no lock. */
static struct etap_free_object *take_batch(struct etap_pool *pool)
{
	struct etap_free_object *batch = NULL;

	if (READ_ONCE(pool->batches)) {
		raw_spin_lock(&pool->lock);
		batch = pool->batches;
		if (batch) {
			WRITE_ONCE(pool->batches, batch->next_batch);
			WRITE_ONCE(pool->nr_free, pool->nr_free - BATCH);
		}
		raw_spin_unlock(&pool->lock);
	}
	if (should_grow(pool) && !READ_ONCE(pool->refilling)) {
		WRITE_ONCE(pool->refilling, true);
		irq_work_queue(&pool->kick);
	}
	return batch;
}

/* A chunk's first cache line links it to the next. */
static int add_chunk(struct etap_pool *pool)
{
	const size_t batch_size = BATCH * pool->size;
	unsigned int batches = max_t(size_t, (CHUNK_SIZE - L1_CACHE_BYTES) / batch_size, 1);
	void *chunk, *first, *last;

	batches = min(batches, DIV_ROUND_UP(pool->limit - pool->nr_total, BATCH));
	chunk = kvmalloc(L1_CACHE_BYTES + batches * batch_size, GFP_KERNEL | __GFP_NOWARN);
	if (!chunk)
		return -ENOMEM;
	*(void **)chunk = pool->chunks;
	pool->chunks = chunk;
	WRITE_ONCE(pool->nr_total, pool->nr_total + batches * BATCH);
	for (first = chunk + L1_CACHE_BYTES; batches--; first += batch_size) {
		for (last = first; last < first + batch_size - pool->size; last += pool->size)
			((struct etap_free_object *)last)->next = last + pool->size;
		((struct etap_free_object *)last)->next = NULL;
		give_batch(pool, first);
	}
	return 0;
}

int etap_pool_reserve(struct etap_pool *pool, unsigned int count)
{
	int error = 0;

	mutex_lock(&pool->grow_lock);
	if (!pool->caches) {
		/* Pairs with the dependent loads in etap_pool_get(). */
		smp_store_release(&pool->caches, alloc_percpu(struct etap_pool_cache));
		error = pool->caches ? 0 : -ENOMEM;
	}
	while (!error && etap_pool_is_short(pool, count) && pool->nr_total < pool->limit) {
		error = add_chunk(pool);
		cond_resched();
	}
	mutex_unlock(&pool->grow_lock);
	return error;
}

static void refill(struct work_struct *work)
{
	struct etap_pool *pool = container_of(work, struct etap_pool, refill);

	etap_pool_reserve(pool, 0);
	WRITE_ONCE(pool->refilling, false);
}

/* A callback may hold the scheduler's locks, so it cannot queue the work itself. */
static void kick(struct irq_work *work)
{
	queue_work(system_highpri_wq, &container_of(work, struct etap_pool, kick)->refill);
}

void etap_pool_init(struct etap_pool *pool, size_t size, unsigned int spare, unsigned int limit)
{
	*pool = (struct etap_pool){ .size = ALIGN(max(size, sizeof(struct etap_free_object)), 8),
				    .spare = spare + 2 * BATCH * num_online_cpus(),
				    .limit = limit + 2 * BATCH * (num_possible_cpus() - 1) };
	raw_spin_lock_init(&pool->lock);
	mutex_init(&pool->grow_lock);
	/* On PREEMPT_RT any other kind waits for a thread, which parks as its CPU goes offline. */
	pool->kick = IRQ_WORK_INIT_HARD(kick);
	INIT_WORK(&pool->refill, refill);
}

void etap_pool_drain(struct etap_pool *pool)
{
	irq_work_sync(&pool->kick);
	cancel_work_sync(&pool->refill);
	while (pool->chunks) {
		void *chunk = pool->chunks;

		pool->chunks = *(void **)chunk;
		kvfree(chunk);
		cond_resched();
	}
	free_percpu(pool->caches);
	pool->caches = NULL;
	pool->batches = NULL;
	pool->refilling = false;
	WRITE_ONCE(pool->nr_free, 0);
	WRITE_ONCE(pool->nr_total, 0);
}

void *etap_pool_get(struct etap_pool *pool)
{
	struct etap_pool_cache __percpu *caches = READ_ONCE(pool->caches);
	struct etap_free_object *object;
	struct etap_pool_cache *cache;
	unsigned long flags;

	if (!caches)
		return NULL;
	local_irq_save(flags);
	cache = this_cpu_ptr(caches);
	if (!cache->open) {
		cache->open = cache->full ?: take_batch(pool);
		cache->full = NULL;
		cache->nr_open = cache->open ? BATCH : 0;
	}
	object = cache->open;
	if (object) {
		cache->open = object->next;
		cache->nr_open--;
	}
	local_irq_restore(flags);
	return object ? memset(object, 0, pool->size) : NULL;
}

void etap_pool_put(struct etap_pool *pool, void *taken)
{
	struct etap_free_object *object = taken;
	struct etap_pool_cache *cache;
	unsigned long flags;

	local_irq_save(flags);
	cache = this_cpu_ptr(pool->caches);
	if (cache->nr_open == BATCH) {
		if (cache->full)
			give_batch(pool, cache->full);
		*cache = (struct etap_pool_cache){ .full = cache->open };
	}
	object->next = cache->open;
	cache->open = object;
	cache->nr_open++;
	local_irq_restore(flags);
}

unsigned int etap_pool_used(const struct etap_pool *pool)
{
	struct etap_pool_cache __percpu *caches = READ_ONCE(pool->caches);
	const unsigned int total = READ_ONCE(pool->nr_total);
	unsigned int cpu, free = READ_ONCE(pool->nr_free);

	if (!caches)
		return 0;
	for_each_possible_cpu(cpu) {
		const struct etap_pool_cache *cache = per_cpu_ptr(caches, cpu);

		free += data_race(cache->nr_open + (cache->full ? BATCH : 0));
	}
	return total - min(free, total);
}
