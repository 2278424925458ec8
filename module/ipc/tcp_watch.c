// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Says what a TCP socket's sends, arrivals and reads mean for its timer. */
#include "tcp.h"

static bool has_unread(const struct sock *sk)
{
	return tcp_sk(sk)->copied_seq != tcp_sk(sk)->rcv_nxt;
}

void etap_tcp_watch_slowly(const struct sock *sk, struct etap_socket *socket,
			   enum etap_tcp_move move)
{
	const struct etap_channel_key key = { .first = (uintptr_t)sk, .part = ETAP_IPC_TCP };
	const bool by_owner = move != ETAP_TCP_RECEIVES && in_task();
	const struct etap_channel *channel = NULL;
	enum etap_watch_event event;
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
	event = etap_tcp_event(&socket->timer.exchange, socket->timer.serves, move, has_unread(sk));
	etap_timer_step(&socket->timer, event, &key);
	local_irq_restore(flags);
}
