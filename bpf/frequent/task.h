/* SPDX-License-Identifier: MIT */
/* A thread as the kernel has it, the system call that it is in, and what the hooks keep for it. */
#ifndef ETAP_BPF_FREQUENT_TASK_H
#define ETAP_BPF_FREQUENT_TASK_H

#include <asm/unistd.h>

#include "bpf/frequent/context.h"

#define PF_IO_WORKER 0x10
#define PF_KTHREAD 0x200000

#pragma clang attribute push(KERNEL_TYPE, apply_to = record)

struct kernfs_node___task {
	__u64 id;
	const char *name;
};

struct cgroup_root___task {
	int hierarchy_id;
};

/* A cgroup's own comes first in it, so one pointer is to both. */
struct cgroup_subsys_state___task {
	struct cgroup___task *parent;
};

struct cgroup___task {
	struct cgroup_subsys_state___task self;
	struct kernfs_node___task *kn;
	struct cgroup_root___task *root;
};

struct css_set___task {
	struct cgroup___task *dfl_cgrp;
};

struct ns_common___task {
	unsigned int inum;
};

struct pid_namespace___task {
	struct ns_common___task ns;
};

struct upid___task {
	int nr;
	struct pid_namespace___task *ns;
};

struct pid___task {
	unsigned int level;
	struct upid___task numbers[1];
};

struct cred___task {
	struct {
		__u32 val;
	} uid;
};

struct sigpending___task {
	struct {
		unsigned long sig[1];
	} signal;
};

struct signal_struct___task {
	struct sigpending___task shared_pending;
	struct {
		int counter;
	} live;
};

struct thread_info___task {
	unsigned long flags;
	__u32 status, cpu;
};

struct restart_block___task {
	struct {
		__u32 *uaddr;
		__u32 val;
	} futex;
};

struct task_struct___task {
	struct thread_info___task thread_info;
	unsigned int __state, flags, policy;
	int pid, tgid, prio, static_prio, normal_prio, exit_state, exit_code;
	unsigned int in_execve : 1, in_iowait : 1, frozen : 1, in_memstall : 1;
	__u64 start_time;
	char comm[16];
	struct task_struct___task *real_parent, *group_leader;
	struct pid___task *thread_pid;
	struct cred___task *real_cred;
	struct css_set___task *cgroups;
	struct signal_struct___task *signal;
	struct sigpending___task pending;
	struct {
		unsigned long sig[1];
	} blocked;
	struct restart_block___task restart_block;
	struct rt_mutex_waiter *pi_blocked_on;
};

struct bpf_iter_meta___task {
	struct seq_file *seq;
};

struct bpf_iter__task___task {
	struct bpf_iter_meta___task *meta;
	struct task_struct___task *task;
};

struct pt_regs___task {
#ifdef __TARGET_ARCH_x86
	unsigned long orig_ax, ip, di, si, dx, r10, r8, r9, bx, cx, bp;
#else
	__u64 regs[31], pc, orig_x0;
	__s32 syscallno;
#endif
};

#pragma clang attribute pop

/* The analyzer does not know that a bit-field has one of the four sizes that libbpf's macro tries. */
/* NOLINTBEGIN(clang-analyzer-core.uninitialized.Assign) */
#define TASK_FLAG(task, flag) \
	(bpf_core_field_exists((task)->flag) && BPF_CORE_READ_BITFIELD(task, flag))
/* NOLINTEND(clang-analyzer-core.uninitialized.Assign) */

static __always_inline struct task_struct___task *this_task(void)
{
	return (void *)bpf_get_current_task_btf();
}

static __always_inline const struct pt_regs___task *user_registers(struct task_struct___task *task)
{
	return (const void *)bpf_task_pt_regs((void *)task);
}

#ifdef __TARGET_ARCH_x86
#define TS_COMPAT 0x2
#define in_32_bit_call(task) ((task)->thread_info.status & TS_COMPAT)
#define call_number(regs) ((__u32)(regs)->orig_ax)
#define user_address(regs) ((regs)->ip)
#define first_argument(regs) ((regs)->di)
#define second_argument(regs) ((regs)->si)
#else
#define TIF_32BIT 22
#define in_32_bit_call(task) ((task)->thread_info.flags & 1UL << TIF_32BIT)
#define call_number(regs) ((__u32)(regs)->syscallno)
#define user_address(regs) ((regs)->pc)
#define first_argument(regs) ((regs)->orig_x0)
#define second_argument(regs) ((regs)->regs[1])
#endif

static __always_inline void call_arguments(const struct pt_regs___task *regs, bool compat,
					   __u64 args[6])
{
	const __u64 mask = compat ? 0xffffffff : ~0ULL;
#ifdef __TARGET_ARCH_x86
	/* Volatile, or the compiler would choose between addresses, and load through that choice. */
	const volatile struct pt_regs___task *all = regs;
	const __u64 di = all->di, si = all->si, r10 = all->r10, r8 = all->r8, r9 = all->r9;
	const __u64 bx = all->bx, cx = all->cx, bp = all->bp;

	args[0] = compat ? bx : di, args[1] = compat ? cx : si, args[2] = all->dx;
	args[3] = compat ? si : r10, args[4] = compat ? di : r8, args[5] = compat ? bp : r9;
#else

	args[0] = regs->orig_x0, args[1] = regs->regs[1], args[2] = regs->regs[2];
	args[3] = regs->regs[3], args[4] = regs->regs[4], args[5] = regs->regs[5];
#endif
	for (int i = 0; i < 6; i++)
		args[i] &= mask;
}

/* Only its own thread writes it, but for the wakers. A time of 0 marks a part as unused. */
struct thread_hooks {
	__u64 lock_since, futex_since, fault_since, call_since;
	struct etap_ev_lock lock;
	struct etap_ev_futex futex;
	struct etap_ev_syscall call;
	__u64 changing; /* the task whose policy the thread is setting */
	__s16 changing_prio;
	__u16 call_event;
	bool changing_background, fault_anonymous;
};

struct {
	__uint(type, BPF_MAP_TYPE_TASK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct thread_hooks);
} thread_hooks SEC(".maps");

/* NULL if no hook has needed it yet. */
static __always_inline struct thread_hooks *hooks_of(struct task_struct___task *task)
{
	return bpf_task_storage_get(&thread_hooks, (void *)task, 0, 0);
}

/* NULL if there is no memory. */
static __always_inline struct thread_hooks *make_hooks_of(struct task_struct___task *task)
{
	return bpf_task_storage_get(&thread_hooks, (void *)task, 0, BPF_LOCAL_STORAGE_GET_F_CREATE);
}

/* The clock may step back a little while the timekeeper is being updated. */
static __always_inline __u64 elapsed(__u64 since, __u64 now)
{
	return now > since ? now - since : 0;
}

/* How many threads wait for a kernel lock. While none does, a waking need not look its target up. */
__u64 lock_waiters;

#endif
