/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The parameters that have changed in tracepoints about a socket's buffers. */
#ifndef ETAP_COMPAT_SKB_H
#define ETAP_COMPAT_SKB_H

#include "features.h"

/* 6.11 added the receiving socket, which later became const. */
#if defined(ETAP_HAVE_KFREE_SKB_CONST_SOCKET)
#define ETAP_KFREE_SKB_REST void *location, enum skb_drop_reason reason, const struct sock *sk
#elif defined(ETAP_HAVE_KFREE_SKB_SOCKET)
#define ETAP_KFREE_SKB_REST void *location, enum skb_drop_reason reason, struct sock *sk
#else
#define ETAP_KFREE_SKB_REST void *location, enum skb_drop_reason reason
#endif

#ifdef ETAP_HAVE_TCP_PROBE_CONST
#define ETAP_TCP_PROBE_BUFFER const struct sk_buff *
#else
#define ETAP_TCP_PROBE_BUFFER struct sk_buff *
#endif

/* 6.3 added the caller. */
#ifdef ETAP_HAVE_CONSUME_SKB_LOCATION
#define ETAP_CONSUME_SKB_REST , void *location
#else
#define ETAP_CONSUME_SKB_REST
#endif

#endif
