// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Goes through the channels in the background: ends idle ones, and names those that have no name. */
#include "channel.h"

#include "compat/workqueue.h"

#define SWEEP_INTERVAL (2 * HZ)
#define IDLE_SWEEPS 30U
/* A larger table takes several sweeps for one lap, so a million idle connections cost no more. */
#define CHANNELS_PER_SWEEP 32768
#define BUCKETS_PER_SWEEP 262144

static size_t next_buckets[ETAP_CHANNEL_FAMILIES];

static void sweep(struct work_struct *work);
static DECLARE_DEFERRABLE_WORK(sweeper, sweep);

/* Says whether it has expired. */
static bool age(struct etap_channel *channel, u8 patience)
{
	const unsigned long flags = etap_channel_lock(channel);
	const u8 idle = READ_ONCE(channel->idle);
	const bool expired = channel->expires && idle >= patience;

	if (idle) {
		etap_stream_shrink(&channel->streams[0]);
		etap_stream_shrink(&channel->streams[1]);
	}
	/* Its name found no room, and it may have no further record that would try again. */
	if (!channel->named && (channel->used | channel->present))
		etap_channel_publish(channel);
	if (idle < IDLE_SWEEPS)
		WRITE_ONCE(channel->idle, idle + 1);
	etap_channel_unlock(channel, flags);
	return expired;
}

static void sweep_family(enum etap_channel_family family, bool tight)
{
	const struct etap_hash *table = &etap_channels[family];
	const size_t size = etap_hash_size(table);
	const size_t sweeps_per_lap = tight ? 1 :
					      max3(etap_channels_count(family) / CHANNELS_PER_SWEEP,
						   size / BUCKETS_PER_SWEEP, (size_t)1);
	const u8 patience = tight ? 1 : DIV_ROUND_UP(IDLE_SWEEPS, sweeps_per_lap);
	struct etap_channel *channel;
	size_t left;

	for (left = DIV_ROUND_UP(size, sweeps_per_lap); left; left--) {
		struct hlist_head *bucket = &table->buckets[next_buckets[family]++ & (size - 1)];

		if (hlist_empty(bucket) && left % 1024)
			continue;
		rcu_read_lock();
		hlist_for_each_entry_rcu(channel, bucket, node)
			if (age(channel, patience))
				etap_channel_remove(channel);
		rcu_read_unlock();
		cond_resched();
	}
}

static void sweep(struct work_struct *work)
{
	const bool tight = etap_flows_are_crowded();

	sweep_family(ETAP_CONNECTIONS, false);
	sweep_family(ETAP_FLOWS, tight);
	sweep_family(ETAP_OTHER_CHANNELS, tight);
	etap_sweeps_start();
}

void etap_sweeps_start(void)
{
	queue_delayed_work(system_dfl_wq, &sweeper, SWEEP_INTERVAL);
}

void etap_sweeps_stop(void)
{
	cancel_delayed_work_sync(&sweeper);
}
