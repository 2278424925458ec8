// SPDX-License-Identifier: MIT
/* Makes an ipc.send of each send's position, and an ipc.recv for each send that a read covers. */
#include "trace/pair/model.h"
#include "trace/limit.h"

/* What a receive takes over from its send. */
#define INHERITED \
	(ETAP_IPC_GUESS | ETAP_IPC_ONEWAY | ETAP_IPC_KERNEL | ETAP_IPC_REPLY | ETAP_IPC_PART)
/* Nobody here reads what goes to another machine. A container's end looks so for a few sends. */
#define MARKS_FOR_REMOTE 16
/* Arrivals that nobody reads, as in a socket that the kernel itself drains. */
#define MAX_ARRIVALS LIMIT(4096)

static unsigned int end_of(const struct etap_ev_position *position)
{
	return !!(position->flags & ETAP_POSITION_END);
}

static bool is_stream(const struct etap_ev_position *position)
{
	return !(position->flags & (ETAP_POSITION_IN_BUFFER | ETAP_POSITION_NUMBERED));
}

static const struct etap_position_extra *extra_of(const struct trace_record *record)
{
	static const struct etap_position_extra none;
	const struct etap_ev_position *position = record->data;

	return record->size >= sizeof(*position) + sizeof(none) ? (const void *)(position + 1) :
								  &none;
}

static struct etap_ev_message *make_message(struct pair *pair, unsigned int id,
					    const struct channel *channel, uint64_t start)
{
	const struct etap_ev_position *position = pair->cause.data;
	struct etap_ev_message *message = &pair_make(pair, id, sizeof(*message))->message;
	const unsigned int sender = end_of(position) ^ (id == ETAP_EV_IPC_RECV);

	message->channel = position->channel;
	message->end = end_of(position);
	message->signal = position->signal;
	message->flags = position->flags & (ETAP_IPC_BACKGROUND | ETAP_IPC_ONEWAY);
	message->payload.offset = sizeof(*message);
	if (channel && channel->named && (position->flags & ETAP_POSITION_TCP))
		message->offset = start - channel->ends[sender].first;
	return message;
}

/* Gives @message the record's payload, of which it is the first part if a read covers several. */
static void keep_payload(struct pair *pair, struct etap_ev_message *message)
{
	const struct trace_bytes bytes = trace_slice(&pair->cause, extra_of(&pair->cause)->payload);
	size_t size = bytes.size < sizeof(pair->payload) ? bytes.size : sizeof(pair->payload);

	if (size > message->bytes)
		size = message->bytes;
	if (!size)
		return;
	memcpy(pair->payload, bytes.data, size);
	message->payload.length = size | (size < message->bytes ? ETAP_SLICE_CUT : 0);
}

static void add_to_stream(struct pair *pair, struct channel *channel, unsigned int reader,
			  const struct mark *mark)
{
	struct marks *unread = &channel->ends[reader].unread;

	/* Only a record that comes late lies before others. Its bytes stay unknown. */
	if (unread->count && mark->start < mark_end(marks_at(unread, unread->count - 1)))
		return;
	if (unread->count == MARKS_FOR_REMOTE && channels_is_remote(pair, channel->key, reader))
		marks_drop_oldest(unread);
	if (!marks_add(pair, unread, mark))
		pair_forget(pair, 1);
}

/* All pieces of a message are of the kind that its first was. */
static bool is_reply(const struct channel_end *end, const struct etap_ev_position *send)
{
	if (send->flags & ETAP_POSITION_CARRIED)
		return send->flags & ETAP_IPC_REPLY;
	return end && (send->flags & ETAP_IPC_PART ? end->sends_reply : end->asked);
}

void pair_send(struct pair *pair)
{
	const struct etap_ev_position *send = pair->cause.data;
	struct channel *channel = channels_use(pair, send->channel);
	struct channel_end *end = channel ? &channel->ends[end_of(send)] : NULL;
	const bool reply = is_reply(end, send);
	const struct mark mark = {
		.start = send->flags & ETAP_POSITION_NUMBERED ? 0 : send->position,
		.time = pair->cause.time,
		.id = send->id,
		.voucher = extra_of(&pair->cause)->voucher,
		.bytes = send->bytes,
		.sender = pair->cause.task->key,
		.flags = (send->flags & INHERITED) | (reply ? ETAP_IPC_REPLY : 0),
		.priority = send->priority + ETAP_PRIORITY_BIAS,
	};
	struct etap_ev_message *message = make_message(pair, ETAP_EV_IPC_SEND, channel, mark.start);

	message->id = mark.id;
	message->voucher = mark.voucher;
	message->bytes = mark.bytes;
	message->flags |= mark.flags;
	message->target = send->signal ? send->position : 0;
	keep_payload(pair, message);
	if (!is_stream(send))
		parcels_add(pair, send, &mark);
	else if (channel && mark_end(&mark) > mark.start)
		add_to_stream(pair, channel, !end_of(send), &mark);
	if (!end || (send->flags & ETAP_IPC_PART))
		return;
	end->sends_reply = reply;
	end->replying |= reply;
	importance_settle(pair, end, 1);
}

void pair_arrive(struct pair *pair)
{
	const struct etap_ev_arrive *arrive = pair->cause.data;
	struct channel *channel = channels_use(pair, arrive->channel);
	struct channel_end *end;
	struct mark mark = { .time = pair->cause.time, .bytes = arrive->bytes };

	if (!channel || !channel->named)
		return;
	end = &channel->ends[arrive->end & 1];
	mark.start = arrive->offset + channel->ends[!(arrive->end & 1)].first;
	/* Bytes that come again were dropped the first time. */
	marks_cut(&end->arrivals, mark.start);
	if (end->arrivals.count == MAX_ARRIVALS || !marks_add(pair, &end->arrivals, &mark))
		end->arrivals_dropped_to = mark_end(&mark);
}

/* A stretch of a read that has one sender, or none that is known. */
struct piece {
	uint64_t start;
	uint32_t bytes;
	struct mark send; /* its id is 0 if unknown */
	const struct mark *parcel; /* or NULL: the same, where it is kept */
};

static uint64_t arrival_of(const struct pair *pair, struct channel *channel,
			   const struct piece *piece)
{
	const struct etap_ev_position *read = pair->cause.data;
	struct channel_end *end = channel ? &channel->ends[end_of(read)] : NULL;
	const struct mark *arrival;
	bool may_lack_record;

	if (!(read->flags & ETAP_POSITION_TCP))
		return piece->send.time;
	if (!end || !channel->named)
		return 0;
	arrival = marks_from(&end->arrivals, piece->start);
	if (arrival && arrival->start <= piece->start)
		return arrival->time;
	may_lack_record = !(read->flags & ETAP_POSITION_ARRIVAL_SEEN) ||
			  !pair->trace->by_id[ETAP_EV_IPC_ARRIVE] ||
			  piece->send.time <= pair->lost_until ||
			  piece->start < end->arrivals_dropped_to;
	return may_lack_record ? 0 : piece->send.time;
}

static void receive(struct pair *pair, struct channel *channel, struct piece *piece)
{
	const struct etap_ev_position *read = pair->cause.data;
	struct channel_end *end = channel ? &channel->ends[end_of(read)] : NULL;
	const int priority = read->priority + ETAP_PRIORITY_BIAS;
	const bool is_first = piece->start == read->position;
	struct mark *send = &piece->send;
	const bool outranked =
		send->id && send->priority < priority && !(send->flags & ETAP_IPC_KERNEL);
	struct etap_ev_message *message;

	if (send->id && !(read->flags & ETAP_POSITION_NUMBERED) && piece->start > send->start)
		send->flags |= ETAP_IPC_PART;
	if (outranked && !(send->flags & ETAP_IPC_PART))
		importance_receive(pair, end, send, priority);
	message = make_message(pair, ETAP_EV_IPC_RECV, channel, piece->start);
	message->id = send->id;
	message->voucher = send->voucher;
	message->bytes = piece->bytes;
	if (piece->parcel)
		parcels_set_destination(piece->parcel, message);
	message->arrived = arrival_of(pair, channel, piece);
	message->flags |= send->flags | (outranked ? ETAP_IPC_IMPORTANCE : 0);
	message->flags |= is_first ? read->flags & ETAP_IPC_SAME_READ : ETAP_IPC_SAME_READ;
	if (send->voucher)
		message->flags |= read->flags & ETAP_IPC_REFUSED;
	if (!send->id && is_first)
		keep_payload(pair, message);
	if (!end || (message->flags & (ETAP_IPC_PART | ETAP_IPC_ONEWAY)))
		return;
	end->replying = false;
	end->asked |= !!(end->role & ETAP_END_ACCEPTED);
}

/* The first mark that ends after @position. It is valid until the next call. */
static const struct mark *next_mark(struct pair *pair, struct channel *channel, uint64_t position)
{
	const struct etap_ev_position *read = pair->cause.data;

	if (!is_stream(read))
		return parcels_find(pair, read, position);
	return channel ? marks_from(&channel->ends[end_of(read)].unread, position) : NULL;
}

/* In a stream, the pieces of one send that lie side by side are received as one. */
static struct piece next_piece(struct pair *pair, struct channel *channel, uint64_t start,
			       uint64_t end)
{
	const struct mark *mark = next_mark(pair, channel, start);
	struct piece piece = { .start = start };
	uint64_t reached = mark ? mark->start : end;

	if (mark && mark->start <= start) {
		piece.send = *mark;
		piece.parcel = is_stream(pair->cause.data) ? NULL : mark;
		do {
			reached = mark_end(mark);
			mark = reached < end && is_stream(pair->cause.data) ?
				       next_mark(pair, channel, reached) :
				       NULL;
		} while (mark && mark->start == reached && mark->id == piece.send.id);
	}
	piece.bytes = (reached < end ? reached : end) - start;
	return piece;
}

static void read_whole(struct pair *pair, struct channel *channel)
{
	const struct etap_ev_position *read = pair->cause.data;
	const struct mark *send = parcels_find(pair, read, read->position);
	struct piece piece = { .start = read->position, .bytes = read->bytes, .parcel = send };

	if (send)
		piece.send = *send;
	receive(pair, channel, &piece);
}

void pair_read(struct pair *pair)
{
	const struct etap_ev_position *read = pair->cause.data;
	struct channel *channel = channels_use(pair, read->channel);
	const uint64_t end = read->position + read->bytes;

	/* Without switches, the next read is the first sign that the thread is done with the last. */
	if (pair->passing.count && !(read->flags & ETAP_IPC_SAME_READ) &&
	    !(pair->watches_sleeps && pair->trace->by_id[ETAP_EV_SCHED_SWITCH]->event.on))
		importance_pass(pair);
	if (!is_stream(read) && (read->flags & (ETAP_POSITION_NUMBERED | ETAP_POSITION_WHOLE))) {
		read_whole(pair, channel);
	} else {
		for (uint64_t start = read->position; start < end;) {
			struct piece piece = next_piece(pair, channel, start, end);

			receive(pair, channel, &piece);
			start += piece.bytes;
		}
	}
	if (!is_stream(read)) {
		parcels_take(pair, read);
	} else if (channel) {
		struct channel_end *reader = &channel->ends[end_of(read)];

		marks_from(&reader->unread, end);
		marks_from(&reader->arrivals, end);
		marks_trim(pair, &reader->unread);
		marks_trim(pair, &reader->arrivals);
	}
}
