// SPDX-License-Identifier: GPL-2.0 OR MIT
/* task.fork, task.exec, task.exit and task.rename. */
#include <linux/binfmts.h>
#include <linux/sched/signal.h>
#include <trace/events/sched.h>
#include <trace/events/task.h>

#include "compat/sched.h"
#include "event.h"
#include "hooks/hooks.h"

/* Unlike sched_process_fork, task_newtask also sees the threads of io_uring. */
static void on_new_task(void *unused, struct task_struct *task, etap_clone_flags_t clone_flags)
{
	const struct etap_ev_fork event = { .child = task->pid,
					    .thread = !!(clone_flags & CLONE_THREAD) };

	if (etap_wanted(ETAP_EV_TASK_FORK))
		etap_emit(ETAP_EV_TASK_FORK, &event, sizeof(event));
}

static void on_exec(void *unused, struct task_struct *task, pid_t old, struct linux_binprm *program)
{
	struct etap_ev_exec *event;
	const size_t most = ETAP_MAX_PAYLOAD - sizeof(*event);
	const size_t length = strnlen(program->filename, most);
	struct etap_write write;

	if (!etap_wanted(ETAP_EV_TASK_EXEC))
		return;
	event = etap_reserve(&write, ETAP_EV_TASK_EXEC, sizeof(*event) + length);
	if (!event)
		return;
	event->old = old;
	event->path.offset = sizeof(*event);
	event->path.length = length | (program->filename[length] ? ETAP_SLICE_CUT : 0);
	memcpy((void *)event + sizeof(*event), program->filename, length);
	etap_commit(&write);
}

/* Threads that exit together can all see that none is left. The first to say so is the last. */
static bool ends_process(const struct task_struct *task)
{
	struct etap_thread *leader;

	if (atomic_read(&task->signal->live))
		return false;
	leader = etap_thread_find(task->group_leader);
	return !leader || !atomic_xchg(&leader->process_ended, 1);
}

static void on_exit(void *unused, ETAP_EXIT_ARGS(task))
{
	struct etap_ev_exit event = { .status = task->exit_code >> 8,
				      .signal = task->exit_code & 0x7f };

	if (!etap_wanted(ETAP_EV_TASK_EXIT))
		return;
	event.last = ends_process(task);
	etap_emit(ETAP_EV_TASK_EXIT, &event, sizeof(event));
}

static void on_rename(void *unused, struct task_struct *task, const char *comm)
{
	struct etap_ev_rename event = { .target = task->pid };

	if (current->in_execve || !etap_wanted_for(ETAP_EV_TASK_RENAME, current, task))
		return;
	strscpy(event.name, comm, sizeof(event.name));
	etap_emit(ETAP_EV_TASK_RENAME, &event, sizeof(event));
}

static struct etap_hook fork_hook = { ETAP_TRACEPOINT(task_newtask, on_new_task) };
static struct etap_hook exec_hook = { ETAP_TRACEPOINT(sched_process_exec, on_exec) };
static struct etap_hook exit_hook = { ETAP_TRACEPOINT(sched_process_exit, on_exit) };
static struct etap_hook rename_hook = { ETAP_TRACEPOINT(task_rename, on_rename) };

static const struct etap_event events[] = {
	{ .id = ETAP_EV_TASK_FORK, .hooks = ETAP_HOOKS(&fork_hook) },
	{ .id = ETAP_EV_TASK_EXEC, .hooks = ETAP_HOOKS(&exec_hook) },
	{ .id = ETAP_EV_TASK_EXIT, .hooks = ETAP_HOOKS(&exit_hook) },
	{ .id = ETAP_EV_TASK_RENAME, .hooks = ETAP_HOOKS(&rename_hook) },
};

int etap_task_init(void)
{
	return etap_events_register(events, ARRAY_SIZE(events));
}
