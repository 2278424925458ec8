/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The thresholds and tables that the module's hooks and those of bpf/frequent both compile, so that
 * both make the same records. It is no stable interface.
 */
#ifndef ETAP_UAPI_RULES_H
#define ETAP_UAPI_RULES_H

#include <etap/hooks.h>

/* Of irq.taken and irq.pulse, as etap/hooks.h describes them. */
#define ETAP_IRQ_NOTABLE_NS 100000
#define ETAP_IRQ_NOTABLE_WHEN_IDLE_NS 1000000
#define ETAP_IRQ_PULSE_NS 8000000

/* Of stall.steal. Smaller counts add up until they reach this. */
#define ETAP_STEAL_NOTABLE_NS 1000000
/* Several ticks: nothing that a kernel does in the usual way makes a timer's interrupt so late. */
#define ETAP_TIMER_NOTABLY_LATE_NS 40000000

/* A native call's id follows from its number. The names that only 32-bit programs have come after. */
#define ETAP_CALL_NUMBERS 640
#define ETAP_EV_FIRST_COMPAT_ONLY (ETAP_EV_FIRST_SYSCALL + ETAP_CALL_NUMBERS)

/* Calls that wait on futexes. The same for 32-bit x86 and Arm programs, and from 449 on for all. */
#define ETAP_NR_RESTART_32 0
#define ETAP_NR_FUTEX_32 240
#define ETAP_NR_FUTEX_TIME64_32 422
#define ETAP_NR_FUTEX_WAITV 449
#define ETAP_NR_FUTEX_WAIT 455

/* Beside enum etap_wait: calls that are a plain sleep if they are given no descriptors. */
#define ETAP_WAIT_IN_SELECT 0x80
#define ETAP_WAIT_IN_POLL 0x81

/* Both fill a table by a system call's number. Only architectures with __NR_poll have the first. */
#define ETAP_WAITS_BY_OLD_CALL                                                \
	[__NR_poll] = ETAP_WAIT_IN_POLL, [__NR_select] = ETAP_WAIT_IN_SELECT, \
	[__NR_epoll_wait] = ETAP_WAIT_POLL

/* clang-format off */
#define ETAP_WAITS_BY_CALL \
	[__NR_ppoll] = ETAP_WAIT_IN_POLL, \
	[__NR_pselect6] = ETAP_WAIT_IN_SELECT, \
	[__NR_epoll_pwait] = ETAP_WAIT_POLL, \
	[__NR_epoll_pwait2] = ETAP_WAIT_POLL, \
	[__NR_io_uring_enter] = ETAP_WAIT_POLL, \
	[__NR_nanosleep] = ETAP_WAIT_SLEEP, \
	[__NR_clock_nanosleep] = ETAP_WAIT_SLEEP, \
	[__NR_flock] = ETAP_WAIT_FILE_LOCK, \
	[__NR_fcntl] = ETAP_WAIT_FILE_LOCK, \
	[__NR_recvfrom] = ETAP_WAIT_RECEIVE, \
	[__NR_recvmsg] = ETAP_WAIT_RECEIVE, \
	[__NR_recvmmsg] = ETAP_WAIT_RECEIVE, \
	[__NR_accept] = ETAP_WAIT_RECEIVE, \
	[__NR_accept4] = ETAP_WAIT_RECEIVE, \
	[__NR_write] = ETAP_WAIT_SEND, \
	[__NR_writev] = ETAP_WAIT_SEND, \
	[__NR_sendto] = ETAP_WAIT_SEND, \
	[__NR_sendmsg] = ETAP_WAIT_SEND, \
	[__NR_sendmmsg] = ETAP_WAIT_SEND, \
	[__NR_sendfile] = ETAP_WAIT_SEND, \
	[__NR_connect] = ETAP_WAIT_SEND
/* clang-format on */

/* The kernel's LCB_F_*, with which it describes a contended lock. The module checks them. */
#define ETAP_LCB_SPIN 0x1
#define ETAP_LCB_READ 0x2
#define ETAP_LCB_WRITE 0x4
#define ETAP_LCB_RT 0x8
#define ETAP_LCB_PERCPU 0x10
#define ETAP_LCB_MUTEX 0x20

static inline __u8 etap_kind_of_lock(__u32 flags)
{
	const int write = flags & ETAP_LCB_WRITE;
	const int shared = write || (flags & ETAP_LCB_READ);

	if (flags & ETAP_LCB_MUTEX)
		return ETAP_LOCK_MUTEX;
	if (flags & ETAP_LCB_PERCPU)
		return ETAP_LOCK_PERCPU_RWSEM;
	if ((flags & ETAP_LCB_SPIN) && !shared)
		return ETAP_LOCK_SPINLOCK;
	if (flags & ETAP_LCB_SPIN)
		return write ? ETAP_LOCK_RWLOCK_WRITE : ETAP_LOCK_RWLOCK_READ;
	if (shared)
		return write ? ETAP_LOCK_RWSEM_WRITE : ETAP_LOCK_RWSEM_READ;
	return flags & ETAP_LCB_RT ? ETAP_LOCK_RTMUTEX : ETAP_LOCK_SEMAPHORE;
}

#endif
