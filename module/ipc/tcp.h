/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the records of TCP's sends and reads share. All but the last need the socket's lock. */
#ifndef ETAP_IPC_TCP_H
#define ETAP_IPC_TCP_H

#include "parts.h"
#include "position.h"
#include "tcp_socket.h"

/* Records a read that has taken so many bytes so far, where the quick record will not do. */
void etap_tcp_read_slowly(const struct sock *sk, u32 total);

/* Tells the socket's timer, where etap_watch_quickly() will not do. With preemption off. */
void etap_tcp_watch_slowly(const struct sock *sk, struct etap_socket *socket,
			   enum etap_tcp_move move);

/* Copies what the buffer has of the bytes from the sequence number in offset. Gives how many. */
static inline u32 copy_overlap(const struct etap_message *message, const struct sk_buff *skb,
			       void *to, u32 bytes)
{
	const s32 at = (s32)(TCP_SKB_CB(skb)->seq - message->offset);
	const s32 from = max(at, 0), until = min(at + (s32)skb->len, (s32)bytes);

	if (from >= until || skb_copy_bits(skb, from - at, to + from, until - from))
		return 0;
	return until - from;
}

/* Leaves the channel to the quick records, which need it named and this end's owner known. */
static inline void remember_channel(struct etap_socket *socket, const struct etap_message *message)
{
	const struct etap_channel *channel = message->channel;

	socket->channel = channel && channel->named ? channel->id : 0;
	socket->place = ETAP_POSITION_TCP | etap_position_end(message->end);
	if (!socket->channel)
		socket->read_place = 0;
}

static inline void find_channel(const struct sock *sk, struct etap_message *message)
{
	message->channel = etap_tcp_channel(sk, &message->end);
	if (!message->channel)
		etap_ipc_lose(ETAP_IPC_UNTRACKED);
}

/* For a socket that is first seen in a send or read. If it finds no room, that one is lost. */
static inline struct etap_socket *add_in_call(const struct sock *sk)
{
	struct etap_socket *socket;

	if (!etap_socket_can_be_followed(sk))
		return NULL;
	socket = etap_socket_add(sk);
	if (!socket)
		etap_ipc_lose(ETAP_IPC_UNTRACKED);
	return socket;
}

static inline bool arrivals_are_recorded(void)
{
	return READ_ONCE(etap_status[ETAP_EV_IPC_ARRIVE]) & ETAP_MONITORED;
}

/* Only an established socket's segments pass on_segment(). */
static inline void watch_arrivals(const struct sock *sk, struct etap_socket *socket)
{
	if (socket->arrivals_from == U64_MAX && sk->sk_state == TCP_ESTABLISHED)
		socket->arrivals_from = etap_tcp_received(sk);
}

/* A sockmap's program moves the position, for bytes that it may have sent elsewhere. */
static __always_inline bool is_in_sockmap(const struct sock *sk)
{
	return (__force uintptr_t)sk->sk_user_data & SK_USER_DATA_PSOCK;
}

/* The table of sockets is there only if the hooks above passed their checks. */
static inline int require_tcp_hooks(void)
{
	return etap_tcp_hooks.attached ? 0 : -EOPNOTSUPP;
}

#endif
