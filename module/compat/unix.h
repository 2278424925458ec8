/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the kernel's unix sockets keep to themselves, or have changed. */
#ifndef ETAP_COMPAT_UNIX_H
#define ETAP_COMPAT_UNIX_H

#include <linux/net.h>
#include <net/af_unix.h>

#include "features.h"

/* The start of struct unix_stream_read_state. The test of unix sockets peeks, to check it. */
struct etap_unix_read_state {
	void *actor;
	struct socket *socket;
	void *message;
	void *pipe;
	size_t size;
	int flags;
};

/* How much of a stream's buffer has been read. The test of unix sockets reads a part, to check it. */
#ifdef UNIXCB
#define etap_unix_consumed(skb) (UNIXCB(skb).consumed)
#else
/* struct unix_skb_parms, which 6.15 made private. */
struct etap_unix_control {
	struct pid *sender;
	kuid_t uid;
	kgid_t gid;
	void *passed_files;
#ifdef CONFIG_SECURITY_NETWORK
	u32 security_id;
#endif
	u32 consumed;
};

#define etap_unix_consumed(skb) (((const struct etap_unix_control *)(skb)->cb)->consumed)
#endif

/* From 6.17, a stream queues its buffers without a call that could be hooked. */
#define ETAP_UNIX_QUEUES_INLINE __is_defined(ETAP_HAVE_UNIX_INQ_LEN)

/* Until 6.5 removed sendpage, spliced pages were queued without skb_queue_tail() too. */
#define ETAP_UNIX_APPENDS_PAGES (__is_defined(ETAP_HAVE_SENDPAGE) || ETAP_UNIX_QUEUES_INLINE)

#endif
