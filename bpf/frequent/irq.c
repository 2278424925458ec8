// SPDX-License-Identifier: MIT
/* A record for each interrupt: irq.enter, irq.exit, irq.soft_enter and irq.soft_exit. */
#include "bpf/frequent/interrupt.h"

/* A handler may run the handlers of other lines, so a few are open at once. */
#define OPEN_HANDLERS 8
#define SOFTIRQ_VECTORS 16

struct open_handler {
	__u64 since;
	struct etap_ev_irq irq;
};

struct open_handlers {
	struct open_handler hard[OPEN_HANDLERS];
	__u64 soft_since[SOFTIRQ_VECTORS];
	__u64 text; /* through which a pointer becomes a number */
};

PER_CPU(struct open_handlers, open_handlers);

static __always_inline int irq_enters(__s32 irq, const char *name)
{
	struct open_handlers *open = this_cpu_row(&open_handlers);
	struct etap_ev_irq event = { .irq = irq };
	struct open_handler *handler;

	if (!open)
		return 0;
	open->text = (__u64)name;
	barrier();
	event.name = handler_key(open->text);
	handler = &open->hard[(__u32)irq % OPEN_HANDLERS];
	if (handler->since && wanted(ETAP_EV_IRQ_EXIT))
		ring_drop();
	if (wanted(ETAP_EV_IRQ_ENTER))
		ring_emit(ETAP_EV_IRQ_ENTER, &event, sizeof(event));
	*handler = (struct open_handler){ wanted(ETAP_EV_IRQ_EXIT) ? now_ns() : 0, event };
	return 0;
}

static __always_inline int irq_exits(__s32 irq)
{
	struct open_handlers *open = this_cpu_row(&open_handlers);
	struct etap_ev_irq_exit event = { .irq = irq };
	struct open_handler *handler;

	if (!open)
		return 0;
	handler = &open->hard[(__u32)irq % OPEN_HANDLERS];
	if (handler->irq.irq != irq || !handler->since)
		return 0;
	event.name = handler->irq.name;
	event.ns = elapsed(handler->since, now_ns());
	handler->since = 0;
	ring_emit(ETAP_EV_IRQ_EXIT, &event, sizeof(event));
	return 0;
}

HOOK(irq_on_exit, ETAP_EV_IRQ_EXIT, "tp_btf/irq_handler_exit", int irq)
{
	return irq_exits(irq);
}

HOOK(irq_on_entry, ETAP_EV_IRQ_ENTER, "tp_btf/irq_handler_entry", int irq,
     struct irqaction___interrupt *action)
{
	return irq_enters(irq, action->name);
}
HOOK_ALSO(irq_on_entry, ETAP_EV_IRQ_EXIT);

#define RECORD_VECTOR(vector, irq)                                                         \
	OPTIONAL_HOOK(irq_##vector##_exit, ETAP_EV_IRQ_EXIT, "tp_btf/" #vector "_exit")    \
	{                                                                                  \
		return irq_exits(irq);                                                     \
	}                                                                                  \
	OPTIONAL_HOOK(irq_##vector##_entry, ETAP_EV_IRQ_ENTER, "tp_btf/" #vector "_entry") \
	{                                                                                  \
		return irq_enters(irq, #vector);                                           \
	}                                                                                  \
	OPTIONAL_HOOK_ALSO(irq_##vector##_entry, ETAP_EV_IRQ_EXIT);
EACH_VECTOR(RECORD_VECTOR)

HOOK(irq_on_soft_exit, ETAP_EV_IRQ_SOFT_EXIT, "tp_btf/softirq_exit", unsigned int vector)
{
	struct open_handlers *open = this_cpu_row(&open_handlers);
	struct etap_ev_softirq_exit event = { .vector = vector };
	__u64 *since;

	if (!open)
		return 0;
	since = &open->soft_since[vector % SOFTIRQ_VECTORS];
	if (!*since)
		return 0;
	event.ns = elapsed(*since, now_ns());
	*since = 0;
	ring_emit(ETAP_EV_IRQ_SOFT_EXIT, &event, sizeof(event));
	return 0;
}

HOOK(irq_on_soft_entry, ETAP_EV_IRQ_SOFT_ENTER, "tp_btf/softirq_entry", unsigned int vector)
{
	struct open_handlers *open = this_cpu_row(&open_handlers);
	const struct etap_ev_softirq event = { .vector = vector };

	if (wanted(ETAP_EV_IRQ_SOFT_ENTER))
		ring_emit(ETAP_EV_IRQ_SOFT_ENTER, &event, sizeof(event));
	if (open && wanted(ETAP_EV_IRQ_SOFT_EXIT))
		open->soft_since[vector % SOFTIRQ_VECTORS] = now_ns();
	return 0;
}
HOOK_ALSO(irq_on_soft_entry, ETAP_EV_IRQ_SOFT_EXIT);
