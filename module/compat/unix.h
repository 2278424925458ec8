/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* What the kernel's unix sockets keep to themselves, or have changed. */
#ifndef ETAP_COMPAT_UNIX_H
#define ETAP_COMPAT_UNIX_H

#include <linux/net.h>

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

/* Until 6.5 removed sendpage, spliced pages were queued without skb_queue_tail(). */
#ifdef ETAP_HAVE_SENDPAGE
#define ETAP_UNIX_APPENDS_PAGES 1
#else
#define ETAP_UNIX_APPENDS_PAGES 0
#endif

#endif
