// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Who watches, and their calls. The watch runs from the first watcher's start to the last one's end. */
#include <linux/capability.h>
#include <linux/math64.h>
#include <linux/nospec.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "call.h"
#include "internal.h"
#include "ipc/parts.h"
#include "off.h"

#define NOTICES_AT_ONCE 16
/* So that the group etap cannot lock root's daemon out. */
#define PLACES_FOR_ROOT 2

struct watcher {
	const struct file *file; /* NULL while the place is free */
	u64 next; /* in the log of notices */
	u64 missed; /* its own, less what all had missed before it came */
};

DEFINE_MUTEX(etap_watch_lock);
/* A place changes hands under both locks. */
static struct watcher watchers[ETAP_MAX_WATCHERS];
static unsigned int nr_watchers;

static struct watcher *watcher_of(const struct file *file)
{
	unsigned int i;

	for (i = 0; i < ETAP_MAX_WATCHERS; i++)
		if (READ_ONCE(watchers[i].file) == file)
			return &watchers[i];
	return NULL;
}

static void free_tables(void)
{
	etap_queues_free();
	etap_look_stop();
	etap_services_stop();
}

/* The look finds timers in the tables of channels and sockets, so those must stay. */
static int start(void)
{
	int error = etap_threads_get();

	if (error)
		return error;
	error = etap_hook_get(&etap_channel_hooks);
	if (!error) {
		error = etap_services_start() ?: etap_look_start();
		if (error) {
			free_tables();
			etap_hook_put(&etap_channel_hooks);
		}
	}
	etap_hooks_settle();
	if (error)
		etap_threads_put();
	return error;
}

static void stop(void)
{
	WRITE_ONCE(etap_watch_round, 0);
	etap_synchronize_callbacks();
	free_tables();
	etap_hook_put(&etap_channel_hooks);
	etap_hooks_settle();
	etap_threads_put();
}

static void set_all_limits(const struct watcher *watcher, u64 ns)
{
	unsigned int slot;

	/* Services yet to come go first, so that none is born with the old limit behind our back. */
	for (slot = ETAP_MAX_SERVICES + 1; slot--;)
		etap_service_set_limit(watcher - watchers, slot, ns);
}

static int join(const struct file *file, u64 limit)
{
	struct watcher *watcher = watcher_of(NULL);
	int error;

	if (!watcher ||
	    (nr_watchers >= ETAP_MAX_WATCHERS - PLACES_FOR_ROOT && !capable(CAP_SYS_ADMIN)))
		return -EBUSY;
	error = nr_watchers ? 0 : start();
	if (error)
		return error;
	nr_watchers++;
	set_all_limits(watcher, limit);
	etap_look();
	watcher->next = etap_look_logged();
	watcher->missed = -etap_queues_missed();
	WRITE_ONCE(watcher->file, file);
	return 0;
}

static void leave(struct watcher *watcher)
{
	WRITE_ONCE(watcher->file, NULL);
	if (--nr_watchers)
		set_all_limits(watcher, ETAP_NO_LIMIT);
	else
		stop();
}

long etap_watch_ioctl(struct file *file, void *arg)
{
	const struct etap_ioc_watch *call = arg;
	const struct watcher *watcher;
	int error = mutex_lock_killable(&etap_lock);

	if (error)
		return error;
	mutex_lock(&etap_watch_lock);
	watcher = watcher_of(file);
	if (etap_is_off())
		error = -ESHUTDOWN;
	else if (watcher)
		etap_service_set_limit(watcher - watchers, ETAP_MAX_SERVICES, call->limit);
	else
		error = join(file, call->limit);
	mutex_unlock(&etap_watch_lock);
	mutex_unlock(&etap_lock);
	return error;
}

void etap_watch_release(const struct file *file)
{
	struct watcher *watcher;

	if (file && !watcher_of(file))
		return;
	mutex_lock(&etap_lock);
	mutex_lock(&etap_watch_lock);
	for (watcher = watchers; watcher < watchers + ETAP_MAX_WATCHERS; watcher++)
		if (watcher->file && (!file || watcher->file == file))
			leave(watcher);
	mutex_unlock(&etap_watch_lock);
	mutex_unlock(&etap_lock);
}

long etap_watch_limit_ioctl(struct file *file, void *arg)
{
	const struct etap_ioc_watch_limit *call = arg;
	const struct watcher *watcher;
	unsigned int slot;
	int error = 0;

	if (call->slot >= ETAP_MAX_SERVICES || !call->serial)
		return -EINVAL;
	slot = array_index_nospec(call->slot, ETAP_MAX_SERVICES);
	mutex_lock(&etap_watch_lock);
	watcher = watcher_of(file);
	if (!watcher)
		error = -ESHUTDOWN;
	else if (READ_ONCE(etap_services[slot].serial) != call->serial)
		error = -ESRCH;
	else
		etap_service_set_limit(watcher - watchers, slot, call->limit);
	mutex_unlock(&etap_watch_lock);
	return error;
}

static void add_up(struct etap_service *sum, const struct watcher *watcher)
{
	unsigned int cpu, i;
	u64 total = 0;

	for_each_possible_cpu(cpu) {
		const struct etap_tally *tally = per_cpu(etap_tallies, cpu);

		if (!tally)
			continue;
		tally += sum->slot;
		total += READ_ONCE(tally->total);
		for (i = 0; i < ETAP_LATENCY_BUCKETS; i++)
			sum->buckets[i] += READ_ONCE(tally->buckets[i]);
		sum->late += READ_ONCE(tally->late[watcher - watchers]);
		sum->multiplexed += READ_ONCE(tally->multiplexed);
	}
	/* It wraps, where a division would trap. */
	sum->total_ns =
		mul_u64_u32_shr(total, NSEC_PER_MSEC, ilog2(ETAP_UNITS_PER_MS) + ETAP_TOTAL_SHIFT);
}

/* Fills in the first service from sum->slot on. Returns whether there is one, or an errno. */
static int fetch_service(const struct file *file, struct etap_service *sum)
{
	const struct watcher *watcher;
	unsigned int slot;
	int found = 0;

	mutex_lock(&etap_watch_lock);
	watcher = watcher_of(file);
	for (slot = sum->slot; watcher && !found && slot < ETAP_MAX_SERVICES; slot++) {
		/* Pairs with the release in take(). */
		const u32 serial = smp_load_acquire(&etap_services[slot].serial);

		if (!serial)
			continue;
		memset(sum, 0, sizeof(*sum));
		sum->slot = slot;
		sum->serial = serial;
		sum->name = etap_services[slot].name;
		add_up(sum, watcher);
		found = 1;
	}
	if (watcher && !found)
		etap_services_expire();
	mutex_unlock(&etap_watch_lock);
	return watcher ? found : -ESHUTDOWN;
}

/* A fault on the caller's memory may take for ever, so these two copy piece by piece, with no lock. */

long etap_watch_services_ioctl(struct file *file, void *arg)
{
	struct etap_ioc_watch_services *call = arg;
	struct etap_service __user *to = u64_to_user_ptr(call->services);
	struct etap_service *sum;
	u32 given = 0;
	int found;

	if (call->reserved)
		return -EINVAL;
	sum = kzalloc(sizeof(*sum), GFP_KERNEL);
	if (!sum)
		return -ENOMEM;
	while ((found = fetch_service(file, sum)) > 0 && given < call->count) {
		if (copy_to_user(to + given++, sum, sizeof(*sum))) {
			found = -EFAULT;
			break;
		}
		sum->slot++;
		cond_resched();
	}
	call->count = given;
	kfree(sum);
	return min(found, 0);
}

/* Returns how many it has fetched, or an errno. */
static int fetch_notices(const struct file *file, struct etap_ioc_watch_look *call,
			 struct etap_notice *piece, u32 given)
{
	struct watcher *watcher;
	int count = -ESHUTDOWN;

	mutex_lock(&etap_watch_lock);
	watcher = watcher_of(file);
	if (watcher) {
		if (!given)
			etap_look();
		count = etap_look_read(&watcher->next, &watcher->missed, piece,
				       min_t(u32, call->count - given, NOTICES_AT_ONCE));
		call->births = READ_ONCE(etap_service_births);
		if (count < NOTICES_AT_ONCE)
			call->missed = watcher->missed + etap_queues_missed();
	}
	mutex_unlock(&etap_watch_lock);
	return count;
}

long etap_watch_look_ioctl(struct file *file, void *arg)
{
	struct etap_ioc_watch_look *call = arg;
	struct etap_notice __user *to = u64_to_user_ptr(call->notices);
	struct etap_notice piece[NOTICES_AT_ONCE];
	u32 given = 0;
	int count;

	do {
		count = fetch_notices(file, call, piece, given);
		if (count < 0)
			return count;
		if (copy_to_user(to + given, piece, min(count, NOTICES_AT_ONCE) * sizeof(*piece)))
			return -EFAULT;
		given += count;
	} while (count == NOTICES_AT_ONCE);
	call->count = given;
	return 0;
}
