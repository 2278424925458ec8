/* SPDX-License-Identifier: MIT */
/* The kernel's structs that several hooks read. */
#ifndef ETAP_BPF_HOOKS_KERNEL_H
#define ETAP_BPF_HOOKS_KERNEL_H

#include "hook.h"

struct kernfs_node {
	__u64 id;
} KERNEL_TYPE;

struct cgroup_root {
	int hierarchy_id;
} KERNEL_TYPE;

struct cgroup {
	struct kernfs_node *kn;
	struct cgroup_root *root;
} KERNEL_TYPE;

struct cgroup_subsys_state {
	struct cgroup *cgroup;
} KERNEL_TYPE;

/* As uapi/etap/cgroup.h has it. A v1 hierarchy reuses the same numbers, so its cgroups give 0. */
static __always_inline __u64 cgroup_id(const struct cgroup *cgroup)
{
	return BPF_CORE_READ(cgroup, root, hierarchy_id) ? 0 : BPF_CORE_READ(cgroup, kn, id);
}

#endif
