// SPDX-License-Identifier: MIT
/* task.fork, task.exec, task.exit and task.rename. */
#include <linux/errno.h>

#include "bpf/frequent/task.h"

#define CLONE_THREAD 0x10000

struct linux_binprm___tasks {
	const char *filename;
} KERNEL_TYPE;

struct process_identity {
	__u64 id, start_time;
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, 1024);
	__uint(key_size, sizeof(struct process_identity));
	__uint(value_size, sizeof(__u32));
} ended_processes SEC(".maps");

/* Unlike sched_process_fork, task_newtask also sees the threads of io_uring. */
HOOK(task_on_fork, ETAP_EV_TASK_FORK, "tp_btf/task_newtask", struct task_struct___task *task,
     __u64 clone_flags)
{
	const struct etap_ev_fork event = { .child = task->pid,
					    .thread = !!(clone_flags & CLONE_THREAD) };

	ring_emit(ETAP_EV_TASK_FORK, &event, sizeof(event));
	return 0;
}

HOOK(task_on_exec, ETAP_EV_TASK_EXEC, "tp_btf/sched_process_exec", struct task_struct___task *task,
     int old, struct linux_binprm___tasks *program)
{
	const __u32 most = ETAP_MAX_PAYLOAD - sizeof(struct etap_ev_exec);
	struct ring_write write;
	/* With room for a byte that shows a cut, its NUL, and a word of padding. */
	struct etap_ev_exec *event = ring_reserve(&write, ETAP_EV_TASK_EXEC, ETAP_MAX_PAYLOAD + 8);
	__u64 length;
	char *path;

	if (!event)
		return 0;
	path = (char *)(event + 1);
	length = bpf_probe_read_kernel_str(path, most + 2, program->filename) - 1;
	event->old = old;
	event->path.offset = sizeof(*event);
	event->path.length = length > most + 1 ? ETAP_SLICE_CUT :
			     length > most     ? most | ETAP_SLICE_CUT :
						 length;
	length = event->path.length & ~ETAP_SLICE_CUT;
	barrier_var(length);
	if (length > most)
		length = most;
	barrier_var(length);
	__builtin_memset(path + length, 0, 7);
	ring_commit(&write, sizeof(*event) + length);
	return 0;
}

/* Threads that exit together can all see that none is left. The first to say so is the last. */
static __always_inline bool ends_process(const struct task_struct___task *task)
{
	const struct process_identity process = { task->tgid, task->group_leader->start_time };
	const __u32 nothing = 0;

	/* On Linux 6.1 the helper's result has only 32 bits. */
	return !task->signal->live.counter &&
	       (int)bpf_map_update_elem(&ended_processes, &process, &nothing, BPF_NOEXIST) !=
		       -EEXIST;
}

HOOK(task_on_exit, ETAP_EV_TASK_EXIT, "tp_btf/sched_process_exit", struct task_struct___task *task)
{
	const struct etap_ev_exit event = { .status = task->exit_code >> 8,
					    .signal = task->exit_code & 0x7f,
					    .last = ends_process(task) };

	ring_emit(ETAP_EV_TASK_EXIT, &event, sizeof(event));
	return 0;
}

HOOK(task_on_rename, ETAP_EV_TASK_RENAME, "tp_btf/task_rename", struct task_struct___task *task,
     const char *comm)
{
	const struct task_struct___task *renamer = this_task();
	struct etap_ev_rename event = { .target = task->pid };

	if (TASK_FLAG(renamer, in_execve))
		return 0;
	bpf_probe_read_kernel_str(event.name, sizeof(event.name), comm);
	ring_emit(ETAP_EV_TASK_RENAME, &event, sizeof(event));
	return 0;
}
