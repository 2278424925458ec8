/* SPDX-License-Identifier: MIT */
/* Takes from a process all but the means to compute. */
#ifndef ETAP_CAPTURE_OPERATIONS_SANDBOX_H
#define ETAP_CAPTURE_OPERATIONS_SANDBOX_H

#include <stddef.h>

/*
 * Closes all descriptors but the @count of @kept, and drops every capability. From then on, a system
 * call ends the process unless it is for memory, or reads, writes or polls. Returns 0 or a negative errno.
 */
int sandbox_enter(const int *kept, size_t count);

#endif
