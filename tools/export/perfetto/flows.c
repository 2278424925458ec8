// SPDX-License-Identifier: MIT
/* Messages: a mark for each send and receive, and an arrow from a send to each of its receives. */
#include <sys/param.h>

#include "export/perfetto/perfetto.h"
#include "print/spy/print.h"

/* An arrow's id is its send's number and then, in this many bits, which receive it goes to. */
#define ARROW_BITS 16
#define MAX_ARROWS (1U << ARROW_BITS)

static void begin_mark(struct perfetto *perfetto, uint64_t track, uint64_t time, const char *verb,
		       const struct party *peer)
{
	char title[16 + PARTY_TEXT_SIZE], text[PARTY_TEXT_SIZE];
	char *end = stpcpy(title, verb);

	party_text(text, peer);
	/* Without the pid, so that marks can be counted by their name. */
	stpcpy(stpcpy(end, peer->kind == PARTY_PROCESS ? peer->comm : text),
	       peer->guessed ? "?" : "");
	event_begin(perfetto, TYPE_INSTANT, track, time, "ipc", title);
	if (peer->pid)
		arg_number(perfetto, "peer_pid", ARG_UINT, peer->pid);
}

static void add_common(struct perfetto *perfetto, const struct etap_ev_message *event, uint8_t type,
		       uint64_t time)
{
	arg_number(perfetto, "id", ARG_UINT, event->id);
	arg_text(perfetto, "channel", channel_type_name(type));
	arg_number(perfetto, event->signal ? "signal" : "bytes", ARG_UINT,
		   event->signal ?: event->bytes);
	arg_voucher(perfetto, event->voucher, time);
	if (event->voucher && event->flags & ETAP_IPC_GUESS)
		arg_number(perfetto, "voucher_guessed", ARG_BOOL, 1);
	if (event->flags & ETAP_IPC_IMPORTANCE)
		arg_number(perfetto, "importance", ARG_BOOL, 1);
}

/* A message's note is the track of its send, or 0 if that is not shown. */
static void write_send(void *context, const struct message *message)
{
	struct perfetto *perfetto = context;
	struct etap_ev_message event = {
		.id = message->pending.id,
		.voucher = message->voucher,
		.bytes = message->bytes,
		.flags = message->flags,
		.signal = message->signal,
	};

	if (!message->note)
		return;
	begin_mark(perfetto, message->note, message->time, "send to ", &message->receiver);
	add_common(perfetto, &event, message->type, message->time);
	if (message->unsent)
		arg_number(perfetto, "failed", ARG_BOOL, 1);
	for (uint32_t arrow = 0; arrow < MIN(message->receives, MAX_ARROWS); arrow++)
		proto_fixed64(&perfetto->out, EVENT_FLOW, message->number << ARROW_BITS | arrow);
	event_end(perfetto);
}

void flows_start(struct perfetto *perfetto)
{
	messages_start(&perfetto->messages, perfetto->trace, write_send, perfetto);
}

static void on_send(struct perfetto *perfetto, const struct trace_record *record)
{
	struct message *message = messages_send(&perfetto->messages, record);

	if (!scope_has_time(perfetto->scope, record->time) ||
	    !(scope_has_task(perfetto->scope, record->task) || message->receiver.marked))
		return;
	message->note = message->sender.kind == PARTY_KERNEL ? track_of_cpu(perfetto, record->cpu) :
							       track_of_record(perfetto, record);
}

static void on_recv(struct perfetto *perfetto, const struct trace_record *record)
{
	const struct message *message;
	struct receipt receipt;
	uint64_t time = record->time;
	bool arrow;

	messages_receive(&perfetto->messages, record, &receipt);
	message = receipt.message;
	if (!scope_has_time(perfetto->scope, time) ||
	    !(scope_has_task(perfetto->scope, record->task) || receipt.sender.marked))
		return;
	arrow = message && message->note && message->time <= time &&
		message->receives <= MAX_ARROWS;
	/* The send is written later, so at the same time it would be sorted after this. */
	time += arrow && time == message->time;
	begin_mark(perfetto, track_of_record(perfetto, record), time, "recv from ",
		   &receipt.sender);
	add_common(perfetto, record->data, receipt.type, time);
	if (receipt.delivery != NO_DELIVERY)
		arg_number(perfetto, "delivery_ns", ARG_UINT, receipt.delivery);
	if (arrow)
		proto_fixed64(&perfetto->out, EVENT_FLOW_END,
			      message->number << ARROW_BITS | (message->receives - 1));
	event_end(perfetto);
}

bool flows_feed(struct perfetto *perfetto, const struct trace_record *record)
{
	if (record->id == ETAP_EV_IPC_SEND)
		on_send(perfetto, record);
	else if (record->id == ETAP_EV_IPC_RECV)
		on_recv(perfetto, record);
	else if (record->id == ETAP_EV_IPC_UNSENT)
		messages_unsend(&perfetto->messages, record);
	else if (record->id == ETAP_EV_LOST)
		messages_lose(&perfetto->messages, record);
	return record->id >= ETAP_EV_IPC_SEND && record->id <= ETAP_EV_IPC_UNSENT;
}
