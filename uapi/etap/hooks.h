/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The ids and payloads of the kernel events beyond the core ones.
 *
 * What takes time has a record at its end that stands alone: its member ns is the time since the
 * beginning. An end whose beginning came before the event was turned on is not recorded. Members
 * that name a thread hold its key, and 0 when it is not known.
 */
#ifndef ETAP_UAPI_HOOKS_H
#define ETAP_UAPI_HOOKS_H

#include <etap/events.h>
#include <etap/ioctl.h>

#define ETAP_EV_SCHED_IDLE 64
#define ETAP_EV_IRQ_ENTER 68
#define ETAP_EV_IRQ_EXIT 69
#define ETAP_EV_IRQ_SOFT_ENTER 70
#define ETAP_EV_IRQ_SOFT_EXIT 71
#define ETAP_EV_IRQ_TAKEN 72
#define ETAP_EV_IRQ_PULSE 73
#define ETAP_EV_TIMER_TIMEOUT 76
#define ETAP_EV_TIMER_DONE 77
#define ETAP_EV_WORK_RUN 79
#define ETAP_EV_BLOCK_ISSUE 80
#define ETAP_EV_BLOCK_COMPLETE 81
#define ETAP_EV_MEM_FAULT 84
#define ETAP_EV_MEM_MALLOC 85
#define ETAP_EV_MEM_FREE 86
#define ETAP_EV_MEM_POOL_ALLOC 87
#define ETAP_EV_MEM_POOL_FREE 88
#define ETAP_EV_LOCK_WAIT 96
#define ETAP_EV_LOCK_WAITED 97
#define ETAP_EV_LOCK_SPUN 98
#define ETAP_EV_LOCK_HELD 99
#define ETAP_EV_FUTEX_WAIT 104
#define ETAP_EV_FUTEX_WAITED 105
#define ETAP_EV_OBJECT_ATTACH 112
#define ETAP_EV_OBJECT_DETACH 113
#define ETAP_EV_OBJECT_TRYTAKE 114
#define ETAP_EV_OBJECT_TAKE 115
#define ETAP_EV_OBJECT_PUT 116
/* These two have no records. While one is on, the events of its kind carry kernel stacks. */
#define ETAP_EV_STACK_MEMORY 120 /* stack.memory: mem.malloc and mem.pool_alloc */
#define ETAP_EV_STACK_LOCKS 121 /* stack.locks: lock.wait and lock.spun */
/* From a BPF program. */
#define ETAP_EV_EXEC_ARGUMENTS 180
/* syscall.NAME: which id has which name depends on the architecture, so read the event table. */
#define ETAP_EV_FIRST_SYSCALL 256
#define ETAP_EV_LAST_SYSCALL 1023

/* The most frames in a stack. They are return addresses, innermost first, from the site on. */
#define ETAP_MAX_KERNEL_STACK 24

/* sched.idle has no payload: the CPU is about to halt or poll, once for each turn of its loop. */

/* In place of a line's number: interrupts that the CPUs make themselves. */
#define ETAP_IRQ_LOCAL_TIMER (-1)
#define ETAP_IRQ_RESCHEDULE (-2)
#define ETAP_IRQ_CALL_FUNCTION (-3) /* also finishes wake-ups that another CPU began */
#define ETAP_IRQ_WORK (-4)

/*
 * irq.enter and irq.exit enclose one handler; the record's thread was only interrupted. They may
 * nest inside a soft interrupt. A threaded handler's work is that thread's own running time.
 */
struct etap_ev_irq {
	__s32 irq;
	__u32 name; /* the key of an ETAP_NAME_IRQ name */
};

struct etap_ev_irq_exit {
	__s32 irq;
	__u32 name;
	__u64 ns;
};

enum etap_softirq {
	ETAP_SOFTIRQ_HI,
	ETAP_SOFTIRQ_TIMER,
	ETAP_SOFTIRQ_NET_TX,
	ETAP_SOFTIRQ_NET_RX,
	ETAP_SOFTIRQ_BLOCK,
	ETAP_SOFTIRQ_IRQ_POLL,
	ETAP_SOFTIRQ_TASKLET,
	ETAP_SOFTIRQ_SCHED,
	ETAP_SOFTIRQ_HRTIMER,
	ETAP_SOFTIRQ_RCU,
};

/*
 * irq.soft_enter and irq.soft_exit. On PREEMPT_RT the thread may be switched out between the two.
 * Loopback traffic is delivered by ETAP_SOFTIRQ_NET_RX on the sender's own thread.
 */
struct etap_ev_softirq {
	__u32 vector; /* enum etap_softirq */
	__u32 reserved;
};

struct etap_ev_softirq_exit {
	__u32 vector;
	__u32 reserved;
	__u64 ns;
};

/*
 * irq.taken: an interrupt has ended, and with it those of this CPU have taken another 100 us or more
 * from threads. Soft interrupts count if an interrupt ran them, and not if the thread did. On an
 * idle CPU, only one that takes a millisecond by itself is recorded.
 */
struct etap_ev_irq_taken {
	__u64 ns;
	__u32 name; /* of the last one's handler; 0 for a soft interrupt */
	__u32 reserved;
};

/* work.run: a kernel worker starts on a piece of work. That ends with the next, or as it idles. */
struct etap_ev_work {
	__u64 function;
};

/* exec.arguments: what a program was started with, divided by blanks. It goes with a task.exec. */
#define ETAP_MAX_ARGUMENTS 4000

struct etap_ev_arguments {
	struct etap_slice text;
	__u32 reserved;
};

/* irq.pulse has no payload: an interrupt begins, and its CPU has made no such record for 8 ms. */

/*
 * timer.timeout and timer.done enclose a timer's callback, and have the same thread and CPU: a
 * sched.waking of that thread between them is the timer's doing, unless an irq.enter is open that
 * came after the timeout. This holds on PREEMPT_RT too. A hard timer may nest inside a soft one.
 */
struct etap_ev_timeout {
	__u64 function; /* hrtimer_wakeup and process_timeout end sleeps and timed waits */
	__u64 timer;
};

struct etap_ev_timer_done {
	__u64 function;
	__u64 ns;
};

enum etap_block_op {
	ETAP_BLOCK_OP_READ,
	ETAP_BLOCK_OP_WRITE,
	ETAP_BLOCK_OP_FLUSH,
	ETAP_BLOCK_OP_DISCARD,
	ETAP_BLOCK_OP_OTHER,
};

/*
 * block.issue: a request goes to the driver, and ns is how long it was queued, or 0 if unknown.
 * block.complete: ns is the time since its issue. The wake-ups that it causes come after it.
 */
struct etap_ev_block {
	__u64 sector;
	__u64 ns;
	__u32 bytes;
	__u32 owner; /* the thread that made the request; the record's thread is often another */
	__u32 device; /* major << 20 | minor, of the whole disk */
	__u8 op; /* enum etap_block_op */
	__u8 failed;
	__u16 reserved;
	char disk[16];
};

/* mem.fault: a major fault of the record's thread has ended. */
struct etap_ev_fault {
	__u64 address;
	__u64 ns;
	__u8 swap; /* the page belongs to no file; missing in older recordings */
	__u8 reserved[7];
};

/* mem.malloc and mem.pool_alloc. A failed allocation has no record. */
struct etap_ev_alloc {
	__u64 ptr;
	__u64 site;
	__u64 bytes; /* asked for; of a pool, the size of its objects */
	__u32 pool; /* the key of an ETAP_NAME_POOL name; 0 in mem.malloc */
	struct etap_slice stack; /* empty unless stack.memory is on */
};

/* mem.free and mem.pool_free. Either may end either kind of allocation. NULL has no record. */
struct etap_ev_free {
	__u64 ptr;
	__u64 site;
	__u32 pool; /* 0 in mem.free */
	__u32 reserved;
};

enum etap_lock_kind {
	ETAP_LOCK_MUTEX,
	ETAP_LOCK_RWSEM_READ,
	ETAP_LOCK_RWSEM_WRITE,
	ETAP_LOCK_RTMUTEX, /* on PREEMPT_RT also each mutex and spinlock_t */
	ETAP_LOCK_SEMAPHORE,
	ETAP_LOCK_PERCPU_RWSEM,
	ETAP_LOCK_SPINLOCK,
	ETAP_LOCK_RWLOCK_READ,
	ETAP_LOCK_RWLOCK_WRITE,
	ETAP_LOCK_FUTEX,
	ETAP_LOCK_FUTEX_PI,
};

/*
 * lock.wait and lock.waited: one pair for each wait for a kernel lock that can sleep.
 * lock.spun: the end of a wait for a lock that spins; it has no record at its beginning.
 * lock.held: the record's thread unlocks a mutex, contended or not, that it took at site, ns ago.
 */
struct etap_ev_lock {
	__u64 lock;
	__u64 site; /* the return address into the caller of the locking function; 0 if unknown */
	__u64 ns; /* 0 in lock.wait */
	__u32 holder; /* when the wait began; known for mutexes, and rwsems held for writing */
	__u32 waker; /* in lock.waited: who last woke the thread; 0 if it only spun */
	__u8 kind; /* enum etap_lock_kind */
	__u8 failed; /* the wait ended without the lock: a signal, or a timeout */
	__u16 reserved;
	struct etap_slice stack; /* empty unless stack.locks is on */
};

/*
 * futex.wait and futex.waited: the thread really queued on a futex. That may be a lock, but also a
 * condition or an idle pool's thread; glibc's plain mutexes wait with a value of 2 and no bitset.
 */
struct etap_ev_futex {
	__u64 address; /* in the thread's process; of several, the first */
	__u64 ip; /* of the system call, in that process */
	__u64 ns; /* 0 in futex.wait */
	__u32 holder; /* known for ETAP_LOCK_FUTEX_PI */
	__u32 waker; /* in futex.waited: whose futex call woke it; 0 after a timeout or a signal */
	__u32 value; /* that it expected */
	__u8 kind; /* ETAP_LOCK_FUTEX or ETAP_LOCK_FUTEX_PI */
	__u8 timed; /* it has a timeout */
	__u8 bitset; /* FUTEX_WAIT_BITSET, which glibc uses for conditions, semaphores and joins */
	__u8 reserved;
};

/* What object and scope are for each kind. Where no scope is named, it is 0. */
enum etap_object_kind {
	ETAP_OBJECT_THREAD, /* its key */
	ETAP_OBJECT_MUTEX, /* its address */
	ETAP_OBJECT_SEMAPHORE, /* the kernel's: its address; System V: as a mailbox */
	ETAP_OBJECT_FUTEX, /* its address; the key of the process's leader */
	ETAP_OBJECT_EVENT, /* an eventfd: the address of its context */
	ETAP_OBJECT_MAILBOX, /* a System V queue: its id; the inode of its IPC namespace */
	ETAP_OBJECT_MESSAGE_QUEUE, /* a POSIX queue: its inode number */
	ETAP_OBJECT_TIMER, /* its address, as in timer.timeout */
	ETAP_OBJECT_SHARED_MEMORY, /* System V: as a mailbox */
};

/* object.attach, object.detach, object.trytake, object.take and object.put */
struct etap_ev_object {
	__u64 object;
	__u32 scope;
	__u32 kind; /* enum etap_object_kind */
};

/* syscall.NAME: one record as the call returns; for exit and exit_group, as it begins. */
struct etap_ev_syscall {
	__s64 ret;
	__u64 ns;
	__u64 args[6];
	__u8 compat; /* a 32-bit call */
	__u8 reserved[7];
};

/*
 * On /dev/etap-ctl, with a struct etap_ioc_header. The hooks that have BPF programs attached start
 * to fire; call it after attaching. A hook stops by itself soon after its last program has gone.
 */
#define ETAP_IOC_START_POINTS ETAP_IOC(0x61)

#endif
