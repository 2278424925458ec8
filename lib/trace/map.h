/* SPDX-License-Identifier: MIT */
/*
 * A hash map from any 64-bit key to a number or a pointer, and growable arrays. A zeroed map is
 * empty. The hash is keyed with a secret, so no recording can make keys collide; the order of
 * iteration therefore differs from run to run, and what is printed must be sorted first.
 */
#ifndef ETAP_MAP_H
#define ETAP_MAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A pointer to a slot is valid until the next insertion or removal. */
struct map_slot {
	uint64_t key;
	union {
		uint64_t value;
		void *pointer;
	};
};

struct map {
	struct map_slot
		*slots; /* key 0 marks a free one; the real key 0 lives in slots[capacity] */
	size_t capacity;
	size_t count;
	uint64_t secret;
	bool has_zero;
};

static inline size_t map_home(const struct map *map, uint64_t key)
{
	uint64_t hash = (key ^ map->secret) * 0x9e3779b97f4a7c15ULL;

	hash = (hash ^ (hash >> 32)) * 0xd6e8feb86659fd93ULL;
	return (hash ^ (hash >> 32)) & (map->capacity - 1);
}

/* NULL if @key is absent. */
static inline struct map_slot *map_find(const struct map *map, uint64_t key)
{
	if (!map->slots)
		return NULL;
	if (!key)
		return map->has_zero ? &map->slots[map->capacity] : NULL;
	for (size_t at = map_home(map, key);; at = (at + 1) & (map->capacity - 1)) {
		if (map->slots[at].key == key)
			return &map->slots[at];
		if (!map->slots[at].key)
			return NULL;
	}
}

/* The pointer stored under @key, or NULL. */
static inline void *map_get(const struct map *map, uint64_t key)
{
	const struct map_slot *slot = map_find(map, key);

	return slot ? slot->pointer : NULL;
}

/* The number stored under @key, or 0. */
static inline uint64_t map_value(const struct map *map, uint64_t key)
{
	const struct map_slot *slot = map_find(map, key);

	return slot ? slot->value : 0;
}

/* Finds @key, or adds it with the value 0. NULL if memory ran out; the map is then unchanged. */
struct map_slot *map_insert(struct map *map, uint64_t key);
/* Adds or replaces. Returns 0 or -ENOMEM. */
int map_put(struct map *map, uint64_t key, void *pointer);
/* Returns whether @key was there. */
bool map_remove(struct map *map, uint64_t key);
/* Removes @key and returns its pointer, or NULL. */
void *map_take(struct map *map, uint64_t key);
/* Removes each slot for which @drop returns true. It sees each once, and may not use the map. */
void map_remove_if(struct map *map, bool (*drop)(struct map_slot *slot, void *context),
		   void *context);
/* Leaves an empty map. */
void map_free(struct map *map);
/* Also calls @release, such as free(), on every pointer. */
void map_free_with(struct map *map, void (*release)(void *pointer));

/* The slot after @slot, the first if that is NULL, or NULL at the end. */
struct map_slot *map_next(const struct map *map, const struct map_slot *slot);
/* Declares @slot. The body may change values, but neither insert nor remove. */
#define map_for_each(slot, map)                                        \
	for (struct map_slot * (slot) = map_next((map), NULL); (slot); \
	     (slot) = map_next((map), (slot)))

/*
 * Makes room for @count elements of @size bytes in the array that @pointer points to, by doubling.
 * New ones are zero. Returns false, with the array unchanged, if memory ran out.
 */
bool array_reserve(void *pointer, size_t *capacity, size_t count, size_t size);
/* For libraries; tools have GROW in util/alloc.h. @capacity is a size_t. */
#define ARRAY_RESERVE(array, capacity, count) \
	((size_t)(count) <= (capacity) ||     \
	 array_reserve(&(array), &(capacity), (count), sizeof(*(array))))

#endif
