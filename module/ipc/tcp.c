// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * TCP's sends, arrivals and reads. Sequence numbers say which send each byte came from. Every hook
 * runs under the socket's lock, so whatever has been queued since the last one is its holder's.
 */
#include <trace/events/tcp.h>

#include "carry.h"
#include "compat/skb.h"
#include "compat/tcp.h"
#include "parts.h"
#include "position.h"
#include "tcp_socket.h"

/* The latest piece that was sent on each CPU. A local peer mostly gets it before the call returns. */
struct latest_send {
	u64 ticks;
	u32 end, bytes;
};

static DEFINE_PER_CPU(struct latest_send, latest_send);
static u64 prompt_ticks __read_mostly;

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

/* Leaves the channel to the quick records, which need it named and this end's owner known. */
static void remember_channel(struct etap_socket *socket, const struct etap_message *message)
{
	const struct etap_channel *channel = message->channel;

	socket->channel = channel && channel->named ? channel->id : 0;
	socket->place = ETAP_POSITION_TCP | etap_position_end(message->end);
}

static void find_channel(const struct sock *sk, struct etap_message *message)
{
	message->channel = etap_tcp_channel(sk, &message->end);
	if (!message->channel)
		etap_ipc_lose(ETAP_IPC_UNTRACKED);
}

static __always_inline void note_sent(struct etap_socket *socket, u32 bytes)
{
	socket->sent += bytes;
	__this_cpu_write(latest_send.end, (u32)socket->sent);
	__this_cpu_write(latest_send.bytes, bytes);
	__this_cpu_write(latest_send.ticks, etap_counter());
}

static void send_piece(const struct sock *sk, struct etap_socket *socket, struct etap_actor *actor,
		       u32 bytes)
{
	struct etap_message message = {
		.actor = actor,
		.socket = sk,
		.position = socket->sent,
		.bytes = bytes,
		.place = ETAP_POSITION_TCP,
		.copy = copy_from_send_queue,
		.source = &sk->sk_write_queue,
		.offset = (u32)socket->sent,
	};
	unsigned long flags;

	find_channel(sk, &message);
	flags = etap_channel_lock(message.channel);
	etap_message_send(&message);
	if (message.channel && message.paired) {
		struct etap_stream *stream = &message.channel->streams[message.end];

		/* The peer is remote, so nobody here will read acknowledged bytes. Drop their marks. */
		if (message.channel->about.ends[!message.end].flags & ETAP_END_REMOTE)
			etap_stream_skip(stream, tcp_sk(sk)->snd_una);
		etap_stream_put(stream, &message.note, message.offset, message.offset + bytes);
	}
	remember_channel(socket, &message);
	etap_channel_unlock(message.channel, flags);
	note_sent(socket, bytes);
}

/*
 * Whether all that is queued and not yet transmitted comes from the call that is under way. Bytes
 * that an earlier call left behind would have data in flight before them, or a timer running.
 */
static bool was_idle(const struct sock *sk)
{
	return !ETAP_TCP_SENDS_PAGES && !tcp_sk(sk)->packets_out && !inet_csk(sk)->icsk_pending &&
	       !READ_ONCE(sk->sk_backlog.len);
}

/* If the first send that is seen on a socket has no sure start, it counts as before the capture. */
static struct etap_socket *add_in_send(const struct sock *sk)
{
	struct etap_socket *socket;

	if (!etap_socket_can_be_followed(sk))
		return NULL;
	socket = etap_socket_add(sk);
	if (!socket)
		etap_ipc_lose(ETAP_IPC_UNTRACKED);
	else if (was_idle(sk))
		socket->sent -= tcp_sk(sk)->write_seq - tcp_sk(sk)->snd_nxt;
	return socket;
}

/* In any other state, what takes a sequence number is a SYN or a FIN. */
static bool takes_data(const struct sock *sk)
{
	return BIT(sk->sk_state) & (TCPF_ESTABLISHED | TCPF_CLOSE_WAIT | TCPF_SYN_RECV);
}

/* Records what the thread has queued, before any of it is transmitted. */
static noinline void queued(const struct sock *sk, bool call_ends)
{
	struct etap_socket *socket = etap_socket_find(sk);
	struct etap_actor *actor = etap_actor();
	const bool continues = actor && actor->tcp_sending == sk;
	u32 bytes;

	if (!in_task())
		return;
	if (!socket && takes_data(sk))
		socket = add_in_send(sk);
	bytes = socket && takes_data(sk) ? tcp_sk(sk)->write_seq - (u32)socket->sent : 0;
	if (bytes) {
		if (!continues)
			etap_send_begins(actor);
		send_piece(sk, socket, actor, bytes);
	}
	if (continues && call_ends) {
		actor->tcp_sending = NULL;
		if (socket && socket->unfinished)
			socket->unfinished--;
	} else if (actor && bytes && !continues && !call_ends) {
		actor->tcp_sending = sk;
		socket->unfinished++;
	}
}

static __always_inline bool send_quickly(const struct sock *sk, struct etap_socket *socket)
{
	struct etap_ev_position send = {
		.channel = socket->channel,
		.position = socket->sent,
		.bytes = tcp_sk(sk)->write_seq - (u32)socket->sent,
		.flags = socket->place,
	};

	if (!send.channel || !send.bytes || socket->unfinished || sk->sk_state != TCP_ESTABLISHED ||
	    !etap_position_is_usual() || !etap_place_quickly(ETAP_EV_POSITION_SEND, &send))
		return false;
	note_sent(socket, send.bytes);
	return true;
}

/* A send comes here at its end, and with TCP_NAGLE_PUSH before each wait for room. */
ETAP_DEFINE_ENTRY(on_push)
{
	const struct sock *sk = (void *)etap_arg(regs, 0);
	const int nagle = (int)etap_arg(regs, 3);
	struct etap_socket *socket = etap_socket_find(sk);

	if (unlikely(!socket || nagle == TCP_NAGLE_PUSH || !send_quickly(sk, socket)))
		queued(sk, nagle != TCP_NAGLE_PUSH || tcp_sk(sk)->nonagle == TCP_NAGLE_PUSH);
}

/* A long send transmits full buffers as it goes. Most calls, though, follow on_push(). */
ETAP_DEFINE_ENTRY(on_transmit)
{
	const struct sock *sk = (void *)etap_arg(regs, 0);

	if (unlikely(tcp_sk(sk)->write_seq != __this_cpu_read(latest_send.end)) && in_task())
		queued(sk, false);
}

/* Runs at the start of a send, and after each wait for room: so even the first has a sure start. */
ETAP_DEFINE_ENTRY(on_send_mss)
{
	const struct sock *sk = (void *)etap_arg(regs, 0);

	if (!etap_socket_find(sk) && etap_socket_can_be_followed(sk))
		etap_socket_add(sk);
}

/* With sendpage, all pages but the last are queued without a push. These two stand in for it. */
ETAP_DEFINE_ENTRY(on_release)
{
	const struct sock *sk = (void *)etap_arg(regs, 0);
	const struct etap_socket *socket = etap_socket_find(sk);

	if (socket && tcp_sk(sk)->write_seq != (u32)socket->sent)
		queued(sk, true);
}

ETAP_DEFINE_ENTRY(on_call)
{
	const struct sock *sk = (void *)etap_arg(regs, 0);
	const struct etap_actor *actor = etap_actor();

	if (actor && actor->tcp_sending == sk)
		queued(sk, true);
}

static __always_inline bool is_prompt(u32 end)
{
	return __this_cpu_read(latest_send.end) - end < __this_cpu_read(latest_send.bytes) &&
	       etap_counter() - __this_cpu_read(latest_send.ticks) < prompt_ticks;
}

static u32 data_end(const struct sk_buff *skb)
{
	return TCP_SKB_CB(skb)->end_seq - !!(TCP_SKB_CB(skb)->tcp_flags & TCPHDR_FIN);
}

/* A segment that fills a hole makes those behind it readable too. */
static u32 readable_to(const struct sock *sk, u32 end)
{
	const struct sk_buff *skb = skb_rb_first(&tcp_sk(sk)->out_of_order_queue);

	for (; skb && !after(TCP_SKB_CB(skb)->seq, end); skb = skb_rb_next(skb))
		if (after(data_end(skb), end))
			end = data_end(skb);
	return end;
}

static noinline void arriving(const struct sock *sk, const struct sk_buff *skb)
{
	const u32 start = tcp_sk(sk)->rcv_nxt;
	struct etap_ev_arrive record = { .offset = tcp_sk(sk)->bytes_received };
	const struct etap_channel *channel;
	struct etap_socket *socket;
	u32 end;

	if (!after(data_end(skb), start) || after(TCP_SKB_CB(skb)->seq, start) ||
	    !etap_socket_can_be_followed(sk))
		return;
	socket = etap_socket_find(sk) ?: etap_socket_add(sk);
	channel = etap_tcp_show_end(sk, &record.end);
	if (!socket || !channel)
		return;
	end = readable_to(sk, data_end(skb));
	if (socket->arrived_to != start)
		socket->arrived_from = start;
	socket->arrived_to = end;
	if (end == data_end(skb) && is_prompt(end))
		return;
	record.channel = channel->id;
	record.bytes = end - start;
	if (READ_ONCE(etap_status[ETAP_EV_IPC_ARRIVE]) & ETAP_MONITORED)
		etap_emit(ETAP_EV_IPC_ARRIVE, &record, sizeof(record));
	else
		socket->arrived_from = end;
}

/* Every segment of an established connection comes here, before it is checked and queued. */
static void on_segment(void *data, struct sock *sk, ETAP_TCP_PROBE_BUFFER skb)
{
	const u32 start = TCP_SKB_CB(skb)->seq, end = TCP_SKB_CB(skb)->end_seq;
	struct etap_socket *socket;

	if (start == end)
		return;
	socket = etap_socket_find(sk);
	if (likely(socket && socket->arrived_to == start &&
		   RB_EMPTY_ROOT(&tcp_sk(sk)->out_of_order_queue) && is_prompt(end)))
		socket->arrived_to = end;
	else
		arriving(sk, skb);
}

static noinline void read_begins(const struct sock *sk)
{
	struct etap_socket *socket = etap_socket_find(sk);

	if (!socket && etap_socket_can_be_followed(sk))
		socket = etap_socket_add(sk);
	if (socket) {
		socket->read += tcp_sk(sk)->copied_seq - (u32)socket->read;
		socket->reader = NULL;
	}
	etap_read_begins(etap_actor());
}

ETAP_DEFINE_ENTRY(on_read)
{
	const struct sock *sk = (void *)etap_arg(regs, 0);
	struct etap_socket *socket = etap_socket_find(sk);

	if (likely(socket && (u32)socket->read == tcp_sk(sk)->copied_seq &&
		   !READ_ONCE(etap_pairing)))
		socket->reader = NULL;
	else
		read_begins(sk);
}

static __always_inline u16 arrival_flag(struct etap_socket *socket, u32 end)
{
	if (before((u32)socket->read, socket->arrived_from) || after(end, socket->arrived_to))
		return 0;
	socket->arrived_from = (u32)socket->read; /* which so never falls half the circle behind */
	return ETAP_POSITION_ARRIVAL_SEEN;
}

/* The kernel's own pairing: a record for each send that the read takes bytes of. */
static void receive_each(struct etap_message *message, u32 end, unsigned long irq_flags)
{
	struct etap_channel *channel = message->channel;
	u32 start;

	for (start = message->offset; start != end; start += message->bytes) {
		message->note = (struct etap_note){};
		message->bytes = end - start;
		message->copy = copy_from_receive_queue;
		message->offset = start;
		if (channel)
			message->bytes = etap_stream_take(&channel->streams[!message->end], start,
							  end, &message->note);
		etap_message_receive(message);
		message->position += message->bytes;
		if (start + message->bytes != end)
			etap_channel_relax(channel, irq_flags);
	}
}

static void read_piece(const struct sock *sk, struct etap_socket *socket, u32 end)
{
	struct etap_message message = {
		.actor = etap_actor(),
		.position = socket->read,
		.bytes = end - (u32)socket->read,
		.place = ETAP_POSITION_TCP | arrival_flag(socket, end),
		.source = &sk->sk_receive_queue,
		.offset = (u32)socket->read,
	};
	unsigned long flags;

	if (!message.actor)
		return;
	if (!READ_ONCE(etap_pairing))
		message.actor->reading = socket->reader == current;
	find_channel(sk, &message);
	flags = etap_channel_lock(message.channel);
	if (!message.channel || (message.channel->about.ends[!message.end].flags & ETAP_END_REMOTE))
		message.copy = copy_from_receive_queue;
	etap_message_read(&message);
	if (message.paired)
		receive_each(&message, end, flags);
	remember_channel(socket, &message);
	etap_channel_unlock(message.channel, flags);
	socket->reader = current;
}

/* A reader that has slept since before the capture woke to a buffer that nobody had touched. */
static struct etap_socket *add_in_read(const struct sock *sk)
{
	const struct sk_buff *oldest = skb_peek(&sk->sk_receive_queue);
	const u32 copied = tcp_sk(sk)->copied_seq;
	struct etap_socket *socket;

	if (!etap_socket_can_be_followed(sk))
		return NULL;
	socket = etap_socket_add(sk);
	if (!socket)
		etap_ipc_lose(ETAP_IPC_UNTRACKED);
	else if (oldest && before(TCP_SKB_CB(oldest)->seq, copied))
		socket->read -= min_t(u64, copied - TCP_SKB_CB(oldest)->seq,
				      socket->read - etap_tcp_first_received(sk));
	return socket;
}

/* A sockmap's program moves the position, for bytes that it may have sent elsewhere. */
static bool is_in_sockmap(const struct sock *sk)
{
	return (__force uintptr_t)READ_ONCE(sk->sk_user_data) & SK_USER_DATA_PSOCK;
}

static noinline void copied(const struct sock *sk)
{
	struct etap_socket *socket = etap_socket_find(sk) ?: add_in_read(sk);
	const u32 position = tcp_sk(sk)->copied_seq;
	/* A splice counts the FIN before it comes here. */
	const bool took_fin = sock_flag(sk, SOCK_DONE) && position == tcp_sk(sk)->rcv_nxt &&
			      !skb_peek(&sk->sk_receive_queue);

	if (!socket)
		return;
	if (before((u32)socket->read, position - took_fin) &&
	    !(socket->reader && is_in_sockmap(sk)))
		read_piece(sk, socket, position - took_fin);
	socket->read += position - (u32)socket->read;
}

static __always_inline bool read_quickly(const struct sock *sk, struct etap_socket *socket)
{
	const u32 end = tcp_sk(sk)->copied_seq;
	struct etap_ev_position read = {
		.channel = socket->channel,
		.position = socket->read,
		.bytes = end - (u32)socket->read,
	};

	if (!read.channel || !read.bytes || socket->reader || sk->sk_state != TCP_ESTABLISHED ||
	    !etap_position_is_usual())
		return false;
	read.flags = socket->place | arrival_flag(socket, end);
	if (!etap_place_quickly(ETAP_EV_POSITION_READ, &read))
		return false;
	socket->read += read.bytes;
	socket->reader = current;
	return true;
}

/* Runs after each buffer that a read copies, and once in a splice. */
static void on_copied(void *data, struct sock *sk)
{
	struct etap_socket *socket = etap_socket_find(sk);

	if (unlikely(!socket || !read_quickly(sk, socket)))
		copied(sk);
}

static void on_destroy(void *data, struct sock *sk)
{
	etap_tag_get(sk, ETAP_TAG_CONNECT, NULL, true);
	etap_socket_end(sk);
}

ETAP_DEFINE_ENTRY(on_disconnect)
{
	on_destroy(NULL, (void *)etap_arg(regs, 0));
}

ETAP_DEFINE_ENTRY(on_connect)
{
	etap_carry_connect((void *)etap_arg(regs, 0));
}

static unsigned long hot_addresses[3];

static void notrace on_hot(unsigned long ip, unsigned long caller, struct ftrace_ops *ops,
			   struct ftrace_regs *regs)
{
	if (etap_is_entry_of(ip, hot_addresses[0]))
		on_push(ip, caller, ops, regs);
	else if (etap_is_entry_of(ip, hot_addresses[1]))
		on_transmit(ip, caller, ops, regs);
	else
		on_read(ip, caller, ops, regs);
}

static int follow_and_test(void)
{
	prompt_ticks = div_u64((u64)etap_counter_khz() * ETAP_PROMPT_NS, NSEC_PER_MSEC);
	etap_sockets_follow();
	return etap_test_tcp();
}

static struct etap_hook destroy_hook = { ETAP_TRACEPOINT(tcp_destroy_sock, on_destroy) };
static struct etap_hook disconnect_hook = { ETAP_FUNCTION(on_disconnect,
							  "tcp_disconnect(sock *)") };
static struct etap_hook segment_hook = { ETAP_TRACEPOINT(tcp_probe, on_segment) };
static struct etap_hook rare_read_hook = { ETAP_FUNCTION(on_read, "tcp_read_sock(sock *)",
							 "__tcp_read_sock(sock *)",
							 "tcp_read_done(sock *)",
							 "tcp_zerocopy_receive(sock *)") };
static struct etap_hook copied_hook = { ETAP_TRACEPOINT(tcp_rcv_space_adjust, on_copied) };
static struct etap_hook rare_transmit_hook = { ETAP_FUNCTION(on_transmit, "tcp_push_one(sock *)") };
static struct etap_hook hot_hook = {
	ETAP_FUNCTION(on_hot, "tcp_push(sock *, _, _, int)", "__tcp_push_pending_frames(sock *)",
		      "tcp_recvmsg_locked(sock *)"),
	.addresses = hot_addresses,
	.hot = true,
};
static struct etap_hook send_mss_hook = { ETAP_FUNCTION(on_send_mss, "tcp_send_mss(sock *)") };
static struct etap_hook release_hook = { ETAP_FUNCTION(on_release, "release_sock(sock *)") };
static struct etap_hook call_hook = { ETAP_FUNCTION(on_call, "tcp_sendmsg_locked(sock *)",
						    "do_tcp_sendpages(sock *)") };
static struct etap_hook page_hooks = { .parts = ETAP_HOOKS(&release_hook, &call_hook,
							   &send_mss_hook) };
static struct etap_hook connect_hook = { ETAP_FUNCTION(on_connect, "tcp_connect(sock *)") };

struct etap_hook etap_tcp_hooks = {
	.parts = ETAP_HOOKS(&destroy_hook, &disconnect_hook, &segment_hook, &rare_read_hook,
			    &copied_hook, &rare_transmit_hook, &hot_hook,
			    ETAP_TCP_SENDS_PAGES ? &page_hooks : NULL),
	.prepare = etap_sockets_start,
	.verify = follow_and_test,
	.finish = etap_sockets_stop,
	.optional = true,
};

/* The table of sockets is there only if the hooks above passed their checks. */
static int require_tcp_hooks(void)
{
	return etap_tcp_hooks.attached ? 0 : -EOPNOTSUPP;
}

struct etap_hook etap_tcp_pairing_hooks = {
	.parts = ETAP_HOOKS(&connect_hook, &send_mss_hook),
	.prepare = require_tcp_hooks,
	.optional = true,
};
