// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Gives each CPU's writer the oldest block that a holding reader still needs. */
#include "hold.h"

#include <linux/slab.h>
#include <linux/uaccess.h>

#include "buffer.h"

static DEFINE_MUTEX(holders_lock);
static LIST_HEAD(holders);

static bool in_force(const struct etap_holder *holder)
{
	return time_before(jiffies, holder->deadline);
}

/* A cursor is only ever compared, so no value of it can do harm. */
static unsigned int tell_writers(void)
{
	const struct etap_holder *holder;
	unsigned int count = 0;
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		u64 *held_from = &per_cpu(etap_writers, cpu).held_from;
		u64 oldest = U64_MAX;

		list_for_each_entry(holder, &holders, link)
			if (in_force(holder))
				oldest = min(oldest, holder->cursors[cpu]);
		if (*held_from != oldest)
			WRITE_ONCE(*held_from, oldest);
	}
	list_for_each_entry(holder, &holders, link)
		count += in_force(holder);
	return count;
}

static void set_cursors(struct etap_holder *holder, u64 *cursors, u32 stall_ms)
{
	mutex_lock(&holders_lock);
	if (holder->cursors)
		list_del(&holder->link);
	kfree(holder->cursors);
	holder->cursors = cursors;
	holder->deadline = jiffies + msecs_to_jiffies(stall_ms) + 1;
	if (cursors)
		list_add(&holder->link, &holders);
	tell_writers();
	mutex_unlock(&holders_lock);
}

long etap_hold(struct etap_holder *holder, const struct etap_ioc_hold *call)
{
	u64 *cursors = NULL;

	if (call->stall_ms > ETAP_MAX_STALL_MS)
		return -EINVAL;
	if (call->stall_ms) {
		cursors = kcalloc(nr_cpu_ids, sizeof(*cursors), GFP_KERNEL_ACCOUNT);
		if (!cursors)
			return -ENOMEM;
		if (copy_from_user(cursors, u64_to_user_ptr(call->cursors),
				   min(call->count, nr_cpu_ids) * sizeof(*cursors))) {
			kfree(cursors);
			return -EFAULT;
		}
	}
	set_cursors(holder, cursors, call->stall_ms);
	return 0;
}

void etap_hold_end(struct etap_holder *holder)
{
	if (holder->cursors)
		set_cursors(holder, NULL, 0);
}

unsigned int etap_holds_review(void)
{
	unsigned int count;

	mutex_lock(&holders_lock);
	count = list_empty(&holders) ? 0 : tell_writers();
	mutex_unlock(&holders_lock);
	return count;
}
