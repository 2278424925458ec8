/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The table of channels: pipes, connections, pairs of datagram sockets, and queues. */
#ifndef ETAP_IPC_CHANNEL_H
#define ETAP_IPC_CHANNEL_H

#include <linux/spinlock.h>

#include <etap/ipc.h>

#include "hash.h"
#include "stream.h"
#include "watch/watch.h"

#define ETAP_MAX_UNANSWERED 4

/* Messages in a row for the same work. */
struct etap_request {
	struct etap_work work;
	u16 count;
	bool guess;
};

/* The conversation as one end of a two-way channel has seen it. */
struct etap_replies {
	struct etap_request unanswered[ETAP_MAX_UNANSWERED];
	struct etap_work asked; /* what this end last sent out unasked */
	struct etap_work answered;
	u32 important; /* messages that count for the process below until they are answered */
	u32 important_process;
	u32 reader; /* the thread that counts this end as unanswered, or 0 */
	u16 owed; /* requests that left the queue without a reply of their own */
	u8 oldest, waiting;
	bool crowded; /* the oldest request has shared the queue with another */
	bool replying; /* nothing has come in since the last reply */
	bool large; /* the last send looks like the start of something longer */
	bool has_sent;
};

/* Each kind has its own meaning for the two numbers. */
struct etap_channel_key {
	u64 first, second;
	enum etap_ipc_part part;
};

/*
 * Found with preemption off, which keeps it alive. All from lock on is under it, though in a pipe
 * the mutex may stand in. That starts a cache line, as lookups of other keys read the members before.
 */
struct etap_channel {
	struct hlist_node node;
	struct etap_channel_key key;
	u64 id;
	raw_spinlock_t lock ____cacheline_aligned_in_smp;
	u8 used; /* a bit per end: it has sent or received */
	u8 present; /* TCP: a socket of this machine is at that end */
	u8 closed;
	u8 idle; /* sweeps since the last message */
	bool two_way;
	bool expires; /* nothing tells when it ends, so it goes once it is idle */
	bool spliced; /* a pipe that has been locked for a splice */
	bool named; /* the published name is up to date */
	bool counted; /* a pipe whose queued bytes are known */
	u32 queued; /* in a pipe */
	u32 name_tried; /* the jiffy in which its name last found no room */
	u64 taken; /* from a pipe: the position of its next byte */
	u32 inodes[2]; /* unix: tells a socket from an earlier one at its address */
	struct etap_stream streams[2]; /* by the end that sends */
	struct etap_replies replies[2];
	struct etap_exchange_timer timer; /* of unix sockets and UDP */
	struct etap_channel_name about;
	struct etap_name *name;
	struct rcu_head rcu;
};

/* Each has a table and a limit of its own, so that none can crowd out another. */
enum etap_channel_family {
	ETAP_CONNECTIONS, /* of TCP */
	ETAP_FLOWS, /* of datagrams. The unix ones share this limit, but lie in the next table. */
	ETAP_OTHER_CHANNELS,
	ETAP_CHANNEL_FAMILIES
};

extern struct etap_hash etap_channels[ETAP_CHANNEL_FAMILIES];

static __always_inline struct hlist_head *etap_channel_bucket(struct etap_channel_key key)
{
	enum etap_channel_family family = ETAP_OTHER_CHANNELS;

	if (key.part == ETAP_IPC_TCP)
		family = ETAP_CONNECTIONS;
	else if (key.part == ETAP_IPC_UDP)
		family = ETAP_FLOWS;
	return etap_hash_bucket(&etap_channels[family], key.first + 3 * key.second);
}

static __always_inline struct etap_channel *etap_channel_find(struct etap_channel_key key)
{
	struct etap_channel *channel;

	hlist_for_each_entry_rcu_notrace(channel, etap_channel_bucket(key), node)
		if (channel->key.first == key.first && channel->key.second == key.second &&
		    channel->key.part == key.part)
			return channel;
	return NULL;
}

/* With interrupts off, the lock's own care for preemption only costs a call. */
#if defined(CONFIG_SMP) && !defined(CONFIG_DEBUG_SPINLOCK)
#define etap_raw_lock do_raw_spin_lock
#define etap_raw_unlock do_raw_spin_unlock
#else
#define etap_raw_lock raw_spin_lock
#define etap_raw_unlock raw_spin_unlock
#endif

/* These take NULL too, and then only turn interrupts off. */
static __always_inline unsigned long etap_channel_lock(struct etap_channel *channel)
{
	unsigned long flags;

	local_irq_save(flags);
	if (channel) {
		etap_raw_lock(&channel->lock);
		__release(&channel->lock); /* sparse cannot follow a lock that is optional */
	}
	return flags;
}

static __always_inline void etap_channel_unlock(struct etap_channel *channel, unsigned long flags)
{
	if (channel) {
		__acquire(&channel->lock);
		etap_raw_unlock(&channel->lock);
	}
	local_irq_restore(flags);
}

/* Lets interrupts and the sender in between the records of a read, which may be thousands. */
static __always_inline void etap_channel_relax(struct etap_channel *channel, unsigned long flags)
{
	etap_channel_unlock(channel, flags);
	etap_channel_lock(channel);
}

/* Gives the channel with this key, new or not. NULL, and counted, if there is no room. */
struct etap_channel *etap_channel_add(struct etap_channel_key key,
				      const struct etap_channel_name *about);
/* The same where no send or read is at stake, so that nothing is counted. */
struct etap_channel *etap_channel_try_add(struct etap_channel_key key,
					  const struct etap_channel_name *about);
/* These two take the lock themselves. A channel goes when both its ends are closed. */
void etap_channel_remove(struct etap_channel *channel);
void etap_channel_close(struct etap_channel *channel, unsigned int end, bool other_is_gone);

/* Under lock. A name that finds no room leaves named false, so the next record tries again. */
void etap_channel_publish(struct etap_channel *channel);
void etap_channel_set_local(struct etap_channel *channel, unsigned int end);

/* For sweep.c. Flows are crowded once they have used half of their limit. */
size_t etap_channels_count(enum etap_channel_family family);
bool etap_flows_are_crowded(void);
void etap_sweeps_start(void);
void etap_sweeps_stop(void);

int etap_channels_start(void);
void etap_channels_stop(void);
/* Clears what only the kernel's own pairing keeps, once that has stopped. */
void etap_channels_forget_pairing(void);
void etap_channels_info(struct etap_ioc_ipc_info *info);
/* Gives the limit on connections. */
unsigned int etap_channels_init(void);

#endif
