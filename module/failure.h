/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Why hooks could not be attached, kept for `etap doctor`. */
#ifndef ETAP_FAILURE_H
#define ETAP_FAILURE_H

#include <linux/compiler.h>

/* Notes a reason, once, and gives -EOPNOTSUPP. It may sleep. */
__printf(1, 2) int etap_failure(const char *format, ...);

#endif
