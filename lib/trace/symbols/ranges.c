// SPDX-License-Identifier: MIT
/* A sorted set of address ranges in which a new range replaces whatever it overlaps. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

static void release(struct sym_content *content)
{
	if (--content->references)
		return;
	sym_image_put(content->registered);
	free(content);
}

static size_t first_ending_after(const struct sym_ranges *ranges, uint64_t address)
{
	size_t low = 0, high = ranges->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (ranges->at[middle].end > address)
			high = middle;
		else
			low = middle + 1;
	}
	return low;
}

static bool reserve(struct sym_ranges *ranges, size_t count)
{
	struct sym_range *at;

	if (count <= ranges->capacity)
		return true;
	at = reallocarray(ranges->at, count + count / 2, sizeof(*at));
	if (!at)
		return false;
	ranges->at = at;
	ranges->capacity = count + count / 2;
	return true;
}

struct sym_content *sym_ranges_put(struct sym_ranges *ranges, uint64_t start, uint64_t size,
				   uint64_t offset, const char *text)
{
	size_t first = first_ending_after(ranges, start), last = first, count = 0;
	struct sym_content *content = NULL;
	uint64_t end = start + size;
	struct sym_range pieces[3];

	if (end <= start || !reserve(ranges, ranges->count + 2))
		return NULL;
	if (text) {
		content = calloc(1, sizeof(*content) + strlen(text) + 1);
		if (!content)
			return NULL;
		memcpy(content->text, text, strlen(text) + 1);
	}
	while (last < ranges->count && ranges->at[last].start < end)
		last++;
	if (first < last && ranges->at[first].start < start) {
		pieces[count] = ranges->at[first];
		pieces[count++].end = start;
	}
	if (content)
		pieces[count++] = (struct sym_range){ start, end, offset, content };
	if (first < last && ranges->at[last - 1].end > end) {
		pieces[count] = ranges->at[last - 1];
		pieces[count].offset += end - pieces[count].start;
		pieces[count++].start = end;
	}
	for (size_t i = 0; i < count; i++)
		pieces[i].content->references++;
	for (size_t i = first; i < last; i++)
		release(ranges->at[i].content);
	memmove(ranges->at + first + count, ranges->at + last,
		(ranges->count - last) * sizeof(*pieces));
	memcpy(ranges->at + first, pieces, count * sizeof(*pieces));
	ranges->count = ranges->count + count - (last - first);
	return content;
}

const struct sym_range *sym_ranges_find(const struct sym_ranges *ranges, uint64_t address)
{
	size_t i = first_ending_after(ranges, address);

	return i < ranges->count && ranges->at[i].start <= address ? &ranges->at[i] : NULL;
}

int sym_ranges_copy(struct sym_ranges *to, const struct sym_ranges *from)
{
	if (!reserve(to, from->count))
		return -ENOMEM;
	for (to->count = 0; to->count < from->count; to->count++) {
		to->at[to->count] = from->at[to->count];
		to->at[to->count].content->references++;
	}
	return 0;
}

void sym_ranges_free(struct sym_ranges *ranges)
{
	for (size_t i = 0; i < ranges->count; i++)
		release(ranges->at[i].content);
	free(ranges->at);
	*ranges = (struct sym_ranges){ 0 };
}
