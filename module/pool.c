// SPDX-License-Identifier: GPL-2.0 OR MIT
/* A free list that callbacks draw on, and a worker that keeps it filled. */
#include "pool.h"

#include <linux/slab.h>

#define CHUNK_SIZE 16384

/* A chunk's first cache line links it to the next; a free object's first word does likewise. */
static int add_chunk(struct etap_pool *pool)
{
	const unsigned int count = max_t(size_t, (CHUNK_SIZE - L1_CACHE_BYTES) / pool->size, 1);
	void *chunk = kvmalloc(L1_CACHE_BYTES + count * pool->size, GFP_KERNEL | __GFP_NOWARN);
	void *first, *last;
	unsigned long flags;

	if (!chunk)
		return -ENOMEM;
	*(void **)chunk = pool->chunks;
	pool->chunks = chunk;
	first = chunk + L1_CACHE_BYTES;
	for (last = first; last < first + (count - 1) * pool->size; last += pool->size)
		*(void **)last = last + pool->size;

	raw_spin_lock_irqsave(&pool->lock, flags);
	*(void **)last = pool->free_list;
	pool->free_list = first;
	WRITE_ONCE(pool->nr_total, pool->nr_total + count);
	WRITE_ONCE(pool->nr_free, pool->nr_free + count);
	raw_spin_unlock_irqrestore(&pool->lock, flags);
	return 0;
}

int etap_pool_reserve(struct etap_pool *pool, unsigned int count)
{
	int error = 0;

	mutex_lock(&pool->grow_lock);
	while (!error && READ_ONCE(pool->nr_free) < count + pool->spare &&
	       pool->nr_total < pool->limit) {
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
	*pool = (struct etap_pool){ .size = ALIGN(size, 8), .spare = spare, .limit = limit };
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
	}
	pool->free_list = NULL;
	pool->refilling = false;
	WRITE_ONCE(pool->nr_free, 0);
	WRITE_ONCE(pool->nr_total, 0);
}

void *etap_pool_get(struct etap_pool *pool)
{
	unsigned long flags;
	void *object;
	bool low;

	raw_spin_lock_irqsave(&pool->lock, flags);
	object = pool->free_list;
	if (object) {
		pool->free_list = *(void **)object;
		WRITE_ONCE(pool->nr_free, pool->nr_free - 1);
	}
	low = pool->nr_free < pool->spare - pool->spare / 4 && pool->nr_total < pool->limit &&
	      !READ_ONCE(pool->refilling);
	if (low)
		WRITE_ONCE(pool->refilling, true);
	raw_spin_unlock_irqrestore(&pool->lock, flags);

	if (low)
		irq_work_queue(&pool->kick);
	return object ? memset(object, 0, pool->size) : NULL;
}

void etap_pool_put(struct etap_pool *pool, void *object)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&pool->lock, flags);
	*(void **)object = pool->free_list;
	pool->free_list = object;
	WRITE_ONCE(pool->nr_free, pool->nr_free + 1);
	raw_spin_unlock_irqrestore(&pool->lock, flags);
}
