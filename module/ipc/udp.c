// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * UDP. A datagram that stays on this machine keeps its buffer, across namespaces too. One that is
 * copied on the way, as a multicast is, arrives without a tag.
 */
#include <linux/random.h>
#include <net/ip.h>
#include <net/ipv6.h>
#include <net/udp.h>
#include <trace/events/skb.h>

#include "compat/skb.h"
#include "parts.h"
#include "position.h"

#define GUARDED_BYTES 32

static u64 secret[4] __read_mostly;

/* Both halves of the product. With a secret in each factor, nobody can aim at one result. */
static __always_inline u64 mix(u64 one, u64 other)
{
	const unsigned __int128 product = (unsigned __int128)one * other;

	return (u64)product ^ (u64)(product >> 64);
}

static __always_inline u64 word_at(const u8 *bytes)
{
	u64 word;

	__builtin_memcpy(&word, bytes, sizeof(word));
	return word;
}

/* length is at least 8; the last word may overlap the one before. */
static __always_inline u64 hash_start(const u8 *start, u32 length, u32 bytes)
{
	const u8 *last = start + length - 8;
	u64 hash = bytes;

	for (; start < last; start += 8)
		hash = mix(hash ^ secret[0], word_at(start) ^ secret[1]);
	return mix(hash ^ secret[0], word_at(last) ^ secret[1]);
}

static noinline u64 guard_of_copy(const struct sk_buff *skb, u32 offset, u32 length)
{
	u8 start[GUARDED_BYTES] = {};

	if (skb_copy_bits(skb, (int)offset, start, (int)length))
		return 0;
	return hash_start(start, max(length, 8U), skb->len - offset);
}

/* A free can be missed, so a tag holds only for the same data at the same address. */
static __always_inline u64 guard_of(const struct sk_buff *skb, u32 offset)
{
	const u32 bytes = skb->len - offset, length = min_t(u32, bytes, GUARDED_BYTES);

	if (unlikely(length < 8 || offset + length > skb_headlen(skb)))
		return guard_of_copy(skb, offset, length);
	return hash_start(skb->data + offset, length, bytes);
}

/* The two sockets of a datagram, by the end of the channel that each is. */
struct flow {
	struct in6_addr source, destination;
	struct etap_channel_key key;
	bool on_loopback;
	u8 sender;
};

static __always_inline u64 endpoint_key(const struct in6_addr *address, __be16 port,
					const struct net *scope)
{
	return mix(mix(word_at(address->s6_addr) ^ secret[0],
		       word_at(address->s6_addr + 8) ^ secret[1]) ^
			   secret[2],
		   ((unsigned long)scope << 16 | (__force u16)port) ^ secret[3]);
}

static __always_inline void find_flow(struct flow *flow, const struct sk_buff *skb,
				      const struct sock *sk)
{
	const struct net *scope;
	u64 from, to;

	if (ip_hdr(skb)->version == 4) {
		ipv6_addr_set_v4mapped(ip_hdr(skb)->saddr, &flow->source);
		ipv6_addr_set_v4mapped(ip_hdr(skb)->daddr, &flow->destination);
		flow->on_loopback = ipv4_is_loopback(ip_hdr(skb)->daddr);
	} else {
		flow->source = ipv6_hdr(skb)->saddr;
		flow->destination = ipv6_hdr(skb)->daddr;
		flow->on_loopback = ipv6_addr_loopback(&ipv6_hdr(skb)->daddr);
	}
	/* Every namespace has the loopback addresses. */
	scope = flow->on_loopback ? sock_net(sk) : NULL;
	from = endpoint_key(&flow->source, udp_hdr(skb)->source, scope);
	to = endpoint_key(&flow->destination, udp_hdr(skb)->dest, scope);
	flow->sender = from > to;
	flow->key = (struct etap_channel_key){ min(from, to), max(from, to), ETAP_IPC_UDP };
}

static void find_or_add(struct etap_message *message, const struct sk_buff *skb,
			const struct sock *sk, bool sending)
{
	struct etap_channel_name about = { .type = ETAP_CHANNEL_UDP };
	struct etap_channel_end *from, *to;
	struct flow flow;

	find_flow(&flow, skb, sk);
	message->end = flow.sender == sending;
	message->channel = etap_channel_find(flow.key);
	if (message->channel)
		return;
	from = &about.ends[flow.sender];
	to = &about.ends[!flow.sender];
	*from = (struct etap_channel_end){ .flags = ETAP_END_CONNECTED,
					   .port = ntohs(udp_hdr(skb)->source) };
	*to = (struct etap_channel_end){ .flags = ETAP_END_ACCEPTED,
					 .port = ntohs(udp_hdr(skb)->dest) };
	memcpy(from->address, &flow.source, sizeof(flow.source));
	memcpy(to->address, &flow.destination, sizeof(flow.destination));
	if (!flow.on_loopback && !ipv6_addr_equal(&flow.source, &flow.destination))
		(sending ? to : from)->flags |= ETAP_END_REMOTE;
	message->channel = etap_channel_add(flow.key, &about);
}

static u32 data_offset(const struct sk_buff *skb)
{
	return skb_transport_offset(skb) + sizeof(struct udphdr);
}

static noinline void send_slowly(const struct sk_buff *skb)
{
	struct etap_message message = { .actor = etap_actor(),
					.copy = etap_copy_skb,
					.source = skb,
					.offset = data_offset(skb),
					.bytes = skb->len - data_offset(skb) };

	etap_send_begins(message.actor);
	find_or_add(&message, skb, skb->sk, true);
	etap_message_send_tagged(&message, skb, ETAP_TAG_UDP, guard_of(skb, message.offset));
}

static __always_inline bool send_quickly(const struct sk_buff *skb)
{
	struct etap_ev_position send = { .bytes = skb->len - data_offset(skb) };
	struct etap_channel *channel;
	struct flow flow;

	if (!etap_position_is_usual())
		return false;
	find_flow(&flow, skb, skb->sk);
	channel = etap_channel_find(flow.key);
	if (!channel || !etap_channel_is_usual(channel, flow.sender))
		return false;
	send.channel = channel->id;
	send.flags = ETAP_POSITION_NUMBERED | etap_position_end(flow.sender);
	if (!etap_place_quickly(ETAP_EV_POSITION_SEND, &send))
		return false;
	WRITE_ONCE(channel->idle, 0);
	etap_tag_put(skb, ETAP_TAG_UDP,
		     &(struct etap_tag){ .note = { .id = send.id,
						   .sender = current->pid,
						   .prio = (s16)current->prio },
					 .key = flow.key,
					 .channel = send.channel,
					 .guard = guard_of(skb, data_offset(skb)),
					 .end = flow.sender });
	return true;
}

static void sent(const struct sk_buff *skb)
{
	const struct sock *sk = skb->sk;

	if (sk && sk->sk_type == SOCK_DGRAM && sk->sk_protocol == IPPROTO_UDP && !send_quickly(skb))
		send_slowly(skb);
}

ETAP_DEFINE_ENTRY(on_send)
{
	sent((void *)etap_arg(regs, 1));
}

ETAP_DEFINE_ENTRY(on_send6)
{
	sent((void *)etap_arg(regs, 0));
}

static noinline void receive_slowly(const struct sock *sk, const struct sk_buff *skb, u32 bytes,
				    const struct etap_tag *tag)
{
	struct etap_message message = {
		.actor = etap_actor(), .bytes = bytes, .copy = etap_copy_skb, .source = skb
	};

	etap_read_begins(message.actor);
	if (!tag)
		find_or_add(&message, skb, sk, false);
	etap_message_receive_tagged(&message, tag);
}

static __always_inline bool receive_quickly(const struct etap_tag *tag, u32 bytes)
{
	struct etap_channel *channel = etap_channel_find(tag->key);

	return channel && channel->id == tag->channel &&
	       etap_read_quickly(channel, !tag->end, tag->note.id, 0, bytes,
				 ETAP_POSITION_NUMBERED);
}

/* A peek passes its length negated, which for an empty datagram says nothing. */
ETAP_DEFINE_ENTRY(on_consume)
{
	const struct sock *sk = (void *)etap_arg(regs, 0);
	const struct sk_buff *skb = (void *)etap_arg(regs, 1);
	const int length = (int)etap_arg(regs, 2);
	const u32 bytes = min_t(u32, length, skb->len);
	struct etap_tag tag;

	if (length < 0 || (!length && READ_ONCE(skb->next)) || sk->sk_protocol != IPPROTO_UDP)
		return;
	if (!etap_tag_get(skb, ETAP_TAG_UDP, &tag, true) || tag.guard != guard_of(skb, 0))
		receive_slowly(sk, skb, bytes, NULL);
	else if (!receive_quickly(&tag, bytes))
		receive_slowly(sk, skb, bytes, &tag);
}

/* Reassembly moves the first fragment into the buffer of the one that came last. */
ETAP_DEFINE_ENTRY(on_morph)
{
	struct etap_tag tag;

	if (etap_tag_get((void *)etap_arg(regs, 1), ETAP_TAG_UDP, &tag, true))
		etap_tag_put((void *)etap_arg(regs, 0), ETAP_TAG_UDP, &tag);
}

/* Every buffer of the machine comes here, and one that has no headers was no datagram. */
static __always_inline void forget(const struct sk_buff *skb)
{
	if (skb->protocol || skb_transport_header_was_set(skb))
		etap_tag_get(skb, ETAP_TAG_UDP, NULL, true);
}

static void on_drop(void *data, struct sk_buff *skb, ETAP_KFREE_SKB_REST)
{
	forget(skb);
}

static void on_free(void *data, struct sk_buff *skb ETAP_CONSUME_SKB_REST)
{
	forget(skb);
}

static int choose_secret(void)
{
	get_random_bytes(secret, sizeof(secret));
	return 0;
}

static struct etap_hook drop_hook = { ETAP_TRACEPOINT(kfree_skb, on_drop) };
static struct etap_hook free_hook = { ETAP_TRACEPOINT(consume_skb, on_free) };
static struct etap_hook consume_hook = { ETAP_FUNCTION(on_consume,
						       "skb_consume_udp(sock *, sk_buff *, int)") };
static struct etap_hook morph_hook = { ETAP_FUNCTION(on_morph, "skb_morph(sk_buff *, sk_buff *)") };
static struct etap_hook send_hook = { ETAP_FUNCTION(on_send, "ip_send_skb(_, sk_buff *)") };
static struct etap_hook send6_hook = { ETAP_FUNCTION(on_send6, "ip6_send_skb(sk_buff *)"),
				       .optional = true };

struct etap_hook etap_udp_hooks = {
	.parts = ETAP_HOOKS(&drop_hook, &free_hook, &consume_hook, &morph_hook, &send_hook,
			    &send6_hook),
	.prepare = choose_secret,
	.verify = etap_test_udp,
	.optional = true,
};
