// SPDX-License-Identifier: MIT
/*
 * futex.wait and futex.waited. They hang on the queueing itself, so a call that finds the word
 * changed costs nothing; what is waited for is read from the thread's system call.
 */
#include <linux/futex.h>

#include "bpf/frequent/task.h"

struct futex_pi_state___futex {
	struct task_struct___task *owner;
} KERNEL_TYPE;

struct futex_q___futex {
	struct task_struct___task *task;
	struct futex_pi_state___futex *pi_state;
} KERNEL_TYPE;

static __always_inline bool decode_futex(struct etap_ev_futex *wait, const __u64 *args)
{
	const int command = args[1] & FUTEX_CMD_MASK;

	wait->address = args[0];
	wait->timed = args[3] != 0;
	if (command == FUTEX_LOCK_PI || command == FUTEX_LOCK_PI2) {
		wait->kind = ETAP_LOCK_FUTEX_PI;
		return true;
	}
	wait->value = args[2];
	wait->bitset = command == FUTEX_WAIT_BITSET;
	return command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET;
}

static __always_inline bool decode_futex_vector(struct etap_ev_futex *wait, const __u64 *args)
{
	struct futex_waitv first;

	if (bpf_probe_read_user(&first, sizeof(first), (const void *)args[0]))
		return false;
	wait->address = first.uaddr;
	wait->value = first.val;
	wait->timed = args[3] != 0;
	return true;
}

/* Says whether the thread's system call is one that waits, and for what. */
static __always_inline bool decode_futex_call(struct task_struct___task *task,
					      struct etap_ev_futex *wait)
{
	const struct pt_regs___task *regs = user_registers(task);
	const bool compat = in_32_bit_call(task);
	const __u32 nr = call_number(regs);
	__u64 args[6];

	call_arguments(regs, compat, args);
	wait->ip = user_address(regs);
	if (compat ? nr == ETAP_NR_FUTEX_32 || nr == ETAP_NR_FUTEX_TIME64_32 : nr == __NR_futex)
		return decode_futex(wait, args);
	if (nr == ETAP_NR_FUTEX_WAITV)
		return decode_futex_vector(wait, args);
	if (nr == ETAP_NR_FUTEX_WAIT) {
		wait->address = args[0];
		wait->value = args[1];
		wait->timed = args[4] != 0;
		return true;
	}
	/* A timed wait that goes on after the thread was stopped. */
	wait->address = (__u64)task->restart_block.futex.uaddr;
	wait->value = task->restart_block.futex.val;
	wait->timed = true;
	return nr == (compat ? ETAP_NR_RESTART_32 : __NR_restart_syscall);
}

/* Records the wait that the thread's state has, with the record's own time as its start or its end. */
__noinline int record_futex(__u32 id)
{
	struct thread_hooks *hooks = hooks_of(this_task());
	const bool begins = id == ETAP_EV_FUTEX_WAIT;
	struct etap_ev_futex *event = 0;
	struct ring_write write;
	__u64 since;

	if (!hooks || (!begins && !hooks->futex_since))
		return 0;
	if (begins ? wanted(ETAP_EV_FUTEX_WAIT) : wanted(ETAP_EV_FUTEX_WAITED))
		event = ring_reserve(&write, id, sizeof(*event));
	if (!event) {
		hooks->futex_since = begins ? now_ns() : 0;
		return 0;
	}
	since = begins ? write.raw->time : hooks->futex_since;
	hooks->futex_since = begins ? since : 0;
	*event = hooks->futex;
	event->ns = elapsed(since, write.raw->time);
	ring_commit(&write, sizeof(*event));
	return 0;
}

HOOK(futex_on_unqueue, ETAP_EV_FUTEX_WAITED, "fentry/futex_unqueue")
{
	record_futex(ETAP_EV_FUTEX_WAITED);
	return 0;
}
HOOK_ALSO(futex_on_unqueue, ETAP_EV_FUTEX_WAIT);

HOOK(futex_on_unqueue_pi, ETAP_EV_FUTEX_WAITED, "fentry/futex_unqueue_pi")
{
	record_futex(ETAP_EV_FUTEX_WAITED);
	return 0;
}
HOOK_ALSO(futex_on_unqueue_pi, ETAP_EV_FUTEX_WAIT);

OPTIONAL_HOOK(futex_on_wake, ETAP_EV_FUTEX_WAITED, "fentry/futex_wake_mark", void *woken,
	      struct futex_q___futex *queued)
{
	struct task_struct___task *task = queued->task;
	struct thread_hooks *hooks = task ? hooks_of(task) : 0;

	if (hooks)
		hooks->futex.waker = current_tid();
	return 0;
}

HOOK(futex_on_queue, ETAP_EV_FUTEX_WAIT, "fentry/__futex_queue", struct futex_q___futex *queued)
{
	struct etap_ev_futex wait = { .kind = ETAP_LOCK_FUTEX };
	struct task_struct___task *task = this_task();
	struct thread_hooks *hooks;

	if ((task->flags & (PF_KTHREAD | PF_IO_WORKER)) || !decode_futex_call(task, &wait))
		return 0;
	hooks = make_hooks_of(task);
	if (!hooks) {
		ring_drop();
		return 0;
	}
	/* A wait for several futexes queues once for each. */
	if (hooks->futex_since && call_number(user_registers(task)) == ETAP_NR_FUTEX_WAITV)
		return 0;
	if (wait.kind == ETAP_LOCK_FUTEX_PI)
		wait.holder = queued->pi_state->owner->pid;
	hooks->futex = wait;
	record_futex(ETAP_EV_FUTEX_WAIT);
	return 0;
}
HOOK_ALSO(futex_on_queue, ETAP_EV_FUTEX_WAITED);
