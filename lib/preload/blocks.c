// SPDX-License-Identifier: MIT
/*
 * Marks where blocks start. glibc's are at least 32 bytes apart, so each 32 bytes of the heap get
 * one byte, which only the block's owner writes: no lock and no atomic operation is needed.
 */
#include <errno.h>
#include <sys/mman.h>

#include "preload/blocks.h"

#define CELL_SHIFT 5
#define REGION_SHIFT 28
#define ADDRESS_BITS 48
#define CELLS_PER_REGION (1UL << (REGION_SHIFT - CELL_SHIFT))
#define NR_REGIONS (1UL << (ADDRESS_BITS - REGION_SHIFT))

/* A cell is 0, or has these: the block's place in the cell, and 1 + its bytes beyond those asked for. */
#define CELL_SECOND_HALF 0x80
#define CELL_SLACK 0x7f

static uint8_t **regions; /* NULL unless every block so far is marked */
static size_t (*usable_size)(void *pointer);

/* Only the pages that are used take memory. */
static void *reserve(size_t size)
{
	const int error = errno;
	void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
			    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);

	errno = error;
	return memory == MAP_FAILED ? NULL : memory;
}

void blocks_start(size_t (*size_of)(void *pointer))
{
	usable_size = size_of;
	__atomic_store_n(&regions, reserve(NR_REGIONS * sizeof(*regions)), __ATOMIC_RELEASE);
}

void blocks_stop(void)
{
	__atomic_store_n(&regions, NULL, __ATOMIC_RELAXED);
}

bool blocks_are_whole(void)
{
	return __atomic_load_n(&regions, __ATOMIC_RELAXED);
}

static inline uint8_t *cell_of(uint8_t **table, uintptr_t address)
{
	uint8_t *cells = address >> ADDRESS_BITS ?
				 NULL :
				 __atomic_load_n(&table[address >> REGION_SHIFT], __ATOMIC_ACQUIRE);

	return cells ? &cells[(address >> CELL_SHIFT) % CELLS_PER_REGION] : NULL;
}

static __attribute__((noinline)) uint8_t *make_cell(uint8_t **table, uintptr_t address)
{
	uint8_t *cells = address >> ADDRESS_BITS ? NULL : reserve(CELLS_PER_REGION), *none = NULL;

	if (cells && !__atomic_compare_exchange_n(&table[address >> REGION_SHIFT], &none, cells,
						  false, __ATOMIC_RELEASE, __ATOMIC_RELAXED))
		munmap(cells, CELLS_PER_REGION);
	return cell_of(table, address);
}

void blocks_add(const void *pointer, size_t size)
{
	uint8_t **table = __atomic_load_n(&regions, __ATOMIC_ACQUIRE), *cell;
	const uintptr_t address = (uintptr_t)pointer;
	size_t slack;

	if (!table)
		return;
	cell = cell_of(table, address) ?: make_cell(table, address);
	if (!cell) {
		blocks_stop();
		return;
	}
	slack = usable_size((void *)pointer) - size;
	*cell = (address & 16 ? CELL_SECOND_HALF : 0) |
		(slack < CELL_SLACK ? slack + 1 : CELL_SLACK);
}

void blocks_remove(const void *pointer)
{
	uint8_t **table = __atomic_load_n(&regions, __ATOMIC_ACQUIRE);
	uint8_t *cell = table ? cell_of(table, (uintptr_t)pointer) : NULL;

	if (cell)
		*cell = 0;
}

size_t blocks_size(const void *pointer)
{
	uint8_t **table = __atomic_load_n(&regions, __ATOMIC_ACQUIRE);
	const uint8_t *cell = table ? cell_of(table, (uintptr_t)pointer) : NULL;

	return cell && *cell ? usable_size((void *)pointer) - ((*cell & CELL_SLACK) - 1) : 0;
}

size_t blocks_list(struct span span, struct block *blocks)
{
	size_t count = 0;

	for (uintptr_t at = span.start; at < span.end; at += 1 << CELL_SHIFT) {
		const uint8_t *cell = cell_of(regions, at);
		uintptr_t start;

		if (!cell)
			at |= (1UL << REGION_SHIFT) - (1 << CELL_SHIFT);
		if (!cell || !*cell)
			continue;
		start = at + (*cell & CELL_SECOND_HALF ? 16 : 0);
		if (blocks)
			blocks[count] = (struct block){
				.start = start,
				.size = blocks_size((void *)start),
				.size_is_exact = (*cell & CELL_SLACK) != CELL_SLACK,
			};
		count++;
	}
	return count;
}

void blocks_discard(struct span span)
{
	for (uintptr_t i = span.start >> REGION_SHIFT;
	     i <= span.end >> REGION_SHIFT && i < NR_REGIONS; i++)
		if (regions[i])
			madvise(regions[i], CELLS_PER_REGION, MADV_DONTNEED);
}
