// SPDX-License-Identifier: MIT
/* Names the sender and the receiver of each message. */
#include "analysis/messages/messages.h"

#include <sys/param.h>

static void hand_over(void *context, const void *message)
{
	const struct messages *messages = context;

	messages->done(messages->context, message);
}

void messages_start(struct messages *messages, struct trace *trace,
		    void (*done)(void *context, const struct message *message), void *context)
{
	const struct trace_meta *meta = trace_meta(trace);

	*messages = (struct messages){ .trace = trace, .done = done, .context = context };
	messages->sends = (struct sends){ .entry_size = sizeof(struct message),
					  .done = hand_over,
					  .context = messages };
	/* In a snapshot of buffers that wrapped, some CPUs' records begin later than others'. */
	if (meta->covered > meta->start)
		messages->lost_until = meta->covered;
}

/* Charges the latest read, which the caller has now seen, to the pieces that it took. */
static void settle(struct messages *messages)
{
	struct message *piece = messages->taken;
	uint32_t bytes = messages->taken_bytes;

	messages->taken = NULL;
	while (piece) {
		struct party receiver = piece->receiver;

		piece = sends_take(&messages->sends, piece, &bytes);
		if (piece)
			piece->receiver = receiver;
	}
}

static uint8_t type_of(const struct etap_ev_message *event, const struct etap_channel_name *channel)
{
	return event->signal ? CHANNEL_SIGNAL : channel ? channel->type : 0;
}

static const struct party kernel = { .kind = PARTY_KERNEL, .in_kernel = true };

struct message *messages_send(struct messages *messages, const struct trace_record *record)
{
	const struct etap_ev_message *send = record->data;
	struct trace *trace = messages->trace;
	const struct etap_channel_name *channel = channel_at(trace, send->channel, record->time);
	struct message *message;

	settle(messages);
	if (sends_are_full(&messages->sends)) {
		const struct message *oldest = (const struct message *)messages->sends.oldest;

		messages->forgotten += oldest->receiver.kind != PARTY_REMOTE;
	}
	message = sends_add(&messages->sends, send->id, send->bytes);
	*message = (struct message){
		.pending = message->pending,
		.number = ++messages->last_number,
		.time = record->time,
		.voucher = send->voucher,
		.channel = send->channel,
		.serial = record->task->serial,
		.sender = send->flags & ETAP_IPC_KERNEL ?
				  kernel :
				  party_of_task(trace, record->task, record->time),
		.receiver = send->signal ? party_of_key(trace, send->target, record->time) :
					   party_at_end(trace, channel, !send->end, record->time),
		.bytes = send->bytes,
		.flags = send->flags,
		.type = type_of(send, channel),
		.end = send->end,
		.signal = send->signal,
	};
	return message;
}

/* A long message is timed from the piece that was read; after a gap, that piece is not known. */
static uint64_t delivery_of(const struct messages *messages, const struct message *message,
			    const struct trace_record *record)
{
	const struct etap_ev_message *recv = record->data;

	if (record->time < message->time)
		return NO_DELIVERY;
	if (recv->flags & ETAP_IPC_PART ? messages->lost_until >= message->time :
					  message->flags & ETAP_IPC_PART)
		return NO_DELIVERY;
	return record->time - message->time;
}

void messages_receive(struct messages *messages, const struct trace_record *record,
		      struct receipt *receipt)
{
	const struct etap_ev_message *recv = record->data;
	struct trace *trace = messages->trace;
	struct message *message;

	settle(messages);
	message = recv->id ? sends_find(&messages->sends, recv->id) : NULL;
	receipt->message = message;
	receipt->receiver = party_of_task(trace, record->task, record->time);
	if (!message) {
		const struct etap_channel_name *channel =
			channel_at(trace, recv->channel, record->time);

		receipt->sender = party_at_end(trace, channel, !recv->end, record->time);
		if (receipt->sender.kind != PARTY_REMOTE)
			receipt->sender =
				recv->flags & ETAP_IPC_KERNEL ? kernel : (struct party){ 0 };
		receipt->delivery = NO_DELIVERY;
		receipt->type = type_of(recv, channel);
		return;
	}
	receipt->sender = message->sender;
	receipt->delivery = delivery_of(messages, message, record);
	receipt->type = message->type;
	if (!message->receives++)
		message->receiver = receipt->receiver;
	message->flags |= recv->flags & ETAP_IPC_IMPORTANCE;
	messages->taken = message;
	messages->taken_bytes = recv->bytes;
}

void messages_unsend(struct messages *messages, const struct trace_record *record)
{
	const struct etap_ev_unsent *unsent = record->data;
	struct message *message;

	settle(messages);
	message = sends_find(&messages->sends, unsent->id);
	if (!message)
		return;
	message->unsent = true;
	sends_drop(&messages->sends, message);
}

void messages_lose(struct messages *messages, const struct trace_record *record)
{
	const struct etap_ev_lost *lost = record->data;

	messages->lost_until = MAX(messages->lost_until, MAX(lost->until, record->time));
}

void messages_finish(struct messages *messages)
{
	settle(messages);
	sends_finish(&messages->sends);
}
