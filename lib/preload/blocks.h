/* SPDX-License-Identifier: MIT */
/* The blocks that a process has, and the search at its exit for those that nothing points to. */
#ifndef ETAP_PRELOAD_BLOCKS_H
#define ETAP_PRELOAD_BLOCKS_H

#include <stddef.h>

#include "preload/preload.h"

#pragma GCC visibility push(hidden)

struct span {
	uintptr_t start, end;
};

/* ---- blocks.c: only for glibc's allocator ---- */

struct block {
	uintptr_t start;
	size_t size; /* as asked for; up to a page more unless size_is_exact */
	bool size_is_exact;
	uint8_t reach; /* enum preload_reach */
};

/* Call it before the first block. */
void blocks_start(size_t (*usable_size)(void *pointer));
/* For good: a block was missed, so the list is of no use. */
void blocks_stop(void);
bool blocks_are_whole(void);
void blocks_add(const void *pointer, size_t size);
void blocks_remove(const void *pointer);
/* 0 if no block is known to start there. */
size_t blocks_size(const void *pointer);
/* Puts those that start in @span into @blocks, in order, unless that is NULL. Returns how many. */
size_t blocks_list(struct span span, struct block *blocks);
/* Forgets all blocks near @span, so that their marks cannot be taken for pointers. */
void blocks_discard(struct span span);

/* ---- roots.c: where the program's pointers may be ---- */

#define ROOTS_MAX_THREADS 65536
#define ROOTS_REGISTERS 12

struct thread_roots {
	uintptr_t sp;
	uintptr_t registers[ROOTS_REGISTERS];
};

/* The first thread is the one that exits. Running threads are not listed. */
struct threads {
	size_t count;
	struct thread_roots at[ROOTS_MAX_THREADS];
};

/*
 * Call it in the process itself, not its copy. The exiting thread's state is that at its call of
 * exit(), or at the call that returns to @return_address.
 */
void roots_note_threads(struct threads *threads, const void *return_address);

struct mapping {
	struct span span;
	bool writable, executable, has_file;
	bool may_hold_roots; /* it is private, and neither a device nor the allocator's first heap */
	bool is_stack;
};

/* The readable mappings in order, in memory that is never freed. NULL if they cannot be read. */
struct mapping *roots_read_mappings(size_t *count);
/* Calls @visit for the parts of @span that the process has written, and that are no heap of malloc's. */
void roots_each_written(const struct mapping *mapping, struct span span,
			void (*visit)(struct span span, bool sure), bool sure);
/* Zeroed memory that is no root, or NULL. */
void *roots_scratch(size_t size);

/* ---- reach.c ---- */

/*
 * Finds how each block can be reached, and calls @report for those that are not surely reachable.
 * False if that cannot be told. No other thread may run.
 */
bool reach_search(const struct threads *threads, void (*report)(const struct block *block));

#pragma GCC visibility pop

#endif
