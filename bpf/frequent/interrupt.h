/* SPDX-License-Identifier: MIT */
/* The interrupt that is running, and the names of handlers. */
#ifndef ETAP_BPF_FREQUENT_INTERRUPT_H
#define ETAP_BPF_FREQUENT_INTERRUPT_H

#include "bpf/frequent/task.h"

struct irqaction___interrupt {
	const char *name;
} KERNEL_TYPE;

/* On arm64 the timer and the interrupts between CPUs are lines like any other. */
#define EACH_VECTOR(X)                           \
	X(local_timer, ETAP_IRQ_LOCAL_TIMER)     \
	X(irq_work, ETAP_IRQ_WORK)               \
	X(reschedule, ETAP_IRQ_RESCHEDULE)       \
	X(call_function, ETAP_IRQ_CALL_FUNCTION) \
	X(call_function_single, ETAP_IRQ_CALL_FUNCTION)

/* interrupts.c. The key of the ETAP_NAME_IRQ name whose text is at @address; 0 for none. */
__u32 handler_key(__u64 address);

/* For a @context that is not ETAP_BY_TASK. */
static __always_inline struct interrupt *running_interrupt(struct cpu_state *cpu,
							   enum etap_context context)
{
	return context == ETAP_BY_IRQ ? &cpu->hard : &cpu->soft;
}

#endif
