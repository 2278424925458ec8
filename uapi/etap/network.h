/* SPDX-License-Identifier: GPL-2.0 OR MIT */
/* TCP's troubles. BPF programs record them, and record nothing while there are none. */
#ifndef ETAP_UAPI_NETWORK_H
#define ETAP_UAPI_NETWORK_H

#include <linux/types.h>

#define ETAP_EV_NET_RETRANSMIT 168
#define ETAP_EV_NET_FULL 169
#define ETAP_EV_NET_OVERFLOW 170

/*
 * net.retransmit: this end sends a segment again, as no acknowledgement has come. The record's
 * thread may only be interrupted.
 * net.full: the record's thread cannot send, as the bytes that it sent before are still queued.
 */
struct etap_ev_tcp {
	__u32 first; /* first[0] of the channel's name, and of its ipc.socket records */
	__u16 port, peer_port;
	__u8 end; /* 0 connected, 1 accepted */
	__u8 syn; /* the segment is the SYN */
	__u16 reserved;
};

/*
 * net.overflow: a listener drops a client's SYN, or the segment that would end its handshake, as
 * too many connections wait for accept(). The record's thread may only be interrupted.
 */
struct etap_ev_overflow {
	__u32 first; /* as above */
	__u32 backlog; /* the listener's limit */
	__u16 port, peer_port;
};

#endif
