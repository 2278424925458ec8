// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Compiles if the buffer of the tcp_probe tracepoint is const. */
#include <net/tcp.h>
#include <trace/events/tcp.h>

void (*const etap_probe)(struct sock *, const struct sk_buff *) = trace_tcp_probe;
