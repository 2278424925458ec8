// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Counts, for each process, the messages from higher-ranking senders that it has not answered. */
#include "importance.h"

#include <linux/pid_namespace.h>

static void adjust(const struct task_struct *leader, long change)
{
	struct etap_thread *thread = leader ? etap_thread_find(leader) : NULL;
	struct etap_ev_importance record = { .flags = etap_twin_flag() };

	if (!thread)
		return;
	record.count = etap_epoch_count_add(&thread->actor.importance, change);
	record.process = leader->pid;
	if (etap_wanted_for(ETAP_EV_IPC_IMPORTANCE, current, leader))
		etap_emit(ETAP_EV_IPC_IMPORTANCE, &record, sizeof(record));
}

void etap_importance_settle(struct etap_replies *replies, u32 count)
{
	count = min(count, replies->important);
	if (!count)
		return;
	replies->important -= count;
	rcu_read_lock();
	adjust(pid_task(find_pid_ns((int)replies->important_process, &init_pid_ns), PIDTYPE_PID),
	       -(long)count);
	rcu_read_unlock();
}

void etap_importance_pass(struct etap_actor *actor)
{
	adjust(current->group_leader, -(long)actor->passing);
	actor->passing = 0;
}

static bool expects_answer(const struct etap_message *message)
{
	return message->channel && !(message->note.flags & (ETAP_IPC_ONEWAY | ETAP_IPC_REPLY)) &&
	       !(message->channel->about.ends[message->end].flags & ETAP_END_CONNECTED);
}

void etap_importance_receive(struct etap_message *message)
{
	const struct etap_ev_impdelv record = {
		.id = message->note.id,
		.donor = message->note.sender,
		.donor_prio = (u8)message->note.prio,
		.prio = (u8)current->prio,
		.flags = message->twin,
	};

	message->note.flags |= ETAP_IPC_IMPORTANCE;
	if (message->note.flags & ETAP_IPC_PART)
		return;
	if (expects_answer(message)) {
		struct etap_replies *replies = &message->channel->replies[message->end];

		/* A new round begins: the last reply was for all that came before it. */
		if (replies->replying || replies->important_process != (u32)current->tgid)
			etap_importance_settle(replies, U32_MAX);
		replies->important_process = current->tgid;
		replies->important++;
	} else {
		message->actor->passing++;
	}
	adjust(current->group_leader, 1);
	if (etap_wanted(ETAP_EV_IPC_IMPDELV))
		etap_emit(ETAP_EV_IPC_IMPDELV, &record, sizeof(record));
}
