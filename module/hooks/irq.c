// SPDX-License-Identifier: GPL-2.0 OR MIT
/* irq.*: handlers of devices and of the CPUs' own vectors, and soft interrupts. */
#include "irq_vectors.h"
#include "texts.h"

/* A handler may run the handlers of other lines, so a few are open at once. */
#define OPEN_HANDLERS 8

struct open_handler {
	u64 since;
	s32 irq;
	u32 name;
};

struct open_handlers {
	struct open_handler hard[OPEN_HANDLERS];
	u64 soft_since[NR_SOFTIRQS];
};

static DEFINE_PER_CPU(struct open_handlers, open_handlers);
static u64 hard_attached;
static u64 soft_attached;

static struct open_handler *handler_of(s32 irq)
{
	return &this_cpu_ptr(&open_handlers)->hard[(u32)irq % OPEN_HANDLERS];
}

static void enter(s32 irq, const char *name)
{
	const struct etap_ev_irq payload = { irq, etap_text_key(ETAP_NAME_IRQ, name) };
	struct open_handler *open = handler_of(irq);

	if (unlikely(open->since >= hard_attached))
		etap_missed(ETAP_EV_IRQ_EXIT, 1);
	etap_total(ETAP_EV_IRQ_ENTER, ETAP_NO_VALUE, .object = payload.name);
	etap_record(ETAP_EV_IRQ_ENTER, &payload, sizeof(payload));
	*open = (struct open_handler){ etap_now(), irq, payload.name };
}

static void leave(s32 irq)
{
	struct open_handler *open = handler_of(irq);
	struct etap_ev_irq_exit payload;

	if (open->irq != irq || open->since < hard_attached)
		return;
	payload = (struct etap_ev_irq_exit){ irq, open->name, etap_elapsed(open->since) };
	open->since = 0;
	etap_total(ETAP_EV_IRQ_EXIT, payload.ns, .object = payload.name);
	etap_record(ETAP_EV_IRQ_EXIT, &payload, sizeof(payload));
}

static int prepare_hard(void)
{
	hard_attached = etap_now();
	return etap_texts_prepare();
}

static struct etap_hook hard = { .prepare = prepare_hard, .parts = ETAP_HOOKS(HANDLER_HOOKS) };

static void on_soft_entry(void *unused, unsigned int vector)
{
	const struct etap_ev_softirq payload = { .vector = vector };

	etap_total(ETAP_EV_IRQ_SOFT_ENTER, ETAP_NO_VALUE, .object = vector);
	etap_record_inline(ETAP_EV_IRQ_SOFT_ENTER, &payload, sizeof(payload));
	__this_cpu_write(open_handlers.soft_since[vector], etap_now());
}

static void on_soft_exit(void *unused, unsigned int vector)
{
	const u64 since = __this_cpu_read(open_handlers.soft_since[vector]);
	struct etap_ev_softirq_exit payload = { .vector = vector };

	if (since < soft_attached)
		return;
	__this_cpu_write(open_handlers.soft_since[vector], 0);
	payload.ns = etap_elapsed(since);
	etap_total(ETAP_EV_IRQ_SOFT_EXIT, payload.ns, .object = vector);
	etap_record_inline(ETAP_EV_IRQ_SOFT_EXIT, &payload, sizeof(payload));
}

static int prepare_soft(void)
{
	BUILD_BUG_ON((int)RCU_SOFTIRQ != ETAP_SOFTIRQ_RCU);
	soft_attached = etap_now();
	return 0;
}

static struct etap_hook soft_entry = { ETAP_TRACEPOINT(softirq_entry, on_soft_entry) };
static struct etap_hook soft_exit = { ETAP_TRACEPOINT(softirq_exit, on_soft_exit) };
static struct etap_hook soft = {
	.prepare = prepare_soft,
	.parts = ETAP_HOOKS(&soft_exit, &soft_entry),
};

static const struct etap_event events[] = {
	{ .id = ETAP_EV_IRQ_ENTER, .hooks = ETAP_HOOKS(&hard) },
	{ .id = ETAP_EV_IRQ_EXIT, .hooks = ETAP_HOOKS(&hard) },
	{ .id = ETAP_EV_IRQ_SOFT_ENTER, .hooks = ETAP_HOOKS(&soft) },
	{ .id = ETAP_EV_IRQ_SOFT_EXIT, .hooks = ETAP_HOOKS(&soft) },
};

int etap_irq_init(void)
{
	return etap_events_register(events, ARRAY_SIZE(events));
}
