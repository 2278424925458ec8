// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Sizes, makes and frees hash tables. */
#include "hash.h"

#include <linux/log2.h>
#include <linux/mm.h>
#include <linux/slab.h>

#define MIN_BUCKETS (1UL << 12)
#define MAX_BUCKETS (1UL << 22)

unsigned long etap_memory_holds(size_t size)
{
	return (totalram_pages() << PAGE_SHIFT) / size;
}

int etap_hash_make(struct etap_hash *hash, unsigned long buckets)
{
	const unsigned int bits = order_base_2(clamp(buckets, MIN_BUCKETS, MAX_BUCKETS));

	hash->shift = 64 - bits;
	hash->buckets = kvcalloc(1UL << bits, sizeof(*hash->buckets), GFP_KERNEL);
	return hash->buckets ? 0 : -ENOMEM;
}

void etap_hash_free(struct etap_hash *hash)
{
	kvfree(hash->buckets);
	hash->buckets = NULL;
}
