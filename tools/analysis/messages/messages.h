/* SPDX-License-Identifier: MIT */
/* Says who sent and who received each message, and how long it took, in bounded memory. */
#ifndef ETAP_ANALYSIS_MESSAGES_H
#define ETAP_ANALYSIS_MESSAGES_H

#include "analysis/messages/party.h"
#include "analysis/messages/sends.h"

#define NO_DELIVERY UINT64_MAX

/* One ipc.send: a message, or a piece of a long one. */
struct message {
	struct pending_send pending;
	uint64_t number; /* of the send, from 1 */
	uint64_t time, voucher, channel;
	uint64_t serial; /* of the sending thread */
	uint64_t note; /* the caller's own */
	struct party sender;
	struct party receiver; /* the first; until then, what the channel or signal suggests */
	uint32_t bytes;
	uint32_t receives;
	uint16_t flags; /* of the send, and ETAP_IPC_IMPORTANCE of any receive */
	uint8_t type; /* enum etap_channel_type, or CHANNEL_SIGNAL */
	uint8_t end, signal;
	bool unsent;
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

	struct sends sends;
	/* The message of the latest receipt, and what that read took of it. */
	struct message *taken;
	uint32_t taken_bytes;
	uint64_t last_number;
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
