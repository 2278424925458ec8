// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Compiles if tracepoint callbacks may be preempted. Nothing in the headers promises that they are
 * not, so from Linux 7.0 on it is assumed. An earlier kernel may have the change as a backport.
 */
#include <linux/tracepoint.h>
#include <linux/version.h>

#if LINUX_VERSION_CODE < KERNEL_VERSION(7, 0, 0)
const size_t etap_probe = sizeof(srcu_read_lock_fast_notrace(&tracepoint_srcu));
#endif
