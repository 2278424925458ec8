/* SPDX-License-Identifier: MIT */
/* The members of the kernel's structs that stacks.bpf.c reads. The loader finds them by name. */
#ifndef ETAP_BPF_STACKS_KERNEL_H
#define ETAP_BPF_STACKS_KERNEL_H

#include <linux/types.h>

#define TASK_RUNNING 0
#define TASK_UNINTERRUPTIBLE 2
#define PF_KTHREAD 0x200000

#pragma clang attribute push(__attribute__((preserve_access_index)), apply_to = record)

struct rq {
	__u64 clock;
};

struct cfs_rq {
	struct rq *rq;
};

struct sched_entity {
	struct cfs_rq *cfs_rq;
};

/* Both are times of a run queue's clock. */
struct sched_info {
	unsigned long long last_arrival, last_queued;
};

struct mm_struct {
	unsigned long start_stack;
};

struct thread_struct {
#ifdef __TARGET_ARCH_arm64
	struct {
		unsigned long tp_value;
	} uw;
#define THREAD_POINTER uw.tp_value
#else
	unsigned long fsbase;
#define THREAD_POINTER fsbase
#endif
};

struct ns_common {
	unsigned int inum;
};

struct pid_namespace {
	struct ns_common ns;
};

struct upid {
	int nr;
	struct pid_namespace *ns;
};

struct pid {
	unsigned int level;
	struct upid numbers[];
};

struct task_struct {
	unsigned int __state, flags;
	int pid, tgid;
	unsigned int in_iowait : 1;
	unsigned long nvcsw, nivcsw;
	__u64 self_exec_id;
	struct sched_entity se;
	struct sched_info sched_info;
	struct mm_struct *mm;
	struct task_struct *group_leader;
	struct pid *thread_pid;
	struct thread_struct thread;
};

struct bpf_iter_meta {
	struct seq_file *seq;
};

struct bpf_iter__task {
	struct bpf_iter_meta *meta;
	struct task_struct *task;
};

#pragma clang attribute pop

#endif
