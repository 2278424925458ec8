// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The tracepoint consume_skb names its caller, as it does from 6.3. */
#include <trace/events/skb.h>

void probe(void (*callback)(void *, struct sk_buff *, void *));

void probe(void (*callback)(void *, struct sk_buff *, void *))
{
	check_trace_callback_type_consume_skb(callback);
}
