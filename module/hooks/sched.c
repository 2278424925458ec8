// SPDX-License-Identifier: GPL-2.0 OR MIT
/* sched.switch and sched.waking. */
#include <asm/syscall.h>
#include <linux/compat.h>
#include <linux/mm_types.h>
#include <linux/nospec.h>
#include <linux/sched/task_stack.h>
#include <trace/events/sched.h>

#include <etap/stall.h>

#include "compat/task.h"
#include "event.h"
#include "hooks/hooks.h"
#include "hooks/irq_summary.h"
#include "hooks/parts.h"

static __always_inline u8 state_of(const struct task_struct *task, bool preempted,
				   unsigned int state)
{
	/* A task that met a signal on its way to sleep is running again, whatever state says. */
	if (preempted || task_is_running(task))
		return ETAP_STATE_RUNNABLE;
	if (likely(state & TASK_INTERRUPTIBLE))
		return ETAP_STATE_SLEEPING;
	if (state & TASK_DEAD)
		return ETAP_STATE_DEAD;
	if (state & (__TASK_STOPPED | __TASK_TRACED))
		return ETAP_STATE_STOPPED;
	if (state & (TASK_NOLOAD | TASK_PARKED))
		return ETAP_STATE_IDLE;
	return task->in_iowait ? ETAP_STATE_IOWAIT : ETAP_STATE_BLOCKED;
}

/* Beside enum etap_wait: calls that are a plain sleep if they are given no descriptors. */
#define WAIT_IN_SELECT 0x80
#define WAIT_IN_POLL 0x81

static const u8 waits[NR_syscalls] = {
#ifdef __NR_poll
	[__NR_poll] = WAIT_IN_POLL,
	[__NR_select] = WAIT_IN_SELECT,
	[__NR_epoll_wait] = ETAP_WAIT_POLL,
#endif
	[__NR_ppoll] = WAIT_IN_POLL,
	[__NR_pselect6] = WAIT_IN_SELECT,
	[__NR_epoll_pwait] = ETAP_WAIT_POLL,
	[__NR_epoll_pwait2] = ETAP_WAIT_POLL,
	[__NR_io_uring_enter] = ETAP_WAIT_POLL,
	[__NR_nanosleep] = ETAP_WAIT_SLEEP,
	[__NR_clock_nanosleep] = ETAP_WAIT_SLEEP,
	[__NR_flock] = ETAP_WAIT_FILE_LOCK,
	[__NR_fcntl] = ETAP_WAIT_FILE_LOCK,
	[__NR_recvfrom] = ETAP_WAIT_RECEIVE,
	[__NR_recvmsg] = ETAP_WAIT_RECEIVE,
	[__NR_recvmmsg] = ETAP_WAIT_RECEIVE,
	[__NR_accept] = ETAP_WAIT_RECEIVE,
	[__NR_accept4] = ETAP_WAIT_RECEIVE,
	[__NR_write] = ETAP_WAIT_SEND,
	[__NR_writev] = ETAP_WAIT_SEND,
	[__NR_sendto] = ETAP_WAIT_SEND,
	[__NR_sendmsg] = ETAP_WAIT_SEND,
	[__NR_sendmmsg] = ETAP_WAIT_SEND,
	[__NR_sendfile] = ETAP_WAIT_SEND,
	[__NR_connect] = ETAP_WAIT_SEND,
};

/* The thread that leaves the CPU is still current. A kernel thread's registers are zeros. */
static __always_inline u8 call_of_current(void)
{
	struct pt_regs *regs = task_pt_regs(current);
	unsigned int number = syscall_get_nr(current, regs), descriptors;
	unsigned long args[6];
	u8 wait;

	if (number >= NR_syscalls || in_compat_syscall())
		return ETAP_WAIT_OTHER;
	wait = waits[array_index_nospec(number, NR_syscalls)];
	if (likely(wait < WAIT_IN_SELECT))
		return wait;
	syscall_get_arguments(current, regs, args);
	descriptors = wait == WAIT_IN_SELECT ? args[0] : args[1];
	return descriptors ? ETAP_WAIT_POLL : ETAP_WAIT_SLEEP;
}

/* A suspend of the machine freezes threads in the same way. */
static __always_inline bool in_v1_freezer(const struct task_struct *task)
{
	return READ_ONCE(task->__state) & TASK_FROZEN;
}

static __always_inline u8 wait_of_current(u8 state)
{
	if (state == ETAP_STATE_SLEEPING)
		return unlikely(etap_task_frozen(current)) ? ETAP_WAIT_FROZEN : call_of_current();
	if (state != ETAP_STATE_BLOCKED && state != ETAP_STATE_IOWAIT)
		return ETAP_WAIT_OTHER;
	if (unlikely(in_v1_freezer(current)))
		return ETAP_WAIT_FROZEN;
	return etap_task_in_memstall(current) ? ETAP_WAIT_MEMORY : ETAP_WAIT_OTHER;
}

static __always_inline void fill_switch(struct etap_ev_switch *event, bool preempted,
					const struct task_struct *prev,
					const struct task_struct *next, unsigned int state)
{
	event->next = next->pid;
	event->prev_state = state_of(prev, preempted, state);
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

	if (unlikely(etap_task_frozen(task) || in_v1_freezer(task)))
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
	{ .id = ETAP_EV_STALL_THAW, .hooks = ETAP_HOOKS(&waking_hook) },
};

int etap_sched_init(void)
{
	return etap_events_register(events, ARRAY_SIZE(events));
}
