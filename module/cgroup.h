/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Keeps a cgroup's name published while a tracked thread is in it, or below it. */
#ifndef ETAP_CGROUP_H
#define ETAP_CGROUP_H

#include <linux/sched.h>

struct etap_cgroup;

/*
 * The cgroup of the unified hierarchy that task is in now. Under RCU, in any context but NMI. NULL
 * if there was no room, which is counted.
 */
struct etap_cgroup *etap_cgroup_get(struct task_struct *task);
/* These take NULL, whose id is 0. */
void etap_cgroup_put(struct etap_cgroup *cgroup);
u64 etap_cgroup_id(const struct etap_cgroup *cgroup);
/* Whether task is still in it. Under RCU. */
bool etap_cgroup_holds(const struct etap_cgroup *cgroup, struct task_struct *task);

/* Makes room for the cgroups of this many threads, and for the names of both. May sleep. */
int etap_cgroups_reserve(unsigned int threads);

int etap_cgroups_init(void);
void etap_cgroups_exit(void);

#endif
