// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * TCP's sends, arrivals and usual reads. Sequence numbers say which send each byte came from. Every hook
 * runs under the socket's lock, so whatever has been queued since the last one is its holder's.
 */
#include <trace/events/tcp.h>

#include "carry.h"
#include "compat/skb.h"
#include "compat/tcp.h"
#include "tcp.h"

/* The latest piece that was sent on each CPU. A local peer mostly gets it before the call returns. */
struct latest_send {
	u64 quick_ticks; /* its time if it was recorded quickly, else 0 */
	u64 slow_ticks;
	u32 end, bytes;
};

static DEFINE_PER_CPU(struct latest_send, latest_send);
static u64 prompt_ticks __read_mostly;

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

static __always_inline void note_sent(struct etap_socket *socket, u32 bytes)
{
	socket->sent += bytes;
	__this_cpu_write(latest_send.end, (u32)socket->sent);
	__this_cpu_write(latest_send.bytes, bytes);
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
	watch_arrivals(sk, socket);
	etap_tcp_watch_slowly(sk, socket, ETAP_TCP_SENDS);
	note_sent(socket, bytes);
	__this_cpu_write(latest_send.quick_ticks, 0);
	__this_cpu_write(latest_send.slow_ticks, etap_counter());
}

/*
 * Whether all that is queued and not yet transmitted comes from the call that is under way. Bytes
 * that an earlier call left behind would have data in flight before them, or a timer running.
 * They leave, too, as a thread works off the backlog, which can look like the middle of a send,
 * or as a thread that polls the network card handles an ACK, which it does without owning the socket.
 */
static bool was_idle(const struct sock *sk, bool call_ends)
{
	if (ETAP_TCP_SENDS_PAGES || !sock_owned_by_user_nocheck(sk))
		return false;
	return !tcp_sk(sk)->packets_out && !inet_csk(sk)->icsk_pending &&
	       (call_ends || !READ_ONCE(sk->sk_backlog.len));
}

/* If the first send that is seen on a socket has no sure start, it counts as before the capture. */
static struct etap_socket *add_in_send(const struct sock *sk, bool call_ends)
{
	struct etap_socket *socket = add_in_call(sk);

	if (socket && was_idle(sk, call_ends))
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
		socket = add_in_send(sk, call_ends);
	/* A new epoch has made every thread forget the send that it was in. */
	if (socket && socket->epoch != READ_ONCE(etap_ipc_epoch)) {
		socket->epoch = READ_ONCE(etap_ipc_epoch);
		socket->unfinished = 0;
	}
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

/* Out of line, so that a send that nobody watches saves no registers for it. */
static noinline void time_send(const struct sock *sk, struct etap_socket *socket, u64 ticks)
{
	if (unlikely(!etap_watch_quickly(&socket->timer, socket->timer.serves, ticks)))
		etap_tcp_watch_slowly(sk, socket, ETAP_TCP_SENDS);
}

static __always_inline bool send_quickly(const struct sock *sk)
{
	struct etap_socket *socket = etap_socket_find(sk);
	struct etap_ev_position send = {};
	u64 ticks;

	if (unlikely(!socket || !socket->channel || socket->unfinished))
		return false;
	send.channel = socket->channel;
	send.position = socket->sent;
	send.bytes = tcp_sk(sk)->write_seq - (u32)socket->sent;
	send.flags = socket->place;
	if (unlikely(!send.bytes) || !etap_place_irqoff(ETAP_EV_POSITION_SEND, &send, &ticks))
		return false;
	note_sent(socket, send.bytes);
	__this_cpu_write(latest_send.quick_ticks, ticks);
	if (etap_is_watched())
		time_send(sk, socket, ticks);
	return true;
}

static noinline void push_slowly(const struct sock *sk, bool may_go_on)
{
	preempt_disable_notrace();
	queued(sk, !may_go_on || tcp_sk(sk)->nonagle == TCP_NAGLE_PUSH);
	preempt_enable_notrace();
}

/* A send comes here at its end, and with TCP_NAGLE_PUSH before each wait for room. */
static __always_inline void on_push(const struct sock *sk, int nagle)
{
	if (unlikely(nagle == TCP_NAGLE_PUSH || sk->sk_state != TCP_ESTABLISHED) ||
	    !etap_position_is_usual()) {
		push_slowly(sk, nagle == TCP_NAGLE_PUSH);
		return;
	}
	/* This also keeps preemption off, as the table of sockets needs. */
	local_irq_disable();
	if (likely(send_quickly(sk))) {
		local_irq_enable();
		return;
	}
	local_irq_enable();
	push_slowly(sk, false);
}

/* On whichever CPU the thread is, an equal number means that all of its bytes have a record. */
static __always_inline bool is_all_recorded(const struct sock *sk)
{
	return tcp_sk(sk)->write_seq == raw_cpu_read(latest_send.end);
}

/* A long send transmits full buffers as it goes. Most calls, though, follow tcp_push(). */
ETAP_DEFINE_ENTRY(on_transmit)
{
	const struct sock *sk = (void *)etap_arg(regs, 0);

	if (!is_all_recorded(sk) && in_task())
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

static bool is_prompt(u32 end)
{
	const struct latest_send *latest = this_cpu_ptr(&latest_send);

	return latest->end - end < latest->bytes &&
	       etap_counter() - (latest->quick_ticks ?: latest->slow_ticks) < prompt_ticks;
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
	struct etap_socket *socket;

	if (!after(data_end(skb), start) || after(TCP_SKB_CB(skb)->seq, start) ||
	    !etap_socket_can_be_followed(sk))
		return;
	socket = etap_socket_find(sk) ?: etap_socket_add(sk);
	if (!socket)
		return;
	watch_arrivals(sk, socket);
	record.channel = socket->channel;
	record.end = !!(socket->place & ETAP_POSITION_END);
	record.bytes = readable_to(sk, data_end(skb)) - start;
	if (!record.channel) {
		const struct etap_channel *channel = etap_tcp_show_end(sk, &record.end);

		record.channel = channel ? channel->id : 0;
	}
	if (start + record.bytes == data_end(skb) && is_prompt(data_end(skb)))
		return;
	if (record.channel && arrivals_are_recorded()) {
		etap_emit(ETAP_EV_IPC_ARRIVE, &record, sizeof(record));
	} else {
		socket->arrivals_from = etap_tcp_received(sk) + record.bytes;
		socket->read_place &= ~ETAP_POSITION_ARRIVAL_SEEN;
	}
}

/* A segment that is out of order, or a copy, makes no bytes readable. */
static noinline void time_arrival(const struct sock *sk, const struct sk_buff *skb)
{
	struct etap_socket *socket;
	unsigned long flags;
	bool timed;

	if (after(TCP_SKB_CB(skb)->seq, tcp_sk(sk)->rcv_nxt) ||
	    !after(data_end(skb), tcp_sk(sk)->rcv_nxt))
		return;
	socket = etap_socket_find(sk);
	if (unlikely(!socket))
		return;
	local_irq_save(flags);
	timed = etap_watch_quickly(&socket->timer, !socket->timer.serves, etap_counter());
	local_irq_restore(flags);
	if (unlikely(!timed))
		etap_tcp_watch_slowly(sk, socket, ETAP_TCP_RECEIVES);
}

static noinline void arrive_and_time(const struct sock *sk, const struct sk_buff *skb)
{
	arriving(sk, skb);
	if (etap_is_watched())
		time_arrival(sk, skb);
}

/*
 * Every segment of an established connection comes here, before it is checked and queued. A socket's
 * first record is never a quick one, so both ends are known before a quick send skips arriving().
 */
static void on_segment(void *data, struct sock *sk, ETAP_TCP_PROBE_BUFFER skb)
{
	const u32 end = TCP_SKB_CB(skb)->end_seq;

	if (TCP_SKB_CB(skb)->seq == end)
		return;
	if (unlikely(end != __this_cpu_read(latest_send.end) ||
		     etap_counter() - __this_cpu_read(latest_send.quick_ticks) >= prompt_ticks))
		arrive_and_time(sk, skb);
	else if (etap_is_watched())
		time_arrival(sk, skb);
}

static __always_inline bool read_quickly(const struct sock *sk, u32 bytes)
{
	struct etap_socket *socket = etap_socket_find(sk);
	struct etap_ev_position read = { .bytes = bytes };
	u64 ticks;

	if (unlikely(!socket || !socket->read_place ||
		     (u32)socket->read + bytes != tcp_sk(sk)->copied_seq))
		return false;
	read.channel = socket->channel;
	read.position = socket->read;
	read.flags = socket->read_place;
	if (!etap_place_irqoff(ETAP_EV_POSITION_READ, &read, &ticks))
		return false;
	socket->read = read.position + bytes;
	return true;
}

/* A read or a peek comes here at its end and before each wait, with its bytes so far or an error. */
static __always_inline void on_read_done(const struct sock *sk, int total)
{
	if (total <= 0)
		return;
	if (likely(sk->sk_state == TCP_ESTABLISHED && in_task() && !is_in_sockmap(sk)) &&
	    etap_position_is_usual()) {
		local_irq_disable();
		if (likely(read_quickly(sk, total))) {
			local_irq_enable();
			return;
		}
		local_irq_enable();
	}
	etap_tcp_read_slowly(sk, total);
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
	const struct sock *sk = (void *)etap_arg(regs, 0);

	if (etap_is_entry_of(ip, hot_addresses[1])) {
		if (unlikely(!is_all_recorded(sk)))
			on_transmit(ip, caller, ops, regs);
	} else if (etap_is_entry_of(ip, hot_addresses[0])) {
		on_push(sk, (int)etap_arg(regs, 3));
	} else {
		on_read_done(sk, (int)etap_arg(regs, 1));
	}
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
static struct etap_hook rare_transmit_hook = { ETAP_FUNCTION(on_transmit, "tcp_push_one(sock *)") };
static struct etap_hook hot_hook = {
	ETAP_FUNCTION(on_hot, "tcp_push(sock *, _, _, int)", "__tcp_push_pending_frames(sock *)",
		      "__tcp_cleanup_rbuf(sock *, int)"),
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
	.parts = ETAP_HOOKS(&destroy_hook, &disconnect_hook, &segment_hook, &rare_transmit_hook,
			    &hot_hook, ETAP_TCP_SENDS_PAGES ? &page_hooks : NULL),
	.prepare = etap_sockets_start,
	.verify = follow_and_test,
	.finish = etap_sockets_stop,
	.optional = true,
};

struct etap_hook etap_tcp_pairing_hooks = {
	.parts = ETAP_HOOKS(&connect_hook, &send_mss_hook, &etap_tcp_buffer_hooks),
	.prepare = require_tcp_hooks,
	.optional = true,
};
