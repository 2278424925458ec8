// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Turns a send or a receive, on whatever channel, into its id, its note and its record. */
#include "message.h"

#include <linux/skbuff.h>

#include "carry.h"
#include "importance.h"

DEFINE_PER_CPU(struct etap_ipc_counts, etap_ipc_counts);

static atomic64_t last_id;
static DEFINE_PER_CPU(u64, next_interrupt_id);

static u64 new_block(void)
{
	return atomic64_fetch_add(ETAP_ID_BLOCK, &last_id) + 1;
}

static u64 new_id(struct etap_actor *actor)
{
	u64 *next = actor ? &actor->next_id : this_cpu_ptr(&next_interrupt_id);

	if (unlikely(*next % ETAP_ID_BLOCK == 0))
		*next = new_block();
	return (*next)++;
}

bool etap_copy_skb(const struct etap_message *message, void *to, u32 bytes)
{
	return !skb_copy_bits(message->source, (int)message->offset, to, (int)bytes);
}

static __always_inline void write_record(u16 event, const struct etap_message *message,
					 const void *prefix, u32 kept)
{
	struct etap_ev_message *record;
	struct etap_write write = {};
	u16 flags = message->note.flags;

	if (!message->note.work.voucher)
		flags &= ~ETAP_IPC_GUESS;
	if (message->actor && etap_in_background(current))
		flags |= ETAP_IPC_BACKGROUND;
	record = etap_reserve_irqoff(&write, event, current->pid, sizeof(*record) + kept);
	if (unlikely(!record))
		return;
	*record = (struct etap_ev_message){
		.id = message->note.id,
		.voucher = message->note.work.voucher,
		.channel = message->channel ? message->channel->id : message->channel_id,
		.bytes = message->bytes,
		.flags = flags,
		.end = message->end,
		.signal = message->signal,
		.target = message->target,
		.payload.offset = sizeof(*record),
		.payload.length = kept && kept < message->bytes ? kept | ETAP_SLICE_CUT : kept,
	};
	if (kept)
		memcpy(record + 1, prefix, kept);
	etap_commit_irqoff(&write);
}

static noinline void write_with_payload(u16 event, const struct etap_message *message)
{
	const u32 kept = min(message->bytes, READ_ONCE(etap_payload_bytes));
	u8 prefix[ETAP_MAX_MESSAGE_PAYLOAD];

	write_record(event, message, prefix, message->copy(message, prefix, kept) ? kept : 0);
}

static __always_inline void record(u16 event, const struct etap_message *message)
{
	if (!etap_wanted(event))
		return;
	if (message->channel && unlikely(!message->channel->named))
		etap_channel_publish(message->channel);
	if (unlikely(READ_ONCE(etap_payload_bytes)) && message->copy &&
	    !(message->note.flags & ETAP_IPC_PART))
		write_with_payload(event, message);
	else
		write_record(event, message, NULL, 0);
}

static __always_inline void use_channel(const struct etap_message *message)
{
	struct etap_channel *channel = message->channel;
	struct etap_channel_end *end;

	if (!channel)
		return;
	WRITE_ONCE(channel->idle, 0);
	if (likely(channel->used & BIT(message->end)))
		return;
	end = &channel->about.ends[message->end];
	channel->used |= BIT(message->end);
	channel->present |= BIT(message->end);
	channel->named = false;
	end->flags &= ~(ETAP_END_REMOTE | ETAP_END_OWNER_GUESSED);
	end->owner = message->actor ? current->tgid : 0;
}

/* Most traffic: no conversation to follow, and nobody's work to carry. */
static __always_inline bool is_plain(const struct etap_message *message)
{
	return message->channel && !message->channel->two_way &&
	       etap_actor_is_plain(message->actor);
}

void etap_message_send(struct etap_message *message)
{
	const u64 channel = message->channel ? message->channel->id : 0;
	struct etap_actor *actor = message->actor;
	struct etap_note *note = &message->note;

	use_channel(message);
	if (actor && actor->sending.id && actor->sending_channel == channel && !message->signal) {
		*note = actor->sending;
		note->flags |= ETAP_IPC_PART;
	} else {
		note->id = new_id(actor);
		note->sender = current->pid;
		note->prio = (s16)current->prio;
		if (!in_task() || (current->flags & PF_KTHREAD))
			note->flags |= ETAP_IPC_KERNEL;
		if (actor && message->signal) {
			etap_carry_signal(message);
		} else if (actor) {
			if (is_plain(message))
				actor->arrivals = 0;
			else
				etap_carry_send(message);
			actor->sending = *note;
			actor->sending_channel = channel;
		}
	}
	record(ETAP_EV_IPC_SEND, message);
	if (actor && message->channel && message->channel->two_way)
		etap_carry_sent(message);
}

void etap_message_receive(struct etap_message *message)
{
	struct etap_actor *actor = message->actor;
	struct etap_note *note = &message->note;

	use_channel(message);
	if (note->id && note->prio < current->prio && !(note->flags & ETAP_IPC_KERNEL) && actor)
		etap_importance_receive(message);
	if (actor) {
		actor->received_id = note->id;
		if (actor->refusing && note->work.voucher)
			note->flags |= ETAP_IPC_REFUSED;
		if (actor->reading && !message->signal)
			note->flags |= ETAP_IPC_SAME_READ;
	}
	if (note->id)
		message->copy = NULL;
	record(ETAP_EV_IPC_RECV, message);
	if (!actor || message->signal)
		return;
	if (is_plain(message) && etap_work_none(&note->work) && !actor->received) {
		actor->arrivals += actor->arrivals < 2;
		actor->reading = true;
	} else {
		etap_carry_receive(message);
	}
}

void etap_message_send_tagged(struct etap_message *message, const void *object, u32 place,
			      u64 guard)
{
	struct etap_tag tag = { .guard = guard, .bytes = message->bytes, .end = message->end };
	const unsigned long flags = etap_channel_lock(message->channel);

	etap_message_send(message);
	etap_channel_unlock(message->channel, flags);
	if (!object)
		return;
	tag.note = message->note;
	if (message->channel) {
		tag.key = message->channel->key;
		tag.channel = message->channel->id;
	}
	etap_tag_put(object, place, &tag);
}

void etap_message_receive_tagged(struct etap_message *message, const struct etap_tag *tag)
{
	unsigned long flags;

	if (tag) {
		message->note = tag->note;
		message->end = !tag->end && !message->signal;
		message->channel_id = tag->channel;
		message->channel = tag->channel ? etap_channel_find(tag->key) : NULL;
		if (message->channel && message->channel->id != tag->channel)
			message->channel = NULL;
	}
	flags = etap_channel_lock(message->channel);
	etap_message_receive(message);
	etap_channel_unlock(message->channel, flags);
}
