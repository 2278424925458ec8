// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * UDP. A datagram that stays on this machine keeps its buffer, across namespaces too. One that is
 * copied on the way, as a multicast is, arrives without a tag.
 */
#include <linux/jhash.h>
#include <linux/siphash.h>
#include <net/ip.h>
#include <net/ipv6.h>
#include <net/udp.h>
#include <trace/events/skb.h>

#include "compat/skb.h"
#include "parts.h"

#define GUARDED_BYTES 32

static siphash_key_t endpoint_secret;

/* A free can be missed, so a tag holds only for the same data at the same address. */
static u64 guard_of(const struct sk_buff *skb, u32 offset)
{
	const u32 bytes = skb->len - offset, length = min_t(u32, bytes, GUARDED_BYTES);
	u8 start[GUARDED_BYTES];

	if (skb_copy_bits(skb, (int)offset, start, (int)length))
		return 0;
	return (u64)bytes << 32 | jhash(start, length, 0);
}

static u64 endpoint_key(const struct etap_channel_end *end, const struct net *scope)
{
	u64 address[2];

	memcpy(address, end->address, sizeof(address));
	return siphash_4u64(address[0], address[1], end->port, (unsigned long)scope,
			    &endpoint_secret);
}

static void describe(const struct sk_buff *skb, struct in6_addr *from, struct in6_addr *to)
{
	if (ip_hdr(skb)->version == 4) {
		ipv6_addr_set_v4mapped(ip_hdr(skb)->saddr, from);
		ipv6_addr_set_v4mapped(ip_hdr(skb)->daddr, to);
	} else {
		*from = ipv6_hdr(skb)->saddr;
		*to = ipv6_hdr(skb)->daddr;
	}
}

static void find_or_add(struct etap_message *message, const struct sk_buff *skb,
			const struct sock *sk, bool sending)
{
	struct etap_channel_name about = { .type = ETAP_CHANNEL_UDP };
	struct etap_channel_end *from = &about.ends[0], *to = &about.ends[1];
	struct etap_channel_key key = { .part = ETAP_IPC_UDP };
	struct in6_addr source, destination;
	const struct net *scope = NULL;
	bool local, swapped;

	describe(skb, &source, &destination);
	*from = (struct etap_channel_end){ .flags = ETAP_END_CONNECTED,
					   .port = ntohs(udp_hdr(skb)->source) };
	*to = (struct etap_channel_end){ .flags = ETAP_END_ACCEPTED,
					 .port = ntohs(udp_hdr(skb)->dest) };
	memcpy(from->address, &source, sizeof(source));
	memcpy(to->address, &destination, sizeof(destination));
	/* Every namespace has the loopback addresses. */
	if (ipv6_addr_loopback(&destination) || ipv6_addr_v4mapped_loopback(&destination))
		scope = sock_net(sk);
	local = scope || ipv6_addr_equal(&source, &destination);
	if (!local)
		(sending ? to : from)->flags |= ETAP_END_REMOTE;
	key.first = endpoint_key(from, scope);
	key.second = endpoint_key(to, scope);
	swapped = key.first > key.second;
	if (swapped) {
		swap(key.first, key.second);
		swap(*from, *to);
	}
	message->end = sending == swapped;
	message->channel = etap_channel_find(key) ?: etap_channel_add(key, &about);
}

static void sent(const struct sk_buff *skb)
{
	struct etap_message message = { .copy = etap_copy_skb, .source = skb };
	const struct sock *sk = skb->sk;

	if (!sk || sk->sk_type != SOCK_DGRAM || sk->sk_protocol != IPPROTO_UDP)
		return;
	message.actor = etap_actor();
	message.offset = skb_transport_offset(skb) + sizeof(struct udphdr);
	message.bytes = skb->len - message.offset;
	etap_send_begins(message.actor);
	find_or_add(&message, skb, sk, true);
	etap_message_send_tagged(&message, skb, ETAP_TAG_UDP, guard_of(skb, message.offset));
}

ETAP_DEFINE_ENTRY(on_send)
{
	sent((void *)etap_arg(regs, 1));
}

ETAP_DEFINE_ENTRY(on_send6)
{
	sent((void *)etap_arg(regs, 0));
}

/* A peek passes its length negated, which for an empty datagram says nothing. */
ETAP_DEFINE_ENTRY(on_consume)
{
	const struct sock *sk = (void *)etap_arg(regs, 0);
	const struct sk_buff *skb = (void *)etap_arg(regs, 1);
	const int length = (int)etap_arg(regs, 2);
	struct etap_message message = { .copy = etap_copy_skb, .source = skb };
	struct etap_tag tag;

	if (length < 0 || (!length && READ_ONCE(skb->next)) || sk->sk_protocol != IPPROTO_UDP)
		return;
	message.actor = etap_actor();
	message.bytes = min_t(u32, length, skb->len);
	etap_read_begins(message.actor);
	if (etap_tag_get(skb, ETAP_TAG_UDP, &tag, true) && tag.guard == guard_of(skb, 0)) {
		etap_message_receive_tagged(&message, &tag);
		return;
	}
	find_or_add(&message, skb, sk, false);
	etap_message_receive_tagged(&message, NULL);
}

/* Reassembly moves the first fragment into the buffer of the one that came last. */
ETAP_DEFINE_ENTRY(on_morph)
{
	struct etap_tag tag;

	if (etap_tag_get((void *)etap_arg(regs, 1), ETAP_TAG_UDP, &tag, true))
		etap_tag_put((void *)etap_arg(regs, 0), ETAP_TAG_UDP, &tag);
}

static void on_drop(void *data, struct sk_buff *skb, ETAP_KFREE_SKB_REST)
{
	etap_tag_get(skb, ETAP_TAG_UDP, NULL, true);
}

static void on_free(void *data, struct sk_buff *skb ETAP_CONSUME_SKB_REST)
{
	etap_tag_get(skb, ETAP_TAG_UDP, NULL, true);
}

static int choose_secret(void)
{
	get_random_bytes(&endpoint_secret, sizeof(endpoint_secret));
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
