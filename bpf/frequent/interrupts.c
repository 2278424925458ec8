// SPDX-License-Identifier: MIT
/*
 * irq.taken and irq.pulse, and the source of each sched.waking: all that explains a wait, with no
 * record for an interrupt that is short. An end attaches before its beginning, so none is left open.
 */
#include "bpf/frequent/interrupt.h"
#include "bpf/frequent/name.h"

#define HANDLER_NAME_WORDS 7

struct pcpu_hot___interrupts {
	__u16 softirq_pending;
} KERNEL_TYPE;

typedef struct {
	unsigned int __softirq_pending;
} KERNEL_TYPE irq_cpustat_t___interrupts;

static __always_inline __u32 pending_softirqs(void)
{
	const void *variable = this_cpu_variable(SYMBOL_SOFTIRQ_PENDING);

	if (bpf_core_type_exists(struct pcpu_hot___interrupts))
		return ((const struct pcpu_hot___interrupts *)variable)->softirq_pending;
	/* The verifier of 6.1 allows no load through a typedef. */
	if (bpf_core_field_exists(irq_cpustat_t___interrupts, __softirq_pending))
		return BPF_CORE_READ_BITFIELD_PROBED((const irq_cpustat_t___interrupts *)variable,
						     __softirq_pending);
	return *(const __u16 *)variable;
}

/* The key is a hash of the text, as the kernel may reuse its address for another. */
__noinline __u32 handler_key(__u64 address)
{
	__u64 text[HANDLER_NAME_WORDS] = {}, hash = 0, *name;
	__u32 key;

	if (!address || bpf_probe_read_kernel_str(text, sizeof(text), (void *)address) < 0)
		return 0;
	for (int i = 0; i < HANDLER_NAME_WORDS; i++)
		hash = (hash ^ hash >> 32 ^ text[i]) * 0x9e3779b97f4a7c15ULL;
	key = hash >> 33 | 1;
	if (name_is_known(ETAP_NAME_IRQ, key))
		return key;
	name = name_reserve(ETAP_NAME_IRQ, key, 0, sizeof(text));
	if (!name)
		return 0;
	__builtin_memcpy(name, text, sizeof(text));
	name_commit(name);
	name_set_known(ETAP_NAME_IRQ, key);
	return key;
}

__noinline int record_taken(__u64 ns, __u64 handler)
{
	const struct etap_ev_irq_taken taken = { .ns = ns, .name = handler_key(handler) };

	if (wanted(ETAP_EV_IRQ_TAKEN))
		ring_emit(ETAP_EV_IRQ_TAKEN, &taken, sizeof(taken));
	return 0;
}

/* Small amounts add up, and go to the thread that is there when they count. */
static __always_inline void charge(struct cpu_state *cpu, __u64 since, __u64 handler)
{
	__u64 ns = elapsed(since, now_ns());

	if (!current_tid()) {
		if (ns < ETAP_IRQ_NOTABLE_WHEN_IDLE_NS)
			return;
	} else {
		ns += cpu->unreported_ns;
		cpu->unreported_ns = ns < ETAP_IRQ_NOTABLE_NS ? ns : 0;
		if (ns < ETAP_IRQ_NOTABLE_NS)
			return;
	}
	record_taken(ns, handler);
}

/* A handler that is forced into a thread takes nothing from others, and wakes them as a task. */
static __always_inline int handler_begins(const char *name)
{
	struct cpu_state *cpu = this_cpu();
	struct ring_write write;

	if (!cpu || !count_is_hardirq(preempt_count()))
		return 0;
	cpu->handler = (__u64)name;
	cpu->hard.source = ETAP_WOKEN_BY_HANDLER;
	if (cpu->open_handlers++)
		return 0;
	cpu->outermost = (__u64)name;
	cpu->hard.task = bpf_get_current_task();
	cpu->hard.since = now_ns();
	if (cpu->hard.since - cpu->pulsed < ETAP_IRQ_PULSE_NS || !wanted(ETAP_EV_IRQ_PULSE))
		return 0;
	cpu->pulsed = cpu->hard.since;
	if (ring_reserve(&write, ETAP_EV_IRQ_PULSE, 0))
		ring_commit(&write, 0);
	return 0;
}

static __always_inline int handler_ends(void)
{
	const __u32 count = preempt_count();
	struct cpu_state *cpu = this_cpu();
	const __u64 task = bpf_get_current_task();

	if (!cpu || !count_is_hardirq(count) || !cpu->open_handlers)
		return 0;
	cpu->handler = cpu->outermost;
	if (--cpu->open_handlers)
		return 0;
	cpu->hard.task = 0;
	/* As in irq_exit(): on PREEMPT_RT, or where they are held off, a thread runs them later. */
	if (!is_preempt_rt() && !(count & SOFTIRQS_OFF)) {
		cpu->tail = pending_softirqs();
		cpu->tail_task = task;
	}
	if (cpu->soft.task != task || !cpu->soft.since)
		charge(cpu, cpu->hard.since, cpu->handler);
	return 0;
}

static __always_inline int timer_begins(void)
{
	const enum etap_context context = current_context();
	const __u64 task = bpf_get_current_task();
	struct cpu_state *cpu = this_cpu();
	struct interrupt *interrupt;

	if (!cpu || context == ETAP_BY_TASK)
		return 0;
	interrupt = running_interrupt(cpu, context);
	/* Timers also run in interrupts that have no tracepoint, and after another thread's turn. */
	if (interrupt->task != task)
		*interrupt = (struct interrupt){ .task = task, .source = ETAP_WOKEN_UNTOLD };
	interrupt->source_after_timer = interrupt->source;
	interrupt->source = ETAP_WOKEN_BY_TIMER;
	return 0;
}

static __always_inline int timer_ends(void)
{
	const enum etap_context context = current_context();
	struct cpu_state *cpu = this_cpu();
	struct interrupt *interrupt;

	if (!cpu || context == ETAP_BY_TASK)
		return 0;
	interrupt = running_interrupt(cpu, context);
	if (interrupt->task == bpf_get_current_task())
		interrupt->source = interrupt->source_after_timer;
	return 0;
}

HOOK(summary_timer_exit, ETAP_EV_IRQ_TAKEN, "tp_btf/timer_expire_exit")
{
	return timer_ends();
}

HOOK(summary_timer_entry, ETAP_EV_IRQ_TAKEN, "tp_btf/timer_expire_entry")
{
	return timer_begins();
}

HOOK(summary_hrtimer_exit, ETAP_EV_IRQ_TAKEN, "tp_btf/hrtimer_expire_exit")
{
	return timer_ends();
}

HOOK(summary_hrtimer_entry, ETAP_EV_IRQ_TAKEN, "tp_btf/hrtimer_expire_entry")
{
	return timer_begins();
}

HOOK(summary_soft_exit, ETAP_EV_IRQ_TAKEN, "tp_btf/softirq_exit")
{
	struct cpu_state *cpu = this_cpu();

	if (!cpu)
		return 0;
	if (unlikely(cpu->soft.since) && cpu->soft.task == bpf_get_current_task()) {
		/* What has become pending meanwhile runs in the same go. */
		cpu->tail |= pending_softirqs();
		charge(cpu, cpu->soft.since, 0);
		cpu->soft.since = 0;
	}
	cpu->soft.task = 0;
	return 0;
}

HOOK(summary_soft_entry, ETAP_EV_IRQ_TAKEN, "tp_btf/softirq_entry", unsigned int vector)
{
	const bool receives = vector == ETAP_SOFTIRQ_NET_RX;
	struct cpu_state *cpu = this_cpu();

	if (!cpu)
		return 0;
	cpu->soft.since = 0;
	cpu->soft.task = bpf_get_current_task();
	cpu->soft.source = receives ? ETAP_WOKEN_BY_OWN_PACKETS : ETAP_WOKEN_BY_SOFTIRQ;
	if (likely(!(cpu->tail & 1U << vector)))
		return 0;
	cpu->tail &= ~(1U << vector);
	if (cpu->tail_task != cpu->soft.task)
		return 0;
	cpu->soft.since = now_ns();
	if (receives)
		cpu->soft.source = ETAP_WOKEN_BY_NETWORK;
	return 0;
}

HOOK(summary_handler_exit, ETAP_EV_IRQ_TAKEN, "tp_btf/irq_handler_exit")
{
	return handler_ends();
}
HOOK_ALSO(summary_handler_exit, ETAP_EV_IRQ_PULSE);

HOOK(summary_handler_entry, ETAP_EV_IRQ_TAKEN, "tp_btf/irq_handler_entry", int irq,
     struct irqaction___interrupt *action)
{
	return handler_begins(action->name);
}
HOOK_ALSO(summary_handler_entry, ETAP_EV_IRQ_PULSE);

#define SUMMARIZE_VECTOR(vector, irq)                                                          \
	OPTIONAL_HOOK(summary_##vector##_exit, ETAP_EV_IRQ_TAKEN, "tp_btf/" #vector "_exit")   \
	{                                                                                      \
		return handler_ends();                                                         \
	}                                                                                      \
	OPTIONAL_HOOK_ALSO(summary_##vector##_exit, ETAP_EV_IRQ_PULSE);                        \
	OPTIONAL_HOOK(summary_##vector##_entry, ETAP_EV_IRQ_TAKEN, "tp_btf/" #vector "_entry") \
	{                                                                                      \
		return handler_begins(#vector);                                                \
	}                                                                                      \
	OPTIONAL_HOOK_ALSO(summary_##vector##_entry, ETAP_EV_IRQ_PULSE);
EACH_VECTOR(SUMMARIZE_VECTOR)
