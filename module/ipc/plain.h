/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The usual message on a pipe, for the kernel's own pairing while no positions are recorded:
 * whole, alone in the pipe, and carrying nobody's work. It needs no
 * call and no lock but the pipe's own mutex. Both functions do just what message.c would, or
 * change nothing and give false.
 */
#ifndef ETAP_IPC_PLAIN_H
#define ETAP_IPC_PLAIN_H

#include "importance.h"

static __always_inline bool etap_may_be_plain(const struct etap_channel *channel, u8 end,
					      const struct etap_actor *actor)
{
	return actor && etap_actor_is_plain(actor) && (channel->used & BIT(end)) &&
	       channel->named && READ_ONCE(etap_pairing) &&
	       !(READ_ONCE(etap_payload_bytes) | READ_ONCE(etap_status[ETAP_EV_POSITION_SEND]) |
		 READ_ONCE(etap_status[ETAP_EV_POSITION_READ]));
}

static __always_inline bool etap_record_plain(u16 event, struct etap_channel *channel, u8 end,
					      u64 id, u16 flags, u32 bytes)
{
	struct etap_ev_message *record;
	struct etap_write write = {};
	unsigned long irq_flags;

	if (unlikely(etap_in_background(current)))
		return false;
	local_irq_save(irq_flags);
	record = etap_reserve_quickly(&write, event, sizeof(*record));
	if (likely(record)) {
		*record = (struct etap_ev_message){ .id = id,
						    .channel = channel->id,
						    .bytes = bytes,
						    .flags = flags,
						    .end = end,
						    .payload.offset = sizeof(*record) };
		etap_commit_quickly(&write, record, current->pid);
		WRITE_ONCE(channel->idle, 0);
	}
	local_irq_restore(irq_flags);
	return record;
}

static __always_inline bool etap_send_plain(struct etap_channel *channel, u32 bytes)
{
	struct etap_stream *stream = &channel->streams[0];
	const u32 start = (u32)channel->taken + channel->queued;
	struct etap_actor *actor = etap_actor();

	if (!etap_may_be_plain(channel, 0, actor) || actor->sending.id || stream->first.note.id ||
	    actor->next_id % ETAP_ID_BLOCK == 0 || (current->flags & PF_KTHREAD) ||
	    !etap_record_plain(ETAP_EV_IPC_SEND, channel, 0, actor->next_id, ETAP_IPC_ONEWAY,
			       bytes))
		return false;
	actor->sending = (struct etap_note){ .id = actor->next_id++,
					     .sender = current->pid,
					     .prio = (s16)current->prio,
					     .flags = ETAP_IPC_ONEWAY };
	actor->sending_channel = channel->id;
	actor->arrivals = 0;
	stream->first = (struct etap_mark){ actor->sending, start, start + bytes };
	return true;
}

static __always_inline bool etap_receive_plain(struct etap_channel *channel, u32 bytes)
{
	struct etap_stream *stream = &channel->streams[0];
	struct etap_mark *mark = &stream->first;
	struct etap_actor *actor = etap_actor();

	if (!etap_may_be_plain(channel, 1, actor) || actor->received || !mark->note.id ||
	    stream->head || mark->start != (u32)channel->taken ||
	    mark->end != mark->start + bytes || !etap_work_none(&mark->note.work) ||
	    mark->note.prio < current->prio ||
	    !etap_record_plain(ETAP_EV_IPC_RECV, channel, 1, mark->note.id,
			       mark->note.flags & ~ETAP_IPC_GUESS, bytes))
		return false;
	actor->arrivals += actor->arrivals < 2;
	actor->reading = true;
	mark->note.id = 0;
	return true;
}

#endif
