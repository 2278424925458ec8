// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Says what a TCP socket's sends, arrivals and reads mean for its timer. */
#include "tcp.h"

static bool has_unread(const struct sock *sk)
{
	return tcp_sk(sk)->copied_seq != tcp_sk(sk)->rcv_nxt;
}

static enum etap_watch_event event_of(const struct sock *sk, const struct etap_socket *socket,
				      enum etap_tcp_move move)
{
	const struct etap_exchange_timer *timer = &socket->timer;
	const bool is_first = !timer->exchange.began && !timer->exchange.spoke;

	if (move == ETAP_TCP_SENDS)
		return timer->serves ? ETAP_WATCH_REPLY : ETAP_WATCH_REQUEST;
	if (move == ETAP_TCP_RECEIVES && !timer->serves)
		return ETAP_WATCH_REPLY;
	if (move == ETAP_TCP_RECEIVES)
		return has_unread(sk) ? ETAP_WATCH_REQUEST_BEHIND_UNREAD : ETAP_WATCH_REQUEST;
	/* Bytes that came with the handshake, or before the watch, were not seen to arrive. */
	return timer->serves && is_first ? ETAP_WATCH_REQUEST : ETAP_WATCH_OWNER_READS;
}

void etap_tcp_watch_slowly(const struct sock *sk, struct etap_socket *socket,
			   enum etap_tcp_move move)
{
	const struct etap_channel_key key = { .first = (uintptr_t)sk, .part = ETAP_IPC_TCP };
	const bool by_owner = move != ETAP_TCP_RECEIVES && in_task();
	const struct etap_channel *channel = NULL;
	unsigned long flags;
	u8 end;

	if (!etap_is_watched())
		return;
	if (etap_timer_needs_service(&socket->timer, by_owner)) {
		channel = etap_tcp_find_channel(sk, &end);
		if (!channel)
			return;
	} else if (move == ETAP_TCP_READS) {
		return;
	}
	local_irq_save(flags);
	if (channel)
		etap_timer_find_service(&socket->timer, channel, end, by_owner);
	etap_timer_step(&socket->timer, event_of(sk, socket, move), &key);
	local_irq_restore(flags);
}
