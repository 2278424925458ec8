/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The rules by which vouchers and labels follow messages. */
#ifndef ETAP_IPC_CARRY_H
#define ETAP_IPC_CARRY_H

#include "message.h"

/* These four need a message with an actor. The first two choose the work that it carries. */
void etap_carry_send(struct etap_message *message);
void etap_carry_signal(struct etap_message *message);
/* These follow the record of each piece; the first only on a two-way channel. */
void etap_carry_sent(const struct etap_message *message);
void etap_carry_receive(const struct etap_message *message);

/* Under the channel's lock: this end has answered its requests, or never will. */
void etap_carry_settle(struct etap_replies *replies);

/* Remembers whom the calling thread works for, for the socket's first send. */
void etap_carry_connect(const void *socket);

/* The mark of the next unread bytes of a pipe whose lock the caller holds, or NULL. */
const struct etap_mark *etap_pipe_next(const void *key);

static inline struct etap_work etap_actor_work(const struct etap_actor *actor)
{
	return (struct etap_work){ actor->held.voucher ?: actor->borrowed.voucher,
				   actor->held.label ?: actor->borrowed.label };
}

void etap_actor_announce_change(struct etap_actor *actor, const struct task_struct *task,
				u32 flags);

/* Records the task's voucher and label, if they are not those last recorded. */
static __always_inline void etap_actor_announce(struct etap_actor *actor,
						const struct task_struct *task, u32 flags)
{
	const struct etap_work work = etap_actor_work(actor);

	if (!etap_work_same(&work, &actor->announced))
		etap_actor_announce_change(actor, task, flags);
}

/* Follows threads as they sleep and run. */
extern struct etap_hook etap_actor_hook;

#endif
