// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * TCP. Sequence numbers say which send each byte came from. A connection is known by the two
 * numbers that it began with, which are the same at both ends across namespaces and address
 * translation, and differ when its ports are used again. Every hook runs under the socket's lock.
 */
#include <net/ipv6.h>
#include <net/tcp.h>
#include <trace/events/tcp.h>

#include "carry.h"
#include "compat/skb.h"
#include "parts.h"

#define CLIENT 0
#define SERVER 1

static struct etap_channel_key key_of(u32 first, u32 second)
{
	return (struct etap_channel_key){ .first = first, .second = second, .part = ETAP_IPC_TCP };
}

/* bytes_acked counts the SYN at the end that connected, so there this is one too low. */
static u32 first_sent(const struct sock *sk)
{
	return tcp_sk(sk)->snd_una - (u32)tcp_sk(sk)->bytes_acked;
}

static u32 first_received(const struct sock *sk)
{
	return tcp_sk(sk)->rcv_nxt - (u32)tcp_sk(sk)->bytes_received;
}

/* An accepted socket inherits its listener's backlog. */
static bool looks_accepted(const struct sock *sk)
{
	return READ_ONCE(sk->sk_max_ack_backlog);
}

static struct etap_channel *find(const struct sock *sk, u8 *end)
{
	const u32 sent = first_sent(sk), received = first_received(sk);
	struct etap_channel *channel;

	*end = CLIENT;
	channel = looks_accepted(sk) ? NULL : etap_channel_find(key_of(sent + 1, received));
	if (channel)
		return channel;
	*end = SERVER;
	channel = etap_channel_find(key_of(received, sent));
	if (channel || looks_accepted(sk))
		return channel;
	/* After listen(0) a server takes itself for the client. Its true client puts that right. */
	channel = etap_channel_find(key_of(received + 1, sent + 1));
	if (channel && !(READ_ONCE(channel->present) & BIT(SERVER))) {
		const unsigned long flags = etap_channel_lock(channel);

		channel->about.ends[0].flags ^= ETAP_END_CONNECTED | ETAP_END_ACCEPTED;
		channel->about.ends[1].flags ^= ETAP_END_CONNECTED | ETAP_END_ACCEPTED;
		channel->named = false;
		etap_channel_set_local(channel, SERVER);
		etap_channel_unlock(channel, flags);
	}
	return channel;
}

static void describe(const struct sock *sk, struct etap_channel_end *self,
		     struct etap_channel_end *peer)
{
	const struct dst_entry *dst = rcu_dereference_raw(sk->sk_dst_cache);
	struct in6_addr here, there;

	ipv6_addr_set_v4mapped(inet_sk(sk)->inet_saddr, &here);
	ipv6_addr_set_v4mapped(sk->sk_daddr, &there);
#if IS_ENABLED(CONFIG_IPV6)
	if (sk->sk_family == AF_INET6) {
		here = inet6_sk(sk)->saddr;
		there = sk->sk_v6_daddr;
	}
#endif
	memcpy(self->address, &here, sizeof(here));
	memcpy(peer->address, &there, sizeof(there));
	self->port = ntohs(inet_sk(sk)->inet_sport);
	peer->port = ntohs(sk->sk_dport);
	if (!ipv6_addr_equal(&here, &there) && !(dst && (dst->dev->flags & IFF_LOOPBACK)))
		peer->flags |= ETAP_END_REMOTE;
}

static struct etap_channel *find_or_add(const struct sock *sk, u8 *end)
{
	struct etap_channel *channel = find(sk, end);

	if (unlikely(!channel)) {
		const u32 sent = first_sent(sk), received = first_received(sk);
		struct etap_channel_name about = {
			.type = ETAP_CHANNEL_TCP,
			.ends = { { .flags = ETAP_END_CONNECTED }, { .flags = ETAP_END_ACCEPTED } },
		};

		*end = looks_accepted(sk) ? SERVER : CLIENT;
		describe(sk, &about.ends[*end], &about.ends[!*end]);
		channel = etap_channel_add(*end == SERVER ? key_of(received, sent) :
							    key_of(sent + 1, received),
					   &about);
	}
	return channel;
}

static bool has_local_peer(const struct etap_channel *channel, u8 end)
{
	return !(channel->about.ends[!end].flags & ETAP_END_REMOTE);
}

/* Copies what the buffer has of the bytes from the sequence number in offset. Gives how many. */
static u32 copy_overlap(const struct etap_message *message, const struct sk_buff *skb, void *to,
			u32 bytes)
{
	const s32 at = (s32)(TCP_SKB_CB(skb)->seq - message->offset);
	const s32 from = max(at, 0), until = min(at + (s32)skb->len, (s32)bytes);

	if (from >= until || skb_copy_bits(skb, from - at, to + from, until - from))
		return 0;
	return until - from;
}

/* Either queue may be long, so each is walked from the end where the bytes are. */
static bool copy_from_send_queue(const struct etap_message *message, void *to, u32 bytes)
{
	const struct sk_buff_head *queue = message->source;
	const struct sk_buff *skb;
	u32 copied = 0;

	skb_queue_reverse_walk(queue, skb) {
		copied += copy_overlap(message, skb, to, bytes);
		if (!etap_before(message->offset, TCP_SKB_CB(skb)->seq))
			break;
	}
	return copied == bytes;
}

/* Received buffers may overlap. */
static bool copy_from_receive_queue(const struct etap_message *message, void *to, u32 bytes)
{
	const struct sk_buff_head *queue = message->source;
	u32 reached = message->offset;
	const struct sk_buff *skb;

	skb_queue_walk(queue, skb) {
		if (etap_before(reached, TCP_SKB_CB(skb)->seq))
			break;
		if (copy_overlap(message, skb, to, bytes))
			reached = TCP_SKB_CB(skb)->seq + skb->len;
		if (reached - message->offset >= bytes)
			return true;
	}
	return false;
}

/* Records what the thread has queued since tcp_send_mss(), before any of it is transmitted. */
static noinline void queued(const struct sock *sk, struct etap_actor *actor)
{
	const u32 start = actor->tcp_send.position, end = tcp_sk(sk)->write_seq;
	struct etap_message message = {
		.actor = actor,
		.socket = sk,
		.bytes = end - start,
		.copy = copy_from_send_queue,
		.source = &sk->sk_write_queue,
		.offset = start,
	};
	unsigned long flags;

	actor->tcp_send.position = end;
	message.channel = find_or_add(sk, &message.end);
	flags = etap_channel_lock(message.channel);
	etap_message_send(&message);
	if (message.channel) {
		struct etap_stream *stream = &message.channel->streams[message.end];

		/* Had a local socket acknowledged these bytes, it would have been seen. */
		if (!has_local_peer(message.channel, message.end))
			etap_stream_skip(stream, tcp_sk(sk)->snd_una);
		etap_stream_put(stream, &message.note, start, end);
	}
	etap_channel_unlock(message.channel, flags);
}

/* Gives whether the thread is sending on this socket, and has held its lock all the while. */
static __always_inline bool catch_up(const struct sock *sk, struct etap_actor *actor)
{
	if (!actor || actor->tcp_send.object != sk)
		return false;
	if (actor->tcp_send.position != tcp_sk(sk)->write_seq)
		queued(sk, actor);
	return true;
}

ETAP_DEFINE_ENTRY(on_sendmsg)
{
	etap_send_begins(etap_actor());
}

/* Runs at the start of a send, after each wait for room, and after working off the backlog. */
ETAP_DEFINE_ENTRY(on_send_mss)
{
	const struct sock *sk = (void *)etap_arg(regs, 0);
	struct etap_actor *actor = etap_actor();

	if (!actor || sk_is_mptcp(sk) || sk->sk_state == TCP_SYN_SENT || catch_up(sk, actor))
		return;
	actor->tcp_send.object = sk;
	actor->tcp_send.position = tcp_sk(sk)->write_seq;
}

ETAP_DEFINE_ENTRY(on_transmit)
{
	catch_up((void *)etap_arg(regs, 0), etap_actor());
}

/* However a send ends or pauses, it comes here before another thread can add bytes. */
ETAP_DEFINE_ENTRY(on_release)
{
	struct etap_actor *actor = etap_actor();

	if (catch_up((void *)etap_arg(regs, 0), actor))
		actor->tcp_send.object = NULL;
}

ETAP_DEFINE_ENTRY(on_read)
{
	const struct sock *sk = (void *)etap_arg(regs, 0);
	struct etap_actor *actor = etap_actor();

	if (!actor)
		return;
	etap_read_begins(actor);
	actor->tcp_read.object = sk;
	actor->tcp_read.position = tcp_sk(sk)->copied_seq;
}

/*
 * Where the bytes that were just copied began. Other threads may have read while this one slept,
 * and one that has slept since before the capture woke to a buffer that nobody had touched.
 */
static u32 read_start(const struct sock *sk, const struct etap_message *message)
{
	const struct sk_buff *oldest = skb_peek(&sk->sk_receive_queue);
	const struct etap_ipc_call *call = &message->actor->tcp_read;
	const struct etap_channel *channel = message->channel;
	u32 start = tcp_sk(sk)->copied_seq;

	if (call->object == sk)
		start = call->position;
	else if (oldest)
		start = TCP_SKB_CB(oldest)->seq;
	if (channel && (channel->has_read & BIT(message->end)) &&
	    etap_before(start, channel->positions[message->end]))
		start = channel->positions[message->end];
	/* A read may begin before the handshake has ended. */
	if (tcp_sk(sk)->rcv_nxt - start > tcp_sk(sk)->bytes_received)
		start = first_received(sk);
	return start;
}

static void on_copied(void *data, struct sock *sk)
{
	struct etap_message message = { .actor = etap_actor() };
	u32 start, end = tcp_sk(sk)->copied_seq;
	unsigned long flags;

	/* A splice comes here even before the handshake, when the socket has no key yet. */
	if (!message.actor || sk_is_mptcp(sk) || !tcp_sk(sk)->bytes_received)
		return;
	if (sock_flag(sk, SOCK_DONE) && end == tcp_sk(sk)->rcv_nxt &&
	    !skb_peek(&sk->sk_receive_queue))
		end--;
	message.channel = find_or_add(sk, &message.end);
	message.source = &sk->sk_receive_queue;
	flags = etap_channel_lock(message.channel);
	for (start = read_start(sk, &message); etap_before(start, end); start += message.bytes) {
		message.note = (struct etap_note){};
		message.bytes = end - start;
		message.copy = copy_from_receive_queue;
		message.offset = start;
		if (message.channel)
			message.bytes = etap_stream_take(&message.channel->streams[!message.end],
							 start, end, &message.note);
		etap_message_receive(&message);
		if (start + message.bytes != end)
			etap_channel_relax(message.channel, flags);
	}
	message.actor->tcp_read.object = sk;
	message.actor->tcp_read.position = end;
	if (message.channel) {
		message.channel->positions[message.end] = end;
		message.channel->has_read |= BIT(message.end);
	}
	etap_channel_unlock(message.channel, flags);
}

/* Shows that an end is on this machine, though in another namespace, before it ever reads. */
static void on_segment(void *data, struct sock *sk, ETAP_TCP_PROBE_BUFFER skb)
{
	u8 end;
	struct etap_channel *channel = find(sk, &end);

	if (channel && unlikely(!(READ_ONCE(channel->present) & BIT(end)))) {
		const unsigned long flags = etap_channel_lock(channel);

		etap_channel_set_local(channel, end);
		etap_channel_unlock(channel, flags);
	}
}

static void on_destroy(void *data, struct sock *sk)
{
	u8 end;
	struct etap_channel *channel = find(sk, &end);
	unsigned long flags;
	bool alone;

	etap_tag_get(sk, ETAP_TAG_CONNECT, NULL, true);
	if (!channel)
		return;
	flags = etap_channel_lock(channel);
	alone = !(channel->present & BIT(!end));
	/* A local peer that has not shown itself may yet read; nothing says that it exists. */
	if (alone && has_local_peer(channel, end) && channel->streams[end].first.note.id) {
		channel->expires = true;
		alone = false;
	}
	etap_channel_unlock(channel, flags);
	etap_channel_close(channel, end, alone);
}

ETAP_DEFINE_ENTRY(on_disconnect)
{
	on_destroy(NULL, (void *)etap_arg(regs, 0));
}

ETAP_DEFINE_ENTRY(on_connect)
{
	etap_carry_connect((void *)etap_arg(regs, 0));
}

static struct etap_hook destroy_hook = { ETAP_TRACEPOINT(tcp_destroy_sock, on_destroy) };
static struct etap_hook disconnect_hook = { ETAP_FUNCTION(on_disconnect,
							  "tcp_disconnect(sock *)") };
static struct etap_hook segment_hook = { ETAP_TRACEPOINT(tcp_probe, on_segment) };
static struct etap_hook read_hook = { ETAP_FUNCTION(
	on_read, "tcp_recvmsg_locked(sock *)", "tcp_read_sock(sock *)", "__tcp_read_sock(sock *)",
	"tcp_zerocopy_receive(sock *)") };
static struct etap_hook copied_hook = { ETAP_TRACEPOINT(tcp_rcv_space_adjust, on_copied) };
static struct etap_hook connect_hook = { ETAP_FUNCTION(on_connect, "tcp_connect(sock *)") };
static struct etap_hook sendmsg_hook = { ETAP_FUNCTION(on_sendmsg, "tcp_sendmsg_locked()",
						       "do_tcp_sendpages()") };
static struct etap_hook release_hook = { ETAP_FUNCTION(on_release, "release_sock(sock *)") };
static struct etap_hook transmit_hook = { ETAP_FUNCTION(on_transmit, "tcp_push_one(sock *)",
							"__tcp_push_pending_frames(sock *)") };
static struct etap_hook send_mss_hook = { ETAP_FUNCTION(on_send_mss, "tcp_send_mss(sock *)") };

struct etap_hook etap_tcp_hooks = {
	.parts = ETAP_HOOKS(&destroy_hook, &disconnect_hook, &segment_hook, &read_hook,
			    &copied_hook, &connect_hook, &sendmsg_hook, &release_hook,
			    &transmit_hook, &send_mss_hook),
	.verify = etap_test_tcp,
	.optional = true,
};
