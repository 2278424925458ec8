/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Keeps preemption off in tracepoint callbacks, which also makes each an RCU read-side section.
 * Linux stopped doing so in 6.13 for system calls, and in 7.0 for every tracepoint.
 *
 * On such a kernel each tracepoint's declaration also defines a gate: a function of the tracepoint's
 * own type that turns preemption off and calls the callback, which it gets as its data. Kbuild puts
 * this file ahead of every source, so that it comes before any of the kernel's trace headers.
 */
#ifndef ETAP_COMPAT_TRACEPOINT_H
#define ETAP_COMPAT_TRACEPOINT_H

#include <linux/tracepoint.h>

#include "features.h"

#define ETAP_DEFINE_GATE(name, proto, args)                        \
	static inline void etap_gate_##name(void *callback, proto) \
	{                                                          \
		preempt_disable_notrace();                         \
		((void (*)(void *, proto))callback)(NULL, args);   \
		preempt_enable_notrace();                          \
	}

#ifdef ETAP_HAVE_PREEMPTIBLE_TRACEPOINTS
#undef TRACE_EVENT
#define TRACE_EVENT(name, proto, args, ...)                    \
	DECLARE_TRACE_EVENT(name, PARAMS(proto), PARAMS(args)) \
	ETAP_DEFINE_GATE(name, PARAMS(proto), PARAMS(args))
#undef DEFINE_EVENT
#define DEFINE_EVENT(class, name, proto, args) TRACE_EVENT(name, PARAMS(proto), PARAMS(args))
#define ETAP_GATE(name) etap_gate_##name
#else
#define ETAP_GATE(name) NULL
#endif

#ifdef TRACE_EVENT_SYSCALL
/* Linux 6.16 renamed the macro that declares them. */
#ifndef DECLARE_TRACE_EVENT_SYSCALL
#define DECLARE_TRACE_EVENT_SYSCALL DECLARE_TRACE_SYSCALL
#endif
#undef TRACE_EVENT_SYSCALL
#define TRACE_EVENT_SYSCALL(name, proto, args, ...)                    \
	DECLARE_TRACE_EVENT_SYSCALL(name, PARAMS(proto), PARAMS(args)) \
	ETAP_DEFINE_GATE(name, PARAMS(proto), PARAMS(args))
#define ETAP_SYSCALL_GATE(name) etap_gate_##name
#else
#define ETAP_SYSCALL_GATE(name) NULL
#endif

/* Waits for all tracepoint callbacks, and for all other code that has preemption off. */
static inline void etap_synchronize_callbacks(void)
{
	tracepoint_synchronize_unregister();
	if (__is_defined(ETAP_HAVE_PREEMPTIBLE_TRACEPOINTS))
		synchronize_rcu();
}

/* The interrupt vectors' tracepoints are declared by yet another macro. */
#ifdef ETAP_HAVE_PREEMPTIBLE_TRACEPOINTS
#undef DEFINE_EVENT_FN
#define DEFINE_EVENT_FN(class, name, proto, args, ...) \
	TRACE_EVENT(name, PARAMS(proto), PARAMS(args))
#endif

#endif
