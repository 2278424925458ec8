/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Callbacks in the kernel, attached only while somebody needs them. */
#ifndef ETAP_HOOK_H
#define ETAP_HOOK_H

#include <linux/ftrace.h>

#include "compat/arch.h"
#include "compat/tracepoint.h"

/*
 * One of: a tracepoint, the entry of a function, or a group of other hooks. Callbacks run with
 * preemption off; they may not sleep, allocate, free, fault, take a spinlock_t or wake anybody.
 */
struct etap_hook {
	const char *tracepoint;
	void *probe;
	void *gate; /* calls probe with preemption off; NULL where the kernel does that itself */

	const char *const *functions; /* ends with NULL; each one that the kernel has is hooked */
	ftrace_func_t entry;
	unsigned long *addresses; /* or NULL; gets that of each function, for etap_is_entry_of() */

	struct etap_hook *const *parts; /* ends with NULL; attached in order, detached in reverse */

	/* Optional, for every kind. They may sleep, and run under etap_lock. */
	int (*prepare)(void); /* before attaching */
	int (*verify)(void); /* after attaching: a failure detaches it again */
	void (*finish)(void); /* after detaching, once no callback runs any more */
	bool hot; /* a function hook that gets its own ftrace_ops: quicker to run, slow to detach */
	bool optional; /* if it cannot attach, those that need it go on without */

	/* Private to hook.c. */
	unsigned int users;
	bool attached;
	bool settling;
	struct list_head link;
	struct tracepoint *found;
	struct etap_entry *state;
};

#define ETAP_GATED_TRACEPOINT(name, callback, its_gate) \
	.tracepoint = #name, .gate = (its_gate),        \
	.probe = (void *)(callback) + 0 * sizeof(check_trace_callback_type_##name(callback), 0)

/* Initialise a tracepoint hook. They do not compile unless callback has the tracepoint's type. */
#define ETAP_TRACEPOINT(name, callback) ETAP_GATED_TRACEPOINT(name, callback, ETAP_GATE(name))
#define ETAP_SYSCALL_TRACEPOINT(name, callback) \
	ETAP_GATED_TRACEPOINT(name, callback, ETAP_SYSCALL_GATE(name))

/*
 * Defines an ftrace callback; the body that follows reads arguments with etap_arg(regs, n), and
 * has the caller's address as caller. It must not call the function that it hooks.
 */
#define ETAP_DEFINE_ENTRY(name)                                                                  \
	static __always_inline void name##_body(struct ftrace_regs *regs, unsigned long caller); \
	static noinline void notrace name(unsigned long ip, unsigned long caller,                \
					  struct ftrace_ops *ops, struct ftrace_regs *regs)      \
	{                                                                                        \
		preempt_disable_notrace();                                                       \
		name##_body(regs, caller);                                                       \
		preempt_enable_notrace();                                                        \
	}                                                                                        \
	static __always_inline void name##_body(struct ftrace_regs *regs, unsigned long caller)

/*
 * Initialises a function hook. Each function is given by the prototype that the callback relies on:
 *
 *	ETAP_FUNCTION(on_store, "store_msg(_, msg_msg *, long)")
 *
 * The arguments are listed as far as the last one that is read, and _ is one that is not. A struct
 * goes by its tag, an integer by its size (bool, char, short, int or long), and there is no const.
 * A function whose prototype in the running kernel differs is not hooked: see prototype.c.
 */
#define ETAP_FUNCTION(callback, ...)                            \
	.entry = (callback), .functions = (const char *const[]) \
	{                                                       \
		__VA_ARGS__, NULL                               \
	}

/* The address that ftrace reports lies less than this far into the function. */
#define ETAP_ENTRY_REACH 12

/* For a hot hook whose functions need different work, so that they can share one ftrace_ops. */
static __always_inline bool etap_is_entry_of(unsigned long ip, unsigned long function)
{
	return ip - function < ETAP_ENTRY_REACH;
}

/* The parts of a group, or the hooks of an event. */
#define ETAP_HOOKS(...) ((struct etap_hook *const[]){ __VA_ARGS__, NULL })

/* All under etap_lock. A callback may still run after its put, until etap_hooks_settle(). */
int etap_hook_get(struct etap_hook *hook);
void etap_hook_put(struct etap_hook *hook);
int etap_hooks_get(struct etap_hook *const *hooks);
void etap_hooks_put(struct etap_hook *const *hooks);
void etap_hooks_settle(void);
unsigned int etap_hooks_attached(void);

#endif
