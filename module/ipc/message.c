// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Turns a send or a receive, on whatever channel, into its id, its note and its records. */
#include "message.h"

#include <linux/skbuff.h>

#include "carry.h"
#include "parts.h"
#include "position.h"

DEFINE_PER_CPU(struct etap_ipc_counts, etap_ipc_counts);

unsigned long etap_ipc_extras __read_mostly;

static atomic64_t last_id;
DEFINE_PER_CPU(u64, etap_next_cpu_id);

void etap_ipc_lose(enum etap_ipc_loss cause)
{
	const struct etap_ev_ipc_lost record = { .count = 1, .cause = cause };

	if (cause == ETAP_IPC_UNTRACKED)
		etap_ipc_count(untracked);
	else
		etap_ipc_count(forgotten);
	etap_emit(ETAP_EV_IPC_LOST, &record, sizeof(record));
}

static u64 new_block(void)
{
	return atomic64_fetch_add(ETAP_ID_BLOCK, &last_id) + 1;
}

/* The quick records come here when their CPU's block is used up, so that is always renewed. */
static u64 new_id(struct etap_actor *actor)
{
	u64 *of_cpu = this_cpu_ptr(&etap_next_cpu_id);
	u64 *next = actor ? &actor->next_id : of_cpu;

	if (unlikely(*of_cpu % ETAP_ID_BLOCK == 0))
		*of_cpu = new_block();
	if (unlikely(*next % ETAP_ID_BLOCK == 0))
		*next = new_block();
	return (*next)++;
}

bool etap_copy_skb(const struct etap_message *message, void *to, u32 bytes)
{
	return !skb_copy_bits(message->source, (int)message->offset, to, (int)bytes);
}

static u64 channel_id(const struct etap_message *message)
{
	return message->channel ? message->channel->id : message->channel_id;
}

static u16 thread_flags(const struct etap_message *message)
{
	return message->actor && etap_in_background(current) ? ETAP_IPC_BACKGROUND : 0;
}

/* The mark of a guess is about the voucher; a label's stays in the kernel. */
static u16 note_flags(const struct etap_note *note)
{
	return note->work.voucher ? note->flags : note->flags & ~ETAP_IPC_GUESS;
}

static struct etap_slice payload_slice(const struct etap_message *message, u16 offset, u32 kept)
{
	return (struct etap_slice){ offset,
				    kept && kept < message->bytes ? kept | ETAP_SLICE_CUT : kept };
}

static __always_inline void write_message(u16 event, const struct etap_message *message,
					  const void *prefix, u32 kept)
{
	const u8 sender = message->end ^ (event == ETAP_EV_IPC_RECV);
	const bool has_offset = message->channel && (message->place & ETAP_POSITION_TCP);
	struct etap_ev_message *record;
	struct etap_write write = {};

	record = etap_reserve_irqoff(&write, event, current->pid, sizeof(*record) + kept);
	if (unlikely(!record))
		return;
	*record = (struct etap_ev_message){
		.id = message->note.id,
		.voucher = message->note.work.voucher,
		.channel = channel_id(message),
		.bytes = message->bytes,
		.flags = note_flags(&message->note) | thread_flags(message) | message->twin,
		.end = message->end,
		.signal = message->signal,
		.target = message->target,
		.payload = payload_slice(message, sizeof(*record), kept),
		.offset =
			has_offset ? message->position - message->channel->about.first[sender] : 0,
	};
	if (kept)
		memcpy(record + 1, prefix, kept);
	etap_commit_irqoff(&write);
}

static struct etap_ev_position position_of(u16 event, const struct etap_message *message)
{
	const struct etap_actor *actor = message->actor;
	u16 flags = message->place | etap_position_end(message->end) | thread_flags(message);

	if (event == ETAP_EV_POSITION_SEND) {
		flags |= note_flags(&message->note) | (message->paired ? ETAP_POSITION_CARRIED : 0);
	} else {
		flags |= message->note.flags & ETAP_IPC_ONEWAY;
		if (actor && actor->reading && !message->signal)
			flags |= ETAP_IPC_SAME_READ;
		if (actor && actor->refusing)
			flags |= ETAP_IPC_REFUSED;
	}
	return (struct etap_ev_position){
		.channel = channel_id(message),
		.id = message->note.id,
		.position = message->signal ? message->target : message->position,
		.bytes = message->bytes,
		.flags = flags,
		.priority = (s8)(current->prio - ETAP_PRIORITY_BIAS),
		.signal = message->signal,
	};
}

static void write_position(u16 event, const struct etap_message *message, const void *prefix,
			   u32 kept)
{
	const struct etap_position_extra extra = {
		.voucher = event == ETAP_EV_POSITION_SEND ? message->note.work.voucher : 0,
		.payload = payload_slice(message, sizeof(struct etap_ev_position) + sizeof(extra),
					 kept),
	};
	const u32 more = extra.voucher || kept ? sizeof(extra) + kept : 0;
	struct etap_ev_position *record;
	struct etap_write write = {};

	record = etap_reserve_irqoff(&write, event, current->pid, sizeof(*record) + more);
	if (unlikely(!record))
		return;
	*record = position_of(event, message);
	if (more)
		memcpy(record + 1, &extra, sizeof(extra));
	if (kept)
		memcpy((void *)record + extra.payload.offset, prefix, kept);
	etap_commit_irqoff(&write);
}

static __always_inline void write_record(u16 event, const struct etap_message *message,
					 const void *prefix, u32 kept)
{
	if (event == ETAP_EV_POSITION_SEND || event == ETAP_EV_POSITION_READ)
		write_position(event, message, prefix, kept);
	else
		write_message(event, message, prefix, kept);
}

static noinline void write_with_payload(u16 event, const struct etap_message *message)
{
	const u32 kept = min(message->bytes, READ_ONCE(etap_payload_bytes));
	u8 prefix[ETAP_MAX_MESSAGE_PAYLOAD];

	write_record(event, message, prefix, message->copy(message, prefix, kept) ? kept : 0);
}

static __always_inline void record(u16 event, const struct etap_message *message)
{
	if (message->channel && unlikely(!message->channel->named))
		etap_channel_publish(message->channel);
	if (unlikely(READ_ONCE(etap_payload_bytes)) && message->copy &&
	    !(message->note.flags & ETAP_IPC_PART))
		write_with_payload(event, message);
	else
		write_record(event, message, NULL, 0);
}

/* Positions are recorded for all threads, as one that is left out could make others pair wrongly. */
static __always_inline void record_position(u16 event, struct etap_message *message)
{
	if (unlikely(current == READ_ONCE(etap_tester)) && in_task())
		*(event == ETAP_EV_POSITION_SEND ? &etap_tester_send : &etap_tester_read) =
			position_of(event, message);
	message->twin = etap_twin_flag();
	if (READ_ONCE(etap_status[event]) & ETAP_MONITORED)
		record(event, message);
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
	channel->named = false;
	end->flags &= ~(ETAP_END_REMOTE | ETAP_END_OWNER_GUESSED);
	end->owner = message->actor ? current->tgid : 0;
	etap_channel_set_local(channel, message->end);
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

	message->paired = READ_ONCE(etap_pairing);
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
			if (message->paired)
				etap_carry_signal(message);
		} else if (actor) {
			if (!message->paired || is_plain(message))
				actor->arrivals = 0;
			else
				etap_carry_send(message);
			actor->sending = *note;
			actor->sending_channel = channel;
		}
	}
	record_position(ETAP_EV_POSITION_SEND, message);
	if (!message->paired)
		return;
	if (etap_wanted(ETAP_EV_IPC_SEND))
		record(ETAP_EV_IPC_SEND, message);
	if (actor && message->channel && message->channel->two_way)
		etap_carry_sent(message);
}

void etap_message_read(struct etap_message *message)
{
	message->paired = READ_ONCE(etap_pairing);
	use_channel(message);
	if (message->note.id)
		message->copy = NULL;
	record_position(ETAP_EV_POSITION_READ, message);
	if (!message->paired && message->actor && !message->signal)
		message->actor->reading = true;
}

void etap_message_receive(struct etap_message *message)
{
	struct etap_actor *actor = message->actor;
	struct etap_note *note = &message->note;

	use_channel(message);
	if (note->id && note->prio < current->prio && !(note->flags & ETAP_IPC_KERNEL) && actor)
		etap_importance_receive(message);
	if (actor) {
		if (actor->refusing && note->work.voucher)
			note->flags |= ETAP_IPC_REFUSED;
		if (actor->reading && !message->signal)
			note->flags |= ETAP_IPC_SAME_READ;
	}
	if (note->id)
		message->copy = NULL;
	if (etap_wanted(ETAP_EV_IPC_RECV))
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

	if (!(message->place & ETAP_POSITION_IN_BUFFER))
		message->place |= ETAP_POSITION_NUMBERED;
	etap_message_send(message);
	etap_channel_unlock(message->channel, flags);
	if (!object)
		return;
	tag.note = message->note;
	/* The hooks are still being attached, so the send has no record and carries no voucher. */
	if (!message->paired && !(READ_ONCE(etap_status[ETAP_EV_POSITION_SEND]) & ETAP_MONITORED) &&
	    current != READ_ONCE(etap_tester))
		tag.note = (struct etap_note){ .flags = message->note.flags };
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
	if (!(message->place & ETAP_POSITION_IN_BUFFER)) {
		message->place |= ETAP_POSITION_NUMBERED;
		etap_message_read(message);
	}
	if (message->paired)
		etap_message_receive(message);
	etap_channel_unlock(message->channel, flags);
}
