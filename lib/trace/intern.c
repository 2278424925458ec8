// SPDX-License-Identifier: MIT
/* An open-addressed table of byte strings that keeps them in the order of their arrival. */
#include "intern.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

struct intern_entry {
	uint64_t value;
	uint32_t hash, size;
	unsigned char key[];
};

static uint64_t mix(uint64_t hash, uint64_t word)
{
	hash = (hash ^ word) * 0x9e3779b97f4a7c15ULL;
	return hash ^ hash >> 32;
}

uint64_t intern_hash(const void *key, size_t size)
{
	const unsigned char *at = key;
	uint64_t hash = mix(0, size), word;

	for (; size >= sizeof(word); size -= sizeof(word), at += sizeof(word)) {
		memcpy(&word, at, sizeof(word));
		hash = mix(hash, word);
	}
	for (word = 0; size; size--)
		word = word << 8 | *at++;
	return mix(mix(hash, word), 0);
}

/* There are twice as many slots as entries, so the search ends. */
static uint32_t *slot_of(const struct intern *table, const void *key, size_t size, uint32_t hash)
{
	uint32_t mask = table->capacity * 2 - 1;

	for (uint32_t i = hash & mask;; i = (i + 1) & mask) {
		const struct intern_entry *entry;

		if (!table->slots[i])
			return &table->slots[i];
		entry = table->entries[table->slots[i] - 1];
		if (entry->hash == hash && entry->size == size && !memcmp(entry->key, key, size))
			return &table->slots[i];
	}
}

static bool grow(struct intern *table)
{
	uint32_t capacity = table->capacity ? table->capacity * 2 : 16;
	struct intern_entry **entries;
	uint32_t *slots;

	if (capacity > 1U << 30)
		return false;
	entries = reallocarray(table->entries, capacity, sizeof(void *));
	if (!entries)
		return false;
	table->entries = entries;
	slots = calloc(capacity, 2 * sizeof(*slots));
	if (!slots)
		return false;
	free(table->slots);
	table->slots = slots;
	table->capacity = capacity;
	for (uint32_t i = 0; i < table->count; i++)
		*slot_of(table, entries[i]->key, entries[i]->size, entries[i]->hash) = i + 1;
	return true;
}

uint32_t intern_add(struct intern *table, const void *key, size_t size)
{
	uint32_t hash = (uint32_t)intern_hash(key, size), *slot;
	struct intern_entry *entry;

	if (size >= UINT32_MAX || (table->count == table->capacity && !grow(table)))
		return 0;
	slot = slot_of(table, key, size, hash);
	if (*slot)
		return *slot;
	entry = malloc(sizeof(*entry) + size + 1);
	if (!entry)
		return 0;
	*entry = (struct intern_entry){ .hash = hash, .size = (uint32_t)size };
	memcpy(entry->key, key, size);
	entry->key[size] = 0;
	table->entries[table->count++] = entry;
	table->bytes += size + 64;
	*slot = table->count;
	return *slot;
}

uint32_t intern_string(struct intern *table, const char *text)
{
	return intern_add(table, text, strlen(text));
}

uint32_t intern_find(const struct intern *table, const void *key, size_t size)
{
	return table->count ? *slot_of(table, key, size, (uint32_t)intern_hash(key, size)) : 0;
}

const void *intern_key(const struct intern *table, uint32_t id)
{
	return table->entries[id - 1]->key;
}

size_t intern_size(const struct intern *table, uint32_t id)
{
	return table->entries[id - 1]->size;
}

uint64_t *intern_value(const struct intern *table, uint32_t id)
{
	return &table->entries[id - 1]->value;
}

void intern_free(struct intern *table)
{
	for (uint32_t i = 0; i < table->count; i++)
		free(table->entries[i]);
	free(table->entries);
	free(table->slots);
	*table = (struct intern){ 0 };
}
