/* SPDX-License-Identifier: MIT */
/* Joins each ipc.recv to the ipc.send whose bytes it took, in bounded memory. */
#ifndef ETAP_ANALYSIS_MESSAGES_H
#define ETAP_ANALYSIS_MESSAGES_H

#include "analysis/messages/party.h"
#include "trace/map.h"

/* Past this many sends that are not wholly received, the oldest is forgotten. */
#define MESSAGES_MAX_PENDING 131072
#define NO_DELIVERY UINT64_MAX

/* One ipc.send: a message, or a piece of a long one. */
struct message {
	uint64_t number; /* of the send, from 1 */
	uint64_t id, time, voucher, channel;
	uint64_t serial; /* of the sending thread */
	uint64_t note; /* the caller's own */
	struct party sender;
	struct party receiver; /* the first; until then, what the channel or signal suggests */
	uint32_t bytes, unread;
	uint32_t receives;
	uint16_t flags; /* of the send, and ETAP_IPC_IMPORTANCE of any receive */
	uint8_t type; /* enum etap_channel_type, or CHANNEL_SIGNAL */
	uint8_t end, signal;
	bool unsent;

	struct message *older, *newer; /* all that are pending */
	struct message *next_piece; /* a ring; the table holds the latest piece */
};

struct receipt {
	struct message *message; /* NULL if the send is unknown; valid until the next call */
	struct party sender, receiver;
	uint64_t delivery; /* nanoseconds, or NO_DELIVERY */
	uint8_t type;
};

struct messages {
	struct trace *trace;
	void (*done)(void *context, const struct message *message);
	void *context;

	uint64_t lost_until; /* the end of the latest gap in the records, or 0 */
	uint64_t forgotten;

	struct map by_id;
	struct message *oldest, *newest, *spare;
	struct message
		*taken; /* the message of the latest receipt, and what that read took of it */
	uint32_t taken_bytes, pending;
	uint64_t sends;
};

/* @done gets each send once: when it is wholly read, withdrawn, forgotten or left over. */
void messages_start(struct messages *messages, struct trace *trace,
		    void (*done)(void *context, const struct message *message), void *context);
/* For an ipc.send. The result is valid until the next call. */
struct message *messages_send(struct messages *messages, const struct trace_record *record);
void messages_receive(struct messages *messages, const struct trace_record *record,
		      struct receipt *receipt);
void messages_unsend(struct messages *messages, const struct trace_record *record);
void messages_lose(struct messages *messages, const struct trace_record *record);
/* Hands all that is pending to done, oldest first, and frees it. */
void messages_finish(struct messages *messages);

#endif
