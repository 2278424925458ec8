/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Tests that the allocator's hooks see each way to get and to give back a block. */
#ifndef ETAP_HOOKS_MEMORY_TEST_H
#define ETAP_HOOKS_MEMORY_TEST_H

#include <linux/compiler.h>
#include <linux/types.h>

extern bool etap_testing_memory;
void etap_memory_test_saw(const void *block, bool freed);

/* Every callback says what it saw. */
static __always_inline void etap_memory_seen(const void *block, bool freed)
{
	if (unlikely(READ_ONCE(etap_testing_memory)))
		etap_memory_test_saw(block, freed);
}

/* Each is the verify of a hook, and runs until it has passed once. */
int etap_test_kmalloc(void);
int etap_test_kfree(void);
int etap_test_pool_alloc(void);
int etap_test_pool_free(void);

#endif
