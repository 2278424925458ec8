// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The birth, name and end of channels. Only a birth or an end takes a lock that others share. */
#include "channel.h"

#include <linux/moduleparam.h>
#include <linux/sizes.h>

#include "carry.h"
#include "importance.h"
#include "message.h"
#include "name.h"
#include "pool.h"

#define NR_LOCKS 1024
#define SPARE_CHANNELS 1024
#define MAX_CHANNELS (1U << 22)
/* Any sender can make a flow, and no object of the kernel's stands behind it. */
#define MAX_FLOWS 32768U

static unsigned int max_channels;
module_param(max_channels, uint, 0444);
MODULE_PARM_DESC(
	max_channels,
	"TCP connections followed at once, and as many pipes and unix sockets (default one for each 8 KiB of memory)");

struct etap_hash etap_channels[ETAP_CHANNEL_FAMILIES] __read_mostly;
static struct {
	raw_spinlock_t lock;
} ____cacheline_aligned_in_smp bucket_locks[NR_LOCKS];
static struct etap_pool pools[ETAP_CHANNEL_FAMILIES];
static atomic64_t last_id;

static bool is_flow(u8 type)
{
	return type == ETAP_CHANNEL_UDP || type == ETAP_CHANNEL_UNIX_DGRAM;
}

static struct etap_pool *pool_of(u8 type)
{
	if (type == ETAP_CHANNEL_TCP)
		return &pools[ETAP_CONNECTIONS];
	return &pools[is_flow(type) ? ETAP_FLOWS : ETAP_OTHER_CHANNELS];
}

static raw_spinlock_t *lock_of(struct etap_channel_key key)
{
	return &bucket_locks[(uintptr_t)etap_channel_bucket(key) / sizeof(void *) % NR_LOCKS].lock;
}

static struct etap_channel *insert(struct etap_channel *channel, struct etap_channel_key key,
				   const struct etap_channel_name *about)
{
	raw_spin_lock_init(&channel->lock);
	channel->key = key;
	channel->id = atomic64_inc_return(&last_id);
	channel->about = *about;
	channel->two_way = key.part != ETAP_IPC_PIPES && key.part != ETAP_IPC_QUEUES;
	channel->expires = is_flow(about->type) || key.part == ETAP_IPC_QUEUES;
	hlist_add_head_rcu(&channel->node, etap_channel_bucket(key));
	return channel;
}

struct etap_channel *etap_channel_try_add(struct etap_channel_key key,
					  const struct etap_channel_name *about)
{
	struct etap_channel *fresh = etap_pool_get(pool_of(about->type)), *channel;
	unsigned long flags;

	/* Every message of an untracked channel comes here, so a full table takes no lock. */
	if (!fresh)
		return etap_channel_find(key);
	raw_spin_lock_irqsave(lock_of(key), flags);
	channel = etap_channel_find(key) ?: insert(fresh, key, about);
	raw_spin_unlock_irqrestore(lock_of(key), flags);
	if (channel != fresh)
		etap_pool_put(pool_of(about->type), fresh);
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

/* Gives up all that it has, but for its own memory. */
static void release(struct etap_channel *channel)
{
	etap_stream_clear(&channel->streams[0]);
	etap_stream_clear(&channel->streams[1]);
	/* The last chance for a name that found no room. */
	channel->name_tried = 0;
	if (!channel->named && channel->used)
		etap_channel_publish(channel);
	etap_name_retire(channel->name);
}

static void destroy(struct rcu_head *rcu)
{
	struct etap_channel *channel = container_of(rcu, struct etap_channel, rcu);

	release(channel);
	etap_pool_put(pool_of(channel->about.type), channel);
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

size_t etap_channels_count(enum etap_channel_family family)
{
	return etap_pool_used(&pools[family]);
}

bool etap_flows_are_crowded(void)
{
	return etap_channels_count(ETAP_FLOWS) > pools[ETAP_FLOWS].limit / 2;
}

int etap_channels_start(void)
{
	/* A socket takes over 3 KiB of the kernel's own memory, so chains stay short. */
	const unsigned long buckets[ETAP_CHANNEL_FAMILIES] = {
		[ETAP_CONNECTIONS] = etap_memory_holds(SZ_32K),
		[ETAP_FLOWS] = MAX_FLOWS / 2,
		[ETAP_OTHER_CHANNELS] = etap_memory_holds(SZ_64K),
	};
	int family, error = 0;

	for (family = 0; family < ETAP_CHANNEL_FAMILIES && !error; family++)
		error = etap_hash_make(&etap_channels[family], buckets[family]) ?:
				etap_pool_reserve(&pools[family], 0);
	if (!error)
		etap_sweeps_start();
	return error;
}

static void for_each_channel(void (*visit)(struct etap_channel *channel))
{
	const struct etap_hash *table;
	struct etap_channel *channel;
	size_t i;

	for (table = etap_channels; table < etap_channels + ETAP_CHANNEL_FAMILIES; table++) {
		for (i = 0; i < etap_hash_size(table); i++) {
			if (hlist_empty(&table->buckets[i]))
				continue;
			rcu_read_lock();
			hlist_for_each_entry_rcu(channel, &table->buckets[i], node)
				visit(channel);
			rcu_read_unlock();
			cond_resched();
		}
	}
}

/* Also undoes a start that failed. */
void etap_channels_stop(void)
{
	int family;

	etap_sweeps_stop();
	rcu_barrier();
	for_each_channel(release);
	for (family = 0; family < ETAP_CHANNEL_FAMILIES; family++) {
		etap_hash_free(&etap_channels[family]);
		etap_pool_drain(&pools[family]);
	}
}

static void forget_pairing(struct etap_channel *channel)
{
	const unsigned long flags = etap_channel_lock(channel);

	etap_stream_clear(&channel->streams[0]);
	etap_stream_clear(&channel->streams[1]);
	memset(channel->replies, 0, sizeof(channel->replies));
	etap_channel_unlock(channel, flags);
}

void etap_channels_forget_pairing(void)
{
	if (!etap_hash_size(&etap_channels[ETAP_CONNECTIONS]))
		return;
	for_each_channel(forget_pairing);
	/* A channel that left the table meanwhile gives its marks back as it is destroyed. */
	synchronize_rcu();
	rcu_barrier();
}

void etap_channels_info(struct etap_ioc_ipc_info *info)
{
	int family;

	info->max_channels = max_channels;
	for (family = 0; family < ETAP_CHANNEL_FAMILIES; family++) {
		const struct etap_pool *pool = &pools[family];
		const size_t table = etap_hash_bytes(&etap_channels[family]);

		info->channels += etap_pool_used(pool);
		info->memory += etap_pool_bytes(pool) + table;
		info->max_memory += (u64)pool->limit * pool->size + table;
	}
}

unsigned int etap_channels_init(void)
{
	unsigned int i;

	if (!max_channels)
		max_channels =
			clamp_t(unsigned long, etap_memory_holds(SZ_8K), 65536, MAX_CHANNELS);
	max_channels = clamp(max_channels, 16U, MAX_CHANNELS);
	for (i = 0; i < NR_LOCKS; i++)
		raw_spin_lock_init(&bucket_locks[i].lock);
	for (i = 0; i < ETAP_CHANNEL_FAMILIES; i++)
		etap_pool_init(&pools[i], sizeof(struct etap_channel), SPARE_CHANNELS,
			       i == ETAP_FLOWS ? min(max_channels / 2, MAX_FLOWS) : max_channels);
	return max_channels;
}
