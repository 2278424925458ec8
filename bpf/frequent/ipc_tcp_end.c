// SPDX-License-Identifier: MIT
/*
 * How each end of a TCP connection begins and ends, and ipc.socket. A connection is known by the two
 * sequence numbers that it began with, which are the same at both ends across namespaces and address
 * translation. All hooks run under the socket's lock.
 */
#include <bpf/bpf_endian.h>

#include "bpf/frequent/ipc_tcp.h"
#include "bpf/frequent/watch.h"

#define DEVICE_IS_LOOPBACK 0x8

struct net_device___ipc {
	unsigned int flags;
} KERNEL_TYPE;

struct dst_entry___ipc {
	struct net_device___ipc *dev;
} KERNEL_TYPE;

struct ipv6_pinfo___ipc {
	struct in6_addr___ipc saddr;
} KERNEL_TYPE;

struct inet_sock___ipc {
	__be32 inet_saddr;
	__be16 inet_sport;
	struct ipv6_pinfo___ipc *pinet6;
} KERNEL_TYPE;

static __always_inline void describe_peer(const struct sock___ipc *sock,
					  struct etap_channel_end *peer)
{
	__u32 *address = (__u32 *)peer->address;

	peer->port = bpf_ntohs(BPF_CORE_READ(sock, __sk_common.skc_dport));
	if (bpf_core_field_exists(sock->__sk_common.skc_v6_daddr) &&
	    BPF_CORE_READ(sock, __sk_common.skc_family) == FAMILY_INET6) {
		bpf_core_read(address, sizeof(peer->address), &sock->__sk_common.skc_v6_daddr);
		return;
	}
	address[2] = bpf_htonl(0xffff);
	address[3] = BPF_CORE_READ(sock, __sk_common.skc_daddr);
}

static __always_inline void describe_ends(const struct sock___ipc *sock,
					  struct etap_channel_end *self,
					  struct etap_channel_end *peer)
{
	const struct inet_sock___ipc *inet = (const void *)sock;
	__u32 *here = (__u32 *)self->address, differs = 0;

	describe_peer(sock, peer);
	self->port = bpf_ntohs(BPF_CORE_READ(inet, inet_sport));
	if (bpf_core_field_exists(inet->pinet6) &&
	    BPF_CORE_READ(sock, __sk_common.skc_family) == FAMILY_INET6) {
		const struct ipv6_pinfo___ipc *six = BPF_CORE_READ(inet, pinet6);

		bpf_core_read(here, sizeof(self->address), &six->saddr);
	} else {
		here[2] = bpf_htonl(0xffff);
		here[3] = BPF_CORE_READ(inet, inet_saddr);
	}
	for (int i = 0; i < 4; i++)
		differs |= here[i] ^ ((__u32 *)peer->address)[i];
	if (differs && !(BPF_CORE_READ(sock, sk_dst_cache, dev, flags) & DEVICE_IS_LOOPBACK))
		peer->flags |= ETAP_END_REMOTE;
}

/*
 * An accepted socket inherits its listener's backlog. After listen(0) that says nothing, but only
 * at the end that connected does the SYN count among the acknowledged bytes.
 */
static __always_inline bool was_accepted(const struct sock___ipc *sock)
{
	const struct tcp_sock___ipc *tcp = (const void *)sock;

	return BPF_CORE_READ(sock, sk_max_ack_backlog) ||
	       BPF_CORE_READ(tcp, bytes_acked) +
			       (__u32)(BPF_CORE_READ(tcp, snd_nxt) - BPF_CORE_READ(tcp, snd_una)) ==
		       BPF_CORE_READ(tcp, bytes_sent) - BPF_CORE_READ(tcp, bytes_retrans);
}

/* Puts this end into its channel, and adds that if it is the first to be seen. */
static __always_inline void join_channel(struct tcp_end *end, const struct sock___ipc *sock)
{
	const struct channel_key key = tcp_key(end);
	struct channel *channel = channel_find(&key);
	struct etap_channel_end *own;

	if (!channel) {
		struct etap_channel_name about = {
			.type = ETAP_CHANNEL_TCP,
			.ends = { { .flags = ETAP_END_CONNECTED }, { .flags = ETAP_END_ACCEPTED } },
			.first = { end->first[0], end->first[1] },
		};

		if (end->end)
			describe_ends(sock, &about.ends[1], &about.ends[0]);
		else
			describe_ends(sock, &about.ends[0], &about.ends[1]);
		channel_add(&key, &about);
		channel = channel_find(&key);
	}
	if (!channel)
		return;
	end->channel = channel->id;
	__sync_fetch_and_or(&channel->open_ends, 1 << (end->end & 1));
	own = &channel->about.ends[end->end & 1];
	if (channel->named && !(own->flags & ETAP_END_REMOTE))
		return;
	own->flags &= ~ETAP_END_REMOTE;
	channel_publish(channel);
}

__noinline int tcp_end_start(struct tcp_end *end, __u64 socket)
{
	const struct tcp_sock___ipc *tcp = (const void *)socket;
	const __u64 acked = BPF_CORE_READ(tcp, bytes_acked);
	const __u64 received = BPF_CORE_READ(tcp, bytes_received);
	const __u32 unacked = BPF_CORE_READ(tcp, snd_una), next = BPF_CORE_READ(tcp, rcv_nxt);
	const __u32 first_sent = unacked - acked, first_received = next - received;

	if (!end)
		return 0;
	end->end = was_accepted((const void *)socket);
	end->first[0] = end->end ? first_received : first_sent + 1;
	end->first[1] = end->end ? first_sent : first_received;
	end->sent = first_sent + acked + (__u32)(BPF_CORE_READ(tcp, write_seq) - unacked);
	end->read = first_received + received - (__u32)(next - BPF_CORE_READ(tcp, copied_seq));
	end->arrivals_from = ARRIVALS_UNSEEN;
	end->place = ETAP_POSITION_TCP | position_end(end->end);
	end->followed = true;
	join_channel(end, (const void *)socket);
	return 0;
}

__noinline int tcp_end_use(struct tcp_end *end)
{
	struct channel_key key;
	struct channel *channel;

	if (!end)
		return 0;
	key = tcp_key(end);
	channel = end->channel ? channel_find(&key) : 0;
	if (!channel)
		return channel_untracked();
	channel_use(channel, end->end, 1);
	end->used = channel->named;
	return 0;
}

/* A channel goes with the last of its ends that this machine has. */
__noinline int tcp_end_finish(struct tcp_end *end)
{
	struct channel_key key;
	struct channel *channel;
	__u32 own;

	if (!end)
		return 0;
	if (is_watched())
		timer_step(&end->timer, ETAP_WATCH_CLOSE, now_ns());
	key = tcp_key(end);
	own = 1 << (end->end & 1);
	channel = end->channel ? channel_find(&key) : 0;
	if (channel && !(__sync_fetch_and_and(&channel->open_ends, ~own) & ~own))
		channel_remove(&key);
	*end = (struct tcp_end){};
	return 0;
}

/* @end is NULL for an attempt to connect, of which @syn is then the sequence number. */
__noinline int tcp_report(const struct tcp_end *end, __u64 socket, __u32 change, __u32 syn)
{
	const struct inet_sock___ipc *inet = (const void *)socket;
	struct etap_ev_socket record = { .first[0] = syn + 1, .change = change };
	struct etap_channel_end peer = {};

	if (!wanted(ETAP_EV_IPC_SOCKET) || (end && !end->channel))
		return 0;
	if (end) {
		record.channel = end->channel;
		record.first[0] = end->first[0];
		record.first[1] = end->first[1];
		record.end = end->end;
	}
	describe_peer((const void *)socket, &peer);
	__builtin_memcpy(record.address, peer.address, sizeof(record.address));
	record.port = bpf_ntohs(BPF_CORE_READ(inet, inet_sport));
	record.peer_port = peer.port;
	ring_emit(ETAP_EV_IPC_SOCKET, &record, sizeof(record));
	return 0;
}

static __always_inline int report_change(const struct tcp_end *end, struct sock___ipc *sock,
					 enum etap_socket_change change)
{
	return end ? tcp_report(end, address_of(sock), change, 0) : 0;
}

CHANNEL_HOOK(on_tcp_destroy, "tp_btf/tcp_destroy_sock", struct sock___ipc *sock)
{
	struct tcp_end *end = tcp_end_of(sock);

	return end ? tcp_end_finish(end) : 0;
}

/* A socket may have had another connection before. */
CHANNEL_HOOK(on_tcp_connect, "fentry/tcp_connect", struct sock___ipc *sock)
{
	const struct tcp_sock___ipc *tcp = (const void *)sock;
	struct tcp_end *end = tcp_end_of(sock);

	if (end)
		tcp_end_finish(end);
	if (is_plain_tcp(sock))
		tcp_report(0, address_of(sock), ETAP_SOCKET_CONNECT, BPF_CORE_READ(tcp, write_seq));
	return 0;
}

CHANNEL_HOOK(on_tcp_state, "fentry/tcp_set_state", struct sock___ipc *sock, int state)
{
	const struct tcp_sock___ipc *tcp = (const void *)sock;

	if (state == SOCKET_ESTABLISHED)
		return report_change(tcp_end_of(sock) ?: tcp_end_add(sock), sock,
				     ETAP_SOCKET_ESTABLISHED);
	if (state == SOCKET_CLOSE && sock->__sk_common.skc_state == SOCKET_SYN_SENT &&
	    is_plain_tcp(sock) && BPF_CORE_READ(tcp, segs_out))
		tcp_report(0, address_of(sock), ETAP_SOCKET_FAILED, BPF_CORE_READ(tcp, snd_una));
	return 0;
}

/* It needs CONFIG_SECURITY_NETWORK. */
OPTIONAL_HOOK(on_tcp_accept, ETAP_EV_IPC_SOCKET, "fentry/security_sock_graft",
	      struct sock___ipc *sock)
{
	return report_change(tcp_end_of(sock) ?: tcp_end_add(sock), sock, ETAP_SOCKET_ACCEPT);
}

HOOK(on_tcp_shutdown, ETAP_EV_IPC_SOCKET, "fentry/tcp_shutdown", struct sock___ipc *sock, int how)
{
	return how & SHUT_FOR_SENDING ?
		       report_change(tcp_end_of(sock), sock, ETAP_SOCKET_SHUTDOWN) :
		       0;
}

HOOK(on_tcp_close, ETAP_EV_IPC_SOCKET, "fentry/__tcp_close", struct sock___ipc *sock)
{
	return sock->__sk_common.skc_state == SOCKET_LISTEN ?
		       0 :
		       report_change(tcp_end_of(sock), sock, ETAP_SOCKET_CLOSE);
}

HOOK(on_tcp_fin, ETAP_EV_IPC_SOCKET, "fentry/tcp_fin", struct sock___ipc *sock)
{
	return report_change(tcp_end_of(sock), sock, ETAP_SOCKET_PEER_FINISHED);
}

HOOK(on_tcp_reset, ETAP_EV_IPC_SOCKET, "tp_btf/tcp_receive_reset", struct sock___ipc *sock)
{
	return report_change(tcp_end_of(sock), sock, ETAP_SOCKET_RESET);
}
