// SPDX-License-Identifier: MIT
/* The heap gives its items in the order that a search of a plain list finds. */
#include "trace/heap.h"
#include "unit.h"

#define MOST 200

static struct heap_item list[MOST];

static size_t smallest(size_t count)
{
	size_t best = 0;

	for (size_t i = 1; i < count; i++)
		if (list[i].key < list[best].key ||
		    (list[i].key == list[best].key && list[i].tie < list[best].tie))
			best = i;
	return best;
}

TEST(any_changes_keep_the_smallest_on_top)
{
	struct heap heap = { 0 };
	size_t count = 0;

	for (uint64_t step = 0; step < 20000; step++) {
		const uint64_t key = unit_random() % 9 ? unit_random() % 50 : UINT64_MAX;
		const unsigned int change = count ? unit_random() % 5 : 0;
		const size_t top = smallest(count);

		if (change < 2 && count < MOST) {
			list[count] = (struct heap_item){ key, step, NULL };
			ck_assert(heap_push(&heap, list[count++]));
		} else if (change < 3) {
			ck_assert_uint_eq(heap_pop(&heap).tie, list[top].tie);
			list[top] = list[--count];
		} else if (change == 3) {
			heap_top(&heap)->key = list[top].key = key;
			heap_top_changed(&heap);
		} else {
			for (size_t i = 0; i < count; i++) {
				list[i].key ^= key;
				heap.items[i + 1].key ^= key;
			}
			heap_rebuild(&heap);
		}
		ck_assert_uint_eq(heap.count, count);
		if (count)
			ck_assert_uint_eq(heap_top(&heap)->tie, list[smallest(count)].tie);
	}
	heap_sort_descending(&heap);
	for (; count; count--) {
		const size_t last = smallest(count);

		ck_assert_uint_eq(heap.items[count].tie, list[last].tie);
		list[last] = list[count - 1];
	}
	heap_free(&heap);
}
