// SPDX-License-Identifier: MIT
/* The birth, name and end of channels. */
#include "bpf/frequent/ipc.h"
#include "bpf/frequent/name.h"
#include "bpf/frequent/watch.h"

/* Nothing tells when a flow of datagrams ends, so the oldest gives way once there are so many. */
#define MAX_FLOWS 16384
/* A new flow passes over at most so many that have been used since their last turn. */
#define FLOWS_PASSED_OVER 3

struct flow_place {
	struct channel_key key;
	__u64 id;
};

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, MAX_FLOWS);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct flow_place));
} flow_places SEC(".maps");

/* A channel is added blank and then filled in, as it would take half of a program's stack. */
struct channel blank_channel;
__u32 flows_made;

__noinline int channel_remove(const struct channel_key *key)
{
	const struct channel_key copy = key ? *key : (struct channel_key){};
	const struct channel *channel = channel_find(&copy);
	const __u64 id = channel ? channel->id : 0;

	if (id && !bpf_map_delete_elem(&channels, &copy))
		name_end(ETAP_NAME_CHANNEL, id, now_ns());
	return 0;
}

/* Empties the next place in turn and gives its index; or -1, if its flow is in use and @may_pass. */
__noinline int vacate_flow_place(__u32 may_pass)
{
	const __u32 index = __sync_fetch_and_add(&flows_made, 1) % MAX_FLOWS;
	const struct flow_place *place = bpf_map_lookup_elem(&flow_places, &index);
	struct channel *oldest = place ? channel_find(&place->key) : 0;

	if (!oldest || oldest->id != place->id)
		return index;
	if (oldest->used && may_pass) {
		oldest->used = false;
		return -1;
	}
	if (oldest->timer.listed)
		drop_deadline(&oldest->timer);
	channel_remove(&place->key);
	return index;
}

static __always_inline void replace_oldest_flow(const struct channel_key *key, __u64 id)
{
	struct flow_place *place;
	int index = -1;

	for (__u32 passed = 0; passed <= FLOWS_PASSED_OVER && index < 0; passed++)
		index = vacate_flow_place(passed < FLOWS_PASSED_OVER);
	place = bpf_map_lookup_elem(&flow_places, &index);
	if (place)
		*place = (struct flow_place){ *key, id };
}

__noinline int channel_add(const struct channel_key *key, const struct etap_channel_name *about)
{
	const struct channel_key copy = key ? *key : (struct channel_key){};
	struct channel *channel;

	if (!about || bpf_map_update_elem(&channels, &copy, &blank_channel, BPF_NOEXIST))
		return 0;
	channel = channel_find(&copy);
	if (!channel)
		return 0;
	channel->about = *about;
	channel->named = false;
	if (about->type == ETAP_CHANNEL_UDP || about->type == ETAP_CHANNEL_UNIX_DGRAM)
		replace_oldest_flow(&copy, channel->id);
	return 0;
}

/*
 * Both ends may publish at once. Each makes its change, reads the clock and only then copies, so the
 * name with the later start has both changes.
 */
__noinline int channel_publish(struct channel *channel)
{
	struct etap_channel_name *name;

	if (!channel)
		return 0;
	name = name_reserve(ETAP_NAME_CHANNEL, channel->id, now_ns(), sizeof(*name));
	channel->named = name;
	if (!name)
		return 0;
	*name = channel->about;
	name_commit(name);
	return 0;
}

__noinline int channel_take_end(struct channel *channel, __u32 end, __u32 user)
{
	if (!channel)
		return 0;
	channel->users[end & 1] = user;
	channel->about.ends[end & 1].flags &= ~(ETAP_END_REMOTE | ETAP_END_OWNER_GUESSED);
	channel->about.ends[end & 1].owner = bpf_get_current_pid_tgid() >> 32;
	return channel_publish(channel);
}

__noinline int channel_untracked(void)
{
	const struct etap_ev_ipc_lost lost
		__attribute__((aligned(8))) = { .count = 1, .cause = ETAP_IPC_UNTRACKED };

	ring_emit(ETAP_EV_IPC_LOST, &lost, sizeof(lost));
	return 0;
}

__noinline __u64 record_position(__u32 event, struct etap_ev_position *position)
{
	struct cpu_state *cpu = this_cpu();

	return cpu && position ? place_position(cpu, event == ETAP_EV_POSITION_SEND, position) : 0;
}
