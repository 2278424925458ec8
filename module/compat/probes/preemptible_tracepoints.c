// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Compiles if tracepoint callbacks may be preempted, as under SRCU. Nothing in the headers promises
 * that they are not, so on an unknown kernel it is assumed.
 */
#include <linux/tracepoint.h>

#include "compat/known.h"

#if ETAP_KERNEL_IS_KNOWN
const size_t etap_probe = sizeof(srcu_read_lock_fast_notrace(&tracepoint_srcu));
#endif
