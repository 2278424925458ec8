// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Looks at the deadlines of open exchanges, and keeps one log of notices for all watchers. A timer
 * lists itself once in each round in which it is used, so idle connections cost nothing here.
 */
#include <linux/slab.h>

#include "clock.h"
#include "internal.h"
#include "ipc/tcp_socket.h"

#define LOG_SIZE 16384
/* Open exchanges that are yet to reach their limit. */
#define MAX_WAITING 262144
#define FIRST_WAITING 1024

u32 etap_watch_round __read_mostly;

static struct etap_notice *notices;
static u64 logged;
static u32 last_round; /* runs on from watch to watch, as timers outlast one */
static struct etap_listing *waiting;
static size_t nr_waiting, waiting_room;
/* The moment of this look, by both clocks. */
static u64 now_ticks, now_ns;

static u64 ns_of(u64 ticks)
{
	if (etap_watch_clock.clock == ETAP_CLOCK_MONOTONIC)
		return ticks;
	if (ticks > now_ticks)
		return now_ns + etap_clock_duration(ticks - now_ticks);
	return now_ns - min(now_ns, etap_clock_duration(now_ticks - ticks));
}

static void tell(const struct etap_notice *notice)
{
	struct etap_notice *entry = &notices[logged++ % LOG_SIZE];

	*entry = *notice;
	entry->began = ns_of(notice->began);
	entry->time = ns_of(notice->time);
}

/* Its times are ticks of an earlier clock. */
static void discard(const struct etap_notice *notice)
{
	etap_queue_miss();
}

static bool make_room(void)
{
	const size_t room = max_t(size_t, 2 * waiting_room, FIRST_WAITING);
	struct etap_listing *larger = NULL;

	if (room <= MAX_WAITING)
		larger = kvmalloc_array(room, sizeof(*larger), GFP_KERNEL);
	if (!larger)
		return false;
	if (nr_waiting)
		memcpy(larger, waiting, nr_waiting * sizeof(*larger));
	kvfree(waiting);
	waiting = larger;
	waiting_room = room;
	return true;
}

static void list(const struct etap_listing *listing)
{
	if (nr_waiting < waiting_room || make_room())
		waiting[nr_waiting++] = *listing;
	else
		etap_queue_miss();
}

/* Under RCU. */
static const struct etap_exchange_timer *timer_of(const struct etap_channel_key *key)
{
	const struct etap_channel *channel;
	const struct etap_socket *socket;

	if (key->part == ETAP_IPC_TCP) {
		socket = etap_socket_find((const struct sock *)(uintptr_t)key->first);
		return socket ? &socket->timer : NULL;
	}
	channel = etap_channel_find(*key);
	return channel ? &channel->timer : NULL;
}

/*
 * Says whether to look at it again. The timer is read without its lock, so its members may not fit
 * together; the worst that comes of that is a notice too many.
 */
static bool look_at(const struct etap_listing *listing, u32 round)
{
	const struct etap_exchange_timer *timer = timer_of(&listing->key);
	const struct etap_service_slot *service;
	struct etap_notice notice = { .time = now_ticks, .kind = ETAP_NOTICE_OVERDUE };

	if (!timer || READ_ONCE(timer->listed_round) != listing->round)
		return false;
	notice.began = READ_ONCE(timer->exchange.began);
	/* A callback that read the last round's number may be about to begin an exchange. */
	if (!notice.began)
		return round - listing->round <= 1;
	notice.slot = READ_ONCE(timer->slot) % ETAP_MAX_SERVICES;
	service = &etap_services[notice.slot];
	if (READ_ONCE(timer->generation) != READ_ONCE(service->generation))
		return false;
	if (etap_time_since(notice.began, now_ticks) < READ_ONCE(service->limit))
		return READ_ONCE(service->limit) != U64_MAX;
	notice.channel = READ_ONCE(timer->channel);
	notice.end = READ_ONCE(timer->end);
	tell(&notice);
	return false;
}

void etap_look(void)
{
	const u32 round = last_round + 1 ?: 1;
	size_t i, kept = 0;
	bool has_new_clock;

	lockdep_assert_held(&etap_watch_lock);
	etap_services_note_look();
	has_new_clock = etap_services_follow_clock();
	last_round = round;
	/* Pairs with the barrier in etap_is_watched(), after which callbacks use the tables. */
	smp_store_release(&etap_watch_round, round);
	preempt_disable();
	now_ticks = etap_clock_read(etap_watch_clock.clock);
	now_ns = ktime_get_ns();
	preempt_enable();
	etap_queues_drain(list, has_new_clock ? discard : tell);
	rcu_read_lock();
	for (i = 0; i < nr_waiting; i++) {
		if (look_at(&waiting[i], round))
			waiting[kept++] = waiting[i];
		if (i % 1024 == 1023) {
			rcu_read_unlock();
			cond_resched();
			rcu_read_lock();
		}
	}
	rcu_read_unlock();
	nr_waiting = kept;
}

u32 etap_look_read(u64 *next, u64 *missed, struct etap_notice *to, u32 room)
{
	u32 given = 0;

	if (logged - *next > LOG_SIZE) {
		*missed += logged - *next - LOG_SIZE;
		*next = logged - LOG_SIZE;
	}
	while (given < room && *next != logged)
		to[given++] = notices[(*next)++ % LOG_SIZE];
	return given;
}

u64 etap_look_logged(void)
{
	return logged;
}

int etap_look_start(void)
{
	notices = kvmalloc_array(LOG_SIZE, sizeof(*notices), GFP_KERNEL);
	return notices ? 0 : -ENOMEM;
}

void etap_look_stop(void)
{
	kvfree(notices);
	kvfree(waiting);
	notices = NULL;
	waiting = NULL;
	nr_waiting = waiting_room = 0;
}
