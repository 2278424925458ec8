// SPDX-License-Identifier: GPL-2.0 OR MIT
/* sched.switch and sched.waking. */
#include <linux/compat.h>
#include <linux/mm_types.h>
#include <linux/sched/task_stack.h>
#include <trace/events/sched.h>

#include <etap/stall.h>
#include <etap/watch.h>

#include "compat/task.h"
#include "event.h"
#include "hooks/hooks.h"
#include "hooks/irq_summary.h"
#include "hooks/parts.h"
#include "hooks/sleep.h"

/* The thread that leaves the CPU is still current. */
static __always_inline u8 wait_of_current(u8 state)
{
	if (state != ETAP_STATE_SLEEPING)
		return etap_wait_in_kernel(current, state);
	if (unlikely(etap_task_frozen(current)))
		return ETAP_WAIT_FROZEN;
	if (in_compat_syscall())
		return ETAP_WAIT_OTHER;
	return etap_wait_in_call(current, task_pt_regs(current));
}

static __always_inline void fill_switch(struct etap_ev_switch *event, bool preempted,
					const struct task_struct *prev,
					const struct task_struct *next, unsigned int state)
{
	event->next = next->pid;
	event->prev_state = etap_state_of(prev, preempted, state);
	event->wait = wait_of_current(event->prev_state);
	event->prev_prio = prev->prio;
	event->next_prio = next->prio;
}

static noinline void switch_slowly(void *unused, bool preempted, const struct task_struct *prev,
				   const struct task_struct *next, unsigned int state)
{
	struct etap_ev_switch event;

	if (!etap_wanted_for(ETAP_EV_SCHED_SWITCH, prev, next))
		return;
	fill_switch(&event, preempted, prev, next, state);
	etap_emit(ETAP_EV_SCHED_SWITCH, &event, sizeof(event));
}

/* The scheduler has interrupts off. The usual case calls nothing, and so saves no registers. */
static void on_switch(void *unused, bool preempted, struct task_struct *prev,
		      struct task_struct *next, unsigned int state)
{
	struct etap_ev_switch *event;
	struct etap_write write = {};

	event = etap_reserve_quickly(&write, ETAP_EV_SCHED_SWITCH, sizeof(*event));
	if (unlikely(!event)) {
		switch_slowly(unused, preempted, prev, next, state);
		return;
	}
	fill_switch(event, preempted, prev, next, state);
	etap_commit_quickly(&write, event, prev->pid);
}

static noinline void thaw(const struct task_struct *task)
{
	struct etap_ev_thaw event = { .target = task->pid };
	unsigned int state = READ_ONCE(task->__state);

	if (state & __TASK_TRACED)
		event.from = ETAP_THAW_TRACED;
	else if (state & __TASK_STOPPED)
		event.from = ETAP_THAW_STOPPED;
	else if (state & (TASK_INTERRUPTIBLE | TASK_FROZEN))
		event.from = ETAP_THAW_FREEZER;
	else
		return;
	if (etap_wanted_for(ETAP_EV_STALL_THAW, task, in_task() ? current : task))
		etap_emit(ETAP_EV_STALL_THAW, &event, sizeof(event));
}

static void on_waking(void *unused, struct task_struct *task)
{
	struct etap_ev_waking waking = { .target = task->pid,
					 .by = ETAP_BY_TASK,
					 .prio = task->prio,
					 .last_cpu = task_cpu(task) };
	struct etap_ev_waking *event;
	struct etap_write write = {};

	if (unlikely(etap_task_frozen(task) || etap_in_v1_freezer(task)))
		thaw(task);
	if (!etap_wanted_for(ETAP_EV_SCHED_WAKING, task, in_task() ? current : task))
		return;
	if (!in_task())
		etap_interrupt_describe(&waking);
	event = etap_reserve(&write, ETAP_EV_SCHED_WAKING, sizeof(*event));
	if (!event)
		return;
	*event = waking;
	etap_commit(&write);
}

static struct etap_hook switch_hook = { ETAP_TRACEPOINT(sched_switch, on_switch) };
static struct etap_hook waking_hook = { ETAP_TRACEPOINT(sched_waking, on_waking) };

static const struct etap_event events[] = {
	{ .id = ETAP_EV_SCHED_SWITCH,
	  .hooks = ETAP_HOOKS(&switch_hook),
	  .totals_hooks = ETAP_HOOKS(&etap_switch_source) },
	{ .id = ETAP_EV_SCHED_WAKING,
	  .hooks = ETAP_HOOKS(&waking_hook),
	  .totals_hooks = ETAP_HOOKS(&etap_waking_totals) },
	{ .id = ETAP_EV_SCHED_ASLEEP },
	{ .id = ETAP_EV_STALL_THAW, .hooks = ETAP_HOOKS(&waking_hook) },
};

int etap_sched_init(void)
{
	return etap_events_register(events, ARRAY_SIZE(events));
}
