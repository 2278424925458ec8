/* SPDX-License-Identifier: MIT */
/* What the hooks of sockets call of the watch. uapi/etap/exchange.h has its rule. */
#ifndef ETAP_BPF_FREQUENT_WATCH_H
#define ETAP_BPF_FREQUENT_WATCH_H

#include "bpf/frequent/ipc.h"
#include "bpf/frequent/watch_wire.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(map_flags, BPF_F_MMAPABLE);
	__uint(max_entries, ETAP_MAX_SERVICES);
	__uint(key_size, sizeof(__u32));
	__uint(value_size, sizeof(struct watch_service));
} watch_services SEC(".maps");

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
	struct watch_service *service = service_in(timer->slot);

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

/* For unix sockets and UDP, which have one timer for both ends. */
int watch_send(struct channel *channel, __u32 end, __u32 all_read, __u64 now);
int watch_read(struct channel *channel, __u32 end, __u64 now);

#endif
