// SPDX-License-Identifier: GPL-2.0 OR MIT
/* Gives each CPU's writer the oldest block that a reader with a pin still needs. */
#include "pin.h"

#include <linux/slab.h>
#include <linux/uaccess.h>

#include "buffer.h"

static DEFINE_MUTEX(pins_lock);
static LIST_HEAD(pins);

static bool in_force(const struct etap_pin *pin)
{
	return time_before(jiffies, pin->deadline);
}

/* A cursor is only ever compared, so no value of it can do harm. */
static unsigned int tell_writers(void)
{
	const struct etap_pin *pin;
	unsigned int count = 0;
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		u64 *pinned_from = &per_cpu(etap_writers, cpu).pinned_from;
		u64 oldest = U64_MAX;

		list_for_each_entry(pin, &pins, link)
			if (in_force(pin))
				oldest = min(oldest, pin->cursors[cpu]);
		if (*pinned_from != oldest)
			WRITE_ONCE(*pinned_from, oldest);
	}
	list_for_each_entry(pin, &pins, link)
		count += in_force(pin);
	return count;
}

static void set_cursors(struct etap_pin *pin, u64 *cursors, u32 stall_ms)
{
	mutex_lock(&pins_lock);
	if (pin->cursors)
		list_del(&pin->link);
	kfree(pin->cursors);
	pin->cursors = cursors;
	pin->deadline = jiffies + msecs_to_jiffies(stall_ms) + 1;
	if (cursors)
		list_add(&pin->link, &pins);
	tell_writers();
	mutex_unlock(&pins_lock);
}

long etap_pin_set(struct etap_pin *pin, const struct etap_ioc_hold *call)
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
	set_cursors(pin, cursors, call->stall_ms);
	return 0;
}

void etap_pin_end(struct etap_pin *pin)
{
	if (pin->cursors)
		set_cursors(pin, NULL, 0);
}

unsigned int etap_pins_review(void)
{
	unsigned int count;

	mutex_lock(&pins_lock);
	count = list_empty(&pins) ? 0 : tell_writers();
	mutex_unlock(&pins_lock);
	return count;
}
