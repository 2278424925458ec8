// SPDX-License-Identifier: MIT
/* stall.reclaim and stall.reclaimed. The tracepoints' arguments differ by kernel, and none is used. */
#include <etap/stall.h>

#include "kernel.h"

/* Past so many levels of cgroups, whose limit it is stays unknown. */
#define MAX_CGROUP_LEVELS 16
/* A cgroup is at its limit if one more huge page would not fit. */
#define LARGEST_CHARGE 512

enum cgroup_subsys_id___reclaim {
	memory_cgrp_id___reclaim
};

struct cgroup_subsys_state___reclaim {
	struct cgroup *cgroup;
	struct cgroup_subsys_state___reclaim *parent;
} KERNEL_TYPE;

struct page_counter___reclaim {
	struct {
		long long counter;
	} usage;
	unsigned long high, max;
} KERNEL_TYPE;

/* Its css comes first, so one pointer is to both. */
struct mem_cgroup___reclaim {
	struct cgroup_subsys_state___reclaim css;
	struct page_counter___reclaim memory;
} KERNEL_TYPE;

struct css_set___reclaim {
	struct mem_cgroup___reclaim *subsys[1];
} KERNEL_TYPE;

struct task_struct___reclaim {
	struct css_set___reclaim *cgroups;
} KERNEL_TYPE;

static __always_inline const struct mem_cgroup___reclaim *own_memory_cgroup(void)
{
	const struct task_struct___reclaim *task = (void *)bpf_get_current_task();
	const void *controllers = BPF_CORE_READ(task, cgroups);
	const struct mem_cgroup___reclaim *group = 0;

	controllers += bpf_core_field_offset(struct css_set___reclaim, subsys);
	controllers += sizeof(void *) * bpf_core_enum_value(enum cgroup_subsys_id___reclaim,
							    memory_cgrp_id___reclaim);
	bpf_probe_read_kernel(&group, sizeof(void *), controllers);
	return group;
}

static __always_inline int note_reclaim(enum etap_reclaim reason, __u64 cgroup)
{
	struct etap_ev_reclaim *event = reserve(ETAP_EV_STALL_RECLAIM, sizeof(*event));

	if (!event)
		return 0;
	event->reason = reason;
	event->cgroup = cgroup;
	commit(event);
	return 0;
}

static __always_inline int note_reclaimed(void)
{
	void *event = reserve(ETAP_EV_STALL_RECLAIMED, 0);

	if (event)
		commit(event);
	return 0;
}

/* A kernel without the memory controller has no such tracepoint. */
OPTIONAL_HOOK(on_cgroup_reclaim, ETAP_EV_STALL_RECLAIM, "tp_btf/mm_vmscan_memcg_reclaim_begin")
{
	const struct mem_cgroup___reclaim *group = own_memory_cgroup();

	for (int level = 0; group && level < MAX_CGROUP_LEVELS; level++) {
		const __u64 usage = BPF_CORE_READ(group, memory.usage.counter);
		const bool over_high = usage > BPF_CORE_READ(group, memory.high);

		if (over_high || usage + LARGEST_CHARGE > BPF_CORE_READ(group, memory.max))
			return note_reclaim(over_high ? ETAP_RECLAIM_HIGH : ETAP_RECLAIM_MAX,
					    cgroup_id(BPF_CORE_READ(group, css.cgroup)));
		group = (void *)BPF_CORE_READ(group, css.parent);
	}
	return note_reclaim(ETAP_RECLAIM_CGROUP, 0);
}

OPTIONAL_HOOK(on_cgroup_reclaimed, ETAP_EV_STALL_RECLAIMED, "tp_btf/mm_vmscan_memcg_reclaim_end")
{
	return note_reclaimed();
}

HOOK(on_direct_reclaim, ETAP_EV_STALL_RECLAIM, "tp_btf/mm_vmscan_direct_reclaim_begin")
{
	return note_reclaim(ETAP_RECLAIM_MACHINE, 0);
}

HOOK(on_direct_reclaimed, ETAP_EV_STALL_RECLAIMED, "tp_btf/mm_vmscan_direct_reclaim_end")
{
	return note_reclaimed();
}

OPTIONAL_HOOK(on_compaction, ETAP_EV_STALL_RECLAIM, "tp_btf/mm_compaction_begin")
{
	return note_reclaim(ETAP_RECLAIM_COMPACTION, 0);
}

OPTIONAL_HOOK(on_compacted, ETAP_EV_STALL_RECLAIMED, "tp_btf/mm_compaction_end")
{
	return note_reclaimed();
}
