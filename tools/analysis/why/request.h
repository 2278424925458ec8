/* SPDX-License-Identifier: MIT */
/* A request, as the analysis reports it. */
#ifndef ETAP_ANALYSIS_WHY_REQUEST_H
#define ETAP_ANALYSIS_WHY_REQUEST_H

#include "analysis/operation.h"
#include "analysis/why/crossing.h"
#include "analysis/why/notes.h"
#include "analysis/why/step.h"

enum why_kind {
	WHY_EXCHANGE,
	WHY_VOUCHER,
	WHY_SPAN,
	WHY_COMMAND, /* the one that was recorded */
};

enum why_outcome {
	WHY_ANSWERED,
	WHY_UNANSWERED, /* if not also unfinished, its server hung up */
	WHY_ABANDONED, /* its client gave up */
};

#define WHY_TEXT_SIZE 64

/* What a request asked for, without its values. The texts are NULL where it is not known. */
struct why_operation {
	const char *text; /* "GET /orders/{id}" */
	const char *protocol; /* http, grpc, postgresql, mysql, redis, memcached or dns */
	const char *status; /* of the reply, in the protocol's terms: "404", "40P01", "NXDOMAIN" */
	bool failed; /* that status is an error */
	/* The W3C header that came with it, or empty; untrusted. */
	char traceparent[OPERATION_TRACEPARENT_SIZE + 1];
};

/* How a call to another machine was found in that machine's records. */
struct why_join {
	uint64_t request; /* its number there; 0 if it was not found */
	uint64_t wire; /* the client's wait less the server's time, if @has_wire */
	bool has_wire;
	bool guess;
};

struct why_request {
	uint64_t number; /* from 1; the same whenever one recording is read with the same @span */
	uint64_t parent; /* the request that it was made for, or 0 */
	uint64_t root; /* the outermost of those, or its own number */
	uint64_t origin; /* likewise, but only through exchanges: all hops of a request share it */
	uint64_t start, latency;
	uint64_t
		streamed; /* how long a stream went on after the latency of its first burst, or 0 */
	uint64_t channel; /* of an exchange; 0 if it has none */
	uint64_t voucher; /* or 0 */
	uint64_t root_voucher; /* the outermost that it, or a request that it was made for, has */
	/* Likewise, of their W3C headers; or empty. */
	char root_traceparent[OPERATION_TRACEPARENT_SIZE + 1];
	uint64_t lost; /* records that were lost while it was open */
	uint64_t by_cause[WHY_CAUSES]; /* where the time was finally spent; sums to latency */
	struct why_who client, server;
	struct why_operation operation;
	struct why_culprit culprit;
	uint32_t guesses; /* links that were guessed */
	uint32_t messages; /* that the client sent */
	uint8_t kind; /* enum why_kind */
	uint8_t outcome; /* enum why_outcome */
	bool began_earlier; /* than the capture: the latency is a lower bound */
	bool unfinished; /* when the capture ended: likewise */
	bool start_unknown; /* nothing shows when it was sent, or when it arrived: likewise */
	bool multiplexed; /* calls overlap on its connection, so which reply is its own is a guess */
	bool provisional; /* live: it is still open, and is reported again when it ends */
	bool parent_guessed;
	const struct why_notes *notes; /* of a span; else NULL */
	const char *peer; /* the address of an end that is on another machine */
	bool sampled; /* too many steps to visit: shares were estimated from evenly spaced moments */
	char name[2 * WHY_TEXT_SIZE]; /* "tcp :5432", or the voucher's or span's name; untrusted */
	uint8_t text_size;
	char text[WHY_TEXT_SIZE]; /* the first bytes that the client sent, if recorded */
	/*
	 * A tree in preorder. The steps of depth 0 are in order of time and sum to the latency.
	 * Those right below a step sum to it, longest first.
	 */
	uint32_t nr_steps;
	struct why_step *steps;

	struct why_crossing crossing; /* its id is all zeros unless one end is on another machine */
	struct why_exchange_id parent_id, root_id; /* of those two, as why_shared_id() gives them */
	/* In order of step, and for each step latest first. */
	uint32_t nr_remote_waits;
	struct why_remote_wait *remote_waits;
	/* Only where several machines are read together. */
	const char *host;
	struct why_join join;
};

static inline bool why_latency_is_lower_bound(const struct why_request *request)
{
	return request->began_earlier || request->unfinished || request->start_unknown;
}

const char *why_outcome_name(enum why_outcome outcome);
/* One block, for free(). */
struct why_request *why_request_copy(const struct why_request *request);
/* Of such a block. */
size_t why_request_size(const struct why_request *request);
/* Mends the pointers of a block whose bytes were copied to @copy. */
void why_request_moved(struct why_request *copy);
/* Puts it and its steps on another clock. */
void why_request_set_start(struct why_request *request, uint64_t start);
const char *why_kind_name(enum why_kind kind);

#endif
