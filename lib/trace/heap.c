// SPDX-License-Identifier: MIT
/* A binary heap of pointers. */
#include "trace/heap.h"

#include <stdlib.h>

#include "trace/map.h"

static const struct heap_item after_all = { UINT64_MAX, UINT64_MAX, NULL };

bool heap_push(struct heap *heap, struct heap_item item)
{
	size_t at;

	/* The unused index 0, the new item, and the two that follow all others. */
	if (!ARRAY_RESERVE(heap->items, heap->capacity, heap->count + 4))
		return false;
	for (at = ++heap->count; at > 1 && heap_precedes(&item, &heap->items[at / 2]); at /= 2)
		heap->items[at] = heap->items[at / 2];
	heap->items[at] = item;
	heap->items[heap->count + 1] = after_all;
	heap->items[heap->count + 2] = after_all;
	return true;
}

void heap_sift(struct heap *heap, size_t index)
{
	struct heap_item *const items = heap->items;
	const struct heap_item item = items[index];

	for (size_t child = index * 2; child <= heap->count; child = index * 2) {
		child += heap_precedes(&items[child + 1], &items[child]);
		if (!heap_precedes(&items[child], &item))
			break;
		items[index] = items[child];
		index = child;
	}
	items[index] = item;
}

struct heap_item heap_pop(struct heap *heap)
{
	const struct heap_item top = heap->items[1];

	heap->items[1] = heap->items[heap->count];
	heap->items[heap->count--] = after_all;
	heap_sift(heap, 1);
	return top;
}

void heap_rebuild(struct heap *heap)
{
	for (size_t at = heap->count / 2; at; at--)
		heap_sift(heap, at);
}

static int largest_first(const void *a, const void *b)
{
	return heap_precedes(a, b) - heap_precedes(b, a);
}

void heap_sort_descending(struct heap *heap)
{
	if (heap->count)
		qsort(heap_top(heap), heap->count, sizeof(*heap->items), largest_first);
}

void heap_free(struct heap *heap)
{
	free(heap->items);
	*heap = (struct heap){ 0 };
}
