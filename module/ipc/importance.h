/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* Importance, which is observed and never granted. */
#ifndef ETAP_IPC_IMPORTANCE_H
#define ETAP_IPC_IMPORTANCE_H

#include "message.h"

static inline bool etap_background_at(const struct task_struct *task, long nice)
{
	if (task->policy == SCHED_NORMAL)
		return nice >= ETAP_BACKGROUND_NICE;
	return task->policy == SCHED_IDLE || task->policy == SCHED_BATCH;
}

static inline bool etap_in_background(const struct task_struct *task)
{
	return etap_background_at(task, task_nice(task));
}

/* For a message whose sender outranks the receiving thread. */
void etap_importance_receive(struct etap_message *message);
/* Takes up to count of an end's important messages as answered. Under the channel's lock. */
void etap_importance_settle(struct etap_replies *replies, u32 count);
/* Ends the current thread's important messages that expect no answer. */
void etap_importance_pass(struct etap_actor *actor);

/* The hooks of ipc.boost and ipc.background. */
extern struct etap_hook etap_inheritance_hook, etap_priority_hook;

#endif
