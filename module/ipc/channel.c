// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The birth, name and end of channels. Only a birth or an end takes a lock that others share. */
#include "channel.h"

#include <linux/slab.h>

#include "carry.h"
#include "compat/workqueue.h"
#include "importance.h"
#include "message.h"
#include "name.h"
#include "pool.h"

#define NR_BUCKETS (1U << ETAP_CHANNEL_HASH_BITS)
#define NR_LOCKS 256
#define SPARE_CHANNELS 1024
#define SWEEP_INTERVAL (2 * HZ)
#define IDLE_SWEEPS 30

static unsigned int max_channels = 65536;
module_param(max_channels, uint, 0444);
MODULE_PARM_DESC(max_channels, "pipes, connections and queues whose messages are paired at once");

struct hlist_head *etap_channels __read_mostly;
static struct {
	raw_spinlock_t lock;
} ____cacheline_aligned_in_smp bucket_locks[NR_LOCKS];
static struct etap_pool channel_pool;
static atomic64_t last_id;
/* Datagram flows may take half of the table, so that they cannot starve connections. */
static atomic_t nr_flows;

static void sweep(struct work_struct *work);
static DECLARE_DEFERRABLE_WORK(sweeper, sweep);

static bool is_flow(u8 type)
{
	return type == ETAP_CHANNEL_UDP || type == ETAP_CHANNEL_UNIX_DGRAM;
}

static bool is_full(u8 type)
{
	return etap_pool_used(&channel_pool) >= max_channels ||
	       (is_flow(type) && atomic_read(&nr_flows) >= (int)(max_channels / 2));
}

static raw_spinlock_t *lock_of(struct etap_channel_key key)
{
	return &bucket_locks[etap_channel_hash(key) % NR_LOCKS].lock;
}

static struct etap_channel *create(struct etap_channel_key key,
				   const struct etap_channel_name *about)
{
	struct etap_channel *channel = etap_pool_get(&channel_pool);

	if (!channel)
		return NULL;
	if (is_flow(about->type))
		atomic_inc(&nr_flows);
	raw_spin_lock_init(&channel->lock);
	channel->key = key;
	channel->id = atomic64_inc_return(&last_id);
	channel->about = *about;
	channel->two_way = key.part != ETAP_IPC_PIPES && key.part != ETAP_IPC_QUEUES;
	channel->expires = is_flow(about->type) || key.part == ETAP_IPC_QUEUES;
	hlist_add_head_rcu(&channel->node, &etap_channels[etap_channel_hash(key)]);
	return channel;
}

struct etap_channel *etap_channel_try_add(struct etap_channel_key key,
					  const struct etap_channel_name *about)
{
	struct etap_channel *channel;
	unsigned long flags;

	/* Every message of an untracked channel comes here, so a full table takes no lock. */
	if (is_full(about->type)) {
		channel = etap_channel_find(key);
	} else {
		raw_spin_lock_irqsave(lock_of(key), flags);
		channel = etap_channel_find(key) ?: create(key, about);
		raw_spin_unlock_irqrestore(lock_of(key), flags);
	}
	return channel;
}

struct etap_channel *etap_channel_add(struct etap_channel_key key,
				      const struct etap_channel_name *about)
{
	struct etap_channel *channel = etap_channel_try_add(key, about);

	if (!channel)
		etap_ipc_lose(ETAP_IPC_UNTRACKED);
	return channel;
}

static void destroy(struct rcu_head *rcu)
{
	struct etap_channel *channel = container_of(rcu, struct etap_channel, rcu);

	etap_stream_clear(&channel->streams[0]);
	etap_stream_clear(&channel->streams[1]);
	/* The last chance for a name that found no room. */
	channel->name_tried = 0;
	if (!channel->named && channel->used)
		etap_channel_publish(channel);
	etap_name_retire(channel->name);
	if (is_flow(channel->about.type))
		atomic_dec(&nr_flows);
	etap_pool_put(&channel_pool, channel);
}

/* What an end has not answered by now, it never will. */
static void settle(struct etap_replies *replies)
{
	etap_importance_settle(replies, U32_MAX);
	etap_carry_settle(replies);
}

void etap_channel_remove(struct etap_channel *channel)
{
	raw_spinlock_t *lock = lock_of(channel->key);
	unsigned long flags;
	bool listed;

	raw_spin_lock_irqsave(lock, flags);
	listed = !hlist_unhashed(&channel->node);
	hlist_del_init_rcu(&channel->node);
	raw_spin_unlock_irqrestore(lock, flags);
	if (!listed)
		return;
	flags = etap_channel_lock(channel);
	settle(&channel->replies[0]);
	settle(&channel->replies[1]);
	etap_channel_unlock(channel, flags);
	call_rcu(&channel->rcu, destroy);
}

void etap_channel_close(struct etap_channel *channel, unsigned int end, bool other_is_gone)
{
	const unsigned long flags = etap_channel_lock(channel);
	const bool last = other_is_gone || (channel->closed & BIT(!end));

	channel->closed |= BIT(end);
	settle(&channel->replies[end]);
	etap_channel_unlock(channel, flags);
	if (last)
		etap_channel_remove(channel);
}

void etap_channel_publish(struct etap_channel *channel)
{
	struct etap_name *name;

	/* Names get room only when a worker has run, and each try counts as a lost name. */
	if (channel->name_tried == (u32)jiffies)
		return;
	name = etap_name_publish(ETAP_NAME_CHANNEL, channel->id, &channel->about,
				 sizeof(channel->about));
	channel->named = name;
	if (!name) {
		channel->name_tried = (u32)jiffies;
		return;
	}
	etap_name_retire(channel->name);
	channel->name = name;
}

void etap_channel_set_local(struct etap_channel *channel, unsigned int end)
{
	struct etap_channel_end *about = &channel->about.ends[end];

	channel->present |= BIT(end);
	/* A connection with a socket at each end goes when both are closed. */
	if (channel->key.part == ETAP_IPC_TCP)
		channel->expires = false;
	if (!(about->flags & ETAP_END_REMOTE))
		return;
	about->flags &= ~ETAP_END_REMOTE;
	channel->named = false;
	if (channel->name)
		etap_channel_publish(channel);
}

static void age(struct etap_channel *channel, u8 patience)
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
	if (expired)
		etap_channel_remove(channel);
}

static void sweep(struct work_struct *work)
{
	const bool tight = atomic_read(&nr_flows) > (int)(max_channels / 4);
	struct etap_channel *channel;
	unsigned int i;

	for (i = 0; i < NR_BUCKETS; i++) {
		if (hlist_empty(&etap_channels[i]))
			continue;
		rcu_read_lock();
		hlist_for_each_entry_rcu(channel, &etap_channels[i], node)
			age(channel, tight ? 1 : IDLE_SWEEPS);
		rcu_read_unlock();
		cond_resched();
	}
	queue_delayed_work(system_dfl_wq, &sweeper, SWEEP_INTERVAL);
}

int etap_channels_start(void)
{
	int err;

	etap_channels = kvcalloc(NR_BUCKETS, sizeof(*etap_channels), GFP_KERNEL);
	if (!etap_channels)
		return -ENOMEM;
	err = etap_pool_reserve(&channel_pool, 0);
	if (!err)
		queue_delayed_work(system_dfl_wq, &sweeper, SWEEP_INTERVAL);
	return err;
}

/* Also undoes a start that failed. */
void etap_channels_stop(void)
{
	struct etap_channel *channel;
	struct hlist_node *next;
	unsigned int i;

	cancel_delayed_work_sync(&sweeper);
	rcu_barrier();
	for (i = 0; etap_channels && i < NR_BUCKETS; i++) {
		hlist_for_each_entry_safe(channel, next, &etap_channels[i], node) {
			destroy(&channel->rcu);
			cond_resched();
		}
	}
	kvfree(etap_channels);
	etap_channels = NULL;
	etap_pool_drain(&channel_pool);
}

void etap_channels_forget_pairing(void)
{
	struct etap_channel *channel;
	unsigned long flags;
	unsigned int i;

	for (i = 0; etap_channels && i < NR_BUCKETS; i++) {
		if (hlist_empty(&etap_channels[i]))
			continue;
		rcu_read_lock();
		hlist_for_each_entry_rcu(channel, &etap_channels[i], node) {
			flags = etap_channel_lock(channel);
			etap_stream_clear(&channel->streams[0]);
			etap_stream_clear(&channel->streams[1]);
			memset(channel->replies, 0, sizeof(channel->replies));
			etap_channel_unlock(channel, flags);
		}
		rcu_read_unlock();
		cond_resched();
	}
	if (!etap_channels)
		return;
	/* A channel that left the table meanwhile gives its marks back as it is destroyed. */
	synchronize_rcu();
	rcu_barrier();
}

void etap_channels_info(struct etap_ioc_ipc_info *info)
{
	const size_t table = NR_BUCKETS * sizeof(*etap_channels);

	info->channels = etap_pool_used(&channel_pool);
	info->max_channels = max_channels;
	info->memory += (u64)READ_ONCE(channel_pool.nr_total) * channel_pool.size;
	info->memory += etap_channels ? table : 0;
	info->max_memory += (u64)max_channels * channel_pool.size + table;
}

unsigned int etap_channels_init(void)
{
	unsigned int i;

	max_channels = clamp(max_channels, 16U, 1U << 22);
	for (i = 0; i < NR_LOCKS; i++)
		raw_spin_lock_init(&bucket_locks[i].lock);
	etap_pool_init(&channel_pool, sizeof(struct etap_channel), SPARE_CHANNELS, max_channels);
	return max_channels;
}
