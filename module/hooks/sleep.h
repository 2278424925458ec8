/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Says in which state a thread is, and what it waits for. */
#ifndef ETAP_HOOKS_SLEEP_H
#define ETAP_HOOKS_SLEEP_H

#include <asm/syscall.h>
#include <linux/nospec.h>
#include <linux/sched.h>

#include <etap/rules.h>

#include "compat/task.h"

static __always_inline u8 etap_state_of(const struct task_struct *task, bool preempted,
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

extern const u8 etap_waits_by_call[NR_syscalls];

/* For a 64-bit thread with these registers. A kernel thread's are zeros. */
static __always_inline u8 etap_wait_in_call(struct task_struct *task, struct pt_regs *regs)
{
	unsigned int number = syscall_get_nr(task, regs), descriptors;
	unsigned long args[6];
	u8 wait;

	if (number >= NR_syscalls)
		return ETAP_WAIT_OTHER;
	wait = etap_waits_by_call[array_index_nospec(number, NR_syscalls)];
	if (likely(wait < ETAP_WAIT_IN_SELECT))
		return wait;
	syscall_get_arguments(task, regs, args);
	descriptors = wait == ETAP_WAIT_IN_SELECT ? args[0] : args[1];
	return descriptors ? ETAP_WAIT_POLL : ETAP_WAIT_SLEEP;
}

/* A suspend of the machine freezes threads in the same way. */
static __always_inline bool etap_in_v1_freezer(const struct task_struct *task)
{
	return READ_ONCE(task->__state) & TASK_FROZEN;
}

/* For any state but ETAP_STATE_SLEEPING. */
static __always_inline u8 etap_wait_in_kernel(const struct task_struct *task, u8 state)
{
	if (state != ETAP_STATE_BLOCKED && state != ETAP_STATE_IOWAIT)
		return ETAP_WAIT_OTHER;
	if (unlikely(etap_in_v1_freezer(task)))
		return ETAP_WAIT_FROZEN;
	return etap_task_in_memstall(task) ? ETAP_WAIT_MEMORY : ETAP_WAIT_OTHER;
}

struct file;
long etap_sleepers_ioctl(struct file *file, void *arg);

#endif
