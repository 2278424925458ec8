/* SPDX-License-Identifier: MIT */
/* What messages.c tells exchanges.c: connections, and the messages on them. */
#ifndef ETAP_ANALYSIS_WHY_EXCHANGE_H
#define ETAP_ANALYSIS_WHY_EXCHANGE_H

#include "analysis/why/model.h"

/* From its send until it has been read. */
struct message {
	uint64_t time, voucher, lost_before;
	uint64_t unread; /* bytes */
	uint32_t sender; /* a thread; 0 if the send is unknown */
	uint32_t job; /* of a request, the one that its sender worked for; of a reply, its own */
	bool request;
	bool job_guessed;
	bool answers_push; /* its sender had just read a message that nobody asked for */
	uint8_t text_size;
	char text[WHY_TEXT_SIZE];
};

struct connection {
	uint64_t key, used;
	uint64_t unread_reply; /* bytes */
	uint64_t last_read; /* by the server */
	struct message asked; /* the client's first send since it last read */
	uint64_t asked_id;
	uint32_t job;
	uint32_t kind, name, peer; /* texts: "tcp", "tcp :5432", and the remote end's address */
	uint8_t client_end;
	bool oneway;
	bool remote; /* as far as is known yet */
	bool far; /* for sure: bytes have come from there */
	bool roles_guessed;
	bool spoke[2];
	bool pushed; /* the server's last message was not asked for */
};

void why_request_read(struct why *why, struct why_thread *thread, struct connection *connection,
		      const struct message *message, bool part);
/* Returns the exchange that the message answers, or NULL. */
struct job *why_reply_sent(struct why *why, struct why_thread *thread,
			   struct connection *connection);
void why_reply_read(struct why *why, struct why_thread *thread, struct connection *connection,
		    const struct message *message);

#endif
