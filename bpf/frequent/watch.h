/* SPDX-License-Identifier: MIT */
/* What the hooks of sockets call of the watch. uapi/etap/exchange.h has its rule. */
#ifndef ETAP_BPF_FREQUENT_WATCH_H
#define ETAP_BPF_FREQUENT_WATCH_H

#include "bpf/frequent/ipc.h"

/* Longer latencies count as this. */
#define LONGEST_LATENCY 3600000000000ULL

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, ETAP_MAX_SERVICES);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct watch_service));
} watch_services SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_PERCPU_ARRAY);
	__uint(max_entries, ETAP_MAX_SERVICES);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct watch_tally));
} watch_tallies SEC(".maps");

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, 1);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct watch_deadlines));
} watch_deadlines SEC(".maps");

static __always_inline bool is_watched(void)
{
	return wanted(PART_WATCH);
}

static __always_inline struct watch_service *service_in(__u32 slot)
{
	return bpf_map_lookup_elem(&watch_services, &slot);
}

/* NULL if the timer is void. */
static __always_inline struct watch_service *timer_service(const struct exchange_timer *timer)
{
	struct watch_service *service = service_in(timer->about.slot);

	return service && service->fingerprint == timer->service ? service : 0;
}

/* Whether the timer has to be told again which service it is of. */
static __always_inline bool timer_needs_service(const struct exchange_timer *timer, bool by_owner)
{
	return !timer_service(timer) || (by_owner && !timer->settled);
}

/*
 * @end is the one that the timer stands for, or else that the current thread uses. @by_owner says
 * that the current thread is at that end.
 */
int timer_find_service(struct exchange_timer *timer, const struct channel *channel, __u32 end,
		       __u32 by_owner);
/* @event is an enum etap_watch_event. */
int timer_step(struct exchange_timer *timer, __u32 event, __u64 now);

static __always_inline struct watch_deadlines *all_deadlines(void)
{
	const __u32 zero = 0;

	return bpf_map_lookup_elem(&watch_deadlines, &zero);
}

static __always_inline void drop_deadline(struct exchange_timer *timer)
{
	const __u32 index = timer->deadline % (DEADLINE_GROUPS * DEADLINES_IN_GROUP);
	struct watch_deadlines *all = all_deadlines();

	if (all)
		__sync_val_compare_and_swap(&all->groups[0][index].began, timer->listed, 0);
	timer->listed = 0;
}

static __always_inline __u32 first_deadline(const struct exchange_timer *timer)
{
	return (timer->about.channel * 2 + timer->about.end) % DEADLINE_GROUPS * DEADLINES_IN_GROUP;
}

static __always_inline bool take_deadline(struct exchange_timer *timer, __u64 index)
{
	struct watch_deadlines *all = all_deadlines();
	struct watch_deadline *deadline;

	barrier_var(index);
	index %= DEADLINE_GROUPS * DEADLINES_IN_GROUP;
	if (!all)
		return false;
	deadline = &all->groups[0][index];
	if (unlikely(__sync_val_compare_and_swap(&deadline->began, 0, timer->listed)))
		return false;
	deadline->about = timer->about;
	timer->deadline = index;
	/* Not written each time, as 64 groups share a cache line. */
	if (unlikely(!*(volatile __u8 *)&all->in_use[index / DEADLINES_IN_GROUP]))
		all->in_use[index / DEADLINES_IN_GROUP] = true;
	return true;
}

/* Tries the rest of the timer's group, and counts a miss if that is full. */
int find_free_deadline(struct exchange_timer *timer);

static __always_inline void set_deadline(struct exchange_timer *timer)
{
	timer->listed = timer->exchange.began;
	if (!take_deadline(timer, first_deadline(timer)))
		find_free_deadline(timer);
}

/* A soft interrupt may count on the same CPU meanwhile, so all is added atomically. */
static __always_inline void count_answer(const struct exchange_timer *timer, __u64 latency,
					 bool is_late)
{
	const __u64 counted = latency < LONGEST_LATENCY ? latency : LONGEST_LATENCY;
	const __u32 slot = timer->about.slot;
	struct watch_tally *tally = bpf_map_lookup_elem(&watch_tallies, &slot);
	__u64 bucket;

	if (!tally)
		return;
	if (unlikely(is_late))
		__sync_fetch_and_add(&tally->late, 1);
	if (!timer->counts)
		return;
	bucket = etap_latency_bucket(counted * ETAP_UNITS_PER_MS / 1000000);
	barrier_var(bucket);
	if (bucket < ETAP_LATENCY_BUCKETS)
		__sync_fetch_and_add(&tally->buckets[bucket], 1);
	__sync_fetch_and_add(&tally->total_ns, counted);
	if (unlikely(timer->multiplexed))
		__sync_fetch_and_add(&tally->multiplexed, 1);
}

static __always_inline void note_use(struct watch_service *service)
{
	if (unlikely(!service->used))
		service->used = true;
}

/* Deals with the usual request or reply. Otherwise it changes nothing, and gives false. */
static __always_inline bool timer_step_quickly(struct exchange_timer *timer, bool is_reply,
					       __u64 now)
{
	struct watch_service *service = timer_service(timer);
	__u64 latency;

	if (unlikely(!service || !timer->settled || timer->exchange.overtaken))
		return false;
	if (is_reply) {
		if (unlikely(!etap_exchange_answer_simply(&timer->exchange, now, service->limit,
							  &latency)))
			return false;
		drop_deadline(timer);
		if (timer->counts)
			count_answer(timer, latency, false);
		return true;
	}
	if (unlikely(!etap_exchange_ask_simply(&timer->exchange, now)))
		return false;
	note_use(service);
	if (likely(service->limit != ETAP_NO_LIMIT))
		set_deadline(timer);
	return true;
}

/* For unix sockets and UDP, which have one timer for both ends. */
int watch_send(struct channel *channel, __u32 end, __u32 all_read, __u64 now);
int watch_read(struct channel *channel, __u32 end, __u64 now);

#endif
