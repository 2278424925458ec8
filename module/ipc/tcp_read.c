// SPDX-License-Identifier: GPL-2.0 OR MIT
/* TCP's reads in full: the first on a socket, and those with a payload or the kernel's own pairing. */
#include <trace/events/tcp.h>

#include "tcp.h"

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

/* After this end has shut down, bytes arrive unseen. */
static u16 arrival_flag(const struct sock *sk, const struct etap_socket *socket)
{
	const bool all_were_seen = BIT(sk->sk_state) & (TCPF_ESTABLISHED | TCPF_CLOSE_WAIT);

	return all_were_seen && socket->read >= socket->arrivals_from ? ETAP_POSITION_ARRIVAL_SEEN :
									0;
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
		.place = ETAP_POSITION_TCP | arrival_flag(sk, socket),
		.source = &sk->sk_receive_queue,
		.offset = (u32)socket->read,
	};
	unsigned long flags;

	if (!message.actor)
		return;
	find_channel(sk, &message);
	flags = etap_channel_lock(message.channel);
	if (!message.channel || (message.channel->about.ends[!message.end].flags & ETAP_END_REMOTE))
		message.copy = copy_from_receive_queue;
	etap_message_read(&message);
	if (message.paired)
		receive_each(&message, end, flags);
	remember_channel(socket, &message);
	etap_channel_unlock(message.channel, flags);
	watch_arrivals(sk, socket);
	etap_tcp_watch_slowly(sk, socket, ETAP_TCP_READS);
	/* Quick reads repeat this one's flags, so they wait until those will not change. */
	if (socket->channel &&
	    ((message.place & ETAP_POSITION_ARRIVAL_SEEN) || !arrivals_are_recorded()))
		socket->read_place = socket->place | message.place;
	else
		socket->read_place = 0;
}

/* The sequence number after the last byte that has been read. The FIN takes one, and is no byte. */
static u32 read_end(const struct sock *sk)
{
	const u32 position = tcp_sk(sk)->copied_seq;
	const bool took_fin = sock_flag(sk, SOCK_DONE) && position == tcp_sk(sk)->rcv_nxt &&
			      !skb_peek(&sk->sk_receive_queue);

	return position - took_fin;
}

static void catch_up(const struct sock *sk, struct etap_socket *socket)
{
	socket->read += tcp_sk(sk)->copied_seq - (u32)socket->read;
}

/* Whether a read of so many bytes surely took them: a peek would have left them in the queue. */
static bool cannot_be_peek(const struct sock *sk, u32 bytes)
{
	/* Setting TCP_QUICKACK looks like a read of one byte. */
	if (bytes == 1 && (inet_csk(sk)->icsk_ack.pending & ICSK_ACK_PUSHED))
		return false;
	return bytes > tcp_sk(sk)->rcv_nxt - tcp_sk(sk)->copied_seq;
}

/* A socket that is first seen as a read ends. If that may be a peek, it counts as before the capture. */
static struct etap_socket *add_in_read(const struct sock *sk, u32 bytes)
{
	struct etap_socket *socket = add_in_call(sk);

	if (socket && cannot_be_peek(sk, bytes))
		socket->read -= bytes + (tcp_sk(sk)->copied_seq - read_end(sk));
	return socket;
}

static void record_read(const struct sock *sk, u32 total)
{
	struct etap_socket *socket = etap_socket_find(sk) ?: add_in_read(sk, total);
	struct etap_actor *actor = etap_actor();
	const u32 end = read_end(sk);

	if (!socket)
		return;
	if (actor && before((u32)socket->read, end) && !is_in_sockmap(sk)) {
		const u32 fresh = end - (u32)socket->read;

		/* What moved the position further than the read did was no read. */
		if (fresh > total)
			socket->read += fresh - total;
		actor->reading = fresh < total;
		read_piece(sk, socket, end);
		actor->reading = false;
	}
	catch_up(sk, socket);
}

void etap_tcp_read_slowly(const struct sock *sk, u32 total)
{
	preempt_disable_notrace();
	record_read(sk, total);
	preempt_enable_notrace();
}

/* These two follow a read buffer by buffer, while its bytes are still there for a payload. */
ETAP_DEFINE_ENTRY(on_read_begins)
{
	const struct sock *sk = (void *)etap_arg(regs, 0);
	struct etap_socket *socket = etap_socket_find(sk);

	if (!socket && etap_socket_can_be_followed(sk))
		socket = etap_socket_add(sk);
	if (socket)
		catch_up(sk, socket);
	etap_read_begins(etap_actor());
}

static void on_buffer_copied(void *data, struct sock *sk)
{
	struct etap_socket *socket = etap_socket_find(sk);

	if (!socket)
		return;
	if (before((u32)socket->read, read_end(sk)) && !is_in_sockmap(sk))
		read_piece(sk, socket, read_end(sk));
	catch_up(sk, socket);
}

static struct etap_hook read_begins_hook = { ETAP_FUNCTION(on_read_begins,
							   "tcp_recvmsg_locked(sock *)") };
static struct etap_hook rare_read_hook = { ETAP_FUNCTION(
	on_read_begins, "tcp_read_sock(sock *)", "__tcp_read_sock(sock *)", "tcp_read_done(sock *)",
	"tcp_zerocopy_receive(sock *)") };
static struct etap_hook copied_hook = { ETAP_TRACEPOINT(tcp_rcv_space_adjust, on_buffer_copied) };

struct etap_hook etap_tcp_buffer_hooks = {
	.parts = ETAP_HOOKS(&read_begins_hook, &rare_read_hook, &copied_hook),
	.prepare = require_tcp_hooks,
	.optional = true,
};
