// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Takes records out of staging pages. A flush only moves the kernel's own offset on; the page
 * starts over at its owner's call alone, when the owner cannot be in the middle of a record.
 */
#include "stage.h"

#include <linux/slab.h>
#include <linux/time_namespace.h>

#include "clock.h"
#include "quota.h"
#include "thread.h"

#define STAGE_ORDER get_order(ETAP_STAGE_SIZE)
/* For all users together, root included. */
#define MAX_STAGES 131072

static_assert(sizeof(struct etap_stage) == ETAP_STAGE_SIZE);

/* Guards the list of all pages. It nests inside mmap_lock. */
static DEFINE_MUTEX(stages_lock);
static LIST_HEAD(stages);
static unsigned int nr_stages;
static u32 last_id;
static atomic64_t refused;

/* Guards changes to the threads' lists of pages, which are read under RCU. Taken before a page's. */
static DEFINE_RAW_SPINLOCK(owners_lock);

/* Gives whether its thread was inside a probe. */
static bool drain(struct etap_staging *stage)
{
	/* Pairs with the library's release store. */
	const u64 state = smp_load_acquire(&stage->page->state);
	const u32 length = (u32)state;
	const bool plausible =
		length > stage->taken && length <= ETAP_STAGE_DATA_SIZE && length % 8 == 0;

	lockdep_assert_held(&stage->lock);
	if (stage->broken || length == stage->taken)
		return state >> 32;
	while (plausible && stage->origin.clock != ETAP_STAGE_NO_CLOCK) {
		const u32 moved =
			etap_batch_move(&stage->origin, stage->page->data + stage->taken / 8,
					length - stage->taken);

		if (!moved)
			break;
		stage->taken += moved;
		if (stage->taken == length)
			return state >> 32;
	}
	etap_batch_report_corrupt(&stage->origin, plausible ? length - stage->taken : 0);
	stage->broken = true;
	WRITE_ONCE(stage->page->stale, 1);
	WRITE_ONCE(stage->page->limit, 0);
	return false;
}

static u32 clock_for(const struct etap_thread *owner)
{
	const u32 clock = READ_ONCE(etap_clock);
	struct timespec64 offset = {};

	if (READ_ONCE(owner->shares_tls))
		return ETAP_STAGE_NO_CLOCK;
	if (clock != ETAP_CLOCK_MONOTONIC)
		return clock;
	/* In a time namespace the thread's CLOCK_MONOTONIC is not ours. */
	timens_add_monotonic(&offset);
	return offset.tv_sec || offset.tv_nsec ? ETAP_STAGE_NO_CLOCK : clock;
}

/* By the owner, with the page's lock held unless nobody else knows the page yet. */
static void start_over(struct etap_staging *stage)
{
	const u32 clock = clock_for(stage->owner);
	const bool fast = clock != ETAP_CLOCK_MONOTONIC && clock != ETAP_STAGE_NO_CLOCK;
	struct etap_stage *page = stage->page;

	stage->origin.clock = clock;
	stage->origin.floor = etap_clock_read(clock);
	stage->quiet = 0;
	stage->taken = 0;
	stage->broken = false;
	WRITE_ONCE(page->length, 0);
	WRITE_ONCE(page->clock, clock);
	WRITE_ONCE(page->limit, fast ? ETAP_STAGE_LIMIT : 0);
	WRITE_ONCE(page->stale, 0);
	WRITE_ONCE(page->knock, 0);
}

int etap_stage_reset(u32 id)
{
	const struct etap_thread *thread;
	struct etap_staging *stage;
	int error = -ESRCH;

	rcu_read_lock();
	thread = etap_thread_find(current);
	if (!thread)
		goto out;
	hlist_for_each_entry_rcu(stage, &thread->stages, of_thread) {
		if (id && stage->id != id)
			continue;
		raw_spin_lock_irq(&stage->lock);
		if (stage->owner && (id || READ_ONCE(stage->page->knock))) {
			drain(stage);
			start_over(stage);
			error = 0;
		}
		raw_spin_unlock_irq(&stage->lock);
		if (id)
			break;
	}
out:
	rcu_read_unlock();
	return error;
}

u64 etap_stages_flush(void)
{
	const u32 clock = READ_ONCE(etap_clock);
	const u64 start = etap_clock_read(clock);
	struct etap_staging *stage;
	u64 oldest = start;

	mutex_lock(&stages_lock);
	list_for_each_entry(stage, &stages, link) {
		raw_spin_lock_irq(&stage->lock);
		if (stage->owner) {
			const bool busy = drain(stage);

			if (stage->origin.clock == clock && busy)
				oldest = min(oldest, max(stage->origin.floor, stage->quiet));
			else if (stage->origin.clock == clock)
				stage->quiet = start;
		}
		raw_spin_unlock_irq(&stage->lock);
		cond_resched();
	}
	mutex_unlock(&stages_lock);
	return etap_clock_duration(start - oldest);
}

/* Sends the next probe down the slow path, where only the owner's reset will let it go on. */
static void poke(struct etap_staging *stage)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&stage->lock, flags);
	if (stage->owner) {
		WRITE_ONCE(stage->page->stale, 1);
		WRITE_ONCE(stage->page->limit, 0);
	}
	raw_spin_unlock_irqrestore(&stage->lock, flags);
}

void etap_stages_clock_changed(void)
{
	struct etap_staging *stage;

	mutex_lock(&stages_lock);
	list_for_each_entry(stage, &stages, link)
		poke(stage);
	mutex_unlock(&stages_lock);
}

void etap_stages_guard(struct etap_thread *thread)
{
	struct etap_staging *stage;

	rcu_read_lock();
	hlist_for_each_entry_rcu(stage, &thread->stages, of_thread)
		poke(stage);
	rcu_read_unlock();
}

/* Under RCU, or with a reference. */
static void disown(struct etap_staging *stage)
{
	struct etap_thread *owner;
	unsigned long flags;

	/* First outside the lock that all CPUs share; the second drain seldom finds anything. */
	raw_spin_lock_irqsave(&stage->lock, flags);
	if (stage->owner)
		drain(stage);
	raw_spin_unlock(&stage->lock);

	raw_spin_lock(&owners_lock);
	raw_spin_lock(&stage->lock);
	owner = stage->owner;
	if (owner) {
		drain(stage);
		WRITE_ONCE(stage->page->id, 0);
		WRITE_ONCE(stage->page->limit, 0);
		stage->owner = NULL;
		hlist_del_rcu(&stage->of_thread);
		if (hlist_empty(&owner->stages))
			etap_thread_unpin(owner, ETAP_PIN_STAGE);
	}
	raw_spin_unlock(&stage->lock);
	raw_spin_unlock_irqrestore(&owners_lock, flags);
}

void etap_stages_disown(struct etap_thread *thread)
{
	struct etap_staging *stage;

	rcu_read_lock();
	hlist_for_each_entry_rcu(stage, &thread->stages, of_thread)
		disown(stage);
	rcu_read_unlock();
}

/* Bounds the time that callbacks spend on one thread. Each copy of the library needs one page. */
#define MAX_STAGES_PER_THREAD 32

static bool adopt(struct etap_staging *stage, struct etap_thread *owner)
{
	const struct etap_staging *other;
	unsigned int count = 0;

	raw_spin_lock_irq(&owners_lock);
	hlist_for_each_entry(other, &owner->stages, of_thread)
		count++;
	if (count < MAX_STAGES_PER_THREAD) {
		stage->owner = owner;
		start_over(stage);
		hlist_add_head_rcu(&stage->of_thread, &owner->stages);
		etap_thread_pin(owner, ETAP_PIN_STAGE);
	}
	raw_spin_unlock_irq(&owners_lock);
	return count < MAX_STAGES_PER_THREAD;
}

static int enlist(struct etap_staging *stage, struct etap_thread *owner)
{
	int error = -EDQUOT;

	mutex_lock(&stages_lock);
	stage->id = ++last_id ?: ++last_id;
	stage->page->id = stage->id;
	if (nr_stages < MAX_STAGES && adopt(stage, owner)) {
		list_add_tail(&stage->link, &stages);
		WRITE_ONCE(nr_stages, nr_stages + 1);
		error = 0;
	}
	mutex_unlock(&stages_lock);
	return error;
}

static void release(struct etap_staging *stage)
{
	if (stage->page)
		put_page(virt_to_page(stage->page));
	etap_quota_refund(stage->payer, ETAP_QUOTA_STAGES, 1);
	kfree_rcu(stage, rcu);
}

struct etap_staging *etap_stage_create(struct etap_thread *owner)
{
	struct etap_staging *stage = kzalloc(sizeof(*stage), GFP_KERNEL_ACCOUNT);
	int error = -ENOMEM;

	if (!stage)
		goto refuse;
	stage->payer = etap_quota_payer();
	error = etap_quota_charge(stage->payer, ETAP_QUOTA_STAGES, 1);
	if (error) {
		kfree(stage);
		goto refuse;
	}
	raw_spin_lock_init(&stage->lock);
	refcount_set(&stage->refs, 1);
	stage->origin.tid = current->pid;
	stage->mm = current->mm;
	stage->page = (void *)__get_free_pages(
		GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_COMP | __GFP_NOWARN, STAGE_ORDER);
	error = stage->page ? enlist(stage, owner) : -ENOMEM;
	if (!error)
		return stage;
	release(stage);
refuse:
	atomic64_inc(&refused);
	return ERR_PTR(error);
}

void etap_stage_put(struct etap_staging *stage)
{
	if (!refcount_dec_and_test(&stage->refs))
		return;
	/* It stays listed until it is drained, so that no flush returns before its records are in. */
	disown(stage);
	mutex_lock(&stages_lock);
	list_del(&stage->link);
	WRITE_ONCE(nr_stages, nr_stages - 1);
	mutex_unlock(&stages_lock);
	release(stage);
}

void etap_stages_info(struct etap_ioc_info *info)
{
	info->stages = READ_ONCE(nr_stages);
	info->refused_stages = atomic64_read(&refused);
	info->corrupt = etap_batch_corrupt_count();
}
