// SPDX-License-Identifier: MIT
/*
 * TCP's sends, arrivals and reads, at the places where module/ipc/tcp.c has them. Every hook runs
 * under the socket's lock, so whatever has been queued since the last one is its holder's.
 */
#include "bpf/frequent/context.h"
#include "bpf/frequent/ipc_tcp.h"
#include "bpf/frequent/watch.h"

#define NAGLE_PUSH 4
#define ACK_PUSHED 4
#define SEGMENT_HAS_FIN 0x1
#define BUFFER_HAS_SHARED_PAGES 0x2
#define USER_DATA_IS_SOCKMAP 0x4
/* Of the search through the segments that came out of order. */
#define MAX_TREE_STEPS 16384

struct tcp_skb_cb___ipc {
	__u32 seq, end_seq;
	__u8 tcp_flags;
} KERNEL_TYPE;

struct skb_shared_info___ipc {
	__u8 flags;
} KERNEL_TYPE;

struct proto___sendpage {
	void *sendpage;
} KERNEL_TYPE;

static __always_inline bool is_after(__u32 sequence, __u32 other)
{
	return (__s32)(sequence - other) > 0;
}

static __always_inline bool state_is(const struct sock___ipc *sock, __u32 states)
{
	return states >> sock->__sk_common.skc_state & 1;
}

/* In any other state, what takes a sequence number is a SYN or a FIN. */
#define TAKES_DATA (1 << SOCKET_ESTABLISHED | 1 << SOCKET_CLOSE_WAIT | 1 << SOCKET_SYN_RECV)
/* After this end has shut down, bytes arrive unseen. */
#define SEES_ARRIVALS (1 << SOCKET_ESTABLISHED | 1 << SOCKET_CLOSE_WAIT)

static __always_inline __u64 received_to(const struct tcp_end *end,
					 const struct tcp_sock___ipc *tcp)
{
	return end->read + (__u32)(tcp->rcv_nxt - (__u32)end->read);
}

/* Only an established socket's segments pass on_tcp_segment(). */
static __always_inline void watch_arrivals(struct tcp_end *end, const struct sock___ipc *sock,
					   const struct tcp_sock___ipc *tcp)
{
	if (unlikely(end->arrivals_from == ARRIVALS_UNSEEN) &&
	    sock->__sk_common.skc_state == SOCKET_ESTABLISHED)
		end->arrivals_from = received_to(end, tcp);
}

__noinline int tcp_find_service(struct tcp_end *end, __u32 by_owner)
{
	struct channel_key key;
	const struct channel *channel;

	if (!end)
		return 0;
	key = tcp_key(end);
	channel = channel_find(&key);
	return channel ? timer_find_service(&end->timer, channel, end->end, by_owner) : 0;
}

static __always_inline void time_move(struct tcp_end *end, const enum etap_tcp_move move,
				      bool has_unread, __u64 now)
{
	struct exchange_timer *timer = &end->timer;

	if (move != ETAP_TCP_READS &&
	    likely(timer_step_quickly(timer, timer->serves == (move == ETAP_TCP_SENDS), now)))
		return;
	if (unlikely(timer_needs_service(timer, move != ETAP_TCP_RECEIVES)))
		tcp_find_service(end, move != ETAP_TCP_RECEIVES);
	timer_step(timer, etap_tcp_event(&timer->exchange, timer->serves, move, has_unread), now);
}

static __always_inline struct etap_ev_position piece_of(const struct tcp_end *end, __u32 bytes)
{
	return (struct etap_ev_position){
		.channel = end->channel, .position = end->sent, .bytes = bytes, .flags = end->place
	};
}

static __always_inline void note_sent(struct cpu_state *cpu, struct tcp_end *end, __u32 bytes,
				      __u64 now)
{
	end->sent += bytes;
	cpu->latest_send = (struct latest_send){ now, end->sent, bytes };
	if (is_watched())
		time_move(end, ETAP_TCP_SENDS, false, now);
}

/* Any send but the usual one, which is whole and not its socket's first. @bytes may be 0. */
__noinline int tcp_send_piece(struct tcp_end *end, __u32 bytes, __u32 call_ends)
{
	struct ipc_call *call = call_ends ? call_if_any() : call_of_thread();
	struct cpu_state *cpu = this_cpu();
	struct etap_ev_position send;
	bool continues;

	if (!end || !cpu)
		return 0;
	continues = call && end->unfinished && call->sending_channel == end->channel;
	send = piece_of(end, bytes);
	if (continues) {
		send.id = call->sending_id;
		send.flags |= ETAP_IPC_PART;
	}
	if (bytes && !end->used)
		tcp_end_use(end);
	if (bytes)
		note_sent(cpu, end, bytes, record_position(ETAP_EV_POSITION_SEND, &send));
	if (continues && call_ends) {
		call->sending_channel = 0;
		end->unfinished--;
	} else if (call && bytes && !continues && !call_ends && end->channel) {
		call->sending_channel = end->channel;
		call->sending_id = send.id;
		end->unfinished++;
	}
	return 0;
}

/* Until Linux 6.5, sendfile() could leave pages queued, with no push and so with no timer. */
static __always_inline bool may_hold_pages(const struct sock___ipc *sock)
{
	const struct sk_buff___ipc *first = sock->sk_write_queue.next;
	const struct skb_shared_info___ipc *pages;

	if (!bpf_core_field_exists(struct proto___sendpage, sendpage))
		return false;
	pages = (void *)(BPF_CORE_READ(first, head) + BPF_CORE_READ(first, end));
	return BPF_CORE_READ(pages, flags) & BUFFER_HAS_SHARED_PAGES;
}

/*
 * Whether all that is queued and not yet transmitted comes from the call that is under way. Bytes
 * that an earlier call left behind would have data in flight before them, or a timer running.
 * They leave, too, as a thread works off the backlog, which can look like the middle of a send.
 */
static __always_inline bool was_idle(const struct sock___ipc *sock,
				     const struct tcp_sock___ipc *tcp, bool call_ends)
{
	const struct inet_connection_sock___ipc *connection = (const void *)tcp;

	return !tcp->packets_out && !connection->icsk_pending &&
	       (call_ends || !sock->sk_backlog.len) && !may_hold_pages(sock);
}

/*
 * The kernel skips a program while a preempted thread is in it on the same CPU. Bytes that an earlier
 * call pushed with no record are not this thread's. A call marks its own bytes as pushed only at the
 * end of a buffer.
 */
static __always_inline void pass_over_pushed(struct tcp_end *end, const struct sock___ipc *sock,
					     const struct tcp_sock___ipc *tcp)
{
	const __u32 pushed = tcp->pushed_seq;
	const struct tcp_skb_cb___ipc *last;

	if (likely(!end || !is_after(pushed, end->sent)) || pushed == tcp->write_seq)
		return;
	last = (void *)BPF_CORE_READ(sock, sk_write_queue.prev)->cb;
	if (is_after(pushed, BPF_CORE_READ(last, seq)))
		end->sent += (__u32)(pushed - (__u32)end->sent);
}

/* Records what the thread has queued, before any of it is transmitted. */
static __always_inline int record_queued(struct sock___ipc *sock, const struct tcp_sock___ipc *tcp,
					 struct tcp_end *end, bool call_ends)
{
	const bool takes_data = state_is(sock, TAKES_DATA);
	__u32 bytes;

	if (!sock->sk_lock.owned)
		return 0;
	if (!end && takes_data) {
		end = tcp_end_add(sock);
		/* If the first send that is seen has no sure start, it counts as before the capture. */
		if (end && was_idle(sock, tcp, call_ends))
			end->sent -= (__u32)(tcp->write_seq - tcp->snd_nxt);
	}
	if (!end)
		return 0;
	bytes = takes_data ? tcp->write_seq - (__u32)end->sent : 0;
	if (!bytes && !(call_ends && end->unfinished))
		return 0;
	watch_arrivals(end, sock, tcp);
	return tcp_send_piece(end, bytes, call_ends);
}

static __always_inline const struct tcp_sock___ipc *as_tcp(struct sock___ipc *sock)
{
	return (const void *)bpf_skc_to_tcp_sock(sock);
}

/* A send comes here at its end, and with NAGLE_PUSH before each wait for room. */
CHANNEL_HOOK(on_tcp_push, "fentry/tcp_push", struct sock___ipc *sock, int flags, int mss, int nagle)
{
	const struct tcp_sock___ipc *tcp = as_tcp(sock);
	struct tcp_end *end = tcp_end_of(sock);
	struct etap_ev_position send;
	struct cpu_state *cpu;

	if (!tcp)
		return 0;
	pass_over_pushed(end, sock, tcp);
	if (unlikely(!end || !end->used || end->unfinished || nagle == NAGLE_PUSH ||
		     sock->__sk_common.skc_state != SOCKET_ESTABLISHED))
		return record_queued(sock, tcp, end,
				     nagle != NAGLE_PUSH || BPF_CORE_READ_BITFIELD_PROBED(
								    tcp, nonagle) == NAGLE_PUSH);
	send = piece_of(end, tcp->write_seq - (__u32)end->sent);
	cpu = this_cpu();
	if (cpu && send.bytes)
		note_sent(cpu, end, send.bytes, place_position(cpu, true, &send));
	return 0;
}

/* A long send transmits full buffers as it goes. Most calls, though, follow tcp_push(). */
CHANNEL_HOOK(on_tcp_transmit, "fentry/__tcp_push_pending_frames", struct sock___ipc *sock,
	     unsigned int mss, int nagle)
{
	const struct tcp_sock___ipc *tcp = as_tcp(sock);
	const struct cpu_state *cpu = this_cpu();
	bool is_mid_call;

	if (!tcp || !cpu || likely(tcp->write_seq == cpu->latest_send.end))
		return 0;
	/* Any other is the end of a call whose on_tcp_push() was skipped. */
	is_mid_call = nagle == NAGLE_PUSH || sock->sk_backlog.len;
	return record_queued(sock, tcp, tcp_end_of(sock), !is_mid_call);
}

/* A soft interrupt that comes to it meanwhile has nothing to record. */
HOOK_MAY_NEST(on_tcp_transmit);

CHANNEL_HOOK(on_tcp_transmit_one, "fentry/tcp_push_one", struct sock___ipc *sock)
{
	const struct tcp_sock___ipc *tcp = as_tcp(sock);
	struct tcp_end *end = tcp_end_of(sock);

	if (!tcp)
		return 0;
	pass_over_pushed(end, sock, tcp);
	return record_queued(sock, tcp, end, false);
}

/* Until Linux 6.5, sendfile() queued all its pages but the last without a push. */
OPTIONAL_CHANNEL_HOOK(on_tcp_page, "fentry/do_tcp_sendpages", struct sock___ipc *sock)
{
	if (!tcp_end_of(sock) && state_is(sock, TAKES_DATA))
		tcp_end_add(sock);
	return 0;
}

OPTIONAL_CHANNEL_HOOK(on_tcp_page_queued, "fexit/do_tcp_sendpages", struct sock___ipc *sock)
{
	const struct tcp_sock___ipc *tcp = as_tcp(sock);
	struct tcp_end *end = tcp_end_of(sock);

	return tcp && end ? record_queued(sock, tcp, end, true) : 0;
}

struct readable_search {
	const struct rb_node___ipc *root, *node;
	__u32 end;
};

/* Goes down the tree to a segment that takes the readable bytes further, and then starts again. */
static long extend_readable(__u32 index, struct readable_search *search)
{
	const struct rb_node___ipc *node = search->node;
	/* A buffer starts with its node. */
	const struct tcp_skb_cb___ipc *segment = (void *)((struct sk_buff___ipc *)node)->cb;
	const __u32 end = BPF_CORE_READ(segment, end_seq) -
			  (BPF_CORE_READ(segment, tcp_flags) & SEGMENT_HAS_FIN);

	if (is_after(BPF_CORE_READ(segment, seq), search->end)) {
		search->node = BPF_CORE_READ(node, rb_left);
	} else if (is_after(end, search->end)) {
		search->end = end;
		search->node = search->root;
	} else {
		search->node = BPF_CORE_READ(node, rb_right);
	}
	return !search->node;
}

/* A segment that fills a hole makes those behind it readable too. */
__noinline __u32 tcp_readable_to(__u64 socket, __u32 end)
{
	const struct tcp_sock___ipc *tcp = (const void *)socket;
	const struct rb_node___ipc *root = BPF_CORE_READ(tcp, out_of_order_queue.rb_node);
	struct readable_search search = { root, root, end };

	bpf_loop(MAX_TREE_STEPS, extend_readable, &search, 0);
	return search.end;
}

static __always_inline bool is_prompt(const struct latest_send *latest, __u32 end, __u64 now)
{
	return latest->end - end < latest->bytes && now - latest->time < ETAP_PROMPT_NS;
}

/* Every segment of an established connection comes here, before it is checked and queued. */
CHANNEL_HOOK(on_tcp_segment, "tp_btf/tcp_probe", struct sock___ipc *sock,
	     struct sk_buff___ipc *buffer)
{
	const struct tcp_skb_cb___ipc *segment = (const void *)buffer->cb;
	const __u32 from = segment->seq;
	__u32 to = segment->end_seq, next, readable;
	const struct tcp_sock___ipc *tcp;
	struct cpu_state *cpu;
	struct tcp_end *end;
	__u64 now;

	if (from == to)
		return 0;
	to -= segment->tcp_flags & SEGMENT_HAS_FIN;
	tcp = as_tcp(sock);
	if (!tcp)
		return 0;
	next = tcp->rcv_nxt;
	/* A segment that is out of order, or a copy, makes no bytes readable. */
	if (unlikely(is_after(from, next) || !is_after(to, next)))
		return 0;
	end = tcp_end_of(sock);
	/* On PREEMPT_RT, a socket from before the capture waits for its first send or read. */
	if (unlikely(!end) && !is_preempt_rt())
		end = tcp_end_add(sock);
	cpu = this_cpu();
	if (!end || !cpu)
		return 0;
	watch_arrivals(end, sock, tcp);
	now = now_ns();
	if (is_watched())
		time_move(end, ETAP_TCP_RECEIVES, tcp->copied_seq != next, now);
	readable = tcp->out_of_order_queue.rb_node ? tcp_readable_to(address_of(sock), to) : to;
	if (likely(readable == to && is_prompt(&cpu->latest_send, to, now)))
		return 0;
	if (end->channel && wanted(ETAP_EV_IPC_ARRIVE)) {
		const struct etap_ev_arrive arrive = { .channel = end->channel,
						       .offset = tcp->bytes_received,
						       .bytes = readable - next,
						       .end = end->end };

		ring_emit(ETAP_EV_IPC_ARRIVE, &arrive, sizeof(arrive));
	} else {
		end->arrivals_from = received_to(end, tcp) + (readable - next);
	}
	return 0;
}

/* The FIN takes a sequence number, and is no byte. */
static __always_inline bool has_read_fin(const struct sock___ipc *sock,
					 const struct tcp_sock___ipc *tcp)
{
	return SOCKET_HAS_FLAG(sock->__sk_common.skc_flags, SOCK_DONE) &&
	       tcp->copied_seq == tcp->rcv_nxt && !sock->sk_receive_queue.qlen;
}

/* Whether a read of so many bytes surely took them: a peek would have left them in the queue. */
static __always_inline bool cannot_be_peek(const struct tcp_sock___ipc *tcp, __u32 bytes)
{
	const struct inet_connection_sock___ipc *connection = (const void *)tcp;

	/* Setting TCP_QUICKACK looks like a read of one byte. */
	if (bytes == 1 && (connection->icsk_ack.pending & ACK_PUSHED))
		return false;
	return bytes > tcp->rcv_nxt - tcp->copied_seq;
}

/* The kernel's own readers run in soft interrupts, and a sockmap may have sent the bytes elsewhere. */
static __always_inline bool is_read_by_thread(const struct sock___ipc *sock)
{
	const __u64 user_data = sock->sk_user_data ? NUMBER_IN(sock, sk_user_data) : 0;

	return sock->sk_lock.owned && !(user_data & USER_DATA_IS_SOCKMAP);
}

/* A read or a peek comes here at its end and before each wait, with its bytes so far or an error. */
CHANNEL_HOOK(on_tcp_read_done, "fentry/__tcp_cleanup_rbuf", struct sock___ipc *sock, int total)
{
	const struct tcp_sock___ipc *tcp = total > 0 ? as_tcp(sock) : 0;
	struct etap_ev_position read = {};
	struct cpu_state *cpu;
	struct tcp_end *end;
	__u32 to, fresh;
	__u64 now;

	if (!tcp)
		return 0;
	to = tcp->copied_seq;
	if (unlikely(sock->__sk_common.skc_state != SOCKET_ESTABLISHED))
		to -= has_read_fin(sock, tcp);
	end = tcp_end_of(sock);
	if (unlikely(!end)) {
		end = tcp_end_add(sock);
		/* If the first read that is seen may be a peek, it counts as before the capture. */
		if (end && cannot_be_peek(tcp, total))
			end->read -= total + (__u32)(tcp->copied_seq - to);
	}
	cpu = this_cpu();
	if (!end || !cpu || !is_after(to, end->read))
		return 0;
	fresh = to - (__u32)end->read;
	end->read += fresh;
	if (unlikely(!is_read_by_thread(sock)))
		return 0;
	if (unlikely(!end->used))
		tcp_end_use(end);
	read.channel = end->channel;
	/* What moved the position further than the read did was no read. */
	read.bytes = fresh < (__u32)total ? fresh : total;
	read.position = end->read - read.bytes;
	read.flags = end->place | (fresh < (__u32)total ? ETAP_IPC_SAME_READ : 0);
	if (read.position >= end->arrivals_from && state_is(sock, SEES_ARRIVALS))
		read.flags |= ETAP_POSITION_ARRIVAL_SEEN;
	now = place_position(cpu, false, &read);
	watch_arrivals(end, sock, tcp);
	if (unlikely(!end->timer.settled) && is_watched())
		time_move(end, ETAP_TCP_READS, false, now);
	return 0;
}
