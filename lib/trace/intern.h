/* SPDX-License-Identifier: MIT */
/* Gives equal runs of bytes equal numbers, counting from 1. A zeroed table is empty. */
#ifndef ETAP_INTERN_H
#define ETAP_INTERN_H

#include <stddef.h>
#include <stdint.h>

struct intern {
	struct intern_entry **entries;
	uint32_t *slots;
	uint32_t count, capacity;
	size_t bytes; /* of memory, roughly */
};

/* Returns 0 if memory ran out. */
uint32_t intern_add(struct intern *table, const void *key, size_t size);
uint32_t intern_string(struct intern *table, const char *text);
/* Returns 0 if @key was never added. */
uint32_t intern_find(const struct intern *table, const void *key, size_t size);
/* The copy of a key: it never moves, is aligned to 8, and is followed by a zero byte. */
const void *intern_key(const struct intern *table, uint32_t id);
size_t intern_size(const struct intern *table, uint32_t id);
/* A word beside each key for the caller's use, at first 0. It never moves. */
uint64_t *intern_value(const struct intern *table, uint32_t id);
void intern_free(struct intern *table);

uint64_t intern_hash(const void *key, size_t size);

#endif
