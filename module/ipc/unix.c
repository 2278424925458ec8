// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Unix sockets. A buffer goes from its sender to its receiver as it is, so a position is a
 * buffer and an offset in it, and for the kernel's own pairing the buffer can bear a tag.
 */
#include <asm/syscall.h>
#include <linux/fs.h>
#include <linux/pipe_fs_i.h>
#include <linux/random.h>
#include <linux/splice.h>
#include <linux/uaccess.h>
#include <linux/uio.h>
#include <net/af_unix.h>

#include "carry.h"
#include "compat/unix.h"
#include "parts.h"
#include "position.h"

/* Before 6.5, sendfile() appends to the buffer that was queued last, whoever sent that. */
#define MAX_TAGS_PER_BUFFER 128

static u32 buffer_secret[2] __read_mostly;

/* Scrambled one to one, so two buffers have one number only if they lie a multiple of 256 GiB apart. */
static __always_inline u64 position_in(const struct sk_buff *skb, u32 offset)
{
	u32 number = (u32)((unsigned long)skb >> 6) * buffer_secret[0];

	number = (number ^ number >> 16) * buffer_secret[1];
	return (u64)number << 32 | offset;
}

static int choose_secret(void)
{
	buffer_secret[0] = get_random_u32() | 1;
	buffer_secret[1] = get_random_u32() | 1;
	return 0;
}

/* Without the hook on a buffer's end, a tag could outlive it. */
static bool uses_tags(void)
{
	return READ_ONCE(etap_pairing) && READ_ONCE(etap_unix_pairing_hooks.attached);
}

static u8 end_of(const struct sock *sk, const struct sock *peer)
{
	return sk > peer;
}

static struct etap_channel_key key_of(const struct sock *sk, const struct sock *peer)
{
	return (struct etap_channel_key){ .first = (unsigned long)min(sk, peer),
					  .second = (unsigned long)max(sk, peer),
					  .part = ETAP_IPC_UNIX };
}

static const struct unix_address *address_of(const struct sock *sk)
{
	/* Pairs with the release in binding; an address stays until its socket is freed. */
	return smp_load_acquire(&unix_sk((struct sock *)sk)->addr);
}

static u32 inode_of(const struct sock *sk)
{
	struct socket *socket = READ_ONCE(sk->sk_socket);

	return socket ? SOCK_INODE(socket)->i_ino : 0;
}

/* An accepted socket shares its listener's address. */
static int address_users(const struct sock *sk)
{
	const struct unix_address *address = address_of(sk);

	return address ? (int)refcount_read(&address->refcnt) : 0;
}

static void copy_path(const struct unix_address *address, struct etap_channel_name *about)
{
	const int length = address->len - (int)offsetof(struct sockaddr_un, sun_path);
	const char *path = address->name->sun_path;
	int i;

	for (i = 0; i < length && i < (int)sizeof(about->path) - 1 && (path[i] || !path[0]); i++)
		about->path[i] = path[i] ?: '@';
}

static void guess_owner(const struct sock *peer, struct etap_channel_end *end)
{
	/* A struct pid is freed only after a grace period. */
	end->owner = pid_nr(READ_ONCE(peer->sk_peer_pid));
	if (end->owner)
		end->flags |= ETAP_END_OWNER_GUESSED;
}

static noinline struct etap_channel *add(const struct sock *sender, const struct sock *receiver)
{
	struct etap_channel_name about = { .type = ETAP_CHANNEL_UNIX_DGRAM };
	const struct sock *client = sender, *server = receiver;

	if (sender->sk_type != SOCK_DGRAM) {
		about.type = sender->sk_type == SOCK_STREAM ? ETAP_CHANNEL_UNIX_STREAM :
							      ETAP_CHANNEL_UNIX_SEQPACKET;
		if (address_users(sender) > address_users(receiver))
			swap(client, server);
		guess_owner(client, &about.ends[end_of(server, client)]);
		guess_owner(server, &about.ends[end_of(client, server)]);
	}
	if (address_of(server)) {
		about.ends[end_of(client, server)].flags |= ETAP_END_CONNECTED;
		about.ends[end_of(server, client)].flags |= ETAP_END_ACCEPTED;
		copy_path(address_of(server), &about);
	}
	return etap_channel_add(key_of(sender, receiver), &about);
}

/* Sets what it sees first: a socket has no inode before accept() or after close(). */
static bool same_socket(struct etap_channel *channel, const struct sock *sk, u8 end)
{
	const u32 inode = inode_of(sk), known = READ_ONCE(channel->inodes[end]);

	if (!known)
		WRITE_ONCE(channel->inodes[end], inode);
	return !known || !inode || known == inode;
}

static struct etap_channel *find_or_add(const struct sock *sender, const struct sock *receiver)
{
	struct etap_channel *channel = etap_channel_find(key_of(sender, receiver));

	if (channel && same_socket(channel, sender, end_of(sender, receiver)) &&
	    same_socket(channel, receiver, end_of(receiver, sender)))
		return channel;
	if (channel)
		etap_channel_remove(channel);
	channel = add(sender, receiver);
	if (channel) {
		same_socket(channel, sender, end_of(sender, receiver));
		same_socket(channel, receiver, end_of(receiver, sender));
	}
	return channel;
}

static bool is_unix(const struct sk_buff *skb)
{
	/* Without a destructor, a buffer has no hold on its socket. */
	return skb->destructor && skb->sk && skb->sk->sk_family == AF_UNIX;
}

static u16 flags_of(const struct sock *sender, const struct sock *receiver)
{
	const bool answerable = sender->sk_type != SOCK_DGRAM || address_of(sender) ||
				READ_ONCE(unix_sk((struct sock *)receiver)->peer) == sender;

	return answerable ? 0 : ETAP_IPC_ONEWAY;
}

static __always_inline void watch_send(struct etap_channel *channel, const struct sock *sender,
				       const struct sock *receiver)
{
	if (etap_is_watched() && !flags_of(sender, receiver))
		etap_watch_send(channel, end_of(sender, receiver),
				skb_queue_empty_lockless(&receiver->sk_receive_queue));
}

static void send(struct etap_message *message, const struct sk_buff *skb, u32 offset,
		 const struct sock *receiver)
{
	message->actor = etap_actor();
	message->channel = find_or_add(skb->sk, receiver);
	message->socket = skb->sk;
	message->end = end_of(skb->sk, receiver);
	message->note.flags = flags_of(skb->sk, receiver);
	message->position = position_in(skb, offset);
	message->place = ETAP_POSITION_IN_BUFFER;
	if (skb->sk->sk_type != SOCK_STREAM)
		etap_send_begins(message->actor);
	etap_message_send_tagged(message, uses_tags() ? skb : NULL, offset, (unsigned long)skb->sk);
	watch_send(message->channel, skb->sk, receiver);
}

/* While both its sockets are open, their addresses alone tell which a stream's channel is. */
static __always_inline struct etap_channel *stream_between(const struct sock *sender,
							   const struct sock *receiver)
{
	struct etap_channel *channel;

	if (unlikely(sender->sk_type != SOCK_STREAM))
		return NULL;
	channel = etap_channel_find(key_of(sender, receiver));
	/* A flow of datagrams outlives its sockets, whose addresses these may have got. */
	if (unlikely(!channel || channel->about.type != ETAP_CHANNEL_UNIX_STREAM))
		return NULL;
	return likely(!channel->closed) ? channel : NULL;
}

/* Every list of buffers comes by the hook, and BPF can move a unix socket's buffer to any. */
static bool is_peer_queue(const struct sk_buff *skb, const struct sk_buff_head *queue)
{
	const struct sock *receiver = container_of(queue, struct sock, sk_receive_queue);
	struct proto *protocol;

	if (receiver == READ_ONCE(unix_sk(skb->sk)->peer))
		return true;
	return !copy_from_kernel_nofault(&protocol, &receiver->sk_prot_creator, sizeof(protocol)) &&
	       protocol == skb->sk->sk_prot_creator;
}

static noinline void send_queued(const struct sk_buff *skb, const struct sk_buff_head *queue)
{
	struct etap_message message = { .bytes = skb->len, .copy = etap_copy_skb, .source = skb };

	if (is_peer_queue(skb, queue))
		send(&message, skb, 0, container_of(queue, struct sock, sk_receive_queue));
}

ETAP_DEFINE_ENTRY(on_queue)
{
	const struct sk_buff_head *queue = (void *)etap_arg(regs, 0);
	const struct sock *receiver = container_of(queue, struct sock, sk_receive_queue);
	const struct sk_buff *skb = (void *)etap_arg(regs, 1);
	struct etap_channel *channel;

	if (!is_unix(skb))
		return;
	channel = stream_between(skb->sk, receiver);
	if (unlikely(!channel ||
		     !etap_send_quickly(channel, end_of(skb->sk, receiver), position_in(skb, 0),
					skb->len, 0, ETAP_POSITION_IN_BUFFER)))
		send_queued(skb, queue);
	else
		watch_send(channel, skb->sk, receiver);
}

/* State from an earlier epoch is cleared before its next use, so these two can leave it. */
ETAP_DEFINE_ENTRY(on_sendmsg)
{
	etap_send_begins(etap_actor_if_current());
}

ETAP_DEFINE_ENTRY(on_stream_read)
{
	etap_read_begins(etap_actor_if_current());
}

/* Where the stream's own queueing cannot be hooked, a send is recorded while its buffer is filled. */
static void send_unqueued(struct etap_message *message, const struct sk_buff *skb, u32 offset,
			  const struct sock *receiver)
{
	send(message, skb, offset, receiver);
	if (ETAP_UNIX_QUEUES_INLINE && message->actor && !(current->flags & PF_KTHREAD)) {
		message->actor->unix_send_is_part = message->note.flags & ETAP_IPC_PART;
		message->actor->unix_send.object = skb;
		message->actor->unix_send.flags = syscall_get_nr(current, task_pt_regs(current));
	}
}

static bool copy_from_sender(const struct etap_message *message, void *to, u32 bytes)
{
	struct iov_iter rest = *(const struct iov_iter *)message->source;
	size_t copied;

	pagefault_disable();
	copied = copy_from_iter(to, bytes, &rest);
	pagefault_enable();
	return copied == bytes;
}

ETAP_DEFINE_ENTRY(on_fill)
{
	const struct sk_buff *skb = (void *)etap_arg(regs, 0);
	const bool is_stream = is_unix(skb) && skb->sk->sk_type == SOCK_STREAM;
	const struct sock *receiver = is_stream ? READ_ONCE(unix_sk(skb->sk)->peer) : NULL;

	if (receiver) {
		struct etap_message message = { .bytes = skb->len,
						.copy = copy_from_sender,
						.source = (void *)etap_arg(regs, 2) };

		send_unqueued(&message, skb, 0, receiver);
	}
}

static bool copy_from_page(const struct etap_message *message, void *to, u32 bytes)
{
	return !copy_from_kernel_nofault(to, message->source, bytes);
}

ETAP_DEFINE_ENTRY(on_append)
{
	struct sk_buff *skb = (void *)etap_arg(regs, 0);
	struct page *page = (void *)etap_arg(regs, 1);
	const int offset = (int)etap_arg(regs, 2);
	const int frags = skb_shinfo(skb)->nr_frags;
	struct etap_message message = { .bytes = etap_arg(regs, 3), .copy = copy_from_page };
	const struct sock *receiver = is_unix(skb) ? READ_ONCE(unix_sk(skb->sk)->peer) : NULL;
	const size_t room = ETAP_UNIX_QUEUES_INLINE ? etap_arg(regs, 4) : MAX_SKB_FRAGS;
	u32 filled;

	/* If the page does not fit, the caller tries again with a new buffer. */
	if (!receiver || (frags >= (int)room && !skb_can_coalesce(skb, frags, page, offset)))
		return;
	/* Newer kernels set the buffer's length only after its last page. */
	filled = skb_pagelen(skb);
	/* A reader follows a buffer's tags from the first, so bytes from before the capture get one. */
	if (filled && uses_tags() && !etap_tag_get(skb, 0, NULL, false))
		etap_tag_put(
			skb, 0,
			&(struct etap_tag){ .guard = (unsigned long)skb->sk, .bytes = filled });
	message.source = page_address(page) + offset;
	/* With sendpage, each page is a call of its own. */
	if (!ETAP_UNIX_QUEUES_INLINE)
		etap_send_begins(etap_actor());
	send_unqueued(&message, skb, filled, receiver);
}

static bool get_tag(const struct sk_buff *skb, u32 offset, struct etap_tag *tag, bool remove)
{
	return etap_tag_get(skb, offset, tag, remove) && tag->guard == (unsigned long)skb->sk &&
	       offset + tag->bytes <= skb->len;
}

/* Records a read's position. */
static void read_from(struct etap_message *read, const struct sk_buff *skb,
		      const struct sock *receiver)
{
	unsigned long flags;

	read->place |= ETAP_POSITION_IN_BUFFER;
	read->channel = find_or_add(skb->sk, receiver);
	read->end = end_of(receiver, skb->sk);
	read->note.flags = flags_of(skb->sk, receiver);
	flags = etap_channel_lock(read->channel);
	etap_message_read(read);
	etap_channel_unlock(read->channel, flags);
	if (etap_is_watched())
		etap_watch_read(read->channel, read->end);
}

/* The kernel's own pairing: this many of a read's bytes have this tag, or none. */
static void receive_piece(const struct etap_message *read, const struct etap_tag *tag, u32 bytes)
{
	struct etap_message piece = *read;

	piece.bytes = bytes;
	etap_message_receive_tagged(&piece, tag && tag->note.id ? tag : NULL);
}

static noinline void receive_stream(const struct sk_buff *skb, const struct sock *receiver,
				    u32 bytes)
{
	u32 position = etap_unix_consumed(skb), start = 0;
	struct etap_message read = { .actor = etap_actor(),
				     .position = position_in(skb, position),
				     .bytes = bytes };
	struct etap_tag tag;
	int i;

	if (!read.actor)
		return;
	read_from(&read, skb, receiver);
	if (!read.paired)
		return;
	for (i = 0; bytes && i < MAX_TAGS_PER_BUFFER && get_tag(skb, start, &tag, false); i++) {
		const u32 end = start + tag.bytes;

		if (position < end) {
			const u32 taken = min(bytes, end - position);

			if (position > start)
				tag.note.flags |= ETAP_IPC_PART;
			receive_piece(&read, &tag, taken);
			position += taken;
			bytes -= taken;
		}
		start = end;
	}
	if (bytes)
		receive_piece(&read, NULL, bytes);
}

static __always_inline bool read_quickly(const struct sk_buff *skb, const struct sock *receiver,
					 u32 bytes)
{
	struct etap_channel *channel = stream_between(skb->sk, receiver);
	struct etap_actor *actor = etap_actor_if_current();

	if (!channel || !actor || actor->reading ||
	    !etap_read_quickly(channel, end_of(receiver, skb->sk),
			       position_in(skb, etap_unix_consumed(skb)), bytes,
			       ETAP_POSITION_IN_BUFFER))
		return false;
	actor->reading = true;
	return true;
}

ETAP_DEFINE_ENTRY(on_stream_copy)
{
	const struct etap_unix_read_state *state = (void *)etap_arg(regs, 3);
	const struct sk_buff *skb = (void *)etap_arg(regs, 0);
	const u32 bytes = (u32)etap_arg(regs, 2);

	if (!(state->flags & MSG_PEEK) && is_unix(skb) &&
	    unlikely(!read_quickly(skb, state->socket->sk, bytes)))
		receive_stream(skb, state->socket->sk, bytes);
}

/* This hook sees only how much is asked for. The next one knows how much fits into the pipe. */
ETAP_DEFINE_ENTRY(on_stream_splice)
{
	const struct etap_unix_read_state *state = (void *)etap_arg(regs, 3);
	const struct sk_buff *skb = (void *)etap_arg(regs, 0);
	struct etap_actor *actor = etap_actor();

	if (!actor || !is_unix(skb))
		return;
	actor->unix_read.object = state->socket->sk;
	actor->spliced = skb;
}

ETAP_DEFINE_ENTRY(on_splice_to_pipe)
{
	const struct pipe_inode_info *pipe = (void *)etap_arg(regs, 0);
	const struct splice_pipe_desc *pages = (void *)etap_arg(regs, 1);
	struct etap_actor *actor = etap_actor();
	unsigned int used = pipe->head - pipe->tail;
	const struct sk_buff *skb;
	u32 bytes = 0;
	int i;

	if (!actor || !actor->spliced)
		return;
	skb = actor->spliced;
	actor->spliced = NULL;
	for (i = 0; pipe->readers && i < pages->nr_pages && used++ < pipe->max_usage; i++)
		bytes += pages->partial[i].len;
	if (bytes)
		receive_stream(skb, actor->unix_read.object, bytes);
}

/* A splice that found no page to give leaves its buffer behind, which the next must not use. */
ETAP_DEFINE_ENTRY(on_splice_call)
{
	struct etap_actor *actor = etap_actor();

	if (actor)
		actor->spliced = NULL;
}

ETAP_DEFINE_ENTRY(on_datagram_read)
{
	struct etap_actor *actor = etap_actor();

	if (!actor)
		return;
	actor->datagram_read.object = (void *)etap_arg(regs, 0);
	actor->datagram_read.room = min_t(size_t, etap_arg(regs, 2), U32_MAX);
}

static noinline void datagram_copied(const struct sock *receiver, const struct sk_buff *skb)
{
	struct etap_message message = { .actor = etap_actor(),
					.position = position_in(skb, 0),
					.bytes = skb->len,
					.place = ETAP_POSITION_WHOLE };
	struct etap_tag tag;

	if (!message.actor)
		return;
	/* A read that began before the capture counts as taking the whole datagram. */
	if (message.actor->datagram_read.object == receiver)
		message.bytes = min(message.bytes, message.actor->datagram_read.room);
	etap_read_begins(message.actor);
	read_from(&message, skb, receiver);
	if (message.paired)
		receive_piece(&message, get_tag(skb, 0, &tag, true) ? &tag : NULL, message.bytes);
}

/* A read of a datagram ends here, still under the socket's mutex. A peek leaves it in the queue. */
ETAP_DEFINE_ENTRY(on_datagram_done)
{
	const struct sock *receiver = (void *)etap_arg(regs, 0);
	const struct sk_buff *skb = (void *)etap_arg(regs, 1);

	/* accept() frees the buffer that brought its connection in the same way. */
	if (receiver->sk_family != AF_UNIX || READ_ONCE(receiver->sk_state) == TCP_LISTEN)
		return;
	if (is_unix(skb) && !READ_ONCE(skb->next))
		datagram_copied(receiver, skb);
}

/* A sender that frees its buffer before its call returns has failed to queue it. */
static void report_if_unsent(const struct sk_buff *skb)
{
	struct etap_actor *actor = etap_actor();

	if (!actor || actor->unix_send.object != skb)
		return;
	actor->unix_send.object = NULL;
	if (actor->unix_send.flags == syscall_get_nr(current, task_pt_regs(current)) &&
	    !etap_unix_consumed(skb) && !(current->flags & PF_EXITING) && actor->sending.id &&
	    !actor->unix_send_is_part && etap_wanted(ETAP_EV_IPC_UNSENT)) {
		const struct etap_ev_unsent record = { .id = actor->sending.id };

		etap_emit(ETAP_EV_IPC_UNSENT, &record, sizeof(record));
	}
}

ETAP_DEFINE_ENTRY(on_buffer_free)
{
	const struct sk_buff *skb = (void *)etap_arg(regs, 0);
	struct etap_tag tag;
	u32 start = 0;

	if (ETAP_UNIX_QUEUES_INLINE)
		report_if_unsent(skb);
	while (etap_tag_get(skb, start, &tag, true) && start + tag.bytes < skb->len)
		start += tag.bytes;
}

ETAP_DEFINE_ENTRY(on_connect)
{
	etap_carry_connect(((struct socket *)etap_arg(regs, 0))->sk);
}

ETAP_DEFINE_ENTRY(on_release)
{
	struct sock *sk = (void *)etap_arg(regs, 0);
	const struct sock *peer = READ_ONCE(unix_sk(sk)->peer);
	struct etap_channel *channel = peer ? etap_channel_find(key_of(sk, peer)) : NULL;

	etap_tag_get(sk, ETAP_TAG_CONNECT, NULL, true);
	if (!channel || sk->sk_type == SOCK_DGRAM)
		return;
	if (READ_ONCE(etap_status[ETAP_EV_IPC_SOCKET]) & ETAP_MONITORED) {
		const struct etap_ev_socket record = { .channel = channel->id,
						       .change = ETAP_SOCKET_CLOSE,
						       .end = end_of(sk, peer) };

		etap_emit(ETAP_EV_IPC_SOCKET, &record, sizeof(record));
	}
	if (etap_is_watched())
		etap_watch_close(channel);
	etap_channel_close(channel, end_of(sk, peer), sock_flag(peer, SOCK_DEAD));
}

static struct etap_hook release_hook = { ETAP_FUNCTION(on_release, "unix_release_sock(sock *)") };
static struct etap_hook free_hook = { ETAP_FUNCTION(on_buffer_free, "unix_wfree(sk_buff *)",
						    "unix_destruct_scm(sk_buff *)") };
static struct etap_hook stream_read_hook = { ETAP_FUNCTION(on_stream_read, "unix_stream_recvmsg()",
							   "unix_stream_splice_read()") };
static struct etap_hook copy_hook = { ETAP_FUNCTION(
	on_stream_copy, "unix_stream_read_actor(sk_buff *, _, int, unix_stream_read_state *)") };
static struct etap_hook to_pipe_hook = { ETAP_FUNCTION(
	on_splice_to_pipe, "splice_to_pipe(pipe_inode_info *, splice_pipe_desc *)") };
static struct etap_hook call_hook = { ETAP_FUNCTION(on_splice_call, "splice_file_to_pipe()",
						    "splice_direct_to_actor()") };
static struct etap_hook splice_hook = { ETAP_FUNCTION(
	on_stream_splice, "unix_stream_splice_actor(sk_buff *, _, _, unix_stream_read_state *)") };
static struct etap_hook datagram_read_hook = { ETAP_FUNCTION(
	on_datagram_read, "__unix_dgram_recvmsg(sock *, _, long)") };
static struct etap_hook datagram_done_hook = { ETAP_FUNCTION(
	on_datagram_done, "skb_free_datagram(sock *, sk_buff *)") };
static struct etap_hook connect_hook = { ETAP_FUNCTION(on_connect,
						       "unix_stream_connect(socket *)") };
static struct etap_hook sendmsg_hook = { ETAP_FUNCTION(on_sendmsg, "unix_stream_sendmsg()") };
static struct etap_hook queue_hook = { ETAP_FUNCTION(on_queue,
						     "skb_queue_tail(sk_buff_head *, sk_buff *)") };
static struct etap_hook append_hook = { ETAP_FUNCTION(
	on_append, ETAP_UNIX_QUEUES_INLINE ?
			   "skb_append_pagefrags(sk_buff *, page *, int, long, long)" :
			   "skb_append_pagefrags(sk_buff *, page *, int, long)") };
static struct etap_hook fill_hook = { ETAP_FUNCTION(
	on_fill, "skb_copy_datagram_from_iter(sk_buff *, _, iov_iter *)") };

static struct etap_hook unqueued_hooks = { .parts = ETAP_HOOKS(&free_hook, &fill_hook) };

struct etap_hook etap_unix_hooks = {
	.parts = ETAP_HOOKS(&release_hook, &stream_read_hook, &copy_hook, &call_hook, &to_pipe_hook,
			    &splice_hook, &datagram_read_hook, &datagram_done_hook, &sendmsg_hook,
			    &queue_hook, ETAP_UNIX_APPENDS_PAGES ? &append_hook : NULL,
			    ETAP_UNIX_QUEUES_INLINE ? &unqueued_hooks : NULL),
	.prepare = choose_secret,
	.verify = etap_test_unix,
	.optional = true,
};

/* Without the hooks above, nothing would take away the tag that a connect() leaves. */
static int require_unix_hooks(void)
{
	return etap_unix_hooks.attached ? 0 : -EOPNOTSUPP;
}

struct etap_hook etap_unix_pairing_hooks = {
	.parts = ETAP_HOOKS(&free_hook, &connect_hook),
	.prepare = require_unix_hooks,
	.optional = true,
};
