// SPDX-License-Identifier: GPL-2.0 OR MIT
/* timer.timeout and timer.done, for the wheel and high-resolution timers; and stall.steal. */
#include <linux/hrtimer.h>
#include <linux/kernel_stat.h>
#include <linux/timer.h>
#include <trace/events/timer.h>

#include <etap/stall.h>

#include "compat/time.h"
#include "parts.h"
#include "points.h"

struct running_timer {
	u64 since;
	const void *timer; /* only compared: its callback may free it */
	unsigned long function;
};

/* One soft and one hard callback can run on a CPU; on PREEMPT_RT the soft one stays on it too. */
static DEFINE_PER_CPU(struct running_timer, running_timers[2]);
static DEFINE_PER_CPU(u64, steal_recorded);
/* When each CPU was last given a timer whose time had passed already. */
static DEFINE_PER_CPU(ktime_t, given_overdue);
static u64 attached;

static struct running_timer *running_timer(void)
{
	return this_cpu_ptr(&running_timers[!!in_hardirq()]);
}

static void begin(void *timer, void *function, bool high_resolution)
{
	const struct etap_ev_timeout payload = { (unsigned long)function, (unsigned long)timer };

	if (etap_point_live(ETAP_POINT_TIMER_TIMEOUT) &&
	    !etap_point_timer(timer, function, high_resolution))
		return;
	etap_total(ETAP_EV_TIMER_TIMEOUT, ETAP_NO_VALUE, .object = payload.function);
	etap_record(ETAP_EV_TIMER_TIMEOUT, &payload, sizeof(payload));
	if (etap_on(ETAP_EV_TIMER_DONE))
		*running_timer() = (struct running_timer){ etap_now(), timer, payload.function };
}

static void end(const void *timer)
{
	struct running_timer *running = running_timer();
	struct etap_ev_timer_done payload;

	if (running->timer != timer || running->since < attached)
		return;
	payload = (struct etap_ev_timer_done){ running->function, etap_elapsed(running->since) };
	running->since = 0;
	etap_total(ETAP_EV_TIMER_DONE, payload.ns, .object = payload.function);
	etap_record(ETAP_EV_TIMER_DONE, &payload, sizeof(payload));
}

static void on_timer_entry(void *unused, struct timer_list *timer, unsigned long base_clock)
{
	begin(timer, timer->function, false);
}

static void on_timer_exit(void *unused, struct timer_list *timer)
{
	end(timer);
}

static noinline void record_steal(u64 ns, enum etap_steal evidence)
{
	const struct etap_ev_steal payload = { .ns = ns, .evidence = evidence };

	etap_record(ETAP_EV_STALL_STEAL, &payload, sizeof(payload));
}

/* The other clocks can be set, or run on through a suspend, and their timers then look late. */
static __always_inline bool is_monotonic(const struct hrtimer *timer)
{
	return timer->base->clockid == CLOCK_MONOTONIC;
}

/*
 * Event loops set a timer to a time long past to be woken at once. It is due only from now. One that
 * an interrupt sets in the past was asked for by another CPU, and is as late as that interrupt.
 */
static void on_hrtimer_start(void *unused, struct hrtimer *timer,
			     enum hrtimer_mode mode ETAP_HRTIMER_START_REST)
{
	if (!(mode & HRTIMER_MODE_REL) && is_monotonic(timer) &&
	    unlikely(hrtimer_get_expires(timer) < ktime_get_coarse()) && !in_hardirq())
		WRITE_ONCE(per_cpu(given_overdue, timer->base->cpu_base->cpu), ktime_get());
}

static noinline void check_late_timer(const struct hrtimer *timer, ktime_t now)
{
	const ktime_t given = READ_ONCE(*this_cpu_ptr(&given_overdue));
	const s64 late = now - max(hrtimer_get_expires(timer), given);

	if (is_monotonic(timer) && late >= ETAP_TIMER_NOTABLY_LATE_NS)
		record_steal(late, ETAP_STEAL_LATE_TIMER);
}

/* In a hard interrupt. The hypervisor's count moves at ticks, which are such timers themselves. */
static __always_inline void check_steal(const struct hrtimer *timer, ktime_t now)
{
	const u64 counted = __this_cpu_read(kernel_cpustat.cpustat[CPUTIME_STEAL]) -
			    __this_cpu_read(steal_recorded);

	if (unlikely(now - hrtimer_get_expires(timer) >= ETAP_TIMER_NOTABLY_LATE_NS))
		check_late_timer(timer, now);
	if (unlikely(counted >= ETAP_STEAL_NOTABLE_NS)) {
		__this_cpu_add(steal_recorded, counted);
		record_steal(counted, ETAP_STEAL_COUNTED);
	}
}

static int forget_earlier_steal(void)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		per_cpu(steal_recorded, cpu) = kcpustat_cpu(cpu).cpustat[CPUTIME_STEAL];
	return 0;
}

static void on_hrtimer_entry(void *unused, struct hrtimer *timer, etap_expiry_now_t now)
{
	if (in_hardirq())
		check_steal(timer, etap_expiry_now(now));
	begin(timer, ACCESS_PRIVATE(timer, function), true);
}

static void on_hrtimer_exit(void *unused, struct hrtimer *timer)
{
	end(timer);
}

static struct etap_hook timer_entry = { ETAP_TRACEPOINT(timer_expire_entry, on_timer_entry) };
static struct etap_hook timer_exit = { ETAP_TRACEPOINT(timer_expire_exit, on_timer_exit) };
static struct etap_hook hrtimer_entry = { ETAP_TRACEPOINT(hrtimer_expire_entry, on_hrtimer_entry),
					  .prepare = forget_earlier_steal };
static struct etap_hook hrtimer_starts = { ETAP_TRACEPOINT(hrtimer_start, on_hrtimer_start) };
static struct etap_hook hrtimer_exit = { ETAP_TRACEPOINT(hrtimer_expire_exit, on_hrtimer_exit) };

static int prepare(void)
{
	attached = etap_now();
	return 0;
}

struct etap_hook etap_timeout_source = { .parts = ETAP_HOOKS(&timer_entry, &hrtimer_entry) };
static struct etap_hook ends = {
	.prepare = prepare,
	.parts = ETAP_HOOKS(&timer_exit, &hrtimer_exit),
};

static const struct etap_event events[] = {
	{ .id = ETAP_EV_TIMER_TIMEOUT, .hooks = ETAP_HOOKS(&etap_timeout_source) },
	{ .id = ETAP_EV_TIMER_DONE, .hooks = ETAP_HOOKS(&ends, &etap_timeout_source) },
	{ .id = ETAP_EV_STALL_STEAL, .hooks = ETAP_HOOKS(&hrtimer_starts, &hrtimer_entry) },
};

int etap_timer_init(void)
{
	return etap_events_register(events, ARRAY_SIZE(events));
}
