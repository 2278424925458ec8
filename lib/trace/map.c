// SPDX-License-Identifier: MIT
/* The hash map: open addressing, linear probing, and removal without tombstones. */
#include "trace/map.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>

#define MIN_CAPACITY 8

/*
 * Each table has a secret of its own: with a shared one, copying a map in its order of iteration
 * would fill the new one from one end, in quadratic time.
 */
static uint64_t secret_for(const void *slots)
{
	/* NOLINTNEXTLINE(performance-no-int-to-ptr): the kernel passes an address */
	const void *random = (const void *)getauxval(AT_RANDOM);
	uint64_t words[2] = { 0 };

	if (random)
		memcpy(words, random, sizeof(words));
	return (words[0] ^ (uintptr_t)slots) * 0xff51afd7ed558ccdULL + words[1];
}

static struct map_slot *free_slot(const struct map *map, uint64_t key)
{
	size_t at = map_home(map, key);

	while (map->slots[at].key)
		at = (at + 1) & (map->capacity - 1);
	return &map->slots[at];
}

static bool resize(struct map *map, size_t capacity)
{
	struct map old = *map;
	struct map_slot *slots = calloc(capacity + 1, sizeof(*slots));

	if (!slots)
		return false;
	map->slots = slots;
	map->capacity = capacity;
	map->secret = secret_for(slots);
	for (size_t i = 0; i < old.capacity; i++)
		if (old.slots[i].key)
			*free_slot(map, old.slots[i].key) = old.slots[i];
	if (old.has_zero)
		slots[capacity] = old.slots[old.capacity];
	free(old.slots);
	return true;
}

struct map_slot *map_insert(struct map *map, uint64_t key)
{
	struct map_slot *slot = map_find(map, key);

	if (slot)
		return slot;
	if (map->count >= map->capacity / 8 * 5 &&
	    !resize(map, map->capacity ? 2 * map->capacity : MIN_CAPACITY))
		return NULL;
	slot = key ? free_slot(map, key) : &map->slots[map->capacity];
	map->has_zero |= !key;
	map->count++;
	*slot = (struct map_slot){ .key = key };
	return slot;
}

int map_put(struct map *map, uint64_t key, void *pointer)
{
	struct map_slot *slot = map_insert(map, key);

	if (!slot)
		return -ENOMEM;
	slot->pointer = pointer;
	return 0;
}

/* Closes the hole with each later slot of its run that may stand that far back. */
static void erase(struct map *map, const struct map_slot *slot)
{
	size_t hole = slot - map->slots, mask = map->capacity - 1;

	map->count--;
	if (hole == map->capacity) {
		map->has_zero = false;
		return;
	}
	for (size_t at = (hole + 1) & mask; map->slots[at].key; at = (at + 1) & mask) {
		if (((at - map_home(map, map->slots[at].key)) & mask) >= ((at - hole) & mask)) {
			map->slots[hole] = map->slots[at];
			hole = at;
		}
	}
	map->slots[hole].key = 0;
}

/* Keeps iteration in proportion to the count. A table that cannot be replaced stays as it is. */
static void shrink(struct map *map)
{
	size_t capacity = map->capacity;

	while (capacity > 1024 && map->count < capacity / 16)
		capacity /= 2;
	if (capacity != map->capacity)
		(void)resize(map, capacity);
}

bool map_remove(struct map *map, uint64_t key)
{
	const struct map_slot *slot = map_find(map, key);

	if (!slot)
		return false;
	erase(map, slot);
	shrink(map);
	return true;
}

void *map_take(struct map *map, uint64_t key)
{
	const struct map_slot *slot = map_find(map, key);
	void *pointer;

	if (!slot)
		return NULL;
	pointer = slot->pointer;
	erase(map, slot);
	shrink(map);
	return pointer;
}

void map_remove_if(struct map *map, bool (*drop)(struct map_slot *slot, void *context),
		   void *context)
{
	size_t start = 0;

	if (!map->count)
		return;
	if (map->has_zero && drop(&map->slots[map->capacity], context))
		erase(map, &map->slots[map->capacity]);
	/* No run crosses a free slot, so from there on a removal moves only unseen slots. */
	while (map->slots[start].key)
		start++;
	for (size_t i = 1; i < map->capacity; i++) {
		struct map_slot *slot = &map->slots[(start + i) & (map->capacity - 1)];

		while (slot->key && drop(slot, context))
			erase(map, slot);
	}
	shrink(map);
}

struct map_slot *map_next(const struct map *map, const struct map_slot *slot)
{
	size_t at = slot ? (size_t)(slot - map->slots) + 1 : 0;

	for (; at < map->capacity; at++)
		if (map->slots[at].key)
			return &map->slots[at];
	return at == map->capacity && map->has_zero ? &map->slots[at] : NULL;
}

void map_free(struct map *map)
{
	free(map->slots);
	*map = (struct map){ 0 };
}

void map_free_with(struct map *map, void (*release)(void *pointer))
{
	for (struct map_slot *slot = map_next(map, NULL); slot; slot = map_next(map, slot))
		release(slot->pointer);
	map_free(map);
}

bool array_reserve(void *pointer, size_t *capacity, size_t count, size_t size)
{
	size_t wanted = *capacity > 2 ? 2 * *capacity : 4;
	char *array;

	if (count <= *capacity)
		return true;
	if (wanted < count)
		wanted = count;
	memcpy(&array, pointer, sizeof(array));
	array = reallocarray(array, wanted, size);
	if (!array)
		return false;
	memset(array + *capacity * size, 0, (wanted - *capacity) * size);
	memcpy(pointer, &array, sizeof(array));
	*capacity = wanted;
	return true;
}
