/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Hash tables that callbacks search. Each entry stands for an object of the kernel's, and the
 * machine's memory bounds how many of those there can be. So memory also sets a table's size.
 */
#ifndef ETAP_HASH_H
#define ETAP_HASH_H

#include <linux/hash.h>
#include <linux/rculist.h>

struct etap_hash {
	struct hlist_head *buckets; /* NULL while it is not made */
	unsigned int shift;
};

/* So many things of this size fit into the machine's memory. */
unsigned long etap_memory_holds(size_t size);

/* Gives it about so many buckets, from 4,096 to 4,194,304. Both may sleep. */
int etap_hash_make(struct etap_hash *hash, unsigned long buckets);
void etap_hash_free(struct etap_hash *hash);

static __always_inline size_t etap_hash_index(const struct etap_hash *hash, u64 key)
{
	return key * GOLDEN_RATIO_64 >> hash->shift;
}

static __always_inline struct hlist_head *etap_hash_bucket(const struct etap_hash *hash, u64 key)
{
	return &hash->buckets[etap_hash_index(hash, key)];
}

/* 0 while it is not made. */
static inline size_t etap_hash_size(const struct etap_hash *hash)
{
	return hash->buckets ? 1UL << (64 - hash->shift) : 0;
}

static inline size_t etap_hash_bytes(const struct etap_hash *hash)
{
	return etap_hash_size(hash) * sizeof(*hash->buckets);
}

#endif
