// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Compiles if slab caches have sheaves, by which kfree_rcu() passes neither kfree() nor a bulk free. */
#include <linux/slab.h>

const size_t etap_probe = offsetof(struct kmem_cache_args, sheaf_capacity);
