/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/*
 * The rule by which a producer times the exchanges of one connection. It only says when to look:
 * `etap why` decides, from the records, what was a request. This is no stable interface.
 *
 * An exchange begins with a client's first bytes after a reply, and is answered by the server's
 * first bytes after those. Times are in any one unit, and never 0.
 */
#ifndef ETAP_UAPI_EXCHANGE_H
#define ETAP_UAPI_EXCHANGE_H

#include <etap/watch.h>

/* A client that is silent for this long has finished its request. */
#define ETAP_PAUSE_NS 10000000ULL
/* What a server sends later than this after a request is a stream, and is never late. */
#define ETAP_PIECES_NS 10000000000ULL

/* A zeroed one has seen nothing. */
struct etap_exchange {
	__u64 began; /* of the open exchange, or 0 */
	__u64 answered; /* the start of the one that further pieces of a reply belong to, or 0 */
	__u64 overtaken; /* the start of an earlier one that has had no reply, or 0 */
	__u64 spoke; /* when bytes last went either way, if that is after began or answered */
};

/* ETAP_PAUSE_NS and ETAP_PIECES_NS, in the unit of the times. */
struct etap_exchange_times {
	__u64 pause, pieces;
};

/* What some bytes mean for the exchange that began at began; nothing, if that is 0. */
struct etap_exchange_step {
	__u64 began;
	__u8 kind; /* enum etap_notice_kind */
	__u8 out_of_order; /* it was overtaken, and is answered after all */
};

/* Clocks of two CPUs may differ a little, so an earlier time counts as the same. */
static inline __u64 etap_time_since(__u64 then, __u64 now)
{
	return now > then ? now - then : 0;
}

/* The client sends. all_read says that the server has taken all that it sent before. */
static inline struct etap_exchange_step etap_exchange_ask(struct etap_exchange *exchange, __u64 now,
							  int all_read,
							  const struct etap_exchange_times *times)
{
	const __u64 latest = exchange->spoke > exchange->began ? exchange->spoke : exchange->began;
	struct etap_exchange_step step = { 0, ETAP_NOTICE_OVERTAKEN, 0 };

	if (exchange->began && all_read && etap_time_since(latest, now) >= times->pause) {
		step.began = exchange->overtaken = exchange->began;
		exchange->began = 0;
	}
	if (!exchange->began)
		exchange->began = now;
	exchange->spoke = now;
	return step;
}

/* The server sends. */
static inline struct etap_exchange_step
etap_exchange_answer(struct etap_exchange *exchange, __u64 now,
		     const struct etap_exchange_times *times)
{
	const int after_pause = etap_time_since(exchange->spoke, now) >= times->pause;
	struct etap_exchange_step step = { exchange->began, ETAP_NOTICE_ANSWERED, 0 };

	if (etap_time_since(exchange->overtaken, now) > times->pieces)
		exchange->overtaken = 0;
	if (etap_time_since(exchange->answered, now) > times->pieces)
		exchange->answered = 0;
	if (!step.began && exchange->overtaken && after_pause) {
		step.began = exchange->overtaken;
		step.out_of_order = 1;
		exchange->overtaken = 0;
	}
	if (step.began) {
		exchange->answered = step.began;
	} else {
		step.began = exchange->answered;
		step.kind = ETAP_NOTICE_PIECE;
	}
	exchange->began = 0;
	exchange->spoke = now;
	return step;
}

/* With no overtaken exchange, these two do what the two above would, or nothing and give 0. */

static inline int etap_exchange_ask_simply(struct etap_exchange *exchange, __u64 now)
{
	if (exchange->began)
		return 0;
	exchange->began = now;
	return 1;
}

/* Answers an open exchange that is younger than limit, and gives its latency. */
static inline int etap_exchange_answer_simply(struct etap_exchange *exchange, __u64 now,
					      __u64 limit, __u64 *latency)
{
	*latency = now - exchange->began;
	if (*latency >= limit || !exchange->began)
		return 0;
	exchange->answered = exchange->began;
	exchange->began = 0;
	return 1;
}

#endif
