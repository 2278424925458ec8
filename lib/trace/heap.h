/* SPDX-License-Identifier: MIT */
/* A binary heap of pointers, with the smallest key on top. A zeroed heap is empty. */
#ifndef ETAP_TRACE_HEAP_H
#define ETAP_TRACE_HEAP_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct heap_item {
	uint64_t key;
	uint64_t tie; /* orders items that have one key */
	void *value;
};

struct heap {
	/* From index 1. Two more that follow all others spare the tests for the end. */
	struct heap_item *items;
	size_t count, capacity;
};

/* Returns false, with the heap unchanged, if memory ran out. */
bool heap_push(struct heap *heap, struct heap_item item);
/* Takes the top off a heap that is not empty. */
struct heap_item heap_pop(struct heap *heap);
/* Moves the item at @index down to its place. */
void heap_sift(struct heap *heap, size_t index);
/* Restores the order after any keys were changed in place. */
void heap_rebuild(struct heap *heap);
/* Leaves items[1] to items[count] with the largest first. Only heap_free() may follow. */
void heap_sort_descending(struct heap *heap);
void heap_free(struct heap *heap);

static inline bool heap_precedes(const struct heap_item *a, const struct heap_item *b)
{
	return a->key < b->key || (a->key == b->key && a->tie < b->tie);
}

/* These three need a heap that is not empty. */

static inline struct heap_item *heap_top(const struct heap *heap)
{
	return &heap->items[1];
}

/* The smallest key below the top, or UINT64_MAX if there is none. */
static inline uint64_t heap_second_key(const struct heap *heap)
{
	return heap->items[2].key < heap->items[3].key ? heap->items[2].key : heap->items[3].key;
}

/* Call it after changing the top in place. It is quick when the top stays the smallest. */
static inline void heap_top_changed(struct heap *heap)
{
	if (heap->items[1].key >= heap->items[2].key || heap->items[1].key >= heap->items[3].key)
		heap_sift(heap, 1);
}

#endif
