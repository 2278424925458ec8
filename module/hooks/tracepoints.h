/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The writable tracepoints for BPF. The kernel's macros read this file several times over. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM etap

#if !defined(ETAP_HOOKS_TRACEPOINTS_H) || defined(TRACE_HEADER_MULTI_READ)
#define ETAP_HOOKS_TRACEPOINTS_H

#include <linux/tracepoint.h>

#include <etap/points.h>

/*
 * Only the pass that writes the glue for BPF knows of writable ones. From Linux 6.16, DECLARE_TRACE
 * and its writable form add _tp to the name that users' programs attach to, so neither is used there.
 */
#undef ETAP_DECLARE_POINT
#if defined(DECLARE_TRACE_WRITABLE)
#define ETAP_DECLARE_POINT(name, type)                                               \
	__BPF_DECLARE_TRACE(name, TP_PROTO(struct type *context), TP_ARGS(context))  \
	__DEFINE_EVENT(name, name, TP_PROTO(struct type *context), TP_ARGS(context), \
		       sizeof(struct type))
#elif defined(DECLARE_TRACE_EVENT)
#define ETAP_DECLARE_POINT(name, type) \
	DECLARE_TRACE_EVENT(name, TP_PROTO(struct type *context), TP_ARGS(context))
#else
#define ETAP_DECLARE_POINT(name, type) \
	DECLARE_TRACE(name, TP_PROTO(struct type *context), TP_ARGS(context))
#endif

ETAP_DECLARE_POINT(etap_thread_idle, etap_idle_context);
ETAP_DECLARE_POINT(etap_scheduler, etap_switch_context);
ETAP_DECLARE_POINT(etap_malloc, etap_memory_context);
ETAP_DECLARE_POINT(etap_free, etap_memory_context);
ETAP_DECLARE_POINT(etap_mp_alloc, etap_memory_context);
ETAP_DECLARE_POINT(etap_mp_free, etap_memory_context);
ETAP_DECLARE_POINT(etap_object_attach, etap_object_context);
ETAP_DECLARE_POINT(etap_object_detach, etap_object_context);
ETAP_DECLARE_POINT(etap_object_trytake, etap_object_context);
ETAP_DECLARE_POINT(etap_object_take, etap_object_context);
ETAP_DECLARE_POINT(etap_object_put, etap_object_context);
ETAP_DECLARE_POINT(etap_timer_timeout, etap_timer_context);

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH hooks
#define TRACE_INCLUDE_FILE tracepoints
#include <trace/define_trace.h>
