// SPDX-License-Identifier: MIT
/* net.retransmit, net.full and net.overflow. */
#include <etap/network.h>
#include <linux/in.h>

#include <bpf/bpf_endian.h>

#include "hook.h"

#define STATE_SYN_SENT 2
#define FLAG_SYN 0x2
#define FLAG_RESET 0x4

struct sock_common___tcp {
	__u16 skc_num;
	__be16 skc_dport;
	unsigned char skc_state;
} KERNEL_TYPE;

struct sock___tcp {
	struct sock_common___tcp __sk_common;
	__u32 sk_ack_backlog, sk_max_ack_backlog;
	__u16 sk_protocol;
} KERNEL_TYPE;

struct tcp_sock___tcp {
	__u32 snd_una, rcv_nxt;
	__u64 bytes_acked, bytes_received;
} KERNEL_TYPE;

struct tcp_request_sock___tcp {
	__u32 rcv_isn;
} KERNEL_TYPE;

struct sk_buff___tcp {
	unsigned char *data;
} KERNEL_TYPE;

/* The start of a TCP header. */
struct tcp_start {
	__be16 source, destination;
	__be32 sequence, acknowledged;
	__u8 length, flags;
};

static __always_inline void tcp_record(__u16 id, const struct sock___tcp *sock)
{
	const struct tcp_sock___tcp *tcp = (const void *)sock;
	struct etap_ev_tcp *event = reserve(id, sizeof(*event));

	if (!event)
		return;
	/* An accepted socket inherits its listener's backlog. */
	event->end = sock->sk_max_ack_backlog != 0;
	/* At the end that connected, bytes_acked counts the SYN. */
	if (event->end)
		event->first = BPF_CORE_READ(tcp, rcv_nxt) - BPF_CORE_READ(tcp, bytes_received);
	else
		event->first = BPF_CORE_READ(tcp, snd_una) - BPF_CORE_READ(tcp, bytes_acked) + 1;
	event->port = sock->__sk_common.skc_num;
	event->peer_port = bpf_ntohs(sock->__sk_common.skc_dport);
	event->syn = sock->__sk_common.skc_state == STATE_SYN_SENT;
	commit(event);
}

HOOK(on_tcp_retransmit, ETAP_EV_NET_RETRANSMIT, "tp_btf/tcp_retransmit_skb",
     struct sock___tcp *sock)
{
	tcp_record(ETAP_EV_NET_RETRANSMIT, sock);
	return 0;
}

/* A send that may not block comes here too, before it returns. */
HOOK(on_tcp_full, ETAP_EV_NET_FULL, "fentry/sk_stream_wait_memory", struct sock___tcp *sock)
{
	if (sock->sk_protocol == IPPROTO_TCP)
		tcp_record(ETAP_EV_NET_FULL, sock);
	return 0;
}

static __always_inline bool tcp_queue_is_full(const struct sock___tcp *listener)
{
	return listener->sk_ack_backlog > listener->sk_max_ack_backlog;
}

/* @request is the handshake that the segment would end, or NULL if the segment is a SYN. */
static __always_inline void tcp_record_overflow(const struct sock___tcp *listener,
						const struct sk_buff___tcp *segment,
						const struct tcp_request_sock___tcp *request)
{
	struct etap_ev_overflow *event;
	struct tcp_start header = {};

	bpf_probe_read_kernel(&header, sizeof(header), segment->data);
	/* A repeated SYN is answered again, and a reset ends the handshake. */
	if (request && (header.flags & (FLAG_SYN | FLAG_RESET)))
		return;
	event = reserve(ETAP_EV_NET_OVERFLOW, sizeof(*event));
	if (!event)
		return;
	event->first = (request ? BPF_CORE_READ(request, rcv_isn) : bpf_ntohl(header.sequence)) + 1;
	event->backlog = listener->sk_max_ack_backlog;
	event->port = bpf_ntohs(header.destination);
	event->peer_port = bpf_ntohs(header.source);
	commit(event);
}

/* The kernel drops these segments with no trace of why, so each handshake pays for two tests. */
HOOK(on_tcp_syn, ETAP_EV_NET_OVERFLOW, "fentry/tcp_conn_request", void *operations,
     void *family_operations, struct sock___tcp *listener, struct sk_buff___tcp *segment)
{
	if (tcp_queue_is_full(listener))
		tcp_record_overflow(listener, segment, 0);
	return 0;
}

HOOK(on_tcp_last_ack, ETAP_EV_NET_OVERFLOW, "fentry/tcp_check_req", struct sock___tcp *listener,
     struct sk_buff___tcp *segment, struct tcp_request_sock___tcp *request)
{
	if (tcp_queue_is_full(listener))
		tcp_record_overflow(listener, segment, request);
	return 0;
}
