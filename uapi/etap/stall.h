/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The ids and payloads of the events about stalls: they have no records while nothing is held up. */
#ifndef ETAP_UAPI_STALL_H
#define ETAP_UAPI_STALL_H

#include <etap/tables.h>

#define ETAP_EV_STALL_THAW 65
#define ETAP_EV_STALL_STEAL 78
#define ETAP_EV_STALL_FILE_LOCK 138
#define ETAP_EV_STALL_RECLAIM 139
/* stall.reclaimed has no payload: the thread's latest stall.reclaim has ended. */
#define ETAP_EV_STALL_RECLAIMED 140
#define ETAP_EV_STALL_FILE_UNLOCK 141

enum etap_thaw {
	ETAP_THAW_FREEZER,
	ETAP_THAW_STOPPED, /* by SIGSTOP or its kin */
	ETAP_THAW_TRACED,
};

/* stall.thaw: the record's thread lets one run again that was frozen. Its sched.waking follows. */
struct etap_ev_thaw {
	__u32 target;
	__u32 from; /* enum etap_thaw */
};

enum etap_steal {
	ETAP_STEAL_COUNTED, /* the hypervisor says so; ns is the sum since the CPU's last such record */
	ETAP_STEAL_LATE_TIMER, /* a timer's interrupt came ns late */
};

/* stall.steal: the record's CPU did not run. */
struct etap_ev_steal {
	__u64 ns;
	__u32 evidence; /* enum etap_steal */
	__u32 reserved;
};

/* stall.file_lock: the record's thread asked for a file lock that conflicts with another. */
struct etap_ev_file_lock {
	__u64 inode;
	__u32 device; /* major << 20 | minor */
	__u32 holder; /* the leader of the process that took the other lock; 0 if unknown */
	__u8 waits; /* or else the call fails */
	__u8 reserved[7];
};

/* stall.file_unlock: the record's thread gets out of a waiter's way. Its sched.waking follows. */
struct etap_ev_file_unlock {
	__u64 inode;
	__u32 device;
	__u32 waiter;
};

enum etap_reclaim {
	ETAP_RECLAIM_MACHINE, /* free memory is short */
	ETAP_RECLAIM_COMPACTION, /* it is too scattered */
	ETAP_RECLAIM_HIGH, /* a cgroup is over memory.high */
	ETAP_RECLAIM_MAX, /* a cgroup is at memory.max */
	ETAP_RECLAIM_CGROUP, /* in a cgroup, for no limit of the thread's own */
};

/* stall.reclaim: the record's thread has to free memory before it can go on. */
struct etap_ev_reclaim {
	__u64 cgroup; /* whose limit it is, or 0 */
	__u32 reason; /* enum etap_reclaim */
	__u32 reserved;
};

#endif
