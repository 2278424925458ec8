/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What changed in the slab allocator. */
#ifndef ETAP_COMPAT_SLAB_H
#define ETAP_COMPAT_SLAB_H

#include <linux/slab.h>

#include "features.h"

/* kmem_cache_alloc_bulk() gives all that was asked for or nothing; it used to say so with the count. */
#ifdef kmem_cache_alloc_bulk
#define ETAP_BULK_GIVES_BOOL __same_type(kmem_cache_alloc_bulk_noprof(NULL, 0, 0, NULL), bool)
#else
#define ETAP_BULK_GIVES_BOOL false
#endif

/* From Linux 6.18, kfree_rcu() may put a block on a sheaf, from where it is reused without a free. */
#define ETAP_HAS_SHEAVES __is_defined(ETAP_HAVE_SLAB_SHEAVES)

#endif
