// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * irq.taken and irq.pulse, and the source of each sched.waking: all that explains a wait, with no
 * record for an interrupt that is short.
 */
#include "irq_summary.h"

#include <trace/events/timer.h>

#include "compat/time.h"
#include "irq_vectors.h"
#include "texts.h"

/* A hard or a soft interrupt that is running. */
struct interrupt {
	/* That it runs on, or NULL. On PREEMPT_RT, another thread may come between start and end. */
	const struct task_struct *task;
	u64 since; /* 0 if its time is the thread's own */
	u8 source; /* enum etap_wake_source */
	u8 source_after_timer;
};

struct interrupts {
	struct interrupt soft, hard;
	const char *handler, *outermost; /* a name lasts only while its handler runs */
	unsigned int open_handlers; /* one may run those of other lines */
	/* The soft interrupts that the latest interrupt left to run at its end, and on which thread. */
	u32 tail;
	const struct task_struct *tail_task;
	u64 unreported_ns, pulsed;
};

static DEFINE_PER_CPU(struct interrupts, interrupts);

static __always_inline struct interrupt *running(void)
{
	struct interrupts *here = this_cpu_ptr(&interrupts);

	return in_hardirq() ? &here->hard : &here->soft;
}

void etap_interrupt_describe(struct etap_ev_waking *waking)
{
	const struct interrupt *interrupt = running();

	waking->by = in_hardirq() ? ETAP_BY_IRQ : ETAP_BY_SOFTIRQ;
	if (interrupt->task != current || !etap_on(ETAP_EV_IRQ_TAKEN))
		return;
	waking->source = interrupt->source;
	if (interrupt->source == ETAP_WOKEN_BY_HANDLER)
		waking->handler = etap_text_key(ETAP_NAME_IRQ, __this_cpu_read(interrupts.handler));
}

void etap_interrupt_served_disk(void)
{
	if (!in_task() && running()->task == current)
		running()->source = ETAP_WOKEN_BY_DISK;
}

/* With interrupts off. Small amounts add up, and go to the thread that is there when they count. */
static void charge(struct interrupts *here, u64 ns, const char *handler)
{
	struct etap_ev_irq_taken taken = { .ns = ns };

	if (is_idle_task(current)) {
		if (ns < ETAP_IRQ_NOTABLE_WHEN_IDLE_NS)
			return;
	} else {
		here->unreported_ns += ns;
		if (here->unreported_ns < ETAP_IRQ_NOTABLE_NS)
			return;
		taken.ns = here->unreported_ns;
		here->unreported_ns = 0;
	}
	taken.name = etap_text_key(ETAP_NAME_IRQ, handler);
	etap_record(ETAP_EV_IRQ_TAKEN, &taken, sizeof(taken));
}

/* A handler that is forced into a thread takes nothing from others, and wakes them as a task. */
static void enter(s32 irq, const char *name)
{
	struct interrupts *here = this_cpu_ptr(&interrupts);

	if (!in_hardirq() || in_nmi())
		return;
	here->handler = name;
	here->hard.source = ETAP_WOKEN_BY_HANDLER;
	if (here->open_handlers++)
		return;
	here->outermost = name;
	here->hard.task = current;
	here->hard.since = etap_now();
	if (here->hard.since - here->pulsed >= ETAP_IRQ_PULSE_NS) {
		here->pulsed = here->hard.since;
		etap_record(ETAP_EV_IRQ_PULSE, "", 0);
	}
}

static void leave(s32 irq)
{
	struct interrupts *here = this_cpu_ptr(&interrupts);
	const bool in_counted_softirq = here->soft.task == current && here->soft.since;

	if (!in_hardirq() || in_nmi() || !here->open_handlers)
		return;
	here->handler = here->outermost;
	if (--here->open_handlers)
		return;
	here->hard.task = NULL;
	/* As in irq_exit(): on PREEMPT_RT, or where they are held off, a thread runs them later. */
	if (!IS_ENABLED(CONFIG_PREEMPT_RT) && !softirq_count()) {
		here->tail = local_softirq_pending();
		here->tail_task = current;
	}
	if (!in_counted_softirq)
		charge(here, etap_elapsed(here->hard.since), here->handler);
}

static noinline void begin_tail(struct interrupts *here, unsigned int vector)
{
	here->tail &= ~BIT(vector);
	if (here->tail_task != current)
		return;
	here->soft.since = etap_now();
	if (vector == NET_RX_SOFTIRQ)
		here->soft.source = ETAP_WOKEN_BY_NETWORK;
}

static void on_soft_entry(void *unused, unsigned int vector)
{
	struct interrupts *here = this_cpu_ptr(&interrupts);

	here->soft.since = 0;
	here->soft.task = current;
	here->soft.source =
		vector == NET_RX_SOFTIRQ ? ETAP_WOKEN_BY_OWN_PACKETS : ETAP_WOKEN_BY_SOFTIRQ;
	if (unlikely(here->tail & BIT(vector)))
		begin_tail(here, vector);
}

/* What has become pending meanwhile runs in the same go. */
static noinline void end_tail(struct interrupts *here)
{
	unsigned long flags;

	local_irq_save(flags);
	here->tail |= local_softirq_pending();
	charge(here, etap_elapsed(here->soft.since), NULL);
	here->soft.since = 0;
	local_irq_restore(flags);
}

static void on_soft_exit(void *unused, unsigned int vector)
{
	struct interrupts *here = this_cpu_ptr(&interrupts);

	if (unlikely(here->soft.since) && here->soft.task == current)
		end_tail(here);
	here->soft.task = NULL;
}

static __always_inline void timer_begins(void)
{
	struct interrupt *interrupt = running();

	if (in_task())
		return;
	/* Timers also run in interrupts that have no tracepoint, and after another thread's turn. */
	interrupt->source_after_timer =
		interrupt->task == current ? interrupt->source : ETAP_WOKEN_UNTOLD;
	if (interrupt->task != current)
		interrupt->since = 0;
	interrupt->task = current;
	interrupt->source = ETAP_WOKEN_BY_TIMER;
}

static __always_inline void timer_ends(void)
{
	struct interrupt *interrupt = running();

	if (!in_task() && interrupt->task == current)
		interrupt->source = interrupt->source_after_timer;
}

static void on_timer_entry(void *unused, struct timer_list *timer, unsigned long base_clock)
{
	timer_begins();
}

static void on_timer_exit(void *unused, struct timer_list *timer)
{
	timer_ends();
}

static void on_hrtimer_entry(void *unused, struct hrtimer *timer, etap_expiry_now_t now)
{
	timer_begins();
}

static void on_hrtimer_exit(void *unused, struct hrtimer *timer)
{
	timer_ends();
}

static int prepare(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		per_cpu(interrupts, cpu) = (struct interrupts){};
	return etap_texts_prepare();
}

static struct etap_hook soft_entry = { ETAP_TRACEPOINT(softirq_entry, on_soft_entry) };
static struct etap_hook soft_exit = { ETAP_TRACEPOINT(softirq_exit, on_soft_exit) };
static struct etap_hook timer_entry = { ETAP_TRACEPOINT(timer_expire_entry, on_timer_entry) };
static struct etap_hook timer_exit = { ETAP_TRACEPOINT(timer_expire_exit, on_timer_exit) };
static struct etap_hook hrtimer_entry = { ETAP_TRACEPOINT(hrtimer_expire_entry, on_hrtimer_entry) };
static struct etap_hook hrtimer_exit = { ETAP_TRACEPOINT(hrtimer_expire_exit, on_hrtimer_exit) };
static struct etap_hook all = {
	.prepare = prepare,
	.parts = ETAP_HOOKS(&timer_exit, &timer_entry, &hrtimer_exit, &hrtimer_entry, &soft_exit,
			    &soft_entry, HANDLER_HOOKS),
};

static const struct etap_event events[] = {
	{ .id = ETAP_EV_IRQ_TAKEN, .hooks = ETAP_HOOKS(&all) },
	{ .id = ETAP_EV_IRQ_PULSE, .hooks = ETAP_HOOKS(&all) },
};

int etap_irq_summary_init(void)
{
	return etap_events_register(events, ARRAY_SIZE(events));
}
