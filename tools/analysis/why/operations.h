/* SPDX-License-Identifier: MIT */
/*
 * Joins the records of operations to exchanges. As a rule an exchange has one, and its messages say
 * when it ends. Requests that overlap are "framed" instead: each is a job, which its own reply ends.
 * Those that were read together ride on one carrier, whose id labels the server's work for them all.
 */
#ifndef ETAP_ANALYSIS_WHY_OPERATIONS_H
#define ETAP_ANALYSIS_WHY_OPERATIONS_H

#include "analysis/operation.h"
#include "analysis/why/exchange.h"

/* A record, with its text looked up. */
struct said {
	struct operation_record record;
	uint32_t text;
	bool is_reply;
	char *traceparent; /* or NULL; whoever takes it over clears this */
};

/* A request that may still get a record. */
struct operation {
	uint64_t sent;
	struct byte_range bytes; /* of its message */
	uint32_t number, text;
	uint32_t stream; /* as in a struct why_exchange_id */
	uint32_t client, parent;
	uint32_t job; /* 0 until it is part of an exchange */
	uint8_t protocol; /* enum operation_protocol */
	bool unsure, parent_guessed;
	char *traceparent;
};

/* Of one connection. */
struct operations {
	struct operation *at; /* the open ones are from @first to @end, oldest first */
	size_t first, end, capacity;
	size_t unread; /* the first that the server has not been seen to read */
	uint32_t conversation; /* as in the records that count */
	uint8_t view, transport;
	bool framed;
	bool has_streams; /* messages without an operation are no requests */
	bool read_passed_over; /* the server's latest read was taken for no request */
};

static inline bool why_is_framed(const struct connection *connection)
{
	return connection->operations && connection->operations->framed;
}

static inline bool why_has_streams(const struct connection *connection)
{
	return connection->operations && connection->operations->has_streams;
}

/* operation_records.c */
/* Takes the records of the request that @thread sends now. Returns whether there were any. */
bool why_operations_ask(struct why *why, struct why_thread *thread, struct connection *connection,
			const struct etap_ev_message *send, struct byte_range bytes);
/* Has @thread's send count as a reply, by its records or else by its time. Returns its exchange. */
struct job *why_operations_answer(struct why *why, struct why_thread *thread,
				  struct connection *connection,
				  const struct etap_ev_message *send);
/* Forgets the records of threads that are gone. */
void why_operation_records_sweep(struct why *why);
void why_operation_records_free(struct connections *connections);

/* crossing.c */
/* @job, which may be a rider, is for @operation. */
void why_locate_operation(const struct why *why, struct job *job,
			  const struct operation *operation);

/* operations.c */
void why_operation_asked(struct why *why, struct connection *connection, struct said *said,
			 const struct message *message);
/* @by is the message that carries the reply; @from_client, it may cancel a stream. */
void why_operation_answered(struct why *why, struct connection *connection, const struct said *said,
			    struct message_brief by, bool from_client);
/* The jobs of the open request with @number, and of the oldest. Either may be NULL. */
struct job *why_operation_job(const struct why *why, const struct connection *connection,
			      uint32_t number);
struct job *why_oldest_operation(const struct why *why, const struct connection *connection);
/* Whether a client's message that asks for no operation is no request, but part of one or of none. */
bool why_needs_operation(const struct why *why, const struct connection *connection);
/* Whether a request that was sent by @time has not been read yet. */
bool why_has_unread_operation(const struct connection *connection, uint64_t time);
/* The requests that were sent by @time belong to the exchange @job. */
void why_operations_take(struct why *why, struct connection *connection, struct job *job,
			 uint64_t time);
/* @carrier is being closed. So are those that ride on it, unless their own replies will end them. */
void why_close_riders(struct why *why, const struct job *carrier);
void why_describe_operation(const struct why *why, const struct job *job,
			    struct why_operation *operation);
/* What the request with @number asked for, if all work under that number was for it; else NULL. */
const char *why_operation_of(const struct why *why, uint64_t number);
void why_operations_free(struct operations *operations);

#endif
