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
	struct etap_channel_key key;
	u8 sender;
};

static __always_inline bool is_ipv4(const struct sk_buff *skb)
{
	return ip_hdr(skb)->version == 4;
}

static __always_inline bool is_on_loopback(const struct sk_buff *skb)
{
	return is_ipv4(skb) ? ipv4_is_loopback(ip_hdr(skb)->daddr) :
			      ipv6_addr_loopback(&ipv6_hdr(skb)->daddr);
}

static __always_inline u64 hash_address(const struct in6_addr *address)
{
	return mix(word_at(address->s6_addr) ^ secret[0],
		   word_at(address->s6_addr + 8) ^ secret[1]);
}

static __always_inline u64 endpoint_key(u64 address, __be16 port, const struct net *scope)
{
	return mix(address ^ secret[2],
		   ((unsigned long)scope << 16 | (__force u16)port) ^ secret[3]);
}

static __always_inline struct flow flow_of(const struct sk_buff *skb, const struct sock *sk)
{
	/* Every namespace has the loopback addresses. */
	const struct net *scope = is_on_loopback(skb) ? sock_net(sk) : NULL;
	u64 from, to;

	if (is_ipv4(skb)) {
		from = (__force u32)ip_hdr(skb)->saddr;
		to = (__force u32)ip_hdr(skb)->daddr;
	} else {
		from = hash_address(&ipv6_hdr(skb)->saddr);
		to = hash_address(&ipv6_hdr(skb)->daddr);
	}
	from = endpoint_key(from, udp_hdr(skb)->source, scope);
	to = endpoint_key(to, udp_hdr(skb)->dest, scope);
	return (struct flow){ { min(from, to), max(from, to), ETAP_IPC_UDP }, from > to };
}

static void find_or_add(struct etap_message *message, const struct sk_buff *skb,
			const struct sock *sk, bool sending)
{
	struct etap_channel_name about = { .type = ETAP_CHANNEL_UDP };
	const struct flow flow = flow_of(skb, sk);
	struct in6_addr source, destination;
	struct etap_channel_end *from, *to;

	message->end = flow.sender == sending;
	message->channel = etap_channel_find(flow.key);
	if (message->channel)
		return;
	if (is_ipv4(skb)) {
		ipv6_addr_set_v4mapped(ip_hdr(skb)->saddr, &source);
		ipv6_addr_set_v4mapped(ip_hdr(skb)->daddr, &destination);
	} else {
		source = ipv6_hdr(skb)->saddr;
		destination = ipv6_hdr(skb)->daddr;
	}
	from = &about.ends[flow.sender];
	to = &about.ends[!flow.sender];
	*from = (struct etap_channel_end){ .flags = ETAP_END_CONNECTED,
					   .port = ntohs(udp_hdr(skb)->source) };
	*to = (struct etap_channel_end){ .flags = ETAP_END_ACCEPTED,
					 .port = ntohs(udp_hdr(skb)->dest) };
	memcpy(from->address, &source, sizeof(source));
	memcpy(to->address, &destination, sizeof(destination));
	if (!is_on_loopback(skb) && !ipv6_addr_equal(&source, &destination))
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
	if (etap_is_watched())
		etap_watch_send(message.channel, message.end, true);
}

static __always_inline void tag_quickly(const struct sk_buff *skb,
					const struct etap_channel *channel, u8 end, u64 id)
{
	struct etap_tag_set *set = etap_tag_set_of(skb, ETAP_TAG_UDP);
	const u64 guard = guard_of(skb, data_offset(skb));
	struct etap_tag *tag;

	local_irq_disable();
	etap_raw_lock(&set->lock);
	tag = etap_tag_claim(set, skb, ETAP_TAG_UDP);
	tag->note.id = id;
	tag->note.work = (struct etap_work){};
	tag->note.sender = current->pid;
	tag->note.prio = (s16)current->prio;
	tag->note.flags = 0;
	tag->key = channel->key;
	tag->channel = channel->id;
	tag->guard = guard;
	tag->bytes = 0;
	tag->end = end;
	etap_raw_unlock(&set->lock);
	local_irq_enable();
}

static __always_inline bool send_quickly(const struct sk_buff *skb)
{
	const struct flow flow = flow_of(skb, skb->sk);
	struct etap_channel *channel = etap_channel_find(flow.key);
	struct etap_ev_position send = {
		.bytes = skb->len - data_offset(skb),
		.flags = ETAP_POSITION_NUMBERED | etap_position_end(flow.sender),
	};

	if (!channel || !etap_channel_is_usual(channel, flow.sender))
		return false;
	send.channel = channel->id;
	if (!etap_place_quickly(ETAP_EV_POSITION_SEND, &send))
		return false;
	WRITE_ONCE(channel->idle, 0);
	tag_quickly(skb, channel, flow.sender, send.id);
	if (etap_is_watched())
		etap_watch_send(channel, flow.sender, true);
	return true;
}

static __always_inline void sent(const struct sk_buff *skb)
{
	const struct sock *sk = skb->sk;

	if (!sk || sk->sk_type != SOCK_DGRAM || sk->sk_protocol != IPPROTO_UDP)
		return;
	if (unlikely(!in_task() || !etap_position_is_usual() || !send_quickly(skb)))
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

static noinline void receive_slowly(const struct sock *sk, const struct sk_buff *skb, u32 bytes)
{
	struct etap_message message = {
		.actor = etap_actor(), .bytes = bytes, .copy = etap_copy_skb, .source = skb
	};
	struct etap_tag tag;
	const bool is_tagged =
		etap_tag_get(skb, ETAP_TAG_UDP, &tag, true) && tag.guard == guard_of(skb, 0);

	etap_read_begins(message.actor);
	if (!is_tagged)
		find_or_add(&message, skb, sk, false);
	etap_message_receive_tagged(&message, is_tagged ? &tag : NULL);
	if (etap_is_watched())
		etap_watch_read(message.channel, message.end);
}

/* With interrupts off, and the tag's set locked. */
static __always_inline bool place_read(const struct etap_tag *tag, u32 bytes)
{
	struct etap_channel *channel = etap_channel_find(tag->key);
	struct etap_ev_position read = {
		.channel = tag->channel,
		.id = tag->note.id,
		.bytes = bytes,
		.flags = ETAP_POSITION_NUMBERED | etap_position_end(!tag->end),
	};
	u64 ticks;

	if (!channel || channel->id != tag->channel || !etap_channel_is_usual(channel, !tag->end))
		return false;
	WRITE_ONCE(channel->idle, 0);
	return etap_place_irqoff(ETAP_EV_POSITION_READ, &read, &ticks);
}

static __always_inline bool receive_quickly(const struct sk_buff *skb, u32 bytes)
{
	struct etap_tag_set *set = etap_tag_set_of(skb, ETAP_TAG_UDP);
	const u64 guard = guard_of(skb, 0);
	bool placed;
	int way;

	local_irq_disable();
	etap_raw_lock(&set->lock);
	way = etap_tag_way(set, skb, ETAP_TAG_UDP);
	placed = way >= 0 && set->tags[way].guard == guard && place_read(&set->tags[way], bytes);
	if (likely(placed))
		etap_tag_drop(set, way);
	etap_raw_unlock(&set->lock);
	local_irq_enable();
	return placed;
}

/* A peek passes its length negated, which for an empty datagram says nothing. */
ETAP_DEFINE_ENTRY(on_consume)
{
	const struct sock *sk = (void *)etap_arg(regs, 0);
	const struct sk_buff *skb = (void *)etap_arg(regs, 1);
	const int length = (int)etap_arg(regs, 2);
	const u32 bytes = min_t(u32, length, skb->len);

	if (length < 0 || (!length && READ_ONCE(skb->next)) || sk->sk_protocol != IPPROTO_UDP)
		return;
	if (unlikely(!in_task() || !etap_position_is_usual() || !receive_quickly(skb, bytes)))
		receive_slowly(sk, skb, bytes);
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
	if ((skb->protocol || skb_transport_header_was_set(skb)) &&
	    READ_ONCE(etap_tag_set_of(skb, ETAP_TAG_UDP)->taken))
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
