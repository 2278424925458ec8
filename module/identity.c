// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Notes a thread's ids at every level, and gives a reader those of its own pid namespace. */
#include "identity.h"

#include <linux/cred.h>
#include <linux/pid_namespace.h>
#include <linux/sched/signal.h>

#include <etap/cgroup.h>

#include "cgroup.h"
#include "thread.h"

/* To a reader that is nested deeper than this, every thread is outside. */
#define MAX_NESTING 6

/* The ids in name are those of the first namespace. */
struct identity {
	struct etap_thread_name name;
	u64 cgroup;
	struct {
		u32 namespace;
		u32 pid : 24;
		u32 tid : 24;
	} __packed nested[MAX_NESTING];
};

static_assert(sizeof(struct identity) <= ETAP_NAME_DATA_SIZE);
static_assert(offsetof(struct identity, cgroup) == offsetof(struct etap_thread_in_cgroup, cgroup));
static_assert(PID_MAX_LIMIT < 1 << 24);

struct etap_name *etap_identity_publish(struct task_struct *task, const struct etap_thread *state)
{
	const struct pid *process = READ_ONCE(task->signal->pids[PIDTYPE_TGID]);
	const struct pid *thread = READ_ONCE(task->thread_pid);
	struct identity identity = {
		.name = {
			.serial = state->serial,
			.start_time = task->start_time,
			.pid = task->tgid,
			.tid = task->pid,
			.process = task->tgid,
			.parent = state->parent,
			.uid = __kuid_val(task_uid(task)),
			.flags = task->flags & PF_KTHREAD ? ETAP_THREAD_KERNEL : 0,
		},
		.cgroup = etap_cgroup_id(state->cgroup),
	};
	unsigned int level;

	strscpy(identity.name.comm, state->comm, sizeof(identity.name.comm));
	/* A thread that is being reaped has lost them. */
	for (level = 1; thread && process && level <= min(thread->level, MAX_NESTING + 0U);
	     level++) {
		identity.nested[level - 1].namespace = thread->numbers[level].ns->ns.inum;
		identity.nested[level - 1].pid = process->numbers[level].nr;
		identity.nested[level - 1].tid = thread->numbers[level].nr;
	}
	return etap_name_publish(ETAP_NAME_THREAD, task->pid, &identity, sizeof(identity));
}

/* A namespace's number is reused after its end, but all of its threads start after its init. */
static bool is_inside(const struct identity *identity, const struct pid_namespace *ns)
{
	bool inside;

	if (ns->level > MAX_NESTING || identity->nested[ns->level - 1].namespace != ns->ns.inum)
		return false;
	rcu_read_lock();
	inside = identity->name.start_time >= READ_ONCE(ns->child_reaper)->group_leader->start_time;
	rcu_read_unlock();
	return inside;
}

size_t etap_identity_localize(void *data)
{
	const struct pid_namespace *ns = task_active_pid_ns(current);
	struct identity *identity = data;
	struct etap_thread_name *name = &identity->name;

	name->uid = from_kuid_munged(current_user_ns(), KUIDT_INIT(name->uid));
	if (ns->level && is_inside(identity, ns)) {
		name->pid = identity->nested[ns->level - 1].pid;
		name->tid = identity->nested[ns->level - 1].tid;
	} else if (ns->level) {
		name->pid = 0;
		name->tid = 0;
		name->flags |= ETAP_THREAD_OUTSIDE;
	}
	return sizeof(struct etap_thread_in_cgroup);
}
