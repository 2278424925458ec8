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
	[__NR_poll] = ETAP_WAIT_IN_POLL,
	[__NR_select] = ETAP_WAIT_IN_SELECT,
	[__NR_epoll_wait] = ETAP_WAIT_POLL,
#endif
	[__NR_ppoll] = ETAP_WAIT_IN_POLL,
	[__NR_pselect6] = ETAP_WAIT_IN_SELECT,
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
