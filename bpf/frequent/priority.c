// SPDX-License-Identifier: MIT
/* ipc.boost and ipc.background: priority inheritance, and changes of nice value and of policy. */
#include <etap/ipc.h>
#include <etap/position.h>

#include "bpf/frequent/task.h"

#define SCHED_NORMAL 0
#define SCHED_BATCH 3
#define SCHED_IDLE 5
#define MAX_RT_PRIO 100
#define PRIO_OF_NICE_0 120
#define MIN_NICE (-20)
#define MAX_NICE 19

__noinline int record_boost(__u32 target, __u32 donor, int old_prio, int prio, __u32 cause)
{
	const struct etap_ev_boost event = {
		.target = target, .donor = donor, .old_prio = old_prio, .prio = prio, .cause = cause
	};

	if (prio != old_prio && wanted(ETAP_EV_IPC_BOOST))
		ring_emit(ETAP_EV_IPC_BOOST, &event, sizeof(event));
	return 0;
}

static __always_inline void record_background(__u32 target, bool was, bool is)
{
	const struct etap_ev_background event = { .target = target, .on = is };

	if (was != is && wanted(ETAP_EV_IPC_BACKGROUND))
		ring_emit(ETAP_EV_IPC_BACKGROUND, &event, sizeof(event));
}

__noinline int is_background(__u32 policy, int static_prio)
{
	if (policy == SCHED_NORMAL)
		return static_prio - PRIO_OF_NICE_0 >= ETAP_BACKGROUND_NICE;
	return policy == SCHED_IDLE || policy == SCHED_BATCH;
}

HOOK(priority_on_inherit, ETAP_EV_IPC_BOOST, "tp_btf/sched_pi_setprio",
     struct task_struct___task *task, struct task_struct___task *donor)
{
	const int own = task->normal_prio;
	__u32 lender = 0;
	int prio = own;

	/* Some verifiers take this pointer for never NULL, and drop the test. So it is only probed. */
	if (donor && BPF_CORE_READ(donor, pid) && BPF_CORE_READ(donor, prio) < own) {
		lender = BPF_CORE_READ(donor, pid);
		prio = BPF_CORE_READ(donor, prio);
	}
	record_boost(task->pid, lender, task->prio, prio, ETAP_BOOST_INHERITED);
	return 0;
}

/* set_user_nice() runs once the change is allowed, and cannot fail. */
HOOK(priority_on_nice, ETAP_EV_IPC_BOOST, "fentry/set_user_nice", struct task_struct___task *task,
     long nice)
{
	if (nice < MIN_NICE || nice > MAX_NICE || task->normal_prio < MAX_RT_PRIO)
		return 0;
	record_boost(task->pid, current_tid(), task->normal_prio, PRIO_OF_NICE_0 + nice,
		     ETAP_BOOST_SET);
	record_background(task->pid, is_background(task->policy, task->static_prio),
			  is_background(task->policy, PRIO_OF_NICE_0 + nice));
	return 0;
}
HOOK_ALSO(priority_on_nice, ETAP_EV_IPC_BACKGROUND);

/* Only a change of policy that succeeded gets as far as rt_mutex_adjust_pi(). */
HOOK(priority_on_policy_set, ETAP_EV_IPC_BOOST, "fentry/rt_mutex_adjust_pi",
     struct task_struct___task *task)
{
	struct thread_hooks *hooks = hooks_of(this_task());

	if (!hooks || hooks->changing != (__u64)task)
		return 0;
	hooks->changing = 0;
	record_boost(task->pid, current_tid(), hooks->changing_prio, task->normal_prio,
		     ETAP_BOOST_SET);
	record_background(task->pid, hooks->changing_background,
			  is_background(task->policy, task->static_prio));
	return 0;
}
HOOK_ALSO(priority_on_policy_set, ETAP_EV_IPC_BACKGROUND);

HOOK(priority_on_policy_asked, ETAP_EV_IPC_BOOST, "fentry/__sched_setscheduler",
     struct task_struct___task *task)
{
	struct thread_hooks *hooks = make_hooks_of(this_task());

	if (!hooks)
		return 0;
	hooks->changing = (__u64)task;
	hooks->changing_prio = task->normal_prio;
	hooks->changing_background = is_background(task->policy, task->static_prio);
	return 0;
}
HOOK_ALSO(priority_on_policy_asked, ETAP_EV_IPC_BACKGROUND);
