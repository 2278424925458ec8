// SPDX-License-Identifier: MIT
/* The table of sends that wait for their receives. */
#include "analysis/messages/messages.h"

#include <stdlib.h>
#include <sys/param.h>

#include "util/xtable.h"

void messages_start(struct messages *messages, struct trace *trace,
		    void (*done)(void *context, const struct message *message), void *context)
{
	const struct trace_meta *meta = trace_meta(trace);

	*messages = (struct messages){ .trace = trace, .done = done, .context = context };
	/* In a snapshot of buffers that wrapped, some CPUs' records begin later than others'. */
	if (meta->covered > meta->start)
		messages->lost_until = meta->covered;
}

/* @message is the first pending piece of its id. */
static void retire(struct messages *messages, struct message *message)
{
	struct message *latest = map_get(&messages->by_id, message->id);

	if (latest == message)
		map_remove(&messages->by_id, message->id);
	else
		latest->next_piece = message->next_piece;
	*(message->older ? &message->older->newer : &messages->oldest) = message->newer;
	*(message->newer ? &message->newer->older : &messages->newest) = message->older;
	messages->pending--;
	messages->done(messages->context, message);
	message->newer = messages->spare;
	messages->spare = message;
}

static struct message *first_piece(const struct messages *messages, uint64_t id)
{
	const struct message *latest = map_get(&messages->by_id, id);

	return latest ? latest->next_piece : NULL;
}

/* Charges the latest read, which the caller has now seen, to the pieces that it took. */
static void settle(struct messages *messages)
{
	struct message *piece = messages->taken;
	uint32_t bytes = messages->taken_bytes;

	messages->taken = NULL;
	while (piece) {
		struct party receiver = piece->receiver;

		if (bytes < piece->unread) {
			piece->unread -= bytes;
			return;
		}
		bytes -= piece->unread;
		piece->unread = 0;
		retire(messages, piece);
		piece = bytes ? first_piece(messages, piece->id) : NULL;
		if (piece)
			piece->receiver = receiver;
	}
}

static void enqueue(struct messages *messages, struct message *message)
{
	struct map_slot *slot = xmap_insert(&messages->by_id, message->id);
	struct message *latest = slot->pointer;

	message->next_piece = latest ? latest->next_piece : message;
	if (latest)
		latest->next_piece = message;
	slot->pointer = message;
	message->older = messages->newest;
	*(message->older ? &message->older->newer : &messages->oldest) = message;
	messages->newest = message;
	messages->pending++;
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
	if (messages->pending == MESSAGES_MAX_PENDING) {
		messages->forgotten += messages->oldest->receiver.kind != PARTY_REMOTE;
		retire(messages, messages->oldest);
	}
	message = messages->spare;
	if (message)
		messages->spare = message->newer;
	else
		message = xmalloc(sizeof(*message));
	*message = (struct message){
		.number = ++messages->sends,
		.id = send->id,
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
		.unread = send->bytes,
		.flags = send->flags,
		.type = type_of(send, channel),
		.end = send->end,
		.signal = send->signal,
	};
	enqueue(messages, message);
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
	message = recv->id ? first_piece(messages, recv->id) : NULL;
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
	message = first_piece(messages, unsent->id);
	if (!message)
		return;
	message->unsent = true;
	retire(messages, message);
}

void messages_lose(struct messages *messages, const struct trace_record *record)
{
	const struct etap_ev_lost *lost = record->data;

	messages->lost_until = MAX(messages->lost_until, MAX(lost->until, record->time));
}

void messages_finish(struct messages *messages)
{
	settle(messages);
	for (struct message *message = messages->oldest, *next; message; message = next) {
		next = message->newer;
		messages->done(messages->context, message);
		free(message);
	}
	for (struct message *message = messages->spare, *next; message; message = next) {
		next = message->newer;
		free(message);
	}
	messages->oldest = messages->newest = messages->spare = NULL;
	map_free(&messages->by_id);
}
