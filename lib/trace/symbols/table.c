// SPDX-License-Identifier: MIT
/* A table of spans of code that is filled, sorted once, and then searched by address. */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

#define PAGE 4096

int sym_table_add(struct sym_table *table, struct sym_span span)
{
	if (table->count == table->capacity) {
		size_t capacity = table->capacity * 2 + 16;
		struct sym_span *at = reallocarray(table->at, capacity, sizeof(*at));

		if (!at)
			return -ENOMEM;
		table->at = at;
		table->capacity = capacity;
	}
	table->at[table->count++] = span;
	return 0;
}

int sym_table_add_name(struct sym_table *table, uint64_t start, uint64_t size, const char *name,
		       bool global)
{
	/* Of a function's aliases, people know "malloc" rather than "__GI___libc_malloc". */
	size_t length = strcspn(name, "@"), underscores = strspn(name, "_");
	struct sym_span span = {
		.start = start,
		.what = table->names_size,
		.size = size > UINT32_MAX ? UINT32_MAX : (uint32_t)size,
		.rank = (uint32_t)!size << 31 | (uint32_t)!global << 30 |
			(uint32_t)(underscores & 0xff) << 16 | (uint32_t)(length & 0xffff),
	};

	/* What follows an @ is a version, which is dropped, unless it marks a stub. */
	if (!strcmp(name + length, "@plt"))
		length += strlen("@plt");
	if (table->names_size + length >= table->names_capacity) {
		size_t capacity = table->names_capacity * 2 + length + 1;
		char *names = realloc(table->names, capacity);

		if (!names)
			return -ENOMEM;
		table->names = names;
		table->names_capacity = capacity;
	}
	memcpy(table->names + table->names_size, name, length);
	table->names[table->names_size + length] = 0;
	table->names_size += length + 1;
	return sym_table_add(table, span);
}

static int by_start_and_rank(const void *left, const void *right)
{
	const struct sym_span *a = left, *b = right;

	if (a->start != b->start)
		return a->start < b->start ? -1 : 1;
	if (a->rank != b->rank)
		return a->rank < b->rank ? -1 : 1;
	return (a->what > b->what) - (a->what < b->what);
}

void sym_table_sort(struct sym_table *table)
{
	struct sym_span *at = table->at;
	bool sorted = true;
	size_t kept = 0;

	for (size_t i = 1; sorted && i < table->count; i++)
		sorted = at[i - 1].start <= at[i].start;
	if (!sorted)
		qsort(at, table->count, sizeof(*at), by_start_and_rank);
	for (size_t i = 0; i < table->count; i++) {
		if (!kept || at[kept - 1].start != at[i].start)
			at[kept++] = at[i];
		else if (at[i].rank < at[kept - 1].rank)
			at[kept - 1] = at[i];
	}
	table->count = kept;
	for (size_t i = 0; i < kept; i++) {
		uint64_t gap = i + 1 < kept ? at[i + 1].start - at[i].start : UINT64_MAX;

		/* Nothing says where the last one ends, but code fills whole pages. */
		if (!at[i].size)
			at[i].size = (uint32_t)(gap < 1 << 24 ? gap : PAGE - at[i].start % PAGE);
	}
}

const struct sym_span *sym_table_find(const struct sym_table *table, uint64_t address)
{
	size_t low = 0, high = table->count;

	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (table->at[middle].start > address)
			high = middle;
		else
			low = middle + 1;
	}
	if (!low || address - table->at[low - 1].start >= table->at[low - 1].size)
		return NULL;
	return &table->at[low - 1];
}

void sym_table_free(struct sym_table *table)
{
	free(table->at);
	free(table->names);
	*table = (struct sym_table){ 0 };
}
