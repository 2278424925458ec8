// SPDX-License-Identifier: MIT
/* The hash map, against a plain array. */
#include "trace/map.h"

#include <stdlib.h>

#include "unit.h"

#define KEYS 5000

static uint64_t model[KEYS];
static unsigned int shift;

static bool drop_most(struct map_slot *slot, void *seen)
{
	++*(size_t *)seen;
	if (slot->value % 20 == 0)
		return false;
	model[slot->key >> shift] = 0;
	return true;
}

static void compare(const struct map *map)
{
	size_t count = 0, wrong = 0;

	for (uint64_t i = 0; i < KEYS; i++) {
		count += !!model[i];
		wrong += map_value(map, i << shift) != model[i];
	}
	ck_assert_uint_eq(map->count, count);
	map_for_each(slot, map) {
		wrong += slot->value != model[slot->key >> shift];
		count--;
	}
	ck_assert_uint_eq(wrong + count, 0);
}

TEST(agrees_with_an_array)
{
	for (shift = 0; shift <= 48; shift += 16) {
		struct map map = { 0 };

		for (int round = 0; round < 12; round++) {
			size_t seen = 0, before, wrong = 0;

			for (int n = 0; n < 8000; n++) {
				uint64_t i = unit_random() % (round % 3 ? KEYS : 12);

				if (unit_random() % 3) {
					map_insert(&map, i << shift)->value = model[i] = 1 + n;
				} else {
					wrong += map_remove(&map, i << shift) != !!model[i];
					model[i] = 0;
				}
			}
			ck_assert_uint_eq(wrong, 0);
			compare(&map);
			before = map.count;
			map_remove_if(&map, drop_most, &seen);
			ck_assert_uint_eq(seen, before);
			compare(&map);
		}
		map_free(&map);
		for (size_t i = 0; i < KEYS; i++)
			model[i] = 0;
	}
}

static size_t distance(const struct map *map)
{
	size_t sum = 0;

	map_for_each(slot, map)
		sum += (slot - map->slots - map_home(map, slot->key)) & (map->capacity - 1);
	return sum;
}

TEST(patterned_keys_and_copies_stay_spread)
{
	for (unsigned int by = 0; by <= 48; by += 4) {
		struct map map = { 0 }, copy = { 0 };

		for (uint64_t i = 1; i <= 20000; i++)
			map_insert(&map, i << by);
		map_for_each(slot, &map)
			if (copy.count < 5000)
				map_insert(&copy, slot->key);
		ck_assert_uint_lt(distance(&map), 2 * map.count);
		ck_assert_uint_lt(distance(&copy), 2 * copy.count);
		map_free(&map);
		map_free(&copy);
	}
}

TEST(arrays_grow_with_zeros)
{
	size_t capacity = 0;
	int *array = NULL;

	ck_assert(ARRAY_RESERVE(array, capacity, 1));
	array[0] = 7;
	ck_assert(ARRAY_RESERVE(array, capacity, 1000));
	ck_assert_int_eq(array[0] + array[999], 7);
	free(array);
}
