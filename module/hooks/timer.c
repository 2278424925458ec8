// SPDX-License-Identifier: GPL-2.0 OR MIT
/* timer.timeout and timer.done, for timers of the wheel and high-resolution ones. */
#include <linux/hrtimer.h>
#include <linux/timer.h>
#include <trace/events/timer.h>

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

static void on_hrtimer_entry(void *unused, struct hrtimer *timer, etap_expiry_now_t now)
{
	begin(timer, ACCESS_PRIVATE(timer, function), true);
}

static void on_hrtimer_exit(void *unused, struct hrtimer *timer)
{
	end(timer);
}

static struct etap_hook timer_entry = { ETAP_TRACEPOINT(timer_expire_entry, on_timer_entry) };
static struct etap_hook timer_exit = { ETAP_TRACEPOINT(timer_expire_exit, on_timer_exit) };
static struct etap_hook hrtimer_entry = { ETAP_TRACEPOINT(hrtimer_expire_entry, on_hrtimer_entry) };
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
};

int etap_timer_init(void)
{
	return etap_events_register(events, ARRAY_SIZE(events));
}
