/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The ids and payloads of the events about CPU quotas. A cgroup's id is that of the unified (v2)
 * hierarchy: the inode number of its folder.
 */
#ifndef ETAP_UAPI_CGROUP_H
#define ETAP_UAPI_CGROUP_H

#include <etap/tables.h>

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
