// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Tells each CPU's writer which blocks to keep at the cost of new records. A dropped record is lost
 * to every reader, so a block is kept only if every reader has pinned it.
 */
#include "pin.h"

#include <linux/slab.h>
#include <linux/uaccess.h>

#include "buffer.h"
#include "subscription.h"

static DEFINE_MUTEX(pins_lock);
static LIST_HEAD(readers);

/* A flight recorder will be read later, and wants the newest records; unless this is its reader. */
static bool in_force(const struct etap_pin *pin)
{
	const bool harms_flight_recorder = pin->has_own_events && etap_flight_recorder_is_on();

	return pin->cursors && time_before(jiffies, pin->deadline) && !harms_flight_recorder;
}

/* A cursor is only ever compared, so no value of it can do harm. */
static unsigned int tell_writers(void)
{
	const struct etap_pin *pin;
	unsigned int count = 0;
	unsigned int cpu;

	lockdep_assert_held(&pins_lock);
	for_each_possible_cpu(cpu) {
		u64 *pinned_from = &per_cpu(etap_writers, cpu).pinned_from;
		u64 foremost = list_empty(&readers) ? U64_MAX : 0;

		list_for_each_entry(pin, &readers, link)
			foremost = in_force(pin) ? max(foremost, pin->cursors[cpu]) : U64_MAX;
		if (*pinned_from != foremost)
			WRITE_ONCE(*pinned_from, foremost);
	}
	list_for_each_entry(pin, &readers, link)
		count += in_force(pin);
	return count;
}

static void enlist(struct etap_pin *pin)
{
	if (!pin->is_reader)
		list_add(&pin->link, &readers);
	pin->is_reader = true;
	tell_writers();
}

void etap_pin_join(struct etap_pin *pin)
{
	mutex_lock(&pins_lock);
	if (!pin->is_reader)
		enlist(pin);
	mutex_unlock(&pins_lock);
}

long etap_pin_set(struct etap_pin *pin, const struct etap_ioc_hold *call, bool has_own_events)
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
	mutex_lock(&pins_lock);
	kfree(pin->cursors);
	pin->cursors = cursors;
	pin->deadline = jiffies + msecs_to_jiffies(call->stall_ms) + 1;
	pin->has_own_events = has_own_events;
	enlist(pin);
	mutex_unlock(&pins_lock);
	return 0;
}

void etap_pin_end(struct etap_pin *pin)
{
	if (!pin->is_reader)
		return;
	mutex_lock(&pins_lock);
	list_del(&pin->link);
	tell_writers();
	mutex_unlock(&pins_lock);
	kfree(pin->cursors);
}

bool etap_pin_has_company(const struct etap_pin *pin)
{
	bool alone;

	mutex_lock(&pins_lock);
	alone = pin->is_reader ? list_is_singular(&readers) : list_empty(&readers);
	mutex_unlock(&pins_lock);
	return !alone || etap_flight_recorder_is_on();
}

unsigned int etap_pins_review(void)
{
	unsigned int count;

	mutex_lock(&pins_lock);
	count = list_empty(&readers) ? 0 : tell_writers();
	mutex_unlock(&pins_lock);
	return count;
}
