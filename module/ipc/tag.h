/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Notes on kernel objects that each hold one message, kept in a table beside them. */
#ifndef ETAP_IPC_TAG_H
#define ETAP_IPC_TAG_H

#include "channel.h"

/* A place tells apart the tags of one object. Those below these are offsets in a unix buffer. */
#define ETAP_TAG_CONNECT 0xffff0000U
#define ETAP_TAG_UDP 0xffff0001U
#define ETAP_TAG_QUEUE 0xffff0002U
#define ETAP_TAG_SIGNAL(number) (0xffff0100U + (number))

struct etap_tag {
	struct etap_note note;
	struct etap_channel_key key;
	u64 channel;
	u64 guard; /* tells the object from an earlier one at its address */
	u32 bytes;
	u8 end; /* the sender's */
};

#define ETAP_TAG_SET_BITS 12
#define ETAP_TAG_WAYS 12

struct etap_tag_set {
	raw_spinlock_t lock;
	u16 taken; /* a bit per way */
	u16 next_victim;
	const void *objects[ETAP_TAG_WAYS];
	u32 places[ETAP_TAG_WAYS];
	struct etap_tag tags[ETAP_TAG_WAYS];
} ____cacheline_aligned;

extern struct etap_tag_set *etap_tag_sets;

static __always_inline struct etap_tag_set *etap_tag_set_of(const void *object, u32 place)
{
	return &etap_tag_sets[hash_64((unsigned long)object ^ (u64)place << 20, ETAP_TAG_SET_BITS)];
}

/* -1 if none. Safe without the lock for a tag that was put before the caller got the object. */
static __always_inline int etap_tag_way(const struct etap_tag_set *set, const void *object,
					u32 place)
{
	unsigned long ways;

	for (ways = READ_ONCE(set->taken); ways; ways &= ways - 1) {
		const int way = (int)__ffs(ways);

		if (READ_ONCE(set->objects[way]) == object && READ_ONCE(set->places[way]) == place)
			return way;
	}
	return -1;
}

/* These three need the set's lock, with interrupts off. The first gives the way that it freed. */
int etap_tag_evict(struct etap_tag_set *set);

/* Gives the object's tag, for the caller to fill in whole. */
static __always_inline struct etap_tag *etap_tag_claim(struct etap_tag_set *set, const void *object,
						       u32 place)
{
	int way = etap_tag_way(set, object, place);

	if (way < 0)
		way = (int)ffz(set->taken);
	if (unlikely(way == ETAP_TAG_WAYS))
		way = etap_tag_evict(set);
	WRITE_ONCE(set->objects[way], object);
	WRITE_ONCE(set->places[way], place);
	WRITE_ONCE(set->taken, set->taken | BIT(way));
	return &set->tags[way];
}

static __always_inline void etap_tag_drop(struct etap_tag_set *set, int way)
{
	WRITE_ONCE(set->taken, set->taken & ~BIT(way));
}

/* Any context but NMI. A full set gives up one of its tags, which is counted as forgotten. */
void etap_tag_put(const void *object, u32 place, const struct etap_tag *tag);
/* Copies a tag out, unless tag is NULL. An object without one costs no lock. */
bool etap_tag_get(const void *object, u32 place, struct etap_tag *tag, bool remove);

/* Drops the tags that only the kernel's own pairing keeps, once that has stopped. */
void etap_tags_forget_pairing(void);

int etap_tags_start(void);
void etap_tags_stop(void);
void etap_tags_memory(u64 *used, u64 *limit);

#endif
