// SPDX-License-Identifier: MIT
/*
 * Sorts blocks into valgrind's four kinds, by following every aligned word that could be a pointer,
 * from the roots on. It runs in the copy of an exiting process.
 */
#include <gnu/libc-version.h>

#include "preload/blocks.h"
#include "preload/unwind.h"

#define WORD sizeof(uintptr_t)
#define RED_ZONE 128 /* below the stack pointer, a function may keep values here */

/* The search's state is in memory that is no root, as it holds pointers to blocks. */
static struct search {
	struct mapping *mappings;
	struct block *blocks, **pending;
	size_t nr_mappings, nr_blocks, nr_pending;
	struct block *leader; /* the lost block whose own blocks are being marked, or NULL */
	struct object libc;
} * search;

static const struct mapping *mapping_at(uintptr_t address)
{
	size_t low = 0, high = search->nr_mappings;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (address >= search->mappings[middle].span.end)
			low = middle + 1;
		else if (address < search->mappings[middle].span.start)
			high = middle;
		else
			return &search->mappings[middle];
	}
	return NULL;
}

/* A block of no bytes can still be pointed to. */
static uintptr_t end_of(const struct block *block)
{
	return block->start + (block->size ?: 1);
}

/* The first block that ends after @address; the end of the array if there is none. */
static struct block *block_after(uintptr_t address)
{
	size_t low = 0, high = search->nr_blocks;

	while (low < high) {
		const size_t middle = low + (high - low) / 2;

		if (end_of(&search->blocks[middle]) <= address)
			low = middle + 1;
		else
			high = middle;
	}
	return &search->blocks[low];
}

/* 0 if it cannot be read. */
static uintptr_t word_at(uintptr_t address)
{
	return address % WORD == 0 && mapping_at(address) ? *(const uintptr_t *)address : 0;
}

static bool is_virtual_table(uintptr_t address)
{
	const struct mapping *table = mapping_at(address), *method;

	if (!table || !table->has_file || table->writable)
		return false;
	/* An abstract class's destructors have two empty entries. */
	method = mapping_at(word_at(address) ?: word_at(address + 2 * WORD));
	return method && method->executable;
}

/* The usual reasons to point into a block, and not to its start. */
static bool is_usual_inner_pointer(const struct block *block, uintptr_t pointer)
{
	const uintptr_t offset = pointer - block->start, first = word_at(block->start);
	const uintptr_t rest = block->size - offset;

	/* new[] keeps the count of elements in front of them, and SQLite their size. */
	if (offset == WORD && first && first <= rest &&
	    (rest % first == 0 || !block->size_is_exact))
		return true;
	/* A std::string of the old ABI has its length, capacity and count of users in front. */
	if (offset == 3 * WORD && word_at(block->start + WORD) == rest - 1 && first < rest)
		return true;
	/* A second base class. */
	return is_virtual_table(first) && is_virtual_table(word_at(pointer));
}

/* malloc() points to the header of a free chunk, which overlaps the last word of the block before. */
static bool is_allocators_pointer(const struct block *block, const uintptr_t *place)
{
	return *place % (2 * WORD) == 0 && *place + WORD >= end_of(block) &&
	       object_header(&search->libc, PT_LOAD, (uintptr_t)place);
}

static enum preload_reach reach_by(const struct block *block, const uintptr_t *place, bool sure)
{
	if (search->leader)
		return block == search->leader ? PRELOAD_LOST : PRELOAD_INDIRECTLY_LOST;
	if (*place != block->start && is_allocators_pointer(block, place))
		return PRELOAD_LOST;
	return sure && (*place == block->start || is_usual_inner_pointer(block, *place)) ?
		       PRELOAD_REACHABLE :
		       PRELOAD_POSSIBLY_LOST;
}

/* @sure: the words are themselves surely reachable. */
static void scan(struct span span, bool sure)
{
	const uintptr_t low = search->blocks->start;
	const uintptr_t range = end_of(&search->blocks[search->nr_blocks - 1]) - low;

	for (uintptr_t at = (span.start + WORD - 1) / WORD * WORD; at + WORD <= span.end;
	     at += WORD) {
		const uintptr_t *place = (const uintptr_t *)at;
		enum preload_reach reach;
		struct block *block;

		if (*place - low >= range)
			continue;
		block = block_after(*place);
		if (*place < block->start || block->reach == PRELOAD_REACHABLE)
			continue;
		reach = reach_by(block, place, sure);
		if (reach > block->reach) {
			block->reach = reach;
			search->pending[search->nr_pending++] = block;
		}
	}
}

/* A program may have made pages of a block unreadable, as a guard for a stack. */
static void scan_block(const struct block *block)
{
	const uintptr_t smallest_page = 4096, end = block->start + block->size;
	const bool sure = block->reach == PRELOAD_REACHABLE;

	if (block->size < smallest_page) {
		scan((struct span){ block->start, end }, sure);
		return;
	}
	for (uintptr_t at = block->start, next; at < end; at = next) {
		const struct mapping *mapping = mapping_at(at);

		next = mapping ? mapping->span.end : (at / smallest_page + 1) * smallest_page;
		if (mapping)
			roots_each_written(mapping, (struct span){ at, next < end ? next : end },
					   scan, sure);
	}
}

static void scan_pending(void)
{
	while (search->nr_pending)
		scan_block(search->pending[--search->nr_pending]);
}

/* Large blocks have mappings of their own, and those are no roots. */
static void scan_between_blocks(struct span span, bool sure)
{
	const struct block *end = search->blocks + search->nr_blocks;

	for (const struct block *block = block_after(span.start);
	     block < end && block->start < span.end; block++) {
		scan((struct span){ span.start, block->start }, sure);
		span.start = end_of(block);
	}
	scan(span, sure);
}

/*
 * Below its stack pointer, the exiting thread has only stale values. Most registers of the others
 * cannot be read without stopping them, but their values were last seen there.
 */
static void scan_mapping(const struct mapping *mapping, const struct threads *threads)
{
	struct span live = mapping->span;

	for (size_t i = 0; mapping->is_stack && i < threads->count; i++) {
		const uintptr_t sp = threads->at[i].sp - (i ? RED_ZONE : 0);

		if (sp < mapping->span.start || sp >= mapping->span.end)
			continue;
		live.start = sp;
		if (i)
			roots_each_written(mapping, (struct span){ mapping->span.start, sp },
					   scan_between_blocks, false);
		break;
	}
	roots_each_written(mapping, live, scan_between_blocks, true);
}

static bool may_hold_blocks(const struct mapping *mapping)
{
	return mapping->writable && !mapping->has_file;
}

static size_t list_blocks(struct block *blocks)
{
	size_t count = 0;

	for (size_t i = 0; i < search->nr_mappings; i++)
		if (may_hold_blocks(&search->mappings[i]))
			count += blocks_list(search->mappings[i].span,
					     blocks ? blocks + count : NULL);
	return count;
}

static bool prepare(void)
{
	search = roots_scratch(sizeof(*search));
	if (!search || !blocks_are_whole() ||
	    !object_find((uintptr_t)gnu_get_libc_version(), &search->libc) ||
	    !(search->mappings = roots_read_mappings(&search->nr_mappings)))
		return false;
	search->nr_blocks = list_blocks(NULL);
	search->blocks = roots_scratch(search->nr_blocks * sizeof(*search->blocks));
	/* A block may be found as possibly lost first, and then as reachable. */
	search->pending = roots_scratch(2 * search->nr_blocks * sizeof(struct block *));
	if (!search->blocks || !search->pending)
		return false;
	list_blocks(search->blocks);
	for (size_t i = 0; i < search->nr_mappings; i++)
		if (may_hold_blocks(&search->mappings[i]))
			blocks_discard(search->mappings[i].span);
	return true;
}

bool reach_search(const struct threads *threads, void (*report)(const struct block *block))
{
	if (!prepare())
		return false;
	if (!search->nr_blocks)
		return true;
	scan((struct span){ (uintptr_t)threads->at, (uintptr_t)(threads->at + threads->count) },
	     true);
	for (size_t i = 0; i < search->nr_mappings; i++)
		if (search->mappings[i].may_hold_roots)
			scan_mapping(&search->mappings[i], threads);
	scan_pending();
	for (size_t i = 0; i < search->nr_blocks; i++) {
		if (search->blocks[i].reach != PRELOAD_LOST)
			continue;
		search->leader = &search->blocks[i];
		scan_block(search->leader);
		scan_pending();
	}
	for (size_t i = 0; i < search->nr_blocks; i++)
		if (search->blocks[i].reach != PRELOAD_REACHABLE)
			report(&search->blocks[i]);
	return true;
}
