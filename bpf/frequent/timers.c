// SPDX-License-Identifier: MIT
/* timer.timeout and timer.done, for the wheel and high-resolution timers; stall.steal; work.run. */
#include <etap/stall.h>

#include "bpf/frequent/task.h"

#define CLOCK_MONOTONIC 1
#define HRTIMER_MODE_REL 0x1
#define CPUTIME_STEAL 7

#pragma clang attribute push(KERNEL_TYPE, apply_to = record)

struct hrtimer_cpu_base___timers {
	unsigned int cpu;
};

struct hrtimer_clock_base___timers {
	struct hrtimer_cpu_base___timers *cpu_base;
	int clockid;
};

struct hrtimer___timers {
	struct {
		__s64 expires;
	} node;
	void *function;
	struct hrtimer_clock_base___timers *base;
};

struct timer_list___timers {
	void *function;
};

struct kernel_cpustat___timers {
	__u64 cpustat[CPUTIME_STEAL + 1];
};

struct work_struct___timers {
	void *func;
};

#pragma clang attribute pop

struct running_timer {
	__u64 since, timer, function;
};

struct timer_state {
	/* One soft and one hard callback can run on a CPU; on PREEMPT_RT the soft one stays on it too. */
	struct running_timer running[2];
	__u64 steal_recorded;
	__u64 knows_steal;
	__s64 given_overdue; /* when the CPU was last given a timer whose time had passed already */
};

PER_CPU(struct timer_state, timer_states);

static __always_inline struct running_timer *running_timer(void)
{
	struct timer_state *state = this_cpu_row(&timer_states);

	if (!state)
		return 0;
	return count_is_hardirq(preempt_count()) ? &state->running[1] : &state->running[0];
}

static __always_inline int timer_expires(const void *timer, const void *function)
{
	const struct etap_ev_timeout event = { (__u64)function, (__u64)timer };
	struct running_timer *running = running_timer();

	if (wanted(ETAP_EV_TIMER_TIMEOUT))
		ring_emit(ETAP_EV_TIMER_TIMEOUT, &event, sizeof(event));
	if (running && wanted(ETAP_EV_TIMER_DONE))
		*running = (struct running_timer){ now_ns(), event.timer, event.function };
	return 0;
}

static __always_inline int timer_is_done(const void *timer)
{
	struct running_timer *running = running_timer();
	struct etap_ev_timer_done event;

	if (!running || running->timer != (__u64)timer || !running->since)
		return 0;
	event = (struct etap_ev_timer_done){ running->function, elapsed(running->since, now_ns()) };
	running->since = 0;
	ring_emit(ETAP_EV_TIMER_DONE, &event, sizeof(event));
	return 0;
}

HOOK(timer_on_exit, ETAP_EV_TIMER_DONE, "tp_btf/timer_expire_exit", void *timer)
{
	return timer_is_done(timer);
}

HOOK(timer_on_precise_exit, ETAP_EV_TIMER_DONE, "tp_btf/hrtimer_expire_exit", void *timer)
{
	return timer_is_done(timer);
}

HOOK(timer_on_entry, ETAP_EV_TIMER_TIMEOUT, "tp_btf/timer_expire_entry",
     struct timer_list___timers *timer)
{
	return timer_expires(timer, timer->function);
}
HOOK_ALSO(timer_on_entry, ETAP_EV_TIMER_DONE);

HOOK(timer_on_precise_entry, ETAP_EV_TIMER_TIMEOUT, "tp_btf/hrtimer_expire_entry",
     struct hrtimer___timers *timer)
{
	return timer_expires(timer, timer->function);
}
HOOK_ALSO(timer_on_precise_entry, ETAP_EV_TIMER_DONE);

__noinline int record_steal(__u64 ns, __u32 evidence)
{
	const struct etap_ev_steal event = { .ns = ns, .evidence = evidence };

	ring_emit(ETAP_EV_STALL_STEAL, &event, sizeof(event));
	return 0;
}

/* The other clocks can be set, or run on through a suspend, and their timers then look late. */
static __always_inline bool is_monotonic(const struct hrtimer___timers *timer)
{
	return timer->base->clockid == CLOCK_MONOTONIC;
}

/*
 * Event loops set a timer to a time long past to be woken at once. It is due only from now. One that
 * an interrupt sets in the past was asked for by another CPU, and is as late as that interrupt.
 */
HOOK(steal_on_timer_start, ETAP_EV_STALL_STEAL, "tp_btf/hrtimer_start",
     struct hrtimer___timers *timer, unsigned int mode)
{
	struct timer_state *state;
	const __u32 zero = 0;
	__s64 now;

	if ((mode & HRTIMER_MODE_REL) || count_is_hardirq(preempt_count()))
		return 0;
	now = now_ns();
	if (likely(timer->node.expires >= now) || !is_monotonic(timer))
		return 0;
	state = bpf_map_lookup_percpu_elem(&timer_states, &zero, timer->base->cpu_base->cpu);
	if (state)
		state->given_overdue = now;
	return 0;
}

/* The hypervisor's count moves at ticks, which are such timers themselves. */
HOOK(steal_on_timer, ETAP_EV_STALL_STEAL, "tp_btf/hrtimer_expire_entry",
     struct hrtimer___timers *timer, __s64 now)
{
	const struct kernel_cpustat___timers *times = this_cpu_variable(SYMBOL_CPU_TIMES);
	const __u64 steal = times->cpustat[CPUTIME_STEAL];
	struct timer_state *state = this_cpu_row(&timer_states);
	__s64 due = timer->node.expires;

	if (!state || !count_is_hardirq(preempt_count()))
		return 0;
	/* Older kernels pass the time's address. */
	if (now < 0)
		bpf_probe_read_kernel(&now, sizeof(now), (const void *)now);
	if (due < state->given_overdue)
		due = state->given_overdue;
	if (unlikely(now - due >= ETAP_TIMER_NOTABLY_LATE_NS) && is_monotonic(timer))
		record_steal(now - due, ETAP_STEAL_LATE_TIMER);
	if (state->knows_steal && likely(steal - state->steal_recorded < ETAP_STEAL_NOTABLE_NS))
		return 0;
	if (state->knows_steal)
		record_steal(steal - state->steal_recorded, ETAP_STEAL_COUNTED);
	state->knows_steal = true;
	state->steal_recorded = steal;
	return 0;
}

/* From Linux 6.9, work also runs in soft interrupts, on a thread that has no part in it. */
HOOK(work_on_start, ETAP_EV_WORK_RUN, "tp_btf/workqueue_execute_start",
     struct work_struct___timers *work)
{
	const struct etap_ev_work event = { (__u64)work->func };

	if (in_task())
		ring_emit(ETAP_EV_WORK_RUN, &event, sizeof(event));
	return 0;
}
