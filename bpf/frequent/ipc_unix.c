// SPDX-License-Identifier: MIT
/*
 * Unix sockets. A buffer goes from its sender to its receiver as it is, so a position is a buffer
 * and an offset in it. Sockets are given by their addresses.
 */
#include "bpf/frequent/ipc.h"
#include "bpf/frequent/watch.h"

#define READ_PEEKS 0x2
/* Of sun_path in struct sockaddr_un. */
#define PATH_OFFSET 2

struct upid___ipc {
	int nr;
} KERNEL_TYPE;

struct pid___ipc {
	struct upid___ipc numbers[1];
} KERNEL_TYPE;

struct unix_address___ipc {
	struct {
		struct {
			int counter;
		} refs;
	} refcnt;
	int len;
} KERNEL_TYPE;

struct sockaddr_un___ipc {
	char sun_path[108];
} KERNEL_TYPE;

struct unix_address___name {
	struct sockaddr_un___ipc name[1];
} KERNEL_TYPE;

struct unix_sock___ipc {
	struct unix_address___ipc *addr;
	struct sock___ipc *peer;
} KERNEL_TYPE;

struct unix_skb_parms___ipc {
	__u32 consumed;
} KERNEL_TYPE;

struct msghdr___ipc {
	struct iov_iter___ipc msg_iter;
} KERNEL_TYPE;

struct unix_stream_read_state___ipc {
	struct socket___ipc *socket;
	struct msghdr___ipc *msg;
	__u64 size;
	int flags;
} KERNEL_TYPE;

/* A send or a read, as its hook found it. */
struct unix_move {
	__u64 own, peer;
	__u64 buffer;
	__u32 offset, bytes;
	__u32 inode; /* of its own socket: tells that from an earlier one at its address */
	__u16 flags;
	__u16 type; /* enum ipc_socket_type */
	bool has_more; /* another piece of the send is to follow */
};

static __always_inline __u64 peer_of(__u64 socket)
{
	return (__u64)BPF_CORE_READ((struct unix_sock___ipc *)socket, peer);
}

static __always_inline const struct unix_address___ipc *bound_address(__u64 socket)
{
	return BPF_CORE_READ((struct unix_sock___ipc *)socket, addr);
}

static __always_inline struct channel_key unix_key(__u64 one, __u64 other)
{
	return (struct channel_key){ one < other ? one : other, one < other ? other : one };
}

/* An accepted socket shares its listener's address. */
static __always_inline int address_users(__u64 socket)
{
	return BPF_CORE_READ(bound_address(socket), refcnt.refs.counter);
}

static __always_inline void guess_owner(struct etap_channel_end *end, __u64 peer)
{
	end->owner = BPF_CORE_READ((struct sock___ipc *)peer, sk_peer_pid, numbers[0].nr);
	end->flags |= end->owner ? ETAP_END_OWNER_GUESSED : 0;
}

struct abstract_path {
	char *path;
};

static long show_nul(__u32 index, struct abstract_path *abstract)
{
	char *letter = abstract->path + index % sizeof(((struct etap_channel_name *)0)->path);

	*letter = *letter ?: '@';
	return 0;
}

__noinline int unix_copy_path(struct etap_channel_name *about, __u64 socket)
{
	const struct unix_address___ipc *address = bound_address(socket);
	const char *path = ((const struct unix_address___name *)address)->name[0].sun_path;
	__u64 length = (__u32)(BPF_CORE_READ(address, len) - PATH_OFFSET);

	if (!about || bpf_probe_read_kernel_str(about->path, sizeof(about->path), path) != 1)
		return 0;
	barrier_var(length);
	if (length > sizeof(about->path) - 1)
		length = sizeof(about->path) - 1;
	bpf_probe_read_kernel(about->path, length, path);
	bpf_loop(length, show_nul, &(struct abstract_path){ about->path }, 0);
	return 0;
}

/* Between datagram sockets, the first to send is the client. */
__noinline int unix_add_channel(__u64 sender, __u64 receiver, __u32 type)
{
	struct etap_channel_name about = { .type = ETAP_CHANNEL_UNIX_DGRAM };
	const struct channel_key key = unix_key(sender, receiver);
	__u64 server = receiver;

	if (type != SOCKET_DGRAM) {
		about.type = type == SOCKET_STREAM ? ETAP_CHANNEL_UNIX_STREAM :
						     ETAP_CHANNEL_UNIX_SEQPACKET;
		if (address_users(sender) > address_users(receiver))
			server = sender;
		guess_owner(&about.ends[0], key.second);
		guess_owner(&about.ends[1], key.first);
	}
	if (bound_address(server)) {
		about.ends[0].flags |= server == key.first ? ETAP_END_ACCEPTED : ETAP_END_CONNECTED;
		about.ends[1].flags |= server == key.first ? ETAP_END_CONNECTED : ETAP_END_ACCEPTED;
		unix_copy_path(&about, server);
	}
	return channel_add(&key, &about);
}

static __always_inline struct channel *unix_channel(const struct unix_move *move, __u32 end,
						    const bool sends)
{
	const struct channel_key key = unix_key(move->own, move->peer);
	struct channel *channel = channel_find(&key);

	if (likely(channel && (channel->users[end] == move->inode || !channel->users[end])))
		return channel;
	if (channel)
		channel_remove(&key);
	if (sends)
		unix_add_channel(move->own, move->peer, move->type);
	else
		unix_add_channel(move->peer, move->own, move->type);
	channel = channel_find(&key);
	if (!channel)
		channel_untracked();
	return channel;
}

static __always_inline bool is_answerable(__u64 sender, __u64 receiver)
{
	return bound_address(sender) || peer_of(receiver) == sender;
}

/* Scrambled one to one, so two buffers have one number only if they lie a multiple of 256 GiB apart. */
static __always_inline __u64 position_in(__u64 buffer, __u32 offset)
{
	const __u64 key = secret();
	__u32 number = (__u32)(buffer >> 6) * (__u32)key;

	number = (number ^ number >> 16) * ((__u32)(key >> 32) | 1);
	return (__u64)number << 32 | offset;
}

/* Fills in a move's record, and gives its channel or NULL. */
static __always_inline struct channel *place_move(const struct unix_move *move, const bool sends,
						  struct etap_ev_position *position)
{
	const __u32 end = move->own > move->peer;
	struct channel *channel = unix_channel(move, end, sends);

	*position = (struct etap_ev_position){
		.channel = channel ? channel->id : 0,
		.position = position_in(move->buffer, move->offset),
		.bytes = move->bytes,
		.flags = move->flags | ETAP_POSITION_IN_BUFFER | position_end(end),
	};
	if (channel)
		channel_use(channel, end, move->inode);
	return channel;
}

__noinline int unix_sent(const struct unix_move *move)
{
	const struct sock___ipc *receiver;
	struct etap_ev_position send;
	struct ipc_call *call = 0;
	struct channel *channel;
	__u64 now;

	if (!move || !channels_are_followed())
		return 0;
	receiver = (const void *)move->peer;
	channel = place_move(move, true, &send);
	if (move->type == SOCKET_STREAM)
		call = move->has_more ? call_of_thread() : call_if_any();
	if (call && send.channel && call->sending_channel == send.channel) {
		send.id = call->sending_id;
		send.flags |= ETAP_IPC_PART;
	}
	now = record_position(ETAP_EV_POSITION_SEND, &send);
	if (call) {
		call->sending_channel = move->has_more ? send.channel : 0;
		call->sending_id = send.id;
	}
	if (channel && is_watched() && !(send.flags & ETAP_IPC_ONEWAY))
		watch_send(channel, move->own > move->peer,
			   !BPF_CORE_READ(receiver, sk_receive_queue.qlen), now);
	return 0;
}

__noinline int unix_taken(const struct unix_move *move)
{
	struct etap_ev_position read;
	struct channel *channel;
	__u64 now;

	if (!move || !channels_are_followed())
		return 0;
	channel = place_move(move, false, &read);
	now = record_position(ETAP_EV_POSITION_READ, &read);
	if (channel && is_watched())
		watch_read(channel, move->own > move->peer, now);
	return 0;
}

/* Without a destructor, a buffer has no hold on its socket. */
static __always_inline bool is_unix_buffer(const struct sk_buff___ipc *buffer)
{
	return buffer->sk->__sk_common.skc_family == FAMILY_UNIX && buffer->destructor;
}

/* A socket of the kernel's own has no file. */
static __always_inline struct unix_move move_of(const struct sock___ipc *own,
						const struct sk_buff___ipc *buffer)
{
	return (struct unix_move){ .own = address_of(own),
				   .buffer = address_of(buffer),
				   .inode = (__u32)own->sk_socket->file->f_inode->i_ino ?: 1,
				   .type = own->sk_type };
}

/*
 * From Linux 6.17 a stream queues its buffers without a call that could be hooked, so a send is
 * recorded once its buffer is filled. The kernel then refuses it if the peer has gone.
 */
static __always_inline int stream_filled(const struct sk_buff___ipc *buffer, __u32 offset,
					 __u32 bytes, bool has_more)
{
	const struct sock___ipc *sender = buffer->sk;
	struct unix_move move;

	if (!is_unix_buffer(buffer) || sender->sk_type != SOCKET_STREAM ||
	    (sender->sk_shutdown & SHUT_FOR_SENDING))
		return 0;
	move = move_of(sender, buffer);
	move.peer = peer_of(move.own);
	move.offset = offset;
	move.bytes = bytes;
	move.has_more = has_more;
	return move.peer ? unix_sent(&move) : 0;
}

/* A call that ended early has left its message open. */
CHANNEL_HOOK(on_unix_send_begins, "fentry/unix_stream_sendmsg")
{
	struct ipc_call *call = call_if_any();

	if (call)
		call->sending_channel = 0;
	return 0;
}

CHANNEL_HOOK(on_unix_filled, "fexit/skb_copy_datagram_from_iter", struct sk_buff___ipc *buffer,
	     int offset, struct iov_iter___ipc *rest, int bytes, int error)
{
	return error ? 0 : stream_filled(buffer, 0, bytes, rest->count);
}

/* Its last arguments differ between kernels. */
OPTIONAL_CHANNEL_HOOK(on_unix_spliced_in, "fexit/skb_splice_from_iter",
		      struct sk_buff___ipc *buffer, struct iov_iter___ipc *rest)
{
	__s64 bytes = 0;

	bpf_get_func_ret(ctx, (__u64 *)&bytes);
	return bytes > 0 ? stream_filled(buffer, 0, bytes, rest->count) : 0;
}

/* Until Linux 6.5, sendfile() added each page to the buffer that was queued last, whoever sent that. */
OPTIONAL_CHANNEL_HOOK(on_unix_page, "fexit/!skb_splice_from_iter,skb_append_pagefrags",
		      struct sk_buff___ipc *buffer, void *page, int offset, __u64 bytes)
{
	struct ipc_call *call = call_if_any();
	__u64 error = 0;

	if (call)
		call->sending_channel = 0;
	bpf_get_func_ret(ctx, &error);
	return (int)error ? 0 : stream_filled(buffer, buffer->len, bytes, false);
}

/* Every list of buffers comes here, and BPF can move a unix socket's buffer to any. */
CHANNEL_HOOK(on_unix_datagram, "fentry/skb_queue_tail", struct sk_buff_head___ipc *queue,
	     struct sk_buff___ipc *buffer)
{
	const struct sock___ipc *sender = buffer->sk, *receiver;
	struct unix_move move;

	if (!is_unix_buffer(buffer) || sender->sk_type == SOCKET_STREAM)
		return 0;
	move = move_of(sender, buffer);
	move.peer = address_of(queue) - bpf_core_field_offset(struct sock___ipc, sk_receive_queue);
	receiver = (const void *)move.peer;
	if (BPF_CORE_READ(receiver, sk_prot_creator) != BPF_CORE_READ(sender, sk_prot_creator))
		return 0;
	move.bytes = buffer->len;
	if (move.type == SOCKET_DGRAM && !is_answerable(move.own, move.peer))
		move.flags = ETAP_IPC_ONEWAY;
	return unix_sent(&move);
}

static __always_inline int stream_taken(const struct sk_buff___ipc *buffer,
					const struct unix_stream_read_state___ipc *read,
					__u32 bytes, bool is_first)
{
	const struct unix_skb_parms___ipc *control = (const void *)buffer->cb;
	struct unix_move move = move_of(read->socket->sk, buffer);

	move.peer = address_of(buffer->sk);
	move.offset = control->consumed;
	move.bytes = bytes;
	move.flags = is_first ? 0 : ETAP_IPC_SAME_READ;
	return is_unix_buffer(buffer) ? unix_taken(&move) : 0;
}

CHANNEL_HOOK(on_unix_copy, "fentry/unix_stream_read_actor", struct sk_buff___ipc *buffer, int skip,
	     int bytes, struct unix_stream_read_state___ipc *read)
{
	if (read->flags & READ_PEEKS)
		return 0;
	return stream_taken(buffer, read, bytes, read->msg->msg_iter.count >= read->size);
}

CHANNEL_HOOK(on_unix_splice_begins, "fentry/unix_stream_splice_read")
{
	struct ipc_call *call = call_if_any();

	if (call)
		call->has_spliced = false;
	return 0;
}

CHANNEL_HOOK(on_unix_spliced_out, "fexit/unix_stream_splice_actor", struct sk_buff___ipc *buffer,
	     int skip, int asked, struct unix_stream_read_state___ipc *read, int bytes)
{
	struct ipc_call *call = call_of_thread();
	const bool is_first = !call || !call->has_spliced;

	if (bytes <= 0)
		return 0;
	if (call)
		call->has_spliced = true;
	return stream_taken(buffer, read, bytes, is_first);
}

CHANNEL_HOOK(on_unix_datagram_asked, "fentry/__unix_dgram_recvmsg", struct sock___ipc *sock,
	     void *message, __u64 room)
{
	struct ipc_call *call = call_of_thread();

	if (call) {
		call->datagram_socket = address_of(sock);
		call->datagram_room = room >> 32 ? ~0U : room;
	}
	return 0;
}

/* A read of a datagram ends here, still under the socket's mutex. A peek leaves it in the queue. */
CHANNEL_HOOK(on_unix_datagram_taken, "fentry/skb_free_datagram", struct sock___ipc *sock,
	     struct sk_buff___ipc *buffer)
{
	const struct ipc_call *call;
	struct unix_move move;

	/* accept() frees the buffer that brought its connection in the same way. */
	if (sock->__sk_common.skc_family != FAMILY_UNIX ||
	    sock->__sk_common.skc_state == SOCKET_LISTEN || !is_unix_buffer(buffer) || buffer->next)
		return 0;
	call = call_if_any();
	move = move_of(sock, buffer);
	move.peer = address_of(buffer->sk);
	move.bytes = buffer->len;
	/* A read that began before the capture counts as taking the whole datagram. */
	if (call && call->datagram_socket == move.own && call->datagram_room < move.bytes)
		move.bytes = call->datagram_room;
	move.flags = ETAP_POSITION_WHOLE;
	if (move.type == SOCKET_DGRAM && !is_answerable(move.peer, move.own))
		move.flags |= ETAP_IPC_ONEWAY;
	return unix_taken(&move);
}

CHANNEL_HOOK(on_unix_release, "fentry/unix_release_sock", struct sock___ipc *sock)
{
	const __u64 own = address_of(sock), peer = peer_of(own);
	const struct channel_key key = unix_key(own, peer);
	struct channel *channel = sock->sk_type == SOCKET_DGRAM ? 0 : channel_find(&key);
	struct etap_ev_socket record = { .change = ETAP_SOCKET_CLOSE, .end = own > peer };
	__u64 flags_of_peer;

	if (!channel)
		return 0;
	record.channel = channel->id;
	if (wanted(ETAP_EV_IPC_SOCKET))
		ring_emit(ETAP_EV_IPC_SOCKET, &record, sizeof(record));
	if (is_watched())
		timer_step(&channel->timer, ETAP_WATCH_CLOSE, now_ns());
	flags_of_peer = BPF_CORE_READ((struct sock___ipc *)peer, __sk_common.skc_flags);
	if (__sync_fetch_and_add(&channel->closed_ends, 1) ||
	    SOCKET_HAS_FLAG(flags_of_peer, SOCK_DEAD))
		channel_remove(&key);
	return 0;
}
