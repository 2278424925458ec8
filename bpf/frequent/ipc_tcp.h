/* SPDX-License-Identifier: MIT */
/* What is kept for each TCP socket, and the channel that it shares with its peer. */
#ifndef ETAP_BPF_FREQUENT_IPC_TCP_H
#define ETAP_BPF_FREQUENT_IPC_TCP_H

#include "bpf/frequent/ipc.h"

struct rb_node___ipc {
	struct rb_node___ipc *rb_left, *rb_right;
} KERNEL_TYPE;

struct rb_root___ipc {
	struct rb_node___ipc *rb_node;
} KERNEL_TYPE;

struct inet_connection_sock___ipc {
	__u8 icsk_pending;
	struct {
		__u8 pending;
	} icsk_ack;
} KERNEL_TYPE;

struct tcp_sock___ipc {
	__u32 snd_una, snd_nxt, write_seq, pushed_seq, rcv_nxt, copied_seq, packets_out, segs_out;
	__u64 bytes_acked, bytes_received, bytes_sent, bytes_retrans;
	struct rb_root___ipc out_of_order_queue;
	__u8 nonagle : 4;
	bool is_mptcp;
} KERNEL_TYPE;

#define ARRIVALS_UNSEEN (~0ULL)

/*
 * Used only under the socket's own lock. A position is a sequence number that goes on past 32 bits,
 * so both ends agree on it without knowing of each other.
 */
struct tcp_end {
	__u64 channel; /* 0 if there was no room */
	__u64 sent, read; /* positions up to which records have been made */
	__u64 arrivals_from; /* bytes from this position on were seen to arrive */
	__u32 first[2]; /* as in the channel's name */
	__u16 place; /* the ETAP_POSITION_* of all its records */
	__u16 unfinished; /* sends that have given a record, and may give more */
	__u8 end;
	bool followed; /* all above is set */
	bool used; /* the channel's name has its owner */
	struct exchange_timer timer;
};

struct {
	__uint(type, BPF_MAP_TYPE_SK_STORAGE);
	__uint(map_flags, BPF_F_NO_PREALLOC);
	__type(key, int);
	__type(value, struct tcp_end);
} tcp_ends SEC(".maps");

static __always_inline struct tcp_end *tcp_end_of(struct sock___ipc *sock)
{
	struct tcp_end *end = bpf_sk_storage_get(&tcp_ends, sock, 0, 0);

	return end && likely(end->followed) ? end : 0;
}

static __always_inline struct channel_key tcp_key(const struct tcp_end *end)
{
	return (struct channel_key){ (__u64)end->first[0] << 32 | end->first[1], 1 };
}

/* Multipath TCP spreads one stream over several sockets, each with numbers of its own. */
static __always_inline bool is_plain_tcp(const struct sock___ipc *sock)
{
	const struct tcp_sock___ipc *tcp = (const void *)sock;

	return sock->sk_protocol == PROTOCOL_TCP &&
	       !(bpf_core_field_exists(tcp->is_mptcp) && BPF_CORE_READ(tcp, is_mptcp));
}

/* ipc_tcp_end.c. A socket is given by its address. */

/* Sets a blank end up. All that the socket holds now counts as recorded. */
int tcp_end_start(struct tcp_end *end, __u64 socket);
/* Brings the channel's name up to date, for an end that the current thread uses. */
int tcp_end_use(struct tcp_end *end);

/* It allocates, so on PREEMPT_RT it is for function hooks only. NULL if it cannot be followed. */
static __always_inline struct tcp_end *tcp_end_add(struct sock___ipc *sock)
{
	struct tcp_end *end;

	if (!channels_are_followed() || !is_plain_tcp(sock))
		return 0;
	end = bpf_sk_storage_get(&tcp_ends, sock, 0, BPF_SK_STORAGE_GET_F_CREATE);
	if (end)
		tcp_end_start(end, address_of(sock));
	else
		channel_untracked();
	return end;
}

#endif
