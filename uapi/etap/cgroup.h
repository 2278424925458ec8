/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The names of cgroups, and the events about their CPU quotas. A cgroup's id is that of the unified
 * (v2) hierarchy: the inode number of its folder. It is never reused.
 */
#ifndef ETAP_UAPI_CGROUP_H
#define ETAP_UAPI_CGROUP_H

#include <etap/names.h>

/* All the data of an ETAP_NAME_THREAD name. A thread that moves gets a new one. */
struct etap_thread_in_cgroup {
	struct etap_thread_name thread;
	__u64 cgroup; /* 0 if not known */
};

/* Two more kinds of name, by a cgroup's id. They hold while a thread is in it, or below it. */
#define ETAP_NAME_CGROUP 16 /* struct etap_cgroup_name */
#define ETAP_NAME_CGROUP_TAIL 17 /* text: up to ETAP_NAME_DATA_SIZE more bytes of a long name */

struct etap_cgroup_name {
	__u64 parent; /* 0 for the root */
	char name[ETAP_NAME_DATA_SIZE - 8]; /* of its folder; has no NUL if it fills the array */
};

#define ETAP_EV_QUOTA_STOP 128
#define ETAP_EV_QUOTA_RESUME 129
/*
 * quota.park has no payload. Since Linux 6.18 a thread of a stopped cgroup runs on until it would
 * return to user space. There it makes this record, and leaves the CPU as runnable.
 */
#define ETAP_EV_QUOTA_PARK 130

/*
 * quota.stop and quota.resume: between the two, no thread of the cgroup, or of one below it, runs
 * user code on that CPU. Limits nest, so a parent's and a child's stretches may overlap. The
 * record's own thread and CPU are only those that noticed.
 */
struct etap_ev_quota {
	__u64 cgroup; /* whose limit it is; 0 if the cpu controller is on a v1 hierarchy */
	__u64 quota_ns; /* of CPU time in each period; 0 if the limit has just been lifted */
	__u64 period_ns;
	__u32 cpu;
	__u32 reserved;
};

#endif
