/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The one use of the kernel's version: past the last that is known, nothing is taken on trust. */
#ifndef ETAP_COMPAT_KNOWN_H
#define ETAP_COMPAT_KNOWN_H

#include <linux/version.h>

/* The hooks have been checked against the source of the releases before this one. */
#define ETAP_KERNEL_IS_KNOWN (LINUX_VERSION_CODE < KERNEL_VERSION(7, 4, 0))

#endif
