/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Objects of one size for callbacks, which may neither allocate nor free. */
#ifndef ETAP_POOL_H
#define ETAP_POOL_H

#include <linux/irq_work.h>
#include <linux/mutex.h>
#include <linux/spinlock.h>
#include <linux/workqueue.h>

/*
 * It grows in the background to keep some objects spare, and gives memory back only at its end.
 * Each CPU keeps up to two batches of free objects, and takes the lock only to trade a whole batch.
 * The limit is raised by what the other CPUs can keep, so that each can always reach it.
 */
struct etap_pool {
	struct etap_pool_cache __percpu *caches; /* NULL until the first reservation */
	size_t size;
	unsigned int spare;
	unsigned int limit;
	unsigned int nr_total;

	raw_spinlock_t lock ____cacheline_aligned_in_smp;
	struct etap_free_object *batches;
	unsigned int nr_free; /* in those */
	bool refilling;
	struct mutex grow_lock;
	void *chunks;
	struct irq_work kick;
	struct work_struct refill;
};

/* These three may sleep. A new pool is empty: reserve before the first callback needs it. */
void etap_pool_init(struct etap_pool *pool, size_t size, unsigned int spare, unsigned int limit);
/* Grows until count objects, and the spare ones, are free, or the limit is reached. */
int etap_pool_reserve(struct etap_pool *pool, unsigned int count);
/* Frees every object, taken or not. The pool is empty again, and may be used anew. */
void etap_pool_drain(struct etap_pool *pool);

/* Any context but NMI. A new object is zeroed; NULL when none is free. */
void *etap_pool_get(struct etap_pool *pool);
void etap_pool_put(struct etap_pool *pool, void *object);

/* It looks at every CPU, and must not run beside etap_pool_drain(). */
unsigned int etap_pool_used(const struct etap_pool *pool);

/* Whether etap_pool_reserve() would want to grow. */
static inline bool etap_pool_is_short(const struct etap_pool *pool, unsigned int count)
{
	return READ_ONCE(pool->nr_free) < count + pool->spare;
}

static inline u64 etap_pool_bytes(const struct etap_pool *pool)
{
	return (u64)READ_ONCE(pool->nr_total) * pool->size;
}

#endif
