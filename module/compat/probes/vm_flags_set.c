// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Compiles if vm_flags_set() exists. */
#include <linux/mm.h>

void (*const etap_probe)(struct vm_area_struct *, vm_flags_t) = vm_flags_set;
