/* SPDX-License-Identifier: MIT */
/* Names for the kernel's addresses that no record's field marks as code, such as those of locks. */
#ifndef ETAP_TRACE_KERNEL_SYMBOL_H
#define ETAP_TRACE_KERNEL_SYMBOL_H

#include "trace/trace.h"

/*
 * As trace_name() for ETAP_NAME_SYMBOL, but a live trace asks its producers for what it lacks. The
 * answer becomes a name, and so also reaches a recording.
 */
const struct trace_name *trace_symbol(struct trace *trace, uint64_t address, uint64_t time);

#endif
