// SPDX-License-Identifier: GPL-2.0 OR MIT
/* All that a timer does beyond the usual exchange: it finds its service, and tells of lateness. */
#include <linux/cgroup.h>

#include "clock.h"
#include "internal.h"

static bool is_void(const struct etap_exchange_timer *timer)
{
	return timer->generation != READ_ONCE(etap_services[timer->slot].generation);
}

bool etap_timer_needs_service(const struct etap_exchange_timer *timer, bool by_owner)
{
	return is_void(timer) || (by_owner && !timer->settled);
}

static void name_address(struct etap_service_name *name, const struct etap_channel *channel)
{
	const struct etap_channel_name *about = &channel->about;
	const u8 server = !(about->ends[0].flags & ETAP_END_ACCEPTED);

	name->type = about->type;
	name->port = about->ends[server].port;
	if (about->path[0])
		memcpy(name->path, about->path, sizeof(name->path));
}

static void name_owner(struct etap_service_name *name)
{
	const struct task_struct *leader;

	rcu_read_lock();
	leader = READ_ONCE(current->group_leader);
	name->cgroup = cgroup_id(task_dfl_cgroup(current));
	/* A rename may be under way, but the last byte is always 0. */
	strscpy_pad(name->program, leader->comm, sizeof(name->program));
	rcu_read_unlock();
}

void etap_timer_find_service(struct etap_exchange_timer *timer, const struct etap_channel *channel,
			     u8 end, bool by_owner)
{
	const bool serves = !channel || (channel->about.ends[end].flags & ETAP_END_ACCEPTED);
	struct etap_service_name name = { .type = ETAP_SERVICE_VOUCHERS,
					  .side = ETAP_SIDE_ADDRESS };

	if (is_void(timer) && timer->exchange.began > READ_ONCE(etap_watch_clock.since))
		etap_queue_miss();
	if (is_void(timer))
		*timer = (struct etap_exchange_timer){};
	if (channel)
		name_address(&name, channel);
	if (by_owner)
		name.side = channel ? etap_owner_side(&channel->about, end) : ETAP_SIDE_SERVER;
	if (name.side != ETAP_SIDE_ADDRESS)
		name_owner(&name);
	timer->quick_round = 0;
	WRITE_ONCE(timer->listed_round, 0);
	timer->slot = etap_service_slot(&name);
	/* Pairs with the release in renew(). A service that has just expired leaves the timer void. */
	timer->generation = smp_load_acquire(&etap_services[timer->slot].generation);
	if (!READ_ONCE(etap_services[timer->slot].serial))
		timer->generation = 0;
	timer->channel = channel ? channel->id : 0;
	timer->end = channel && channel->key.part == ETAP_IPC_TCP ? end : 0;
	timer->serves = serves;
	timer->counts = name.side != ETAP_SIDE_ADDRESS;
	timer->settled = by_owner;
}

static void count(const struct etap_exchange_timer *timer, u64 latency)
{
	const struct etap_service_slot *service = &etap_services[timer->slot];
	struct etap_tally *tally = __this_cpu_read(etap_tallies);
	unsigned int watcher;

	if (!tally) {
		etap_queue_miss();
		return;
	}
	tally += timer->slot;
	if (timer->counts) {
		etap_tally_add(tally, min(latency, etap_watch_clock.longest));
		tally->multiplexed += timer->multiplexed;
	}
	if (latency >= READ_ONCE(service->limit))
		for (watcher = 0; watcher < ETAP_MAX_WATCHERS; watcher++)
			tally->late[watcher] += latency >= READ_ONCE(service->limits[watcher]);
}

static void conclude(struct etap_exchange_timer *timer, struct etap_exchange_step step, u64 now,
		     u32 round)
{
	const u64 latency = etap_time_since(step.began, now);
	const bool is_piece = step.kind == ETAP_NOTICE_PIECE;
	const struct etap_notice notice = { .channel = timer->channel,
					    .began = step.began,
					    .time = now,
					    .slot = timer->slot,
					    .kind = step.kind,
					    .end = timer->end };

	timer->multiplexed |= step.out_of_order;
	if (step.kind == ETAP_NOTICE_ANSWERED)
		count(timer, latency);
	if (latency < READ_ONCE(etap_services[timer->slot].limit))
		return;
	if (is_piece && timer->piece_round == round)
		return;
	timer->piece_round = round;
	etap_queue_notice(&notice, latency < etap_watch_clock.times.pause / 2);
}

/* Quick exchanges leave no trace, so each needs the timer listed, and nothing else to keep up. */
static bool may_go_quickly(const struct etap_exchange_timer *timer, u32 clock, u32 round)
{
	return clock != ETAP_CLOCK_MONOTONIC && timer->listed_round == round && timer->settled &&
	       !timer->exchange.overtaken && !timer->multiplexed;
}

/* An exchange that is past its limit has its listing, or its notice, already. */
static bool needs_listing(const struct etap_exchange_timer *timer, u32 round, u64 now)
{
	const u64 began = timer->exchange.began;

	return began && timer->listed_round != round &&
	       (!timer->listed_round || etap_time_since(began, now) <= timer->limit);
}

void etap_timer_step(struct etap_exchange_timer *timer, enum etap_watch_event event,
		     const struct etap_channel_key *key)
{
	/* Pairs with the release in set_clock(). */
	const u32 clock = smp_load_acquire(&etap_watch_clock.clock);
	const u32 round = READ_ONCE(etap_watch_round);
	struct etap_service_slot *service = &etap_services[timer->slot];
	struct etap_exchange_step step;
	u64 now;

	lockdep_assert_irqs_disabled();
	if (!round || clock != READ_ONCE(etap_clock) || is_void(timer))
		return;
	now = etap_clock_read(clock);
	step = etap_exchange_apply(&timer->exchange, event, now, &etap_watch_clock.times);
	if (step.began)
		conclude(timer, step, now, round);
	if (READ_ONCE(service->used) != jiffies)
		WRITE_ONCE(service->used, jiffies);
	timer->limit = min(READ_ONCE(service->limit), etap_watch_clock.longest);
	if (needs_listing(timer, round, now)) {
		/* First, as a look drops a listing that is not the timer's latest. */
		WRITE_ONCE(timer->listed_round, round);
		if (key && READ_ONCE(service->limit) != U64_MAX)
			etap_queue_listing(key, round);
	}
	timer->quick_round = may_go_quickly(timer, clock, round) ? round : 0;
}
