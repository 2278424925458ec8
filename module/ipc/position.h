/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The usual position: of an ordinary thread, on a named channel, while nothing is paired in the
 * kernel and no payload is kept. It takes no lock and makes no call. Each function here does just
 * what message.c would, or changes nothing and gives false.
 */
#ifndef ETAP_IPC_POSITION_H
#define ETAP_IPC_POSITION_H

#include "importance.h"

static __always_inline bool etap_position_is_usual(void)
{
	return !(READ_ONCE(etap_pairing) | READ_ONCE(etap_payload_bytes) | current->policy |
		 (current->flags & PF_KTHREAD)) &&
	       current->static_prio < NICE_TO_PRIO(ETAP_BACKGROUND_NICE) && in_task();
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

/* A send whose id is 0 gets a new one. */
static __always_inline bool etap_place_quickly(u16 event, struct etap_ev_position *position)
{
	const bool needs_id = event == ETAP_EV_POSITION_SEND && !position->id;
	struct etap_ev_position *record = NULL;
	struct etap_write write = {};
	unsigned long flags;
	u64 id;

	local_irq_save(flags);
	id = needs_id ? __this_cpu_read(etap_next_cpu_id) : position->id;
	if (likely(!needs_id || id % ETAP_ID_BLOCK))
		record = etap_reserve_quickly(&write, event, sizeof(*record));
	if (likely(record)) {
		if (needs_id)
			__this_cpu_inc(etap_next_cpu_id);
		position->id = id;
		record->channel = position->channel;
		record->id = id;
		record->position = position->position;
		record->bytes = position->bytes;
		record->flags = position->flags;
		record->priority = (s8)(current->prio - ETAP_PRIORITY_BIAS);
		record->signal = 0;
		etap_commit_quickly(&write, record, current->pid);
	}
	local_irq_restore(flags);
	return record;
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
	actor = etap_actor_of(current);
	if (!actor || actor->sending.id || !etap_place_quickly(ETAP_EV_POSITION_SEND, &send))
		return false;
	actor->sending = (struct etap_note){ .id = send.id, .flags = flags };
	actor->sending_channel = send.channel;
	WRITE_ONCE(channel->idle, 0);
	return true;
}

static __always_inline bool etap_read_quickly(struct etap_channel *channel, u8 end, u64 id,
					      u64 position, u32 bytes, u16 flags)
{
	struct etap_ev_position read = { .channel = channel->id,
					 .id = id,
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
