// SPDX-License-Identifier: MIT
/* The watcher's half of bpf/frequent/watch.c: it looks at deadlines, adds up counts, and frees slots. */
#include <bpf/bpf.h>
#include <bpf/libbpf.h>
#include <errno.h>
#include <stdlib.h>

#include <etap/exchange.h>

#include "bpf/frequent/watch_wire.h"
#include "trace/clock.h"
#include "trace/producers/frequent/frequent.h"
#include "util/alloc.h"
#include "watch/timing.h"

/* When slots are few, a service goes that has had no exchange for this long. */
#define IDLE_NS (60 * NS_PER_S)
/* No program that found a service before it was retired is still counting for it after this. */
#define RETIRED_NS NS_PER_S

struct bpf_watch {
	struct watch_shared *shared;
	struct watch_service *services;
	struct watch_deadlines *deadlines;
	struct ring_buffer *notices;
	int tallies_map, cpus;
	struct watch_tally *tallies; /* of one service, by CPU */
	uint64_t first_limit;
	uint64_t changed_at[ETAP_MAX_SERVICES]; /* when each slot was last seen used, or retired */
	struct timing_look *look; /* that is under way */
};

static int add_up(const struct bpf_watch *watch, struct etap_service *sum)
{
	if (bpf_map_lookup_elem(watch->tallies_map, &sum->slot, watch->tallies))
		return -errno;
	for (const struct watch_tally *tally = watch->tallies; tally < watch->tallies + watch->cpus;
	     tally++) {
		for (unsigned int i = 0; i < ETAP_LATENCY_BUCKETS; i++)
			sum->buckets[i] += tally->buckets[i];
		sum->total_ns += tally->total_ns;
		sum->late += tally->late;
		sum->multiplexed += tally->multiplexed;
	}
	return 0;
}

static void free_slot(struct bpf_watch *watch, uint32_t slot)
{
	struct watch_service *service = &watch->services[slot];

	memset(watch->tallies, 0, watch->cpus * sizeof(*watch->tallies));
	if (bpf_map_update_elem(watch->tallies_map, &slot, watch->tallies, BPF_ANY))
		return;
	service->limit = watch->first_limit;
	service->used = true;
	__atomic_store_n(&service->fingerprint, SERVICE_FREE, __ATOMIC_RELEASE);
	__atomic_fetch_sub(&watch->shared->services, 1, __ATOMIC_RELAXED);
	/* Connections that found no room try again. */
	watch->services[ETAP_OTHER_SERVICES].fingerprint++;
}

static void expire(struct bpf_watch *watch, uint32_t slot, uint64_t now)
{
	struct watch_service *service = &watch->services[slot];
	const uint64_t age = now - watch->changed_at[slot];

	if (service->fingerprint == SERVICE_RETIRED) {
		if (age >= RETIRED_NS)
			free_slot(watch, slot);
	} else if (service->used) {
		service->used = false;
		watch->changed_at[slot] = now;
	} else if (age >= IDLE_NS && watch->shared->services >= SERVICES_CROWDED) {
		service->fingerprint = SERVICE_RETIRED;
		service->serial = 0;
		watch->changed_at[slot] = now;
	}
}

static int list_services(void *context, struct etap_service *all)
{
	struct bpf_watch *watch = context;
	const uint64_t now = monotonic_ns();
	int count = 0, error = 0;

	for (uint32_t slot = 0; slot < ETAP_MAX_SERVICES && !error; slot++) {
		const struct watch_service *service = &watch->services[slot];
		/* Pairs with the exchange in probe_for_service(), which follows the name. */
		const uint32_t serial = __atomic_load_n(&service->serial, __ATOMIC_ACQUIRE);

		if (serial) {
			all[count] = (struct etap_service){ .slot = slot,
							    .serial = serial,
							    .name = service->name };
			error = add_up(watch, &all[count++]);
		}
		if (slot != ETAP_OTHER_SERVICES &&
		    (serial || service->fingerprint == SERVICE_RETIRED))
			expire(watch, slot, now);
	}
	return error ?: count;
}

static int set_limit(void *context, const struct etap_service *service, uint64_t limit)
{
	const struct bpf_watch *watch = context;

	watch->services[service->slot].limit = limit;
	return 0;
}

static bool is_full(const struct timing_look *look)
{
	return look->count == TIMING_MAX_NOTICES;
}

/* What finds no room in this look stays in the ring for the next. */
static int take_notice(void *context, void *notice, size_t size)
{
	struct timing_look *look = ((struct bpf_watch *)context)->look;

	(void)size;
	look->notices[look->count++] = *(const struct etap_notice *)notice;
	return is_full(look) ? -EAGAIN : 0;
}

/* Tells of an exchange that is overdue, and frees its deadline. Returns whether one is still there. */
static bool look_at(const struct bpf_watch *watch, struct watch_deadline *deadline, uint64_t now)
{
	__u64 began = __atomic_load_n(&deadline->began, __ATOMIC_ACQUIRE), limit;
	struct etap_notice notice;

	if (!began)
		return false;
	notice = (struct etap_notice){ .channel = deadline->about.channel,
				       .began = began,
				       .time = now,
				       .slot = deadline->about.slot % ETAP_MAX_SERVICES,
				       .kind = ETAP_NOTICE_OVERDUE,
				       .end = deadline->about.end };
	limit = watch->services[notice.slot].limit;
	if (is_full(watch->look) || (limit != ETAP_NO_LIMIT && etap_time_since(began, now) < limit))
		return true;
	if (!__atomic_compare_exchange_n(&deadline->began, &began, 0, false, __ATOMIC_SEQ_CST,
					 __ATOMIC_SEQ_CST))
		return true;
	if (limit != ETAP_NO_LIMIT)
		watch->look->notices[watch->look->count++] = notice;
	return false;
}

/* A program sets a deadline and then tests the group's mark, so the mark is cleared before the look. */
static void look_at_group(const struct bpf_watch *watch, size_t group, uint64_t now)
{
	struct watch_deadlines *all = watch->deadlines;
	bool in_use = false;

	__atomic_store_n(&all->in_use[group], false, __ATOMIC_SEQ_CST);
	for (size_t i = 0; i < DEADLINES_IN_GROUP; i++)
		in_use |= look_at(watch, &all->groups[group][i], now);
	if (in_use)
		all->in_use[group] = true;
}

static int look_at_deadlines(void *context, struct timing_look *look)
{
	struct bpf_watch *watch = context;
	const __u8 *marks = watch->deadlines->in_use, *end = marks + DEADLINE_GROUPS;
	const uint64_t now = monotonic_ns();
	int result;

	watch->look = look;
	watch->shared->round++;
	watch->shared->brief_notices = 0;
	result = ring_buffer__consume(watch->notices);
	for (const __u8 *mark = marks; (mark = memchr(mark, true, end - mark)); mark++)
		look_at_group(watch, mark - marks, now);
	look->births = __atomic_load_n(&watch->shared->births, __ATOMIC_ACQUIRE);
	look->missed = watch->shared->missed;
	return result < 0 && result != -EAGAIN ? result : 0;
}

static void close_watch(void *context)
{
	struct bpf_watch *watch = context;

	ring_buffer__free(watch->notices);
	free(watch->tallies);
	free(watch);
}

static int map_tables(struct bpf_watch *watch, struct frequent *frequent)
{
	watch->cpus = libbpf_num_possible_cpus();
	if (watch->cpus < 0)
		return watch->cpus;
	watch->tallies = xcalloc(watch->cpus, sizeof(*watch->tallies));
	watch->tallies_map = frequent_map(frequent, "watch_tallies");
	watch->shared = frequent_map_memory(frequent, WATCH_SHARED);
	watch->services = frequent_map_memory(frequent, "watch_services");
	watch->deadlines = frequent_map_memory(frequent, "watch_deadlines");
	watch->notices =
		ring_buffer__new(frequent_map(frequent, "watch_notices"), take_notice, watch, NULL);
	return watch->shared && watch->services && watch->deadlines && watch->notices ? 0 : -ENOMEM;
}

int bpf_watch_open(struct timing_producer *producer, const struct lookback *lookback,
		   uint64_t limit)
{
	struct frequent *frequent = lookback_frequent(lookback);
	struct bpf_watch *watch = xcalloc(1, sizeof(*watch));
	enum trace_obstacle obstacle;
	const int error = map_tables(watch, frequent);

	*producer = (struct timing_producer){ .context = watch,
					      .services = list_services,
					      .set_limit = set_limit,
					      .look = look_at_deadlines,
					      .close = close_watch };
	if (error)
		return error;
	watch->first_limit = limit;
	watch->shared->round = 1;
	for (size_t slot = 0; slot < ETAP_MAX_SERVICES; slot++)
		watch->services[slot] = (struct watch_service){ .limit = limit, .used = true };
	watch->services[ETAP_OTHER_SERVICES].fingerprint = SERVICE_FIRST_OF_OTHERS;
	watch->services[ETAP_OTHER_SERVICES].serial = 1;
	return frequent_turn_on(frequent, PART_WATCH, &obstacle) ? 0 : -EOPNOTSUPP;
}
