/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The insides of the kernel's locks, which differ with PREEMPT_RT. */
#ifndef ETAP_COMPAT_LOCKS_H
#define ETAP_COMPAT_LOCKS_H

#include <linux/mutex.h>
#include <linux/rtmutex.h>
#include <linux/rwsem.h>
#include <linux/sched.h>

/* Each kind of lock keeps flags in the low bits of its owner. */
static inline const struct task_struct *etap_owner_of(unsigned long word)
{
	return (const struct task_struct *)(word & ~7UL);
}

static inline const struct task_struct *etap_rt_mutex_owner(const struct rt_mutex_base *lock)
{
	return etap_owner_of((unsigned long)READ_ONCE(lock->owner));
}

#ifdef CONFIG_PREEMPT_RT
#define ETAP_MUTEX_OWNER_WORD(lock) ((const unsigned long *)&(lock)->rtmutex.owner)

/* A writer owns the rtmutex inside, also while it still waits for the readers to leave. */
static inline const struct task_struct *etap_rwsem_writer(const struct rwbase_rt *lock)
{
	return etap_rt_mutex_owner(&lock->rtmutex);
}
#else
#define ETAP_MUTEX_OWNER_WORD(lock) ((const unsigned long *)&(lock)->owner)

static inline const struct task_struct *etap_rwsem_writer(const struct rw_semaphore *lock)
{
	const unsigned long word = atomic_long_read(&lock->owner);
	const unsigned long owned_by_readers = 1;

	return word & owned_by_readers ? NULL : etap_owner_of(word);
}
#endif

static inline const struct task_struct *etap_mutex_owner(const struct mutex *lock)
{
	return etap_owner_of(READ_ONCE(*ETAP_MUTEX_OWNER_WORD(lock)));
}

/*
 * The sleeping locks are in the section of the scheduler's functions, whose bounds modules are not
 * told. But it is linked in the order sched/, locking/, time/, so two exported functions enclose
 * them. Where a kernel is linked otherwise, no address passes, and sites are unknown.
 */
static inline bool etap_in_locking_code(unsigned long address)
{
	const unsigned long start = (unsigned long)schedule;
	const unsigned long end = (unsigned long)schedule_timeout;
	const unsigned long sample = (unsigned long)mutex_unlock;

	if (in_lock_functions(address))
		return true;
	return start < sample && sample < end && start <= address && address < end;
}

#endif
