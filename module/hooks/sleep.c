// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The system calls in which threads wait, and sched.asleep. */
#include "sleep.h"

#include <linux/audit.h>
#include <linux/sched/signal.h>
#include <linux/sched/task_stack.h>
#include <linux/uaccess.h>

#include <etap/watch.h>

#include "event.h"

/* This bounds the time under RCU, and the share of a buffer that one call takes. */
#define MAX_SLEEPERS 32768

const u8 etap_waits_by_call[NR_syscalls] = {
#ifdef __NR_poll
	ETAP_WAITS_BY_OLD_CALL,
#endif
	ETAP_WAITS_BY_CALL
};

/* The thread may wake, and even end and lose its stack, while this reads. */
static u8 call_of(struct task_struct *task)
{
	struct pt_regs regs;

	if (!(syscall_get_arch(task) & __AUDIT_ARCH_64BIT) ||
	    copy_from_kernel_nofault(&regs, task_pt_regs(task), sizeof(regs)))
		return ETAP_WAIT_OTHER;
	return etap_wait_in_call(task, &regs);
}

static bool tell_if_asleep(struct task_struct *task)
{
	struct etap_ev_asleep event = {
		.target = task->pid,
		.state = etap_state_of(task, false, READ_ONCE(task->__state)),
	};

	if (event.state == ETAP_STATE_RUNNABLE || event.state == ETAP_STATE_DEAD ||
	    event.state == ETAP_STATE_IDLE || task->exit_state)
		return false;
	if (event.state != ETAP_STATE_SLEEPING)
		event.wait = etap_wait_in_kernel(task, event.state);
	else if (task->flags & PF_KTHREAD)
		return false;
	else
		event.wait = etap_task_frozen(task) ? ETAP_WAIT_FROZEN : call_of(task);
	etap_emit(ETAP_EV_SCHED_ASLEEP, &event, sizeof(event));
	return true;
}

long etap_sleepers_ioctl(struct file *file, void *arg)
{
	struct task_struct *process, *task;
	unsigned int told = 0;

	if (!(READ_ONCE(etap_status[ETAP_EV_SCHED_ASLEEP]) & ETAP_MONITORED))
		return 0;
	rcu_read_lock();
	for_each_process_thread(process, task) {
		told += tell_if_asleep(task);
		if (told == MAX_SLEEPERS)
			goto done;
	}
done:
	rcu_read_unlock();
	return 0;
}
