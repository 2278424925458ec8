// SPDX-License-Identifier: MIT
/* Queues of marks in a byte stream. They hold what is unread, so a flow that is read stays small. */
#include <stdlib.h>

#include "trace/pair/model.h"
#include "trace/limit.h"

#define FIRST_CAPACITY 2
/* A steady flow keeps a queue of this size, and so allocates nothing. */
#define KEPT_CAPACITY 64
/* 48 MiB in all. One stalled reader may take a quarter, and so leaves room for the others. */
#define MAX_SLOTS LIMIT(1U << 20)
#define MAX_CAPACITY (MAX_SLOTS / 4)

static bool grow(struct pair *pair, struct marks *marks)
{
	const uint32_t capacity = marks->capacity ? 2 * marks->capacity : FIRST_CAPACITY;
	struct mark *ring;

	/* The first slots are part of a channel's own memory, which no stalled reader can use up. */
	if (capacity > MAX_CAPACITY || (marks->capacity && pair->mark_slots > MAX_SLOTS))
		return false;
	ring = reallocarray(NULL, capacity, sizeof(*ring));
	if (!ring)
		return false;
	for (uint32_t i = 0; i < marks->count; i++)
		ring[i] = *marks_at(marks, i);
	free(marks->ring);
	pair->mark_slots += marks->capacity;
	*marks = (struct marks){ .ring = ring, .count = marks->count, .capacity = capacity };
	return true;
}

bool marks_add(struct pair *pair, struct marks *marks, const struct mark *mark)
{
	if (marks->count == marks->capacity && !grow(pair, marks))
		return false;
	*marks_at(marks, marks->count++) = *mark;
	return true;
}

void marks_drop_oldest(struct marks *marks)
{
	marks->oldest++;
	marks->count--;
}

const struct mark *marks_from(struct marks *marks, uint64_t position)
{
	while (marks->count && mark_end(marks_at(marks, 0)) <= position)
		marks_drop_oldest(marks);
	return marks->count ? marks_at(marks, 0) : NULL;
}

void marks_cut(struct marks *marks, uint64_t position)
{
	while (marks->count) {
		struct mark *newest = marks_at(marks, marks->count - 1);

		if (newest->start < position) {
			if (mark_end(newest) > position)
				newest->bytes = position - newest->start;
			return;
		}
		marks->count--;
	}
}

void marks_trim(struct pair *pair, struct marks *marks)
{
	if (!marks->count && marks->capacity > KEPT_CAPACITY)
		marks_free(pair, marks);
}

void marks_free(struct pair *pair, struct marks *marks)
{
	if (marks->capacity)
		pair->mark_slots -= marks->capacity - FIRST_CAPACITY;
	free(marks->ring);
	*marks = (struct marks){ 0 };
}
