// SPDX-License-Identifier: MIT
/*
 * Makes chunks of the sends and reads on sockets. A send is copied before the kernel
 * takes it, and a read once it is done. A read of what this machine has sent is left out.
 */
#include "../hooks/wire.h"
#include "ring.h"
#include "tls.h"

#include <bpf/bpf_endian.h>

char LICENSE[] SEC("license") = "Dual MIT/GPL";

#define KERNEL_TYPE __attribute__((preserve_access_index))

#define AF_INET 2
#define MSG_OOB 0x1
#define MSG_PEEK 0x2
#define MSG_TRUNC 0x20
#define MSG_ERRQUEUE 0x2000
#define TAKES_NO_BYTES (MSG_OOB | MSG_PEEK | MSG_TRUNC | MSG_ERRQUEUE)
/* What skc_daddr holds when the addresses are IPv6's. */
#define NO_IPV4_ADDRESS bpf_htonl(0x7f000006)
/* A read is followed back through so many of its buffers. */
#define MAX_READ_BUFFERS 8

enum iter_type {
	ITER_IOVEC,
	ITER_UBUF
};
enum sock_flags {
	SOCK_DONE
};

struct iov_iter {
	__u8 iter_type;
	__u64 iov_offset;
	void *ubuf; /* shares its place with the pointer to an array of buffers */
} KERNEL_TYPE;

struct msghdr {
	struct iov_iter msg_iter;
} KERNEL_TYPE;

struct in6_addr {
	union {
		__u32 u6_addr32[4];
	} in6_u;
} KERNEL_TYPE;

struct sock_common {
	__be32 skc_daddr, skc_rcv_saddr;
	__be16 skc_dport;
	__u16 skc_num;
	__u16 skc_family;
	unsigned long skc_flags;
	struct in6_addr skc_v6_daddr, skc_v6_rcv_saddr;
} KERNEL_TYPE;

struct sk_buff_head {
	__u32 qlen;
} KERNEL_TYPE;

struct inode {
	unsigned long i_ino;
} KERNEL_TYPE;

struct file {
	struct inode *f_inode;
} KERNEL_TYPE;

struct socket {
	struct file *file;
	struct sock *sk;
} KERNEL_TYPE;

struct sock {
	struct sock_common __sk_common;
	struct sk_buff_head sk_receive_queue;
	struct socket *sk_socket;
	__u32 sk_max_ack_backlog;
} KERNEL_TYPE;

struct tcp_sock {
	__u32 snd_una, write_seq, rcv_nxt, copied_seq;
	__u64 bytes_acked, bytes_received;
} KERNEL_TYPE;

typedef struct {
	int counter;
} KERNEL_TYPE atomic_t;

struct refcount_struct {
	atomic_t refs;
} KERNEL_TYPE;

struct unix_address {
	struct refcount_struct refcnt;
} KERNEL_TYPE;

struct unix_sock {
	struct unix_address *addr;
	struct sock *peer;
} KERNEL_TYPE;

/* Sets the buffers of @call. The iterator stands @behind bytes after their start. */
static __always_inline void find_buffers(struct call *call, const struct iov_iter *iter,
					 __u32 behind)
{
	const __u8 type = iter->iter_type;
	__u64 skip = iter->iov_offset, array;
	struct user_buffer buffer;

	if (type == bpf_core_enum_value(enum iter_type, ITER_UBUF)) {
		/* The verifier may take it for the kernel's pointer, to which it adds only so much. */
		call->buffer.start = (__u64)iter->ubuf + ((skip - behind) & 0xfffffff);
		call->buffer.size = call->size;
		return;
	}
	if (type != bpf_core_enum_value(enum iter_type, ITER_IOVEC))
		return;
	array = (__u64)BPF_CORE_READ(iter, ubuf);
	for (int i = 0; i < MAX_READ_BUFFERS && skip < behind; i++) {
		array -= sizeof(buffer);
		bpf_probe_read_kernel(&buffer, sizeof(buffer), (void *)array);
		skip += buffer.size;
	}
	if (skip < behind || bpf_probe_read_kernel(&buffer, sizeof(buffer), (void *)array))
		return;
	call->buffer.start = buffer.start + (skip - behind);
	call->buffer.size = buffer.size - (skip - behind);
	call->next_buffers = array + sizeof(buffer);
}

/* The arguments before the result differ between kernels. */
static __always_inline int result_of(void *context)
{
	__u64 result = 0;

	bpf_get_func_ret(context, &result);
	return result;
}

/* At the end that connected, bytes_acked counts the SYN. */
static __always_inline __u32 first_sent(const struct tcp_sock *tcp, bool accepted)
{
	return tcp->snd_una - (__u32)tcp->bytes_acked + !accepted;
}

static __always_inline __u32 first_received(const struct tcp_sock *tcp)
{
	return tcp->rcv_nxt - (__u32)tcp->bytes_received;
}

/*
 * Names the conversation and the direction, and returns the sequence number of its first byte. An
 * accepted socket inherits its listener's backlog, which tells it from a client.
 */
static __always_inline __u32 describe_tcp(struct call *call, const struct sock *sock,
					  const struct tcp_sock *tcp, const bool reads)
{
	__u32 first;

	if (sock->sk_max_ack_backlog) {
		first = first_received(tcp);
		call->conversation = (__u64)bpf_ntohs(sock->__sk_common.skc_dport) << 32 | first;
		call->flags |= reads ? 0 : CHUNK_FROM_SERVER;
		call->replied = reads ? tcp->write_seq - first_sent(tcp, true) : 0;
		return reads ? first : first_sent(tcp, true);
	}
	first = first_sent(tcp, false);
	call->conversation = (__u64)sock->__sk_common.skc_num << 32 | first;
	call->flags |= reads ? CHUNK_FROM_SERVER : 0;
	call->replied = reads ? 0 : tcp->copied_seq - first_received(tcp);
	return reads ? first_received(tcp) : first;
}

static __always_inline bool has_local_peer(const struct sock_common *sock)
{
	const __u32 *peer = sock->skc_v6_daddr.in6_u.u6_addr32;
	const __u32 *own = sock->skc_v6_rcv_saddr.in6_u.u6_addr32;
	const __be32 address = sock->skc_daddr;

	if (address != NO_IPV4_ADDRESS)
		return (__u8)address == 127 || address == sock->skc_rcv_saddr;
	return peer[0] == own[0] && peer[1] == own[1] && peer[2] == own[2] && peer[3] == own[3];
}

SEC(HOOK_SECTION "/fentry/tcp_sendmsg_locked")
int BPF_PROG(on_tcp_send, struct sock *sock, struct msghdr *message, __u64 size)
{
	const struct tcp_sock *tcp = bpf_skc_to_tcp_sock(sock);
	struct call call = { .size = size, .flags = CHUNK_FIRST, .transport = CHUNK_TCP };

	if (!tcp || !call.size)
		return 0;
	call.offset = tcp->write_seq - describe_tcp(&call, sock, tcp, false);
	find_buffers(&call, &message->msg_iter, 0);
	put_call(&call);
	return 0;
}

/* The FIN takes a sequence number, and is no byte. */
static __always_inline bool took_fin(const struct sock *sock, const struct tcp_sock *tcp)
{
	return (sock->__sk_common.skc_flags >> bpf_core_enum_value(enum sock_flags, SOCK_DONE) &
		1) &&
	       tcp->copied_seq == tcp->rcv_nxt && !sock->sk_receive_queue.qlen;
}

SEC(HOOK_SECTION "/fexit/tcp_recvmsg_locked")
int BPF_PROG(on_tcp_read, struct sock *sock, struct msghdr *message, __u64 room, int flags)
{
	const struct tcp_sock *tcp;
	int size;

	if (!settings.local_reads && has_local_peer(&sock->__sk_common))
		return 0;
	size = result_of(ctx);
	tcp = bpf_skc_to_tcp_sock(sock);
	if (tcp && size > 0 && !(flags & TAKES_NO_BYTES)) {
		struct call call = { .size = size,
				     .flags = CHUNK_FIRST | CHUNK_RECEIVED,
				     .transport = CHUNK_TCP };

		call.offset = tcp->copied_seq - took_fin(sock, tcp) - size -
			      describe_tcp(&call, sock, tcp, true);
		find_buffers(&call, &message->msg_iter, size);
		put_call(&call);
	}
	return 0;
}

static __always_inline int address_users(const struct unix_sock *sock)
{
	return sock->addr ? sock->addr->refcnt.refs.counter : 0;
}

/*
 * Names the conversation after the client's inode. An accepted socket shares its listener's address,
 * which tells it from its client. Returns false for a socket pair.
 */
static __always_inline bool describe_unix(struct call *call, const struct socket *socket)
{
	const struct unix_sock *own = bpf_skc_to_unix_sock(socket->sk);
	const struct unix_sock *peer = own && own->peer ? bpf_skc_to_unix_sock(own->peer) : 0;
	bool is_server;

	if (!peer || address_users(own) == address_users(peer))
		return false;
	is_server = address_users(own) > address_users(peer);
	if (is_server)
		call->conversation = own->peer->sk_socket->file->f_inode->i_ino;
	else
		call->conversation = socket->file->f_inode->i_ino;
	call->transport = CHUNK_UNIX;
	if (is_server != !!(call->flags & CHUNK_RECEIVED))
		call->flags |= CHUNK_FROM_SERVER;
	return call->conversation;
}

SEC(HOOK_SECTION "/fentry/unix_stream_sendmsg")
int BPF_PROG(on_unix_send, struct socket *socket, struct msghdr *message, __u64 size)
{
	struct call call = { .size = size, .flags = CHUNK_FIRST };

	if (call.size && describe_unix(&call, socket)) {
		find_buffers(&call, &message->msg_iter, 0);
		put_call(&call);
	}
	return 0;
}

/* No sequence number shows how much a unix socket has taken. */
SEC(HOOK_SECTION "/fexit/unix_stream_sendmsg")
int BPF_PROG(on_unix_sent, struct socket *socket, struct msghdr *message, __u64 size, int sent)
{
	struct call call = { .size = sent > 0 ? sent : 0, .flags = CHUNK_SHORT };

	if (call.size != size && describe_unix(&call, socket))
		put_notice(&call);
	return 0;
}

SEC(HOOK_SECTION "/fexit/unix_stream_recvmsg")
int BPF_PROG(on_unix_read, struct socket *socket, struct msghdr *message, __u64 room, int flags,
	     int size)
{
	struct call call = { .size = size, .flags = CHUNK_FIRST | CHUNK_RECEIVED };

	if (size > 0 && !(flags & TAKES_NO_BYTES) && describe_unix(&call, socket)) {
		find_buffers(&call, &message->msg_iter, size);
		put_call(&call);
	}
	return 0;
}

static __always_inline int put_datagram(const struct msghdr *message, int size, __u8 flags)
{
	struct call call = { .size = size, .flags = CHUNK_FIRST | flags, .transport = CHUNK_UDP };

	if (size <= DNS_HEADER)
		return 0;
	find_buffers(&call, &message->msg_iter, flags & CHUNK_RECEIVED ? size : 0);
	return put_long_call(&call);
}

/* An IPv6 socket comes here too, after udpv6_sendmsg(), when it sends to an IPv4 address. */
SEC(HOOK_SECTION "/fentry/udp_sendmsg")
int BPF_PROG(on_udp_send, struct sock *sock, struct msghdr *message, __u64 size)
{
	return sock->__sk_common.skc_family == AF_INET ? put_datagram(message, size, 0) : 0;
}

SEC(HOOK_SECTION "/fentry/udpv6_sendmsg")
int BPF_PROG(on_udp6_send, struct sock *sock, struct msghdr *message, __u64 size)
{
	return put_datagram(message, size, 0);
}

SEC(HOOK_SECTION "/fexit/udp_recvmsg")
int BPF_PROG(on_udp_read, struct sock *sock, struct msghdr *message, __u64 room, int flags)
{
	return flags & TAKES_NO_BYTES ? 0 : put_datagram(message, result_of(ctx), CHUNK_RECEIVED);
}

SEC(HOOK_SECTION "/fexit/udpv6_recvmsg")
int BPF_PROG(on_udp6_read, struct sock *sock, struct msghdr *message, __u64 room, int flags)
{
	return flags & TAKES_NO_BYTES ? 0 : put_datagram(message, result_of(ctx), CHUNK_RECEIVED);
}
