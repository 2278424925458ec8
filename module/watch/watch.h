/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the hooks of sockets, and the rest of the module, call of the watch. */
#ifndef ETAP_WATCH_H
#define ETAP_WATCH_H

#include <linux/percpu.h>

#include "timer.h"

struct etap_channel;
struct etap_channel_key;
struct file;

/* Each look at the deadlines starts a round. It is 0 while nobody watches. */
extern u32 etap_watch_round;
/* Latency units for each tick, times 2^32. */
extern u64 etap_watch_scale;

/* One CPU's counts of one service. */
struct etap_tally {
	u64 total; /* latency units, times 2^ETAP_TOTAL_SHIFT */
	u32 buckets[ETAP_LATENCY_BUCKETS];
	u32 late[ETAP_MAX_WATCHERS];
	u32 multiplexed;
};

#define ETAP_TOTAL_SHIFT 12

/* By slot. NULL until a look has seen this CPU online. */
DECLARE_PER_CPU(struct etap_tally *, etap_tallies);

/* With preemption off, the watch's tables then stay. Pairs with the release in etap_look(). */
static __always_inline bool etap_is_watched(void)
{
	return smp_load_acquire(&etap_watch_round);
}

/* With interrupts off. The latency must be so short that its product with the scale fits. */
static __always_inline void etap_tally_add(struct etap_tally *tally, u64 ticks)
{
	const u64 scaled = ticks * READ_ONCE(etap_watch_scale);

	tally->total += scaled >> (32 - ETAP_TOTAL_SHIFT);
	tally->buckets[etap_latency_bucket(upper_32_bits(scaled))]++;
}

/*
 * With interrupts off: deals with the usual request or reply, and with all while nobody watches.
 * Otherwise it changes nothing and gives false. now is the CPU's counter.
 */
static __always_inline bool etap_watch_quickly(struct etap_exchange_timer *timer, bool is_reply,
					       u64 now)
{
	const u32 round = READ_ONCE(etap_watch_round);
	struct etap_tally *tallies;
	u64 latency;

	if (!round)
		return true;
	if (unlikely(timer->quick_round != round))
		return false;
	if (!is_reply)
		return etap_exchange_ask_simply(&timer->exchange, now);
	tallies = __this_cpu_read(etap_tallies);
	if (unlikely(!tallies) ||
	    unlikely(!etap_exchange_answer_simply(&timer->exchange, now, timer->limit, &latency)))
		return false;
	if (timer->counts)
		etap_tally_add(&tallies[timer->slot], latency);
	return true;
}

/* timer.c. All need interrupts off. */

/* Whether the timer has to be told again which service it is of. */
bool etap_timer_needs_service(const struct etap_exchange_timer *timer, bool by_owner);
/*
 * end is the one that the timer stands for, or else that the current thread uses. by_owner says that
 * the current thread is at that end. With no channel, it is to time vouchers.
 */
void etap_timer_find_service(struct etap_exchange_timer *timer, const struct etap_channel *channel,
			     u8 end, bool by_owner);
/* key says where the look finds the timer again; with NULL it has no deadline. */
void etap_timer_step(struct etap_exchange_timer *timer, enum etap_watch_event event,
		     const struct etap_channel_key *key);

/* channels.c: for unix sockets and UDP, which have one timer for both ends. In any context. */
void etap_watch_send(struct etap_channel *channel, u8 end, bool all_read);
void etap_watch_read(struct etap_channel *channel, u8 end);
void etap_watch_close(struct etap_channel *channel);
/* The current thread takes a voucher, or lets it go. */
void etap_watch_voucher(struct etap_exchange_timer *timer, bool holds);

/* calls.c */
long etap_watch_ioctl(struct file *file, void *arg);
long etap_watch_limit_ioctl(struct file *file, void *arg);
long etap_watch_services_ioctl(struct file *file, void *arg);
long etap_watch_look_ioctl(struct file *file, void *arg);
/* Ends a descriptor's watch, or with NULL everybody's. It takes etap_lock if there is one to end. */
void etap_watch_release(const struct file *file);

#endif
