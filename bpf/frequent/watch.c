// SPDX-License-Identifier: MIT
/* Times exchanges: finds a timer's service, counts each latency, and tells of those that are late. */
#include "bpf/frequent/watch.h"

/* A service lies within so many slots of its hash. */
#define SERVICE_PROBES 64

volatile struct watch_shared watch_shared SEC(WATCH_SHARED);

struct {
	__uint(type, BPF_MAP_TYPE_RINGBUF);
	__uint(max_entries, NOTICE_RING_BYTES);
} watch_notices SEC(".maps");

static __always_inline void watch_miss(void)
{
	__sync_fetch_and_add(&watch_shared.missed, 1);
}

struct service_search {
	struct etap_service_name name;
	__u64 fingerprint;
	__u32 slot;
	bool may_add;
};

/* The first round of probes looks for the service, and the second for a free slot. */
static long probe_for_service(__u32 index, struct service_search *search)
{
	const __u32 slot =
		((search->fingerprint >> 32) + index % SERVICE_PROBES) % ETAP_MAX_SERVICES;
	struct watch_service *service = service_in(slot);

	if (!service)
		return true;
	if (index >= SERVICE_PROBES && search->may_add &&
	    !__sync_val_compare_and_swap(&service->fingerprint, SERVICE_FREE,
					 search->fingerprint)) {
		service->name = search->name;
		__sync_fetch_and_add(&watch_shared.services, 1);
		/* A full barrier. It pairs with the acquire of whoever then reads the name. */
		__sync_lock_test_and_set(&service->serial, search->fingerprint >> 32 | 1);
		__sync_fetch_and_add(&watch_shared.births, 1);
	}
	if (service->fingerprint != search->fingerprint)
		return false;
	search->slot = slot;
	return true;
}

static __always_inline void find_slot(struct service_search *search)
{
	const __u64 *words = (const __u64 *)&search->name, key = secret();
	__u64 hash = key;

	for (__u32 i = 0; i < sizeof(search->name) / sizeof(*words); i++)
		hash = hash_in(hash, words[i], key);
	search->fingerprint = hash | 1ULL << 63;
	search->slot = ETAP_OTHER_SERVICES;
	search->may_add =
		search->name.side == ETAP_SIDE_SERVER || watch_shared.services < SERVICES_CROWDED;
	bpf_loop(2 * SERVICE_PROBES, probe_for_service, search, 0);
}

static __always_inline void name_service(struct etap_service_name *name,
					 const struct etap_channel_name *about)
{
	const struct task_struct___ipc *task = (void *)bpf_get_current_task_btf();

	name->type = about->type;
	name->port = about->ends[0].flags & ETAP_END_ACCEPTED ? about->ends[0].port :
								about->ends[1].port;
	if (about->path[0])
		bpf_probe_read_kernel(name->path, sizeof(name->path), about->path);
	if (name->side == ETAP_SIDE_ADDRESS)
		return;
	name->cgroup = bpf_get_current_cgroup_id();
	bpf_probe_read_kernel_str(name->program, sizeof(name->program), task->group_leader->comm);
}

__noinline int find_free_deadline(struct exchange_timer *timer)
{
#pragma nounroll
	for (__u32 i = 1; timer && i < DEADLINES_IN_GROUP; i++)
		if (take_deadline(timer, first_deadline(timer) + i))
			return 0;
	watch_miss();
	return 0;
}

__noinline int timer_find_service(struct exchange_timer *timer, const struct channel *channel,
				  __u32 end, __u32 by_owner)
{
	struct service_search search = { .name.side = ETAP_SIDE_ADDRESS };
	const struct watch_service *others = service_in(ETAP_OTHER_SERVICES);

	if (!timer || !channel || !others)
		return 0;
	/* Its deadline names the old service. The next step sets another. */
	if (timer->listed)
		drop_deadline(timer);
	if (!timer_service(timer)) {
		if (timer->exchange.began)
			watch_miss();
		*timer = (struct exchange_timer){};
	}
	if (by_owner)
		search.name.side = etap_owner_side(&channel->about, end);
	name_service(&search.name, &channel->about);
	find_slot(&search);
	timer->service =
		search.slot == ETAP_OTHER_SERVICES ? others->fingerprint : search.fingerprint;
	timer->about = (struct timer_name){ channel->id, search.slot,
					    channel->about.type == ETAP_CHANNEL_TCP && end };
	timer->serves = channel->about.ends[end & 1].flags & ETAP_END_ACCEPTED;
	timer->counts = search.name.side != ETAP_SIDE_ADDRESS;
	timer->settled = by_owner;
	return 0;
}

__noinline int tell_of_late(struct exchange_timer *timer, __u32 kind, __u64 began, __u64 now)
{
	struct etap_notice notice = { .began = began, .time = now, .kind = kind };

	if (!timer || (kind == ETAP_NOTICE_PIECE && timer->piece_round == watch_shared.round))
		return 0;
	timer->piece_round = watch_shared.round;
	if (etap_time_since(began, now) < ETAP_BRIEF_NS &&
	    __sync_fetch_and_add(&watch_shared.brief_notices, 1) >= BRIEF_NOTICES)
		return 0;
	notice.channel = timer->about.channel;
	notice.slot = timer->about.slot;
	notice.end = timer->about.end;
	if (bpf_ringbuf_output(&watch_notices, &notice, sizeof(notice), BPF_RB_NO_WAKEUP))
		watch_miss();
	return 0;
}

static __always_inline void conclude(struct exchange_timer *timer, struct etap_exchange_step step,
				     __u64 limit, __u64 now)
{
	const __u64 latency = etap_time_since(step.began, now);
	const bool is_late = latency >= limit;

	timer->multiplexed |= step.out_of_order;
	if (step.kind == ETAP_NOTICE_ANSWERED && (timer->counts || is_late))
		count_answer(timer, latency, is_late);
	if (unlikely(is_late))
		tell_of_late(timer, step.kind, step.began, now);
}

__noinline int timer_step(struct exchange_timer *timer, __u32 event, __u64 now)
{
	const struct etap_exchange_times times = { ETAP_PAUSE_NS, ETAP_PIECES_NS };
	struct watch_service *service = timer ? timer_service(timer) : 0;
	struct etap_exchange_step step;

	if (!service)
		return 0;
	step = etap_exchange_apply(&timer->exchange, event, now, &times);
	if (step.began)
		conclude(timer, step, service->limit, now);
	note_use(service);
	if (timer->listed == timer->exchange.began)
		return 0;
	if (timer->listed)
		drop_deadline(timer);
	if (timer->exchange.began && service->limit != ETAP_NO_LIMIT)
		set_deadline(timer);
	return 0;
}

static __always_inline bool end_has(const struct channel *channel, __u32 end, __u16 flag)
{
	return channel->about.ends[end & 1].flags & flag;
}

/* The service is the server's, unless that is on another machine. A socket pair has no server. */
static __always_inline void step_channel(struct channel *channel, __u32 end, __u32 event, __u64 now)
{
	struct exchange_timer *timer = &channel->timer;
	const bool serves = end_has(channel, end, ETAP_END_ACCEPTED);
	const bool by_owner = serves || end_has(channel, end ^ 1, ETAP_END_REMOTE);

	if (!serves && !end_has(channel, end ^ 1, ETAP_END_ACCEPTED))
		return;
	/* A server in a container looks remote until it has read. */
	if (timer_needs_service(timer, by_owner) || (by_owner && serves != timer->serves))
		timer_find_service(timer, channel, end, by_owner);
	timer_step(timer, event, now);
}

__noinline int watch_send(struct channel *channel, __u32 end, __u32 all_read, __u64 now)
{
	const __u32 request = all_read ? ETAP_WATCH_REQUEST : ETAP_WATCH_REQUEST_BEHIND_UNREAD;

	if (channel)
		step_channel(channel, end,
			     end_has(channel, end, ETAP_END_ACCEPTED) ? ETAP_WATCH_REPLY : request,
			     now);
	return 0;
}

/* What another machine sends is first seen as it is read. */
__noinline int watch_read(struct channel *channel, __u32 end, __u64 now)
{
	__u32 event = ETAP_WATCH_OWNER_READS;
	bool serves;

	if (!channel)
		return 0;
	serves = end_has(channel, end, ETAP_END_ACCEPTED);
	if (end_has(channel, end ^ 1, ETAP_END_REMOTE))
		event = serves ? ETAP_WATCH_REQUEST : ETAP_WATCH_REPLY;
	else if (!serves || channel->timer.serves)
		return 0;
	step_channel(channel, end, event, now);
	return 0;
}
