// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Keeps names in one list, in the order in which they last changed. Each reader has a marker in
 * that list, so what it has not seen is all that lies after its marker.
 */
#include "name.h"

#include <linux/moduleparam.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "clock.h"
#include "identity.h"
#include "pool.h"

#define SPARE_NAMES 2048
#define MAX_NAMES (2 << 20)
#define MIN_READ_SIZE 4096
#define MAX_READ_SIZE 65536

static unsigned int max_retired = 131072;
module_param_named(retired_names, max_retired, uint, 0644);
MODULE_PARM_DESC(retired_names,
		 "Names kept of threads and channels that are gone (default 131072)");

struct etap_name {
	struct etap_name_cursor place;
	struct list_head retired;
	u64 retired_ns;
	struct etap_name_entry entry;
	u64 data[ETAP_NAME_DATA_SIZE / 8];
};

static DEFINE_RAW_SPINLOCK(names_lock);
static LIST_HEAD(names);
static LIST_HEAD(retired_names);
static unsigned int nr_retired;
static u64 last_serial;
static atomic64_t lost;
static struct etap_pool pool;

void etap_name_lost(void)
{
	atomic64_inc(&lost);
}

/* With the lock held, and some name retired. */
static struct etap_name *unlink_oldest(void)
{
	struct etap_name *name = list_first_entry(&retired_names, struct etap_name, retired);

	list_del(&name->retired);
	list_del(&name->place.link);
	nr_retired--;
	return name;
}

struct etap_name *etap_name_publish(u16 kind, u64 key, const void *data, size_t size)
{
	struct etap_name *name = size <= ETAP_NAME_DATA_SIZE ? etap_pool_get(&pool) : NULL;
	const u32 clock = READ_ONCE(etap_clock);
	unsigned long flags;

	if (!name) {
		etap_name_lost();
		return NULL;
	}
	name->entry = (struct etap_name_entry){
		.kind = kind,
		.data_offset = sizeof(name->entry),
		.data_size = size,
		.key = key,
		.from = etap_clock_read(clock),
		.from_clock = clock,
	};
	memcpy(name->data, data, size);
	raw_spin_lock_irqsave(&names_lock, flags);
	name->entry.serial = ++last_serial;
	list_add_tail(&name->place.link, &names);
	raw_spin_unlock_irqrestore(&names_lock, flags);
	return name;
}

void etap_name_retire(struct etap_name *name)
{
	const u32 clock = READ_ONCE(etap_clock);
	struct etap_name *evicted = NULL;
	unsigned long flags;

	if (!name)
		return;
	raw_spin_lock_irqsave(&names_lock, flags);
	name->entry.until = etap_clock_read(clock);
	name->entry.until_clock = clock;
	name->retired_ns = ktime_get_mono_fast_ns();
	list_move_tail(&name->place.link, &names);
	list_add_tail(&name->retired, &retired_names);
	if (++nr_retired > READ_ONCE(max_retired))
		evicted = unlink_oldest();
	raw_spin_unlock_irqrestore(&names_lock, flags);
	if (evicted) {
		etap_name_lost();
		etap_pool_put(&pool, evicted);
	}
}

void etap_names_expire(u64 before_ns)
{
	struct etap_name *name;

	do {
		raw_spin_lock_irq(&names_lock);
		name = list_first_entry_or_null(&retired_names, struct etap_name, retired);
		name = name && name->retired_ns < before_ns ? unlink_oldest() : NULL;
		raw_spin_unlock_irq(&names_lock);
		if (name)
			etap_pool_put(&pool, name);
		cond_resched();
	} while (name);
}

void etap_name_cursor_init(struct etap_name_cursor *cursor)
{
	cursor->is_cursor = true;
	INIT_LIST_HEAD(&cursor->link);
}

void etap_name_cursor_end(struct etap_name_cursor *cursor)
{
	raw_spin_lock_irq(&names_lock);
	list_del_init(&cursor->link);
	raw_spin_unlock_irq(&names_lock);
}

/* Steps over one place, and copies it out if it is a name. Gives false at the end of the list. */
static bool step(struct etap_name_cursor *cursor, struct etap_name_entry *entry)
{
	struct etap_name_cursor *next = NULL;

	entry->kind = 0;
	raw_spin_lock_irq(&names_lock);
	if (list_empty(&cursor->link))
		list_add(&cursor->link, &names);
	if (!list_is_last(&cursor->link, &names)) {
		next = list_next_entry(cursor, link);
		list_move(&cursor->link, &next->link);
	}
	if (next && !next->is_cursor) {
		const struct etap_name *name = container_of(next, struct etap_name, place);

		*entry = name->entry;
		memcpy((void *)entry + entry->data_offset, name->data, sizeof(name->data));
	}
	raw_spin_unlock_irq(&names_lock);
	return next;
}

long etap_names_read(struct etap_name_cursor *cursor, struct etap_ioc_names *call)
{
	const u32 room = min_t(u32, call->buffer_size, MAX_READ_SIZE);
	struct etap_name_entry *entry;
	u32 used = 0;
	void *buffer;
	long error;

	if (room < MIN_READ_SIZE)
		return -EINVAL;
	buffer = kvmalloc(room, GFP_KERNEL);
	if (!buffer)
		return -ENOMEM;
	if (call->flags & ETAP_NAMES_REWIND)
		etap_name_cursor_end(cursor);
	while (room - used >= sizeof(*entry) + ETAP_NAME_DATA_SIZE && step(cursor, buffer + used)) {
		entry = buffer + used;
		cond_resched();
		if (!entry->kind)
			continue;
		if (entry->kind == ETAP_NAME_THREAD)
			entry->data_size =
				etap_identity_localize((void *)entry + entry->data_offset);
		entry->size = sizeof(*entry) + ALIGN(entry->data_size, 8);
		used += entry->size;
	}
	call->used = used;
	error = copy_to_user(u64_to_user_ptr(call->buffer), buffer, used) ? -EFAULT : 0;
	kvfree(buffer);
	return error;
}

int etap_names_reserve(unsigned int count)
{
	return etap_pool_reserve(&pool, count);
}

void etap_names_info(struct etap_ioc_info *info)
{
	info->names = etap_pool_used(&pool);
	info->lost_names = atomic64_read(&lost);
}

int etap_names_init(void)
{
	etap_pool_init(&pool, sizeof(struct etap_name), SPARE_NAMES, MAX_NAMES);
	return 0;
}

void etap_names_exit(void)
{
	etap_pool_drain(&pool);
}
