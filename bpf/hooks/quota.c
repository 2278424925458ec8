// SPDX-License-Identifier: MIT
/* quota.stop, quota.resume and quota.park. No kernel has a tracepoint for them. */
#include <etap/cgroup.h>

#include "kernel.h"

#define NO_QUOTA (~0ULL)

struct cfs_bandwidth___quota {
	__s64 period;
	__u64 quota;
} KERNEL_TYPE;

struct task_group___quota {
	struct cgroup_subsys_state css;
	struct task_group___quota *parent;
	struct cfs_bandwidth___quota cfs_bandwidth;
} KERNEL_TYPE;

struct rq___quota {
	int cpu;
} KERNEL_TYPE;

struct cfs_rq___quota {
	int throttle_count;
} KERNEL_TYPE;

struct sched_entity___quota {
	struct cfs_rq___quota *cfs_rq;
} KERNEL_TYPE;

struct task_struct___quota {
	struct sched_entity___quota se;
} KERNEL_TYPE;

static __u64 tg_nop_address;

/* Asking for its name once here spares the loader from reading all of /proc/kallsyms. */
static __always_inline void find_tg_nop(__u64 function)
{
	static const char format[] = "%ps", wanted[] = "tg_nop";
	char name[sizeof(wanted) + 1] = {};

	bpf_snprintf(name, sizeof(name), format, &function, sizeof(function));
	if (!bpf_strncmp(name, sizeof(name), wanted))
		tg_nop_address = function;
}

/*
 * Once the scheduler has decided to stop a group on a run queue, it walks the tree from the group
 * whose limit it is, with work on the way down and tg_nop() on the way up. To let it go on, it does
 * the reverse. All its other walks start at the root, which has no limit.
 */
HOOK(on_group_walk, ETAP_EV_QUOTA_STOP, "fentry/walk_tg_tree_from",
     struct task_group___quota *group)
{
	struct etap_ev_quota *event;
	__u64 down = 0, up = 0, queue = 0, quota;

	if (!group->parent)
		return 0;
	/* The verifier does not let a program read pointers to functions as arguments. */
	bpf_get_func_arg(ctx, 1, &down);
	bpf_get_func_arg(ctx, 2, &up);
	bpf_get_func_arg(ctx, 3, &queue);
	if (!tg_nop_address) {
		find_tg_nop(down);
		find_tg_nop(up);
	}
	if (!tg_nop_address) {
		drop();
		return 0;
	}
	event = reserve(up == tg_nop_address ? ETAP_EV_QUOTA_STOP : ETAP_EV_QUOTA_RESUME,
			sizeof(*event));
	if (!event)
		return 0;
	quota = group->cfs_bandwidth.quota;
	event->cgroup = cgroup_id(group->css.cgroup);
	event->quota_ns = quota == NO_QUOTA ? 0 : quota;
	event->period_ns = group->cfs_bandwidth.period;
	event->cpu = BPF_CORE_READ((struct rq___quota *)queue, cpu);
	commit(event);
	return 0;
}
HOOK_ALSO(on_group_walk, ETAP_EV_QUOTA_RESUME);

/*
 * The work does nothing if the group has gone on in the meantime. Its result cannot be asked for:
 * the thread may be switched out before it returns, and is then no longer throttled when it does.
 */
OPTIONAL_HOOK(on_thread_park, ETAP_EV_QUOTA_PARK, "fentry/throttle_cfs_rq_work")
{
	const struct task_struct___quota *task = (void *)bpf_get_current_task();
	void *event;

	if (!BPF_CORE_READ(task, se.cfs_rq, throttle_count))
		return 0;
	event = reserve(ETAP_EV_QUOTA_PARK, 0);
	if (event)
		commit(event);
	return 0;
}
