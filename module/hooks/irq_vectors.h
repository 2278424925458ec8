/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * Defines HANDLER_HOOKS, the hooks around every interrupt's handler. They call enter() and leave(),
 * which the file that includes this defines.
 */
#ifndef ETAP_HOOKS_IRQ_VECTORS_H
#define ETAP_HOOKS_IRQ_VECTORS_H

#include <linux/interrupt.h>
#include <trace/events/irq.h>

#ifdef CONFIG_X86_LOCAL_APIC
#include <asm/trace/irq_vectors.h>
#endif

#include "parts.h"

static void enter(s32 irq, const char *name);
static void leave(s32 irq);

static void on_handler_entry(void *unused, int irq, struct irqaction *action)
{
	enter(irq, action->name);
}

static void on_handler_exit(void *unused, int irq, struct irqaction *action, int result)
{
	leave(irq);
}

static struct etap_hook handler_entry = { ETAP_TRACEPOINT(irq_handler_entry, on_handler_entry) };
static struct etap_hook handler_exit = { ETAP_TRACEPOINT(irq_handler_exit, on_handler_exit) };

/* On arm64 the timer and the interrupts between CPUs are lines like any other. */
#ifdef CONFIG_X86_LOCAL_APIC
#define DEFINE_VECTOR(vector, irq)                                                     \
	static void on_##vector##_entry(void *unused, int number)                      \
	{                                                                              \
		enter(irq, #vector);                                                   \
	}                                                                              \
	static void on_##vector##_exit(void *unused, int number)                       \
	{                                                                              \
		leave(irq);                                                            \
	}                                                                              \
	static struct etap_hook vector##_begins = {                                    \
		ETAP_TRACEPOINT(vector##_entry, on_##vector##_entry), .optional = true \
	};                                                                             \
	static struct etap_hook vector##_ends = {                                      \
		ETAP_TRACEPOINT(vector##_exit, on_##vector##_exit), .optional = true   \
	}
#else
#define DEFINE_VECTOR(vector, irq)                                               \
	static struct etap_hook vector##_begins = { .parts = ETAP_HOOKS(NULL) }; \
	static struct etap_hook vector##_ends = { .parts = ETAP_HOOKS(NULL) }
#endif

DEFINE_VECTOR(local_timer, ETAP_IRQ_LOCAL_TIMER);
DEFINE_VECTOR(irq_work, ETAP_IRQ_WORK);
DEFINE_VECTOR(reschedule, ETAP_IRQ_RESCHEDULE);
DEFINE_VECTOR(call_function, ETAP_IRQ_CALL_FUNCTION);
DEFINE_VECTOR(call_function_single, ETAP_IRQ_CALL_FUNCTION);

/* Here and in the other files, an end attaches before its beginning, so none is left open. */
#define HANDLER_HOOKS                                                                          \
	&handler_exit, &handler_entry, &local_timer_ends, &local_timer_begins, &irq_work_ends, \
		&irq_work_begins, &reschedule_ends, &reschedule_begins, &call_function_ends,   \
		&call_function_begins, &call_function_single_ends, &call_function_single_begins

#endif
