// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Records priority inheritance, and changes of priority and of background state. */
#include <linux/mm.h>
#include <trace/events/sched.h>

#include "importance.h"

static void boost(const struct task_struct *target, const struct task_struct *donor, int old_prio,
		  int prio, enum etap_boost_cause cause)
{
	const struct etap_ev_boost record = {
		.target = target->pid,
		.donor = donor ? donor->pid : 0,
		.old_prio = (s16)old_prio,
		.prio = (s16)prio,
		.cause = cause,
	};

	if (prio != old_prio && etap_wanted_for(ETAP_EV_IPC_BOOST, target, current))
		etap_emit(ETAP_EV_IPC_BOOST, &record, sizeof(record));
}

static void background(const struct task_struct *target, bool was, bool is)
{
	const struct etap_ev_background record = { .target = target->pid, .on = is };

	if (was != is && etap_wanted_for(ETAP_EV_IPC_BACKGROUND, target, current))
		etap_emit(ETAP_EV_IPC_BACKGROUND, &record, sizeof(record));
}

static void on_inherit(void *data, struct task_struct *task, struct task_struct *donor)
{
	if (donor && donor->prio >= task->normal_prio)
		donor = NULL;
	boost(task, donor, task->prio, donor ? donor->prio : task->normal_prio,
	      ETAP_BOOST_INHERITED);
}

/* set_user_nice() runs once the change is allowed, and cannot fail. */
ETAP_DEFINE_ENTRY(on_nice)
{
	const struct task_struct *task = (void *)etap_arg(regs, 0);
	const long nice = (long)etap_arg(regs, 1);

	if (nice < MIN_NICE || nice > MAX_NICE || task->normal_prio < MAX_RT_PRIO)
		return;
	boost(task, current, task->normal_prio, NICE_TO_PRIO(nice), ETAP_BOOST_SET);
	background(task, etap_in_background(task), etap_background_at(task, nice));
}

ETAP_DEFINE_ENTRY(on_policy_asked)
{
	const struct task_struct *task = (void *)etap_arg(regs, 0);
	struct etap_actor *actor = etap_actor();

	if (!actor)
		return;
	actor->changing = task;
	actor->changing_prio = (s16)task->normal_prio;
	actor->changing_background = etap_in_background(task);
}

/* Only a change of policy that succeeded gets as far as rt_mutex_adjust_pi(). */
ETAP_DEFINE_ENTRY(on_policy_set)
{
	const struct task_struct *task = (void *)etap_arg(regs, 0);
	struct etap_actor *actor = etap_actor();

	if (!actor || actor->changing != task)
		return;
	actor->changing = NULL;
	boost(task, current, actor->changing_prio, task->normal_prio, ETAP_BOOST_SET);
	background(task, actor->changing_background, etap_in_background(task));
}

static struct etap_hook nice_hook = { ETAP_FUNCTION(on_nice,
						    "set_user_nice(task_struct *, long)") };
static struct etap_hook asked_hook = { ETAP_FUNCTION(on_policy_asked,
						     "__sched_setscheduler(task_struct *)") };
static struct etap_hook set_hook = { ETAP_FUNCTION(on_policy_set,
						   "rt_mutex_adjust_pi(task_struct *)") };

struct etap_hook etap_inheritance_hook = { ETAP_TRACEPOINT(sched_pi_setprio, on_inherit) };
struct etap_hook etap_priority_hook = { .parts = ETAP_HOOKS(&nice_hook, &asked_hook, &set_hook) };
