// SPDX-License-Identifier: GPL-2.0 OR MIT
/* sched.idle, and all that hangs on a context switch or a wake-up but their records. */
#include <linux/rcupdate.h>
#include <trace/events/power.h>
#include <trace/events/sched.h>

#include "parts.h"
#include "points.h"

static void on_idle(void *unused, unsigned int state, unsigned int cpu)
{
	/* Some idle drivers report from where RCU is not watching, and nothing is safe there. */
	if (state == (unsigned int)PWR_EVENT_EXIT || !rcu_is_watching())
		return;
	if (etap_point_live(ETAP_POINT_THREAD_IDLE) && !etap_point_idle())
		return;
	etap_total(ETAP_EV_SCHED_IDLE, ETAP_NO_VALUE);
	etap_record(ETAP_EV_SCHED_IDLE, "", 0);
}

static void on_switch(void *unused, bool preempt, struct task_struct *from, struct task_struct *to,
		      unsigned int state)
{
	if (etap_point_live(ETAP_POINT_SCHEDULER))
		etap_point_switch(from, to);
	etap_total(ETAP_EV_SCHED_SWITCH, ETAP_NO_VALUE);
}

static void count_waking(void *unused, struct task_struct *target)
{
	etap_total(ETAP_EV_SCHED_WAKING, ETAP_NO_VALUE);
}

struct etap_hook etap_idle_source = { ETAP_TRACEPOINT(cpu_idle, on_idle) };
struct etap_hook etap_switch_source = { ETAP_TRACEPOINT(sched_switch, on_switch) };
struct etap_hook etap_waking_totals = { ETAP_TRACEPOINT(sched_waking, count_waking) };

static const struct etap_event events[] = {
	{ .id = ETAP_EV_SCHED_IDLE, .hooks = ETAP_HOOKS(&etap_idle_source) },
};

int etap_idle_init(void)
{
	return etap_events_register(events, ARRAY_SIZE(events));
}
