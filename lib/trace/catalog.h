/* SPDX-License-Identifier: MIT */
/* The built-in events of uapi/etap/catalog.h, as a trace takes them. */
#ifndef ETAP_TRACE_CATALOG_H
#define ETAP_TRACE_CATALOG_H

#include "trace/trace.h"

/* As trace_define(), for the built-in event @id. -ENOENT: there is none, or it is a system call. */
int trace_define_builtin(struct trace *trace, unsigned int id);
/* The same for syscall.@name. */
int trace_define_syscall(struct trace *trace, unsigned int id, const char *name);

#endif
