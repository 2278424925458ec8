// SPDX-License-Identifier: GPL-2.0 OR MIT
/* The table of services, their limits, and the clock that those are counted in. */
#include <linux/jhash.h>
#include <linux/math64.h>
#include <linux/slab.h>

#include "clock.h"
#include "compat/tracepoint.h"
#include "internal.h"

#define NR_BUCKETS ETAP_MAX_SERVICES
#define CROWDED (ETAP_MAX_SERVICES * 3 / 4)
#define IDLE_JIFFIES (60 * HZ)
#define LONGEST_NS (3600 * NSEC_PER_SEC)
/* Enough ticks for a precise rate, and few enough for etap_clock_duration(). */
#define SAMPLE_TICKS (1ULL << 32)

struct etap_watch_clock etap_watch_clock __read_mostly;
u64 etap_watch_scale __read_mostly;
struct etap_service_slot *etap_services __read_mostly;
u32 etap_service_births;

/* Guards the chains, the free slots, and all limits. */
static DEFINE_RAW_SPINLOCK(services_lock);
static struct hlist_head buckets[NR_BUCKETS];
static DECLARE_BITMAP(taken, ETAP_MAX_SERVICES);
static u32 last_generation;
static u64 sample_ns; /* what SAMPLE_TICKS take */
/* In nanoseconds, for when the clock changes. The last row is for services yet to come. */
static u64 (*limits_ns)[ETAP_MAX_WATCHERS];
static u64 first_limits[ETAP_MAX_WATCHERS]; /* that row in ticks */
static unsigned long expired_at, looked_at, looking_since;

static u64 ticks_of(u64 ns)
{
	if (ns == ETAP_NO_LIMIT)
		return U64_MAX;
	return mul_u64_u64_div_u64(min_t(u64, ns, LONGEST_NS), SAMPLE_TICKS, sample_ns);
}

static void choose_lowest(struct etap_service_slot *service)
{
	u64 lowest = U64_MAX;
	unsigned int i;

	for (i = 0; i < ETAP_MAX_WATCHERS; i++)
		lowest = min(lowest, service->limits[i]);
	WRITE_ONCE(service->limit, lowest);
}

static void renew(struct etap_service_slot *service)
{
	last_generation = last_generation + 1 ?: 1;
	/* Pairs with the acquire in etap_timer_find_service(), which then sees that a slot is free. */
	smp_store_release(&service->generation, last_generation);
}

static struct etap_service_slot *find(const struct hlist_head *bucket,
				      const struct etap_service_name *name)
{
	struct etap_service_slot *service;

	hlist_for_each_entry_rcu_notrace(service, bucket, node)
		if (!memcmp(&service->name, name, sizeof(*name)))
			return service;
	return NULL;
}

static struct etap_service_slot *take(unsigned int slot, const struct etap_service_name *name)
{
	struct etap_service_slot *service = &etap_services[slot];

	lockdep_assert_held(&services_lock);
	__set_bit(slot, taken);
	service->name = *name;
	service->used = jiffies;
	memcpy(limits_ns[slot], limits_ns[ETAP_MAX_SERVICES], sizeof(limits_ns[slot]));
	memcpy(service->limits, first_limits, sizeof(first_limits));
	choose_lowest(service);
	renew(service);
	WRITE_ONCE(etap_service_births, etap_service_births + 1 ?: 1);
	/* Pairs with the acquire of whoever lists the services, and then reads the name. */
	smp_store_release(&service->serial, etap_service_births);
	return service;
}

/* One program may call any number of ports, so the last slots are kept for servers. */
static bool has_room_for(const struct etap_service_name *name)
{
	const bool serves = name->side == ETAP_SIDE_SERVER && name->type != ETAP_SERVICE_VOUCHERS;

	return bitmap_weight(taken, ETAP_MAX_SERVICES) < (serves ? ETAP_MAX_SERVICES : CROWDED);
}

u16 etap_service_slot(const struct etap_service_name *name)
{
	const u32 hash = jhash2((const u32 *)name, sizeof(*name) / sizeof(u32), 0);
	struct hlist_head *bucket = &buckets[hash % NR_BUCKETS];
	struct etap_service_slot *service = find(bucket, name);
	unsigned int slot;

	/* Each new connection of a service with no slot comes here, so a full table takes no lock. */
	if (!service && has_room_for(name)) {
		raw_spin_lock(&services_lock);
		service = find(bucket, name);
		slot = find_first_zero_bit(taken, ETAP_MAX_SERVICES);
		if (!service && slot < ETAP_MAX_SERVICES) {
			service = take(slot, name);
			hlist_add_head_rcu(&service->node, bucket);
		}
		raw_spin_unlock(&services_lock);
	}
	return service ? service - etap_services : ETAP_OTHER_SERVICES;
}

void etap_service_set_limit(unsigned int watcher, unsigned int slot, u64 ns)
{
	const u64 ticks = ticks_of(ns);

	raw_spin_lock_irq(&services_lock);
	limits_ns[slot][watcher] = ns;
	if (slot == ETAP_MAX_SERVICES) {
		first_limits[watcher] = ticks;
	} else {
		WRITE_ONCE(etap_services[slot].limits[watcher], ticks);
		choose_lowest(&etap_services[slot]);
	}
	raw_spin_unlock_irq(&services_lock);
}

static void set_clock(u32 clock)
{
	const u64 sample =
		clock == ETAP_CLOCK_MONOTONIC ? SAMPLE_TICKS : etap_clock_duration(SAMPLE_TICKS);
	unsigned int slot, watcher;

	/* A counter of under 1 MHz is none that the kernel would trust. */
	sample_ns = clamp(sample, SAMPLE_TICKS / 1000, SAMPLE_TICKS * 1000);
	WRITE_ONCE(etap_watch_scale, div_u64(sample_ns * ETAP_UNITS_PER_MS, NSEC_PER_MSEC));
	preempt_disable();
	WRITE_ONCE(etap_watch_clock.since, etap_clock_read(clock));
	preempt_enable();
	etap_watch_clock.longest = ticks_of(LONGEST_NS);
	etap_watch_clock.times.pause = ticks_of(ETAP_PAUSE_NS);
	etap_watch_clock.times.pieces = ticks_of(ETAP_PIECES_NS);
	for (slot = 0; slot <= ETAP_MAX_SERVICES; slot++)
		for (watcher = 0; watcher < ETAP_MAX_WATCHERS; watcher++)
			etap_service_set_limit(watcher, slot, limits_ns[slot][watcher]);
	for (slot = 0; slot < ETAP_MAX_SERVICES; slot++) {
		raw_spin_lock_irq(&services_lock);
		renew(&etap_services[slot]);
		raw_spin_unlock_irq(&services_lock);
	}
	/* Pairs with the acquire in etap_timer_step(), which then finds its timer void. */
	smp_store_release(&etap_watch_clock.clock, clock);
}

bool etap_services_follow_clock(void)
{
	const u32 clock = READ_ONCE(etap_clock);
	const bool has_changed = clock != etap_watch_clock.clock;

	if (has_changed)
		set_clock(clock);
	return has_changed;
}

void etap_services_note_look(void)
{
	if (time_after(jiffies, looked_at + IDLE_JIFFIES / 4))
		looking_since = jiffies;
	looked_at = jiffies;
}

static void clear_tallies(unsigned int slot)
{
	unsigned int cpu;

	for_each_possible_cpu(cpu)
		if (per_cpu(etap_tallies, cpu))
			memset(&per_cpu(etap_tallies, cpu)[slot], 0, sizeof(struct etap_tally));
}

void etap_services_expire(void)
{
	DECLARE_BITMAP(idle, ETAP_MAX_SERVICES) = {};
	unsigned int slot = ETAP_OTHER_SERVICES + 1;

	if (bitmap_weight(taken, ETAP_MAX_SERVICES) < CROWDED ||
	    time_before(jiffies, expired_at + IDLE_JIFFIES / 4) ||
	    time_after(jiffies, looked_at + IDLE_JIFFIES / 4) ||
	    time_before(jiffies, looking_since + IDLE_JIFFIES))
		return;
	expired_at = jiffies;
	for_each_set_bit_from(slot, taken, ETAP_MAX_SERVICES)
	{
		struct etap_service_slot *service = &etap_services[slot];

		raw_spin_lock_irq(&services_lock);
		if (time_after(jiffies, READ_ONCE(service->used) + IDLE_JIFFIES)) {
			__set_bit(slot, idle);
			hlist_del_rcu(&service->node);
			WRITE_ONCE(service->serial, 0);
			renew(service);
		}
		raw_spin_unlock_irq(&services_lock);
	}
	if (bitmap_empty(idle, ETAP_MAX_SERVICES))
		return;
	etap_synchronize_callbacks();
	for_each_set_bit(slot, idle, ETAP_MAX_SERVICES) {
		clear_tallies(slot);
		raw_spin_lock_irq(&services_lock);
		__clear_bit(slot, taken);
		raw_spin_unlock_irq(&services_lock);
		cond_resched();
	}
	/* Connections that found no room try again. */
	raw_spin_lock_irq(&services_lock);
	renew(&etap_services[ETAP_OTHER_SERVICES]);
	raw_spin_unlock_irq(&services_lock);
}

int etap_services_start(void)
{
	etap_services = kvcalloc(ETAP_MAX_SERVICES, sizeof(*etap_services), GFP_KERNEL);
	limits_ns = kvmalloc_array(ETAP_MAX_SERVICES + 1, sizeof(*limits_ns), GFP_KERNEL);
	if (!etap_services || !limits_ns)
		return -ENOMEM;
	memset(limits_ns, 0xff, (ETAP_MAX_SERVICES + 1) * sizeof(*limits_ns));
	memset(buckets, 0, sizeof(buckets));
	bitmap_zero(taken, ETAP_MAX_SERVICES);
	expired_at = looked_at = looking_since = jiffies;
	set_clock(READ_ONCE(etap_clock));
	raw_spin_lock_irq(&services_lock);
	take(ETAP_OTHER_SERVICES, &(struct etap_service_name){});
	raw_spin_unlock_irq(&services_lock);
	return 0;
}

/* Also undoes a start that failed. */
void etap_services_stop(void)
{
	kvfree(etap_services);
	kvfree(limits_ns);
	etap_services = NULL;
	limits_ns = NULL;
}
