// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The table of tags: sets of fixed size, each with its own lock. */
#include "tag.h"

#include <linux/slab.h>

#include "message.h"

#define NR_SETS (1U << ETAP_TAG_SET_BITS)

struct etap_tag_set *etap_tag_sets __read_mostly;

int etap_tag_evict(struct etap_tag_set *set)
{
	const int way = set->next_victim++ % ETAP_TAG_WAYS;

	if (set->places[way] != ETAP_TAG_CONNECT)
		etap_ipc_lose(ETAP_IPC_FORGOTTEN);
	return way;
}

void etap_tag_put(const void *object, u32 place, const struct etap_tag *tag)
{
	struct etap_tag_set *set = etap_tag_set_of(object, place);
	unsigned long flags;

	local_irq_save(flags);
	etap_raw_lock(&set->lock);
	*etap_tag_claim(set, object, place) = *tag;
	etap_raw_unlock(&set->lock);
	local_irq_restore(flags);
}

bool etap_tag_get(const void *object, u32 place, struct etap_tag *tag, bool remove)
{
	struct etap_tag_set *set = etap_tag_set_of(object, place);
	unsigned long flags;
	int way;

	if (etap_tag_way(set, object, place) < 0)
		return false;
	local_irq_save(flags);
	etap_raw_lock(&set->lock);
	way = etap_tag_way(set, object, place);
	if (way >= 0 && tag)
		*tag = set->tags[way];
	if (way >= 0 && remove)
		etap_tag_drop(set, way);
	etap_raw_unlock(&set->lock);
	local_irq_restore(flags);
	return way >= 0;
}

void etap_tags_forget_pairing(void)
{
	struct etap_tag_set *set;
	int way;

	for (set = etap_tag_sets; etap_tag_sets && set < etap_tag_sets + NR_SETS; set++) {
		raw_spin_lock_irq(&set->lock);
		for (way = 0; way < ETAP_TAG_WAYS; way++)
			if ((set->taken & BIT(way)) && set->places[way] <= ETAP_TAG_CONNECT)
				etap_tag_drop(set, way);
		raw_spin_unlock_irq(&set->lock);
	}
}

int etap_tags_start(void)
{
	unsigned int i;

	/* Only the bits of taken need a value, which spares clearing megabytes. */
	etap_tag_sets = kvmalloc_array(NR_SETS, sizeof(*etap_tag_sets), GFP_KERNEL);
	if (!etap_tag_sets)
		return -ENOMEM;
	for (i = 0; i < NR_SETS; i++) {
		raw_spin_lock_init(&etap_tag_sets[i].lock);
		etap_tag_sets[i].taken = 0;
		etap_tag_sets[i].next_victim = 0;
	}
	return 0;
}

void etap_tags_stop(void)
{
	kvfree(etap_tag_sets);
	etap_tag_sets = NULL;
}

void etap_tags_memory(u64 *used, u64 *limit)
{
	*used += etap_tag_sets ? NR_SETS * sizeof(*etap_tag_sets) : 0;
	*limit += NR_SETS * sizeof(*etap_tag_sets);
}
