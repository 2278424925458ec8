/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Linux 6.3 made a mapping's flags writable only through functions. */
#ifndef ETAP_COMPAT_MM_H
#define ETAP_COMPAT_MM_H

#include <linux/mm.h>

#include "features.h"

#ifndef ETAP_HAVE_VM_FLAGS_SET
#define vm_flags_set(vma, flags) ((vma)->vm_flags |= (flags))
#define vm_flags_clear(vma, flags) ((vma)->vm_flags &= ~(flags))
#endif

#endif
