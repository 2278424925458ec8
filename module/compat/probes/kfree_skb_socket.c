// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The tracepoint kfree_skb names the receiving socket, as it does from 6.11. */
#include <trace/events/skb.h>

void probe(void (*callback)(void *, struct sk_buff *, void *, enum skb_drop_reason, struct sock *));

void probe(void (*callback)(void *, struct sk_buff *, void *, enum skb_drop_reason, struct sock *))
{
	check_trace_callback_type_kfree_skb(callback);
}
