/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The state with which the exchanges of a TCP socket, another channel or a thread are timed. */
#ifndef ETAP_WATCH_TIMER_H
#define ETAP_WATCH_TIMER_H

#include <etap/exchange.h>

/*
 * Changed with interrupts off, and under the lock of what it is part of. The look at deadlines
 * only reads it. Times are ticks of the watch's clock. A zeroed one is new.
 */
struct etap_exchange_timer {
	u32 quick_round; /* while this is the round, the usual exchange needs no call */
	u16 slot;
	bool serves; /* of TCP: its socket is the server's */
	bool counts; /* its service has a histogram */
	u64 limit;
	struct etap_exchange exchange;
	u64 channel;
	u32 generation; /* its service's; if that has changed, all else here is void */
	u32 listed_round; /* the latest in which it was listed for the look */
	u32 piece_round; /* the latest in which a late piece had a notice */
	u8 end;
	bool settled; /* a thread that owns it has said which service it is of */
	bool multiplexed;
};

#endif
