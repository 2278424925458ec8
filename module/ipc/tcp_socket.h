/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What is kept for each TCP socket, and the channel that it shares with its peer. */
#ifndef ETAP_IPC_TCP_SOCKET_H
#define ETAP_IPC_TCP_SOCKET_H

#include <net/tcp.h>

#include "channel.h"

#define ETAP_TCP_CLIENT 0
#define ETAP_TCP_SERVER 1

/*
 * Used only under the socket's own lock. A position is a sequence number that goes on past 32 bits,
 * so both ends agree on it without knowing of each other.
 */
struct etap_socket {
	struct hlist_node node;
	const struct sock *sk; /* the key: only compared */
	u64 channel; /* 0 until a record has been made the long way, with the channel named */
	u64 sent, read; /* positions up to which records have been made */
	u64 arrivals_from; /* bytes from this position on were seen to arrive; at first U64_MAX */
	u32 epoch; /* in which unfinished was counted */
	u16 unfinished; /* sends that have given a record, and may give more */
	u16 place; /* the ETAP_POSITION_* of all its records */
	u16 read_place; /* those of its quick reads; 0 while a read must take the long way */
	struct etap_exchange_timer timer;
	struct rcu_head rcu;
};

extern struct etap_hash etap_sockets;

static __always_inline struct hlist_head *etap_socket_bucket(const struct sock *sk)
{
	return etap_hash_bucket(&etap_sockets, (uintptr_t)sk);
}

static __always_inline struct etap_socket *etap_socket_find(const struct sock *sk)
{
	struct etap_socket *socket;

	hlist_for_each_entry_rcu_notrace(socket, etap_socket_bucket(sk), node)
		if (likely(socket->sk == sk))
			return socket;
	return NULL;
}

/* Whether the socket has its sequence numbers, and its stream is what a program reads and writes. */
bool etap_socket_can_be_followed(const struct sock *sk);
/* For such a socket. All that it holds now counts as recorded. NULL if there is no room. */
struct etap_socket *etap_socket_add(const struct sock *sk);
/* Ends the socket's state, and its end of the channel. */
void etap_socket_end(const struct sock *sk);

static inline u32 etap_tcp_first_received(const struct sock *sk)
{
	return tcp_sk(sk)->rcv_nxt - (u32)tcp_sk(sk)->bytes_received;
}

/* The position after the last byte that has arrived. */
static inline u64 etap_tcp_received(const struct sock *sk)
{
	return etap_tcp_first_received(sk) + tcp_sk(sk)->bytes_received;
}

/* Both set the socket's end. The second gives NULL if there is no room, and does not count that. */
struct etap_channel *etap_tcp_find_channel(const struct sock *sk, u8 *end);
struct etap_channel *etap_tcp_channel(const struct sock *sk, u8 *end);
/* The same, and the channel's name is brought up to date: it has this end on this machine. */
struct etap_channel *etap_tcp_show_end(const struct sock *sk, u8 *end);
void etap_tcp_describe(const struct sock *sk, struct etap_channel_end *self,
		       struct etap_channel_end *peer);

/* Sockets are followed only from etap_sockets_follow() on, when no send can go unseen. */
int etap_sockets_start(void);
void etap_sockets_follow(void);
void etap_sockets_stop(void);
void etap_sockets_memory(u64 *used, u64 *limit);
void etap_sockets_init(unsigned int max_channels);

#endif
