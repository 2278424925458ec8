/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Objects of one size for callbacks, which may neither allocate nor free. */
#ifndef ETAP_POOL_H
#define ETAP_POOL_H

#include <linux/irq_work.h>
#include <linux/mutex.h>
#include <linux/spinlock.h>
#include <linux/workqueue.h>

/* It grows in the background to keep some objects spare, and gives memory back only at its end. */
struct etap_pool {
	raw_spinlock_t lock;
	void *free_list;
	unsigned int nr_free;
	unsigned int nr_total;
	unsigned int spare;
	unsigned int limit;
	size_t size;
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

static inline unsigned int etap_pool_used(const struct etap_pool *pool)
{
	return READ_ONCE(pool->nr_total) - READ_ONCE(pool->nr_free);
}

#endif
