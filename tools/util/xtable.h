/* SPDX-License-Identifier: MIT */
/* Insertion into maps and interning tables that succeeds, or ends the program with a message. */
#ifndef ETAP_UTIL_XTABLE_H
#define ETAP_UTIL_XTABLE_H

#include "util/alloc.h"
#include "trace/intern.h"
#include "trace/map.h"

static inline uint32_t xintern(struct intern *table, const void *key, size_t size)
{
	uint32_t id = intern_add(table, key, size);

	if (!id)
		out_of_memory();
	return id;
}

static inline struct map_slot *xmap_insert(struct map *map, uint64_t key)
{
	struct map_slot *slot = map_insert(map, key);

	if (!slot)
		out_of_memory();
	return slot;
}

/* The pointer under @key; if there is none, a new one to @size zero bytes. */
static inline void *xmap_ensure(struct map *map, uint64_t key, size_t size)
{
	return map_get(map, key) ?: (xmap_insert(map, key)->pointer = xcalloc(1, size));
}

#endif
