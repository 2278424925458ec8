/* SPDX-License-Identifier: MIT */
/* What one machine knows of an exchange whose other end is on another machine. */
#ifndef ETAP_ANALYSIS_WHY_CROSSING_H
#define ETAP_ANALYSIS_WHY_CROSSING_H

#include <stdbool.h>
#include <stdint.h>

/* Both machines work out the same one, with no word between them. It has no padding. */
struct why_exchange_id {
	/* TCP: the first sequence numbers of both ends. UDP: both ports, the server's last. 0: none. */
	uint64_t connection;
	uint64_t end; /* TCP: the offset after the request's last byte. UDP: the request's size. */
	uint32_t behind; /* how many more requests end in the same send or read */
	uint32_t stream; /* 1 more than HTTP/2's number for it, or than its DNS query's id; or 0 */
};

/* The times are on this machine's clock. */
struct why_crossing {
	struct why_exchange_id id;
	uint64_t offset; /* TCP: of the request's first byte */
	uint64_t asked; /* when the client sent it, or when it reached the server */
	/* When the server sent the last of the reply, or when that arrived; else when the wait ended. */
	uint64_t answered;
	uint64_t resent; /* when this machine last sent some of its own bytes again, or 0 */
	bool serves; /* this machine has the server */
	bool datagram;
	bool has_reply;
	bool shares_bytes; /* other requests lie in the same sends or reads */
	bool multiplexed; /* which reply was its own is a guess */
};

/* A stretch of a step in which a call to another machine was waited for. */
struct why_remote_wait {
	struct why_crossing call;
	const char *name, *operation; /* of the call, as in a request */
	uint64_t from, to;
	uint64_t ns; /* that it stands for: more than its length, if shares were estimated */
	uint32_t step; /* an index */
	bool guess; /* that the wait was for this call */
};

/* The part of a TCP exchange's id that does not depend on how its bytes were cut into reads. */
static inline struct why_exchange_id why_shared_id(const struct why_crossing *crossing)
{
	const struct why_exchange_id id = crossing->id;

	if (crossing->datagram)
		return (struct why_exchange_id){ 0 };
	return id.stream ? (struct why_exchange_id){ .connection = id.connection,
						     .stream = id.stream } :
			   id;
}

#endif
