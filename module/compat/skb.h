/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* The parameters, after the buffer, of the tracepoints that tell of its end. */
#ifndef ETAP_COMPAT_SKB_H
#define ETAP_COMPAT_SKB_H

#include "features.h"

/* 6.11 added the receiving socket. */
#ifdef ETAP_HAVE_KFREE_SKB_SOCKET
#define ETAP_KFREE_SKB_REST void *location, enum skb_drop_reason reason, struct sock *sk
#else
#define ETAP_KFREE_SKB_REST void *location, enum skb_drop_reason reason
#endif

/* 6.3 added the caller. */
#ifdef ETAP_HAVE_CONSUME_SKB_LOCATION
#define ETAP_CONSUME_SKB_REST , void *location
#else
#define ETAP_CONSUME_SKB_REST
#endif

#endif
