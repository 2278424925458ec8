// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Compiles if the socket of the kfree_skb tracepoint is const. */
#include <trace/events/skb.h>

void (*const etap_probe)(struct sk_buff *, void *, enum skb_drop_reason,
			 const struct sock *) = trace_kfree_skb;
