/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The usual position: of an ordinary thread, on a named channel, while nothing is paired in the
 * kernel and no payload is kept. It takes no lock and makes no call. Each function here does just
 * what message.c would, or changes nothing and gives false.
 */
#ifndef ETAP_IPC_POSITION_H
#define ETAP_IPC_POSITION_H

#include "importance.h"

/*
 * For a caller that is in no interrupt, and so has interrupts on, as all code of pipes and sockets
 * does. Callers that an interrupt can reach test in_task() too.
 */
static __always_inline bool etap_position_is_usual(void)
{
	const struct task_struct *task = current;

	BUILD_BUG_ON(SCHED_NORMAL != 0);
	return likely(!((u32)READ_ONCE(etap_ipc_extras) | task->policy |
			(task->flags & PF_KTHREAD))) &&
	       likely(task->static_prio < NICE_TO_PRIO(ETAP_BACKGROUND_NICE));
}

/* Whether this end has used the channel before, and its name says so. */
static __always_inline bool etap_channel_is_usual(const struct etap_channel *channel, u8 end)
{
	return (channel->used >> end & 1) && channel->named;
}

static __always_inline u16 etap_position_end(u8 end)
{
	return end ? ETAP_POSITION_END : 0;
}

/* With interrupts off. It gives a send its id, and sets ticks to the time of the record. */
static __always_inline bool etap_place_irqoff(u16 event, struct etap_ev_position *position,
					      u64 *ticks)
{
	const bool is_send = event == ETAP_EV_POSITION_SEND;
	const u64 id = is_send ? __this_cpu_read(etap_next_cpu_id) : position->id;
	struct etap_ev_position *record;
	struct etap_write write = {};
	struct etap_raw *raw;

	if (unlikely(is_send && id % ETAP_ID_BLOCK == 0) ||
	    unlikely(!(READ_ONCE(etap_status[event]) & ETAP_STATUS_ALL_THREADS)) ||
	    unlikely(!etap_reserve_in_block(&write, sizeof(*raw) + sizeof(*record), 1, &raw)))
		return false;
	if (is_send)
		__this_cpu_inc(etap_next_cpu_id);
	position->id = id;
	record = (void *)(raw + 1);
	record->channel = position->channel;
	record->id = id;
	record->position = position->position;
	record->bytes = position->bytes;
	record->flags = position->flags;
	record->priority = (s8)(current->prio - ETAP_PRIORITY_BIAS);
	record->signal = 0;
	raw->event = event;
	raw->words = sizeof(*record) / 8;
	raw->who = current->pid;
	*ticks = etap_counter();
	raw->time = *ticks;
	etap_commit_irqoff(&write);
	return true;
}

static __always_inline bool etap_place_quickly(u16 event, struct etap_ev_position *position)
{
	u64 ticks;

	lockdep_assert_irqs_enabled();
	local_irq_disable();
	if (unlikely(!etap_place_irqoff(event, position, &ticks))) {
		local_irq_enable();
		return false;
	}
	local_irq_enable();
	return true;
}

/* For a send that may come in pieces. flags are the ETAP_IPC_*, and place the ETAP_POSITION_*. */
static __always_inline bool etap_send_quickly(struct etap_channel *channel, u8 end, u64 position,
					      u32 bytes, u16 flags, u16 place)
{
	struct etap_ev_position send = { .channel = channel->id,
					 .position = position,
					 .bytes = bytes,
					 .flags = flags | place | etap_position_end(end) };
	struct etap_actor *actor;

	if (!etap_channel_is_usual(channel, end) || !etap_position_is_usual())
		return false;
	actor = etap_actor_if_current();
	if (!actor || actor->sending.id || !etap_place_quickly(ETAP_EV_POSITION_SEND, &send))
		return false;
	actor->sending.id = send.id;
	actor->sending.work = (struct etap_work){};
	actor->sending.flags = flags;
	actor->sending_channel = send.channel;
	WRITE_ONCE(channel->idle, 0);
	return true;
}

static __always_inline bool etap_read_quickly(struct etap_channel *channel, u8 end, u64 position,
					      u32 bytes, u16 flags)
{
	struct etap_ev_position read = { .channel = channel->id,
					 .position = position,
					 .bytes = bytes,
					 .flags = flags | etap_position_end(end) };

	if (!etap_channel_is_usual(channel, end) || !etap_position_is_usual() ||
	    !etap_place_quickly(ETAP_EV_POSITION_READ, &read))
		return false;
	WRITE_ONCE(channel->idle, 0);
	return true;
}

#endif
