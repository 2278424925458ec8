/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The ids and payloads of the core events. An id never changes its meaning, and a payload only
 * grows at its end. Ids 32 to 63 belong to messages and vouchers, and 64 to 1023 to the hooks.
 */
#ifndef ETAP_UAPI_EVENTS_H
#define ETAP_UAPI_EVENTS_H

#include <etap/tables.h>

#define ETAP_EV_LOST 1
#define ETAP_EV_CORRUPT 2
#define ETAP_EV_SCHED_SWITCH 8
#define ETAP_EV_SCHED_WAKING 9
#define ETAP_EV_TASK_FORK 16
#define ETAP_EV_TASK_EXEC 17
#define ETAP_EV_TASK_EXIT 18
#define ETAP_EV_TASK_RENAME 19
#define ETAP_EV_USER_PROBE ETAP_FIRST_APP_EVENT

/* etap.lost: a reader makes it where a gap in one CPU's buffer starts. */
struct etap_ev_lost {
	__u64 count;
	__u64 until; /* the gap's end, in CLOCK_MONOTONIC nanoseconds */
};

/* etap.corrupt: the thread's staging page held something other than records. */
struct etap_ev_corrupt {
	__u32 bytes; /* thrown away; 0 when the page's length made no sense */
	__u32 reserved;
};

enum etap_thread_state {
	ETAP_STATE_RUNNABLE = 0,
	ETAP_STATE_SLEEPING = 1,
	ETAP_STATE_BLOCKED = 2, /* uninterruptible */
	ETAP_STATE_IOWAIT = 3, /* uninterruptible, for a device */
	ETAP_STATE_IDLE = 4, /* a kernel thread with no work */
	ETAP_STATE_STOPPED = 5,
	ETAP_STATE_DEAD = 6,
};

/* What a thread waits for. All but the last two are its system call, in ETAP_STATE_SLEEPING. */
enum etap_wait {
	ETAP_WAIT_OTHER = 0, /* also in any other state, and for a 32-bit process */
	ETAP_WAIT_POLL = 1, /* poll, select, epoll or io_uring: for whichever thing happens first */
	ETAP_WAIT_SLEEP =
		2, /* nanosleep, or poll or select of no descriptor: for nothing but time */
	ETAP_WAIT_FILE_LOCK = 3, /* flock or fcntl */
	ETAP_WAIT_RECEIVE = 4, /* recv and its kin, or accept */
	ETAP_WAIT_SEND = 5, /* write, send and their kin, or connect */
	ETAP_WAIT_MEMORY = 6, /* in a stall that the kernel counts as memory pressure */
	ETAP_WAIT_FROZEN = 7, /* in a cgroup's freezer */
};

/* Priorities are the kernel's: below 100 real-time, else 120 + nice. Lower runs first. */

/* sched.switch: the record's thread leaves the CPU. */
struct etap_ev_switch {
	__u32 next;
	__u8 prev_state; /* enum etap_thread_state */
	__u8 wait; /* enum etap_wait */
	__u8 prev_prio; /* 255 for SCHED_DEADLINE */
	__u8 next_prio;
};

enum etap_context {
	ETAP_BY_TASK = 0,
	ETAP_BY_IRQ = 1,
	ETAP_BY_SOFTIRQ = 2,
};

/* What an interrupt is doing when it wakes a thread. */
enum etap_wake_source {
	ETAP_WOKEN_UNTOLD = 0, /* by a task; or irq.taken, whose hooks find the rest out, is off */
	ETAP_WOKEN_BY_HANDLER = 1,
	ETAP_WOKEN_BY_SOFTIRQ = 2, /* one that is none of those below */
	ETAP_WOKEN_BY_TIMER = 3,
	ETAP_WOKEN_BY_DISK = 4, /* after a block.complete of the same interrupt, if that is on */
	ETAP_WOKEN_BY_NETWORK = 5, /* it received packets at the end of an interrupt */
	ETAP_WOKEN_BY_OWN_PACKETS = 6, /* the thread ran it itself, as in a send over loopback */
};

/* sched.waking: unless by is ETAP_BY_TASK, the record's thread was only interrupted. */
struct etap_ev_waking {
	__u32 target;
	__u8 by; /* enum etap_context */
	__u8 prio;
	__u16 last_cpu;
	/* In older recordings it ends here. */
	__u32 handler; /* with ETAP_WOKEN_BY_HANDLER: the key of an ETAP_NAME_IRQ name */
	__u8 source; /* enum etap_wake_source */
	__u8 reserved[3];
};

/* task.fork: the record's thread made a process or a thread, which is now runnable. */
struct etap_ev_fork {
	__u32 child;
	__u8 thread;
	__u8 reserved[3];
};

/* task.exec: old differs from the record's thread when it was not its process's leader. */
struct etap_ev_exec {
	__u32 old;
	struct etap_slice path;
};

/* task.exit */
struct etap_ev_exit {
	__u8 status;
	__u8 signal;
	__u8 last; /* the whole process ends with this thread */
	__u8 reserved[5];
};

/* task.rename: not recorded for the rename that is part of an exec. */
struct etap_ev_rename {
	__u32 target;
	__u32 reserved;
	char name[16];
};

/* user.probe, from etap_probe() */
struct etap_ev_probe {
	__s32 id;
	struct etap_slice data;
};

#define ETAP_SPAN_BEGIN 0
#define ETAP_SPAN_END 1
/* Only of a span with a handle: the record's thread starts, and stops, to work for it. */
#define ETAP_SPAN_RESUME 2
#define ETAP_SPAN_SUSPEND 3

/* In place of the depth of an app's span that has a handle. */
#define ETAP_SPAN_NO_DEPTH 0xffff

/*
 * The payload of an ETAP_KIND_SPAN event. An end has its begin's name, thread, depth and span.
 * Span 0 means that the library could not tell which begin an end belongs to, or the reverse.
 * An app's fields follow, so a begin and its end may be of two events that share the name.
 *
 * The records of a span with a handle have one name, process and span, which is never 0, and
 * ETAP_SPAN_NO_DEPTH. They may come from any of the process's threads.
 *
 * The kernel's spans, whose events have ids from ETAP_MAX_EVENTS up, need not nest. Their depth is
 * a slot that no other open one has, on any thread.
 */
struct etap_ev_span {
	__u8 phase;
	__u8 guessed; /* of the kernel's: it ended on another thread, or in an interrupt */
	__u16 depth;
	__u32 span;
};

#endif
