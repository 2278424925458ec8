// SPDX-License-Identifier: MIT
/* The names of threads and of their cgroups. */
#include "bpf/frequent/name.h"
#include "bpf/frequent/task.h"

/* To a reader that is nested deeper than this, every thread is outside. */
#define MAX_PID_NESTING 6
/* Real trees are under ten deep. */
#define MAX_CGROUP_DEPTH 32

struct whole_cgroup_name {
	struct etap_cgroup_name head;
	char tail[ETAP_NAME_DATA_SIZE + 8];
};

/* Returns the parent's address if that may have no name yet, or else 0. */
__noinline __u64 name_one_cgroup(__u64 address)
{
	const struct cgroup___task *cgroup = (void *)address;
	const struct cgroup___task *parent = BPF_CORE_READ(cgroup, self.parent);
	const __u64 id = BPF_CORE_READ(cgroup, kn, id);
	struct whole_cgroup_name *name;

	if (name_is_known(ETAP_NAME_CGROUP, id))
		return 0;
	name = name_reserve(ETAP_NAME_CGROUP, id, 0, sizeof(*name));
	if (!name)
		return 0;
	name->head.parent = parent ? BPF_CORE_READ(parent, kn, id) : 0;
	bpf_probe_read_kernel_str(name->head.name, sizeof(*name) - sizeof(name->head.parent),
				  BPF_CORE_READ(cgroup, kn, name));
	name_commit(name);
	name_set_known(ETAP_NAME_CGROUP, id);
	return (__u64)parent;
}

/* Names it and its ancestors, up to the first that is known. */
__noinline __u64 name_cgroup(__u64 address)
{
	const __u64 id = BPF_CORE_READ((struct cgroup___task *)address, kn, id);

	for (int depth = 0; address && depth <= MAX_CGROUP_DEPTH; depth++)
		address = name_one_cgroup(address);
	if (!address)
		return id;
	__sync_fetch_and_add(&shared.lost_names, 1);
	return 0;
}

/* The number that the reader's pid namespace has for a struct pid, or 0. */
__noinline __u32 number_for_reader(__u64 address)
{
	const struct pid___task *pid = (void *)address;
	const __u32 levels = BPF_CORE_READ(pid, level);
	const void *number = (void *)pid + bpf_core_field_offset(pid->numbers);

	for (__u32 level = 1; level <= levels && level <= MAX_PID_NESTING; level++) {
		number += bpf_core_type_size(struct upid___task);
		if (BPF_CORE_READ((struct upid___task *)number, ns, ns.inum) ==
		    shared.pid_namespace)
			return BPF_CORE_READ((struct upid___task *)number, nr);
	}
	return 0;
}

/* Without a @comm, the thread has its own. */
static __always_inline void name_thread(struct task_struct___task *task, enum thread_news news,
					const char *comm)
{
	const __u64 cgroup = name_cgroup((__u64)BPF_CORE_READ(task, cgroups, dfl_cgrp));
	struct thread_record *record =
		name_reserve(ETAP_NAME_THREAD, (__u64)task, now_ns(), sizeof(*record));
	struct etap_thread_name *name;

	if (!record)
		return;
	*record = (struct thread_record){ .name.cgroup = cgroup, .key = task->pid, .news = news };
	name = &record->name.thread;
	name->start_time = task->start_time;
	name->tid = task->pid;
	name->pid = name->process = task->tgid;
	name->parent = task->real_parent->tgid;
	name->uid = task->real_cred->uid.val;
	name->flags = task->flags & PF_KTHREAD ? ETAP_THREAD_KERNEL : 0;
	bpf_probe_read_kernel_str(name->comm, sizeof(name->comm), comm ?: task->comm);
	if (shared.pid_namespace != FIRST_PID_NAMESPACE) {
		name->tid = number_for_reader((__u64)BPF_CORE_READ(task, thread_pid));
		name->pid = number_for_reader((__u64)BPF_CORE_READ(task, group_leader, thread_pid));
	}
	name_commit(record);
	/* There, a hook on a lock may not allocate. */
	if (is_preempt_rt() && (news == THREAD_BORN || news == THREAD_LISTED))
		make_hooks_of(task);
}

/* Ends are watched before births, so no name outlives its thread. */
HOOK(name_on_free, PART_NAMES, "tp_btf/sched_process_free", struct task_struct___task *task)
{
	name_end(ETAP_NAME_THREAD, (__u64)task, now_ns());
	return 0;
}

HOOK(name_on_cgroup_release, PART_NAMES, "tp_btf/cgroup_release", struct cgroup___task *cgroup)
{
	if (!cgroup->root->hierarchy_id)
		name_end(ETAP_NAME_CGROUP, cgroup->kn->id, now_ns());
	return 0;
}

/* It runs before task->comm changes. */
HOOK(name_on_rename, PART_NAMES, "tp_btf/task_rename", struct task_struct___task *task,
     const char *comm)
{
	if (comm)
		name_thread(task, THREAD_RENAMED, comm);
	return 0;
}

HOOK(name_on_move, PART_NAMES, "tp_btf/cgroup_attach_task", struct cgroup___task *to,
     const char *path, struct task_struct___task *task, bool whole_process)
{
	if (!to->root->hierarchy_id)
		name_thread(task, whole_process ? PROCESS_MOVED : THREAD_MOVED, 0);
	return 0;
}

HOOK(name_on_birth, PART_NAMES, "tp_btf/task_newtask", struct task_struct___task *task)
{
	name_thread(task, THREAD_BORN, 0);
	return 0;
}

/* A byte for each name lets the reader empty the ring before that is full. */
HOOK(name_on_listing, PART_LIST_THREADS, "iter/task")
{
	const struct bpf_iter__task___task *step = (void *)ctx;
	struct task_struct___task *task = step->task;
	const char byte = 0;

	if (!task)
		return 0;
	name_thread(task, THREAD_LISTED, 0);
	bpf_seq_write(step->meta->seq, &byte, sizeof(byte));
	return 0;
}
