/* SPDX-License-Identifier: MIT */
/*
 * The events operation.request and operation.reply: what a message asks for or answers, with no value
 * that it holds. A record comes just before its thread's ipc.send, or just after its ipc.recv.
 */
#ifndef ETAP_ANALYSIS_OPERATION_H
#define ETAP_ANALYSIS_OPERATION_H

#include <etap/tables.h>
#include <stdint.h>

#define OPERATION_REQUEST_EVENT "operation.request"
#define OPERATION_REPLY_EVENT "operation.reply"
/* The kind of name that holds an operation's text, or a status. */
#define OPERATION_NAME_TEXT 290
#define OPERATION_MAX_TEXT 1000
/* The length of a W3C traceparent. */
#define OPERATION_TRACEPARENT_SIZE 55

/* Recordings hold the numbers of these three, so a new one goes at the end. */
enum operation_protocol {
	OPERATION_HTTP,
	OPERATION_GRPC,
	OPERATION_POSTGRESQL,
	OPERATION_MYSQL,
	OPERATION_REDIS,
	OPERATION_MEMCACHED,
	OPERATION_DNS,
	OPERATION_PROTOCOLS
};

enum operation_transport {
	OPERATION_OVER_TCP,
	OPERATION_OVER_UNIX,
	OPERATION_OVER_UDP,
	OPERATION_OVER_TLS,
};

/* Where a conversation was watched. Each view numbers the requests by itself. */
enum operation_view {
	OPERATION_AT_BOTH_ENDS,
	OPERATION_AT_CLIENT,
	OPERATION_AT_SERVER,
};

#define OPERATION_RECEIVED 0x1 /* the thread has read the message; else it is about to send it */
/*
 * A request: earlier ones may still be open, and each of them, as this one, will get a record at the
 * end of its reply. Without this flag, all earlier ones are over.
 */
#define OPERATION_OVERLAPS 0x2
#define OPERATION_STREAM 0x4 /* a request: the connection also carries messages that are none */
#define OPERATION_UNSURE \
	0x8 /* a request: replies to requests that were missed may precede its own */
#define OPERATION_FAILED 0x10 /* a reply: its status is an error */
#define OPERATION_GOES_ON 0x20 /* a reply: this is not its end */
#define OPERATION_LOST_TRACK 0x40 /* no reply: the open requests will get no more records */

struct operation_record {
	/* TCP: the client's first sequence number, as in the channel's name. Else a serial number. */
	uint32_t conversation;
	uint32_t bytes; /* of the call that carries the message; 0 over TCP */
	uint32_t number; /* ties a reply to its request */
	uint32_t text; /* the key of a name: the operation, or the status. 0 for none. */
	uint8_t protocol; /* enum operation_protocol */
	uint8_t transport; /* enum operation_transport */
	uint8_t view; /* enum operation_view */
	uint8_t flags;
	struct etap_slice traceparent;
};

#endif
