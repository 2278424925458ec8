// SPDX-License-Identifier: MIT
/* sched.switch, sched.waking, sched.asleep, sched.idle and stall.thaw. */
#include <etap/stall.h>
#include <etap/watch.h>

#include "bpf/frequent/interrupt.h"

#define TASK_INTERRUPTIBLE 0x1
#define TASK_STOPPED 0x4
#define TASK_TRACED 0x8
#define TASK_PARKED 0x40
#define TASK_DEAD 0x80
#define TASK_NOLOAD 0x400
#define TASK_FROZEN 0x8000 /* in a v1 freezer, or as the machine is suspended */

#define IDLE_ENDS 0xffffffffU

static const __u8 waits_by_call[ETAP_CALL_NUMBERS] = {
#ifdef __NR_poll
	ETAP_WAITS_BY_OLD_CALL,
#endif
	ETAP_WAITS_BY_CALL
};

/* For a thread that is not running. */
static __always_inline __u8 state_of(const struct task_struct___task *task, unsigned int state)
{
	if (likely(state & TASK_INTERRUPTIBLE))
		return ETAP_STATE_SLEEPING;
	if (state & TASK_DEAD)
		return ETAP_STATE_DEAD;
	if (state & (TASK_STOPPED | TASK_TRACED))
		return ETAP_STATE_STOPPED;
	if (state & (TASK_NOLOAD | TASK_PARKED))
		return ETAP_STATE_IDLE;
	return TASK_FLAG(task, in_iowait) ? ETAP_STATE_IOWAIT : ETAP_STATE_BLOCKED;
}

/* A kernel thread's registers are zeros. */
static __always_inline __u8 wait_in_call(struct task_struct___task *task)
{
	const struct pt_regs___task *regs;
	__u64 number;
	__u8 wait;

	if (TASK_FLAG(task, frozen))
		return ETAP_WAIT_FROZEN;
	if (in_32_bit_call(task))
		return ETAP_WAIT_OTHER;
	regs = user_registers(task);
	number = call_number(regs);
	barrier_var(number);
	if (number >= ETAP_CALL_NUMBERS)
		return ETAP_WAIT_OTHER;
	wait = waits_by_call[number];
	if (likely(wait < ETAP_WAIT_IN_SELECT))
		return wait;
	number = first_argument(regs);
	barrier_var(number);
	if (wait == ETAP_WAIT_IN_POLL)
		number = second_argument(regs);
	return (__u32)number ? ETAP_WAIT_POLL : ETAP_WAIT_SLEEP;
}

static __always_inline __u8 wait_of(struct task_struct___task *task, __u8 state)
{
	if (likely(state == ETAP_STATE_SLEEPING))
		return wait_in_call(task);
	if (state != ETAP_STATE_BLOCKED && state != ETAP_STATE_IOWAIT)
		return ETAP_WAIT_OTHER;
	if (task->__state & TASK_FROZEN)
		return ETAP_WAIT_FROZEN;
	return TASK_FLAG(task, in_memstall) ? ETAP_WAIT_MEMORY : ETAP_WAIT_OTHER;
}

HOOK(sched_on_switch, ETAP_EV_SCHED_SWITCH, "tp_btf/sched_switch")
{
	struct task_struct___task *prev = (void *)ctx[1], *next;
	struct cpu_state *cpu = this_cpu();
	struct etap_ev_switch *event;
	struct ring_write write;

	if (!cpu)
		return 0;
	event = ring_reserve_on(cpu, &write, ETAP_EV_SCHED_SWITCH, prev->pid, sizeof(*event));
	if (!event)
		return 0;
	next = (void *)ctx[2];
	event->next = next->pid;
	event->next_prio = next->prio;
	event->prev_prio = prev->prio;
	/* A task that met a signal on its way to sleep is running again, whatever its state was. */
	if (ctx[0] || !prev->__state) {
		event->prev_state = ETAP_STATE_RUNNABLE;
		event->wait = ETAP_WAIT_OTHER;
	} else {
		event->prev_state = state_of(prev, ctx[3]);
		event->wait = wait_of(prev, event->prev_state);
	}
	ring_commit(&write, sizeof(*event));
	return 0;
}

__noinline int record_thaw(__u32 target, __u32 state)
{
	struct etap_ev_thaw event = { .target = target };

	if (state & TASK_TRACED)
		event.from = ETAP_THAW_TRACED;
	else if (state & TASK_STOPPED)
		event.from = ETAP_THAW_STOPPED;
	else if (state & (TASK_INTERRUPTIBLE | TASK_FROZEN))
		event.from = ETAP_THAW_FREEZER;
	else
		return 0;
	if (wanted(ETAP_EV_STALL_THAW))
		ring_emit(ETAP_EV_STALL_THAW, &event, sizeof(event));
	return 0;
}

/* The thread's flag for that has no fixed place. */
static __always_inline bool has_signal(const struct task_struct___task *task)
{
	return (task->pending.signal.sig[0] | task->signal->shared_pending.signal.sig[0]) &
	       ~task->blocked.sig[0];
}

/* Tells a thread that waits for a lock who woke it. */
static __always_inline void tell_waiter(struct task_struct___task *target,
					enum etap_context context)
{
	struct thread_hooks *hooks = hooks_of(target);
	/* On PREEMPT_RT a soft interrupt holds locks as the thread that runs it. */
	const bool may_hold = is_preempt_rt() ? context != ETAP_BY_IRQ : context == ETAP_BY_TASK;

	if (!hooks)
		return;
	if (hooks->lock_since && may_hold)
		hooks->lock.waker = current_tid();
	else if (hooks->futex.kind == ETAP_LOCK_FUTEX_PI && context == ETAP_BY_TASK &&
		 !has_signal(target))
		hooks->futex.waker = current_tid();
}

HOOK(sched_on_waking, ETAP_EV_SCHED_WAKING, "tp_btf/sched_waking", struct task_struct___task *task)
{
	const enum etap_context context = current_context();
	struct cpu_state *cpu = this_cpu();
	struct etap_ev_waking *event;
	__u32 handler = 0, source = 0;
	struct ring_write write;

	if (TASK_FLAG(task, frozen) || unlikely(task->__state & TASK_FROZEN))
		record_thaw(task->pid, task->__state);
	if (unlikely(lock_waiters || task->pi_blocked_on))
		tell_waiter(task, context);
	if (!cpu || !wanted(ETAP_EV_SCHED_WAKING))
		return 0;
	if (context != ETAP_BY_TASK) {
		const struct interrupt *interrupt = running_interrupt(cpu, context);

		if (interrupt->task == bpf_get_current_task() && wanted(ETAP_EV_IRQ_TAKEN))
			source = interrupt->source;
		if (source == ETAP_WOKEN_BY_HANDLER)
			handler = handler_key(cpu->handler);
	}
	event = ring_reserve_on(cpu, &write, ETAP_EV_SCHED_WAKING, current_tid(), sizeof(*event));
	if (!event)
		return 0;
	*event = (struct etap_ev_waking){ .target = task->pid,
					  .by = context,
					  .prio = task->prio,
					  .last_cpu = task->thread_info.cpu,
					  .handler = handler,
					  .source = source };
	ring_commit(&write, sizeof(*event));
	return 0;
}
HOOK_ALSO(sched_on_waking, ETAP_EV_STALL_THAW);
HOOK_ALSO(sched_on_waking, ETAP_EV_LOCK_WAITED);
HOOK_ALSO(sched_on_waking, ETAP_EV_FUTEX_WAITED);

/* The thread may wake, and even end and lose its stack, while this reads. Loads then give zeros. */
HOOK(sched_on_listing, ETAP_EV_SCHED_ASLEEP, "iter/task")
{
	struct task_struct___task *task = ((const struct bpf_iter__task___task *)ctx)->task;
	struct etap_ev_asleep event = {};
	unsigned int state;

	/* Its first run, as the event is being turned on, is for no window. */
	if (!task || !wanted(ETAP_EV_SCHED_ASLEEP))
		return 0;
	state = task->__state;
	event.target = task->pid;
	event.state = state_of(task, state);
	if (!state || task->exit_state || event.state == ETAP_STATE_DEAD ||
	    event.state == ETAP_STATE_IDLE)
		return 0;
	if (event.state == ETAP_STATE_SLEEPING && (task->flags & PF_KTHREAD))
		return 0;
	event.wait = wait_of(task, event.state);
	ring_emit(ETAP_EV_SCHED_ASLEEP, &event, sizeof(event));
	return 0;
}

HOOK(sched_on_idle, ETAP_EV_SCHED_IDLE, "tp_btf/cpu_idle", unsigned int state)
{
	struct ring_write write;

	if (state != IDLE_ENDS && ring_reserve(&write, ETAP_EV_SCHED_IDLE, 0))
		ring_commit(&write, 0);
	return 0;
}
