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

#include <etap/ipc.h>
#include <etap/watch.h>

/* A client that is silent for this long has finished its request. */
#define ETAP_PAUSE_NS 10000000ULL
/* Late exchanges that end within this may be very many, so only a sample of them gets a notice. */
#define ETAP_BRIEF_NS (ETAP_PAUSE_NS / 2)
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

enum etap_watch_event {
	ETAP_WATCH_REQUEST,
	ETAP_WATCH_REQUEST_BEHIND_UNREAD,
	ETAP_WATCH_REPLY,
	ETAP_WATCH_OWNER_READS, /* which only says whose the service is */
	ETAP_WATCH_CLOSE,
};

static inline struct etap_exchange_step etap_exchange_apply(struct etap_exchange *exchange,
							    enum etap_watch_event event, __u64 now,
							    const struct etap_exchange_times *times)
{
	struct etap_exchange_step step = { 0, ETAP_NOTICE_CLOSED, 0 };

	switch (event) {
	case ETAP_WATCH_REQUEST:
	case ETAP_WATCH_REQUEST_BEHIND_UNREAD:
		return etap_exchange_ask(exchange, now, event == ETAP_WATCH_REQUEST, times);
	case ETAP_WATCH_REPLY:
		return etap_exchange_answer(exchange, now, times);
	case ETAP_WATCH_CLOSE:
		step.began = exchange->began;
		__builtin_memset(exchange, 0, sizeof(*exchange));
		return step;
	default:
		return step;
	}
}

enum etap_tcp_move {
	ETAP_TCP_SENDS,
	ETAP_TCP_RECEIVES, /* bytes are about to enter its queue */
	ETAP_TCP_READS,
};

/* Each end of a TCP connection is timed apart. has_unread is about the end's own queue. */
static inline enum etap_watch_event etap_tcp_event(const struct etap_exchange *exchange, int serves,
						   enum etap_tcp_move move, int has_unread)
{
	if (move == ETAP_TCP_SENDS)
		return serves ? ETAP_WATCH_REPLY : ETAP_WATCH_REQUEST;
	if (move == ETAP_TCP_RECEIVES && !serves)
		return ETAP_WATCH_REPLY;
	if (move == ETAP_TCP_RECEIVES)
		return has_unread ? ETAP_WATCH_REQUEST_BEHIND_UNREAD : ETAP_WATCH_REQUEST;
	/* Bytes that came with the handshake, or before the watch, were not seen to arrive. */
	return serves && !exchange->began && !exchange->spoke ? ETAP_WATCH_REQUEST :
								ETAP_WATCH_OWNER_READS;
}

/* The side of the service of a thread at this end. A local server's client has none of its own. */
static inline enum etap_service_side etap_owner_side(const struct etap_channel_name *channel,
						     unsigned int end)
{
	if (channel->ends[end & 1].flags & ETAP_END_ACCEPTED)
		return ETAP_SIDE_SERVER;
	return channel->ends[~end & 1].flags & ETAP_END_REMOTE ? ETAP_SIDE_CLIENT :
								 ETAP_SIDE_ADDRESS;
}

/* With no overtaken exchange, these two do what asking and answering would, or nothing and give 0. */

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
