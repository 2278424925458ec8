// SPDX-License-Identifier: MIT
/*
 * UDP. A datagram that stays on this machine keeps the memory that holds its headers, across
 * namespaces and reassembly too. Its sender leaves a tag under that address for its reader.
 */
#include <bpf/bpf_endian.h>

#include "bpf/frequent/ipc.h"
#include "bpf/frequent/watch.h"

#define MAX_TAGS 32768
#define GUARDED_BYTES 32
#define UDP_HEADER_BYTES 8

/* The start of an IP header of either version. */
union ip_start {
	struct {
		__u8 version;
		__u8 before_id[3];
		__u16 id;
		__u8 after_id[6];
		__u32 source, destination;
	} four;
	struct {
		__u64 before;
		__u64 source[2], destination[2];
	} six;
};

/* A datagram as its hook found it. Places are addresses in the kernel. */
struct datagram {
	__u64 head, ip_header, udp_header;
	__u64 data_end; /* of what follows the headers in one piece */
	__u64 namespace;
	__u32 bytes;
};

struct flow {
	struct channel_key key;
	__u64 from, to; /* hashes of an address and port, which tell the ends apart */
	__u64 guard; /* a hash of its length and first bytes */
	bool is_multicast;
};

/*
 * No hook sees memory freed, so a tag outlives a datagram that leaves or is dropped. It holds only
 * for the same bytes, from the same source or to the same destination; translation may change one.
 */
struct udp_tag {
	struct flow flow;
	__u64 id; /* 0 once it has been read */
};

struct {
	__uint(type, BPF_MAP_TYPE_LRU_HASH);
	__uint(max_entries, MAX_TAGS);
	__uint(key_size, sizeof(__u64));
	__uint(value_size, sizeof(struct udp_tag));
} udp_tags SEC(".maps");

/* Gives the id of an IPv4 packet, or 0. */
static __always_inline __u16 read_ends(const struct datagram *datagram,
				       struct etap_channel_end ends[2])
{
	__u32 *source = (__u32 *)ends[0].address, *destination = (__u32 *)ends[1].address;
	union ip_start ip;
	__be16 ports[2];

	bpf_probe_read_kernel(&ip, sizeof(ip), (void *)datagram->ip_header);
	bpf_probe_read_kernel(ports, sizeof(ports), (void *)datagram->udp_header);
	ends[0] = (struct etap_channel_end){ 0, ETAP_END_CONNECTED, bpf_ntohs(ports[0]) };
	ends[1] = (struct etap_channel_end){ 0, ETAP_END_ACCEPTED, bpf_ntohs(ports[1]) };
	if (ip.four.version >> 4 != 4) {
		__builtin_memcpy(source, ip.six.source, sizeof(ip.six.source));
		__builtin_memcpy(destination, ip.six.destination, sizeof(ip.six.destination));
		return 0;
	}
	source[2] = destination[2] = bpf_htonl(0xffff);
	source[3] = ip.four.source;
	destination[3] = ip.four.destination;
	return ip.four.id;
}

static __always_inline bool is_ipv4(const struct etap_channel_end *end)
{
	const __u32 *words = (const __u32 *)end->address;

	return !(words[0] | words[1]) && words[2] == bpf_htonl(0xffff);
}

static __always_inline bool is_loopback(const struct etap_channel_end *end)
{
	const __u32 *words = (const __u32 *)end->address;

	if (is_ipv4(end))
		return end->address[12] == 127;
	return !(words[0] | words[1] | words[2]) && words[3] == bpf_htonl(1);
}

static __always_inline __u64 hash_address(const struct etap_channel_end *end, __u64 key)
{
	const __u64 *words = (const __u64 *)end->address;

	return hash_in(hash_in(key, words[0], key), words[1], key);
}

static __always_inline __u64 guard_of(const struct datagram *datagram, __u16 packet, __u64 key)
{
	const __u64 data = datagram->udp_header + UDP_HEADER_BYTES;
	__u64 start[GUARDED_BYTES / sizeof(__u64)] = {}, length = datagram->data_end - data;
	__u64 hash = hash_in(key, (__u64)packet << 32 | datagram->bytes, key);

	barrier_var(length);
	if (length > sizeof(start))
		length = sizeof(start);
	bpf_probe_read_kernel(start, length, (void *)data);
	for (__u32 i = 0; i < sizeof(start) / sizeof(*start); i++)
		hash = hash_in(hash, start[i], key);
	return hash;
}

__noinline int udp_find_flow(const struct datagram *datagram, struct flow *flow)
{
	struct etap_channel_end ends[2] __attribute__((aligned(8)));
	const __u64 key = secret();
	__u64 scope;

	if (!datagram || !flow)
		return 0;
	flow->guard = guard_of(datagram, read_ends(datagram, ends), key);
	/* Every namespace has the loopback addresses. */
	scope = is_loopback(&ends[1]) ? datagram->namespace << 16 : 0;
	flow->from = hash_in(hash_address(&ends[0], key), scope | ends[0].port, key);
	flow->to = hash_in(hash_address(&ends[1], key), scope | ends[1].port, key);
	flow->key.first = flow->from < flow->to ? flow->from : flow->to;
	flow->key.second = flow->from < flow->to ? flow->to : flow->from;
	flow->is_multicast =
		is_ipv4(&ends[1]) ? ends[1].address[12] >= 224 : ends[1].address[0] == 0xff;
	return 0;
}

static __always_inline __u32 sender_of(const struct flow *flow)
{
	return flow->from > flow->to;
}

__noinline int udp_add_channel(const struct datagram *datagram, const struct flow *flow,
			       __u32 sending)
{
	struct etap_channel_name about __attribute__((aligned(8))) = { .type = ETAP_CHANNEL_UDP };
	struct etap_channel_end *ends = about.ends;

	if (!datagram || !flow)
		return 0;
	read_ends(datagram, ends);
	if (!is_loopback(&ends[1]) && hash_address(&ends[0], 1) != hash_address(&ends[1], 1)) {
		ends[0].flags |= sending ? 0 : ETAP_END_REMOTE;
		ends[1].flags |= sending ? ETAP_END_REMOTE : 0;
	}
	if (sender_of(flow)) {
		const struct etap_channel_end first = ends[0];

		ends[0] = ends[1];
		ends[1] = first;
	}
	return channel_add(&flow->key, &about);
}

/* Fills in a datagram's record, and gives its channel or NULL. */
static __always_inline struct channel *place_datagram(const struct datagram *datagram,
						      const struct flow *flow, const bool sending,
						      struct etap_ev_position *position)
{
	const __u32 end = sender_of(flow) ^ !sending;
	struct channel *channel = channel_find(&flow->key);

	if (unlikely(!channel)) {
		udp_add_channel(datagram, flow, sending);
		channel = channel_find(&flow->key);
	}
	position->flags = ETAP_POSITION_NUMBERED | position_end(end);
	if (channel) {
		position->channel = channel->id;
		channel_use(channel, end, 1);
	} else {
		channel_untracked();
	}
	return channel;
}

static __always_inline struct datagram datagram_of(const struct sk_buff___ipc *buffer,
						   const struct sock___ipc *sock)
{
	const __u64 head = NUMBER_IN(buffer, head), data = NUMBER_IN(buffer, data);
	const __u64 udp_header = head + buffer->transport_header;

	return (struct datagram){ .head = head,
				  .ip_header = head + buffer->network_header,
				  .udp_header = udp_header,
				  .data_end = data + buffer->len - buffer->data_len,
				  .namespace = NUMBER_IN(sock, __sk_common.skc_net.net),
				  .bytes = data + buffer->len - udp_header - UDP_HEADER_BYTES };
}

__noinline int udp_sent(const struct datagram *datagram)
{
	struct etap_ev_position send = {};
	struct udp_tag tag = {}, *old;
	struct channel *channel;
	__u64 now, head;

	if (!datagram || !channels_are_followed())
		return 0;
	udp_find_flow(datagram, &tag.flow);
	channel = place_datagram(datagram, &tag.flow, true, &send);
	send.bytes = datagram->bytes;
	now = record_position(ETAP_EV_POSITION_SEND, &send);
	/* Its copies would lie where any earlier one did. */
	tag.id = tag.flow.is_multicast ? 0 : send.id;
	head = datagram->head;
	old = bpf_map_lookup_elem(&udp_tags, &head);
	if (old)
		*old = tag;
	else
		bpf_map_update_elem(&udp_tags, &head, &tag, BPF_ANY);
	if (channel && is_watched())
		watch_send(channel, sender_of(&tag.flow), true, now);
	return 0;
}

static __always_inline int udp_sending(const struct sk_buff___ipc *buffer)
{
	const struct sock___ipc *sock = buffer->sk;
	struct datagram datagram;

	if (sock->sk_type != SOCKET_DGRAM || sock->sk_protocol != PROTOCOL_UDP)
		return 0;
	datagram = datagram_of(buffer, sock);
	return udp_sent(&datagram);
}

CHANNEL_HOOK(on_udp_send, "fentry/ip_send_skb", void *namespace, struct sk_buff___ipc *buffer)
{
	return udp_sending(buffer);
}

OPTIONAL_CHANNEL_HOOK(on_udp6_send, "fentry/ip6_send_skb", struct sk_buff___ipc *buffer)
{
	return udp_sending(buffer);
}

/* A packet that is moved, as by a tunnel, may come to lie under the tag of a like one. */
CHANNEL_HOOK(on_packet_moved, "fexit/pskb_expand_head", struct sk_buff___ipc *buffer)
{
	const __u64 head = NUMBER_IN(buffer, head);
	struct udp_tag *tag = bpf_map_lookup_elem(&udp_tags, &head);

	if (tag)
		tag->id = 0;
	return 0;
}

static __always_inline bool is_same_datagram(const struct flow *sent, const struct flow *read)
{
	return sent->guard == read->guard && (sent->from == read->from || sent->to == read->to);
}

/* A peek passes its length negated, which for an empty datagram says nothing. */
CHANNEL_HOOK(on_udp_read, "fentry/skb_consume_udp", struct sock___ipc *sock,
	     struct sk_buff___ipc *buffer, int length)
{
	struct etap_ev_position read = {};
	struct datagram datagram;
	struct channel *channel;
	struct udp_tag *tag;
	struct flow flow = {};
	__u64 now;

	if (length < 0 || (!length && buffer->next) || sock->sk_protocol != PROTOCOL_UDP ||
	    !channels_are_followed())
		return 0;
	datagram = datagram_of(buffer, sock);
	udp_find_flow(&datagram, &flow);
	tag = bpf_map_lookup_elem(&udp_tags, &datagram.head);
	if (tag && tag->id && is_same_datagram(&tag->flow, &flow)) {
		read.id = __sync_lock_test_and_set(&tag->id, 0);
		flow = tag->flow;
	}
	channel = place_datagram(&datagram, &flow, false, &read);
	read.bytes = (__u32)length < datagram.bytes ? length : datagram.bytes;
	now = record_position(ETAP_EV_POSITION_READ, &read);
	if (channel && is_watched())
		watch_read(channel, !sender_of(&flow), now);
	return 0;
}
