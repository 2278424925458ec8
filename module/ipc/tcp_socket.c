// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * The table of TCP sockets, and their channels. A connection is known by the two sequence numbers
 * that it began with, which are the same at both ends across namespaces and address translation,
 * and differ when its ports are used again.
 */
#include "tcp_socket.h"

#include <linux/sizes.h>
#include <net/ipv6.h>

#include "message.h"
#include "pool.h"

#define NR_LOCKS 1024
#define SPARE_SOCKETS 2048
/* Beside two for each channel: sockets that wait for their first byte, or whose channel has no room. */
#define SOCKETS_WITHOUT_CHANNEL 65536

struct etap_hash etap_sockets __read_mostly;
static struct {
	raw_spinlock_t lock;
} ____cacheline_aligned_in_smp bucket_locks[NR_LOCKS];
static struct etap_pool socket_pool;
static bool following;

static struct etap_channel_key key_of(u32 first, u32 second)
{
	return (struct etap_channel_key){ .first = first, .second = second, .part = ETAP_IPC_TCP };
}

/* bytes_acked counts the SYN at the end that connected, so there this is one too low. */
static u32 first_sent(const struct sock *sk)
{
	return tcp_sk(sk)->snd_una - (u32)tcp_sk(sk)->bytes_acked;
}

/* An accepted socket inherits its listener's backlog. */
static bool looks_accepted(const struct sock *sk)
{
	return READ_ONCE(sk->sk_max_ack_backlog);
}

struct etap_channel *etap_tcp_find_channel(const struct sock *sk, u8 *end)
{
	const u32 sent = first_sent(sk), received = etap_tcp_first_received(sk);
	struct etap_channel *channel;

	*end = ETAP_TCP_CLIENT;
	channel = looks_accepted(sk) ? NULL : etap_channel_find(key_of(sent + 1, received));
	if (channel)
		return channel;
	*end = ETAP_TCP_SERVER;
	channel = etap_channel_find(key_of(received, sent));
	if (channel || looks_accepted(sk))
		return channel;
	/* After listen(0) a server takes itself for the client. Its true client puts that right. */
	channel = etap_channel_find(key_of(received + 1, sent + 1));
	if (channel && !(READ_ONCE(channel->present) & BIT(ETAP_TCP_SERVER))) {
		const unsigned long flags = etap_channel_lock(channel);

		channel->about.ends[0].flags ^= ETAP_END_CONNECTED | ETAP_END_ACCEPTED;
		channel->about.ends[1].flags ^= ETAP_END_CONNECTED | ETAP_END_ACCEPTED;
		channel->about.first[ETAP_TCP_CLIENT]--;
		channel->named = false;
		etap_channel_set_local(channel, ETAP_TCP_SERVER);
		etap_channel_unlock(channel, flags);
	}
	return channel;
}

void etap_tcp_describe(const struct sock *sk, struct etap_channel_end *self,
		       struct etap_channel_end *peer)
{
	const struct dst_entry *dst = rcu_dereference_raw(sk->sk_dst_cache);
	struct in6_addr here, there;

	ipv6_addr_set_v4mapped(inet_sk(sk)->inet_saddr, &here);
	ipv6_addr_set_v4mapped(sk->sk_daddr, &there);
#if IS_ENABLED(CONFIG_IPV6)
	if (sk->sk_family == AF_INET6) {
		here = inet6_sk(sk)->saddr;
		there = sk->sk_v6_daddr;
	}
#endif
	memcpy(self->address, &here, sizeof(here));
	memcpy(peer->address, &there, sizeof(there));
	self->port = ntohs(inet_sk(sk)->inet_sport);
	peer->port = ntohs(sk->sk_dport);
	if (!ipv6_addr_equal(&here, &there) && !(dst && (dst->dev->flags & IFF_LOOPBACK)))
		peer->flags |= ETAP_END_REMOTE;
}

struct etap_channel *etap_tcp_channel(const struct sock *sk, u8 *end)
{
	struct etap_channel *channel = etap_tcp_find_channel(sk, end);

	if (unlikely(!channel)) {
		const u32 sent = first_sent(sk), received = etap_tcp_first_received(sk);
		struct etap_channel_name about = {
			.type = ETAP_CHANNEL_TCP,
			.ends = { { .flags = ETAP_END_CONNECTED }, { .flags = ETAP_END_ACCEPTED } },
		};

		*end = looks_accepted(sk) ? ETAP_TCP_SERVER : ETAP_TCP_CLIENT;
		etap_tcp_describe(sk, &about.ends[*end], &about.ends[!*end]);
		about.first[*end] = sent + (*end == ETAP_TCP_CLIENT);
		about.first[!*end] = received;
		channel = etap_channel_try_add(key_of(about.first[0], about.first[1]), &about);
	}
	return channel;
}

struct etap_channel *etap_tcp_show_end(const struct sock *sk, u8 *end)
{
	struct etap_channel *channel = etap_tcp_channel(sk, end);
	unsigned long flags;

	if (!channel || ((READ_ONCE(channel->present) & BIT(*end)) && READ_ONCE(channel->named)))
		return channel;
	flags = etap_channel_lock(channel);
	etap_channel_set_local(channel, *end);
	if (!channel->named)
		etap_channel_publish(channel);
	etap_channel_unlock(channel, flags);
	return channel;
}

/* Multipath TCP spreads one stream over several sockets, each with numbers of its own. */
bool etap_socket_can_be_followed(const struct sock *sk)
{
	if (!READ_ONCE(following) || sk_is_mptcp(sk))
		return false;
	if (sk->sk_state == TCP_CLOSE)
		return !skb_queue_empty(&sk->sk_receive_queue) || sock_flag(sk, SOCK_DONE);
	return sk->sk_state != TCP_SYN_SENT && sk->sk_state != TCP_LISTEN;
}

static raw_spinlock_t *lock_of(const struct sock *sk)
{
	return &bucket_locks[etap_hash_index(&etap_sockets, (uintptr_t)sk) % NR_LOCKS].lock;
}

struct etap_socket *etap_socket_add(const struct sock *sk)
{
	struct etap_socket *socket = etap_pool_get(&socket_pool);
	const struct tcp_sock *tcp = tcp_sk(sk);
	unsigned long flags;

	if (!socket)
		return NULL;
	socket->sk = sk;
	socket->sent = first_sent(sk) + tcp->bytes_acked + (tcp->write_seq - tcp->snd_una);
	socket->read = etap_tcp_received(sk) - (tcp->rcv_nxt - tcp->copied_seq);
	socket->arrivals_from = U64_MAX;
	raw_spin_lock_irqsave(lock_of(sk), flags);
	hlist_add_head_rcu(&socket->node, etap_socket_bucket(sk));
	raw_spin_unlock_irqrestore(lock_of(sk), flags);
	return socket;
}

static void destroy(struct rcu_head *rcu)
{
	etap_pool_put(&socket_pool, container_of(rcu, struct etap_socket, rcu));
}

static void close_channel(struct etap_channel *channel, u8 end)
{
	const unsigned long flags = etap_channel_lock(channel);
	bool alone = !(channel->present & BIT(!end));

	/* A local peer that has not shown itself may yet read; nothing says that it exists. */
	if (alone && !(channel->about.ends[!end].flags & ETAP_END_REMOTE) &&
	    (channel->used & BIT(end))) {
		channel->expires = true;
		alone = false;
	}
	etap_channel_unlock(channel, flags);
	etap_channel_close(channel, end, alone);
}

void etap_socket_end(const struct sock *sk)
{
	struct etap_socket *socket = etap_socket_find(sk);
	struct etap_channel *channel;
	unsigned long flags;
	u8 end;

	if (socket) {
		local_irq_save(flags);
		if (etap_is_watched())
			etap_timer_step(&socket->timer, ETAP_WATCH_CLOSE, NULL);
		raw_spin_lock(lock_of(sk));
		hlist_del_rcu(&socket->node);
		raw_spin_unlock_irqrestore(lock_of(sk), flags);
		call_rcu(&socket->rcu, destroy);
	}
	channel = etap_tcp_find_channel(sk, &end);
	if (channel)
		close_channel(channel, end);
}

int etap_sockets_start(void)
{
	const int error = etap_hash_make(&etap_sockets, etap_memory_holds(SZ_16K)) ?:
				  etap_pool_reserve(&socket_pool, 0);

	if (error)
		etap_sockets_stop();
	return error;
}

void etap_sockets_follow(void)
{
	WRITE_ONCE(following, true);
}

void etap_sockets_stop(void)
{
	WRITE_ONCE(following, false);
	rcu_barrier();
	etap_hash_free(&etap_sockets);
	etap_pool_drain(&socket_pool);
}

void etap_sockets_memory(u64 *used, u64 *limit)
{
	const size_t table = etap_hash_bytes(&etap_sockets);

	*used += etap_pool_bytes(&socket_pool) + table;
	*limit += (u64)socket_pool.limit * socket_pool.size + table;
}

void etap_sockets_init(unsigned int max_channels)
{
	unsigned int i;

	for (i = 0; i < NR_LOCKS; i++)
		raw_spin_lock_init(&bucket_locks[i].lock);
	etap_pool_init(&socket_pool, sizeof(struct etap_socket), SPARE_SOCKETS,
		       2 * max_channels + SOCKETS_WITHOUT_CHANNEL);
}
