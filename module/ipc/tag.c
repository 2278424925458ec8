// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The table of tags: sets of fixed size, each with its own lock. */
#include "tag.h"

#include <linux/slab.h>

#include "message.h"

#define SET_BITS 12
#define NR_SETS (1U << SET_BITS)
#define WAYS 12

struct tag_set {
	raw_spinlock_t lock;
	u16 taken; /* a bit per way */
	u16 next_victim;
	const void *objects[WAYS];
	u32 places[WAYS];
	struct etap_tag tags[WAYS];
} ____cacheline_aligned;

static struct tag_set *sets __read_mostly;

static struct tag_set *set_of(const void *object, u32 place)
{
	return &sets[hash_64((unsigned long)object ^ (u64)place << 20, SET_BITS)];
}

/* Safe without the lock for a tag that was put before the object was handed to the caller. */
static __always_inline int find_way(const struct tag_set *set, const void *object, u32 place)
{
	unsigned long ways;

	for (ways = READ_ONCE(set->taken); ways; ways &= ways - 1) {
		const int way = (int)__ffs(ways);

		if (READ_ONCE(set->objects[way]) == object && READ_ONCE(set->places[way]) == place)
			return way;
	}
	return -1;
}

void etap_tag_put(const void *object, u32 place, const struct etap_tag *tag)
{
	struct tag_set *set = set_of(object, place);
	unsigned long flags;
	int way;

	local_irq_save(flags);
	etap_raw_lock(&set->lock);
	way = find_way(set, object, place);
	if (way < 0)
		way = (int)ffz(set->taken);
	if (way == WAYS) {
		way = set->next_victim++ % WAYS;
		if (set->places[way] != ETAP_TAG_CONNECT)
			etap_ipc_lose(ETAP_IPC_FORGOTTEN);
	}
	WRITE_ONCE(set->objects[way], object);
	WRITE_ONCE(set->places[way], place);
	set->tags[way] = *tag;
	WRITE_ONCE(set->taken, set->taken | BIT(way));
	etap_raw_unlock(&set->lock);
	local_irq_restore(flags);
}

bool etap_tag_get(const void *object, u32 place, struct etap_tag *tag, bool remove)
{
	struct tag_set *set = set_of(object, place);
	unsigned long flags;
	int way;

	if (find_way(set, object, place) < 0)
		return false;
	local_irq_save(flags);
	etap_raw_lock(&set->lock);
	way = find_way(set, object, place);
	if (way >= 0 && tag)
		*tag = set->tags[way];
	if (way >= 0 && remove)
		WRITE_ONCE(set->taken, set->taken & ~BIT(way));
	etap_raw_unlock(&set->lock);
	local_irq_restore(flags);
	return way >= 0;
}

void etap_tags_forget_pairing(void)
{
	struct tag_set *set;
	int way;

	for (set = sets; sets && set < sets + NR_SETS; set++) {
		raw_spin_lock_irq(&set->lock);
		for (way = 0; way < WAYS; way++)
			if ((set->taken & BIT(way)) && set->places[way] <= ETAP_TAG_CONNECT)
				WRITE_ONCE(set->taken, set->taken & ~BIT(way));
		raw_spin_unlock_irq(&set->lock);
	}
}

int etap_tags_start(void)
{
	unsigned int i;

	/* Only the bits of taken need a value, which spares clearing megabytes. */
	sets = kvmalloc_array(NR_SETS, sizeof(*sets), GFP_KERNEL);
	if (!sets)
		return -ENOMEM;
	for (i = 0; i < NR_SETS; i++) {
		raw_spin_lock_init(&sets[i].lock);
		sets[i].taken = 0;
		sets[i].next_victim = 0;
	}
	return 0;
}

void etap_tags_stop(void)
{
	kvfree(sets);
	sets = NULL;
}

void etap_tags_memory(u64 *used, u64 *limit)
{
	*used += sets ? NR_SETS * sizeof(*sets) : 0;
	*limit += NR_SETS * sizeof(*sets);
}
