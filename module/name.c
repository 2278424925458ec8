// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Keeps names in one list, in the order in which they last changed. Each reader has a marker in
 * that list, so what it has not seen is all that lies after its marker. Callbacks never touch the
 * list: they leave births and ends with their own CPU, for a reader or the tick to collect.
 */
#include "name.h"

#include <linux/llist.h>
#include <linux/moduleparam.h>
#include <linux/slab.h>
#include <linux/uaccess.h>

#include "buffer.h"
#include "clock.h"
#include "identity.h"
#include "pool.h"

#define SPARE_NAMES 2048
#define MAX_NAMES (16 << 20)
#define MIN_READ_SIZE 4096
#define MAX_READ_SIZE 65536
/* Names stay this long after the buffers have passed them, for readers that hold copies. */
#define GRACE_NS (10 * NSEC_PER_SEC)
/* A channel may get its name a moment after its first record. */
#define NAMING_DELAY_NS NSEC_PER_SEC

static unsigned int max_retired = 131072;
module_param_named(retired_names, max_retired, uint, 0644);
MODULE_PARM_DESC(retired_names,
		 "Names kept of threads and channels that are gone (default 131072)");

struct etap_name {
	struct etap_name_place place;
	union {
		struct list_head retired;
		struct {
			struct llist_node birth, end; /* until they are collected */
		};
	};
	u64 born_ns, retired_ns;
	u64 until; /* these two wait here until the end is collected, as readers copy entry */
	u32 until_clock;
	struct etap_name_entry entry;
	u64 data[ETAP_NAME_DATA_SIZE / 8];
};

static DEFINE_PER_CPU(struct llist_head, births);
static DEFINE_PER_CPU(struct llist_head, ends);

static DEFINE_MUTEX(names_lock);
static LIST_HEAD(names);
static LIST_HEAD(retired_names);
/* Retired earlier than those, and now only of use to the records of CPUs that have gone quiet. */
static LIST_HEAD(names_of_quiet_cpus);
static unsigned int nr_retired;
static u64 last_serial;
static u64 evictions;
static atomic64_t never_made;
static struct etap_pool pool;

void etap_name_lost(void)
{
	atomic64_inc(&never_made);
}

static void unlink(struct etap_name *name)
{
	lockdep_assert_held(&names_lock);
	list_del(&name->retired);
	list_del(&name->place.link);
	nr_retired--;
}

/* Some name must be retired. */
static struct etap_name *evict_oldest(void)
{
	struct list_head *list =
		list_empty(&names_of_quiet_cpus) ? &retired_names : &names_of_quiet_cpus;
	struct etap_name *name = list_first_entry(list, struct etap_name, retired);

	unlink(name);
	evictions++;
	return name;
}

struct etap_name *etap_name_publish(u16 kind, u64 key, const void *data, size_t size)
{
	struct etap_name *name = size <= ETAP_NAME_DATA_SIZE ? etap_pool_get(&pool) : NULL;
	const u32 clock = READ_ONCE(etap_clock);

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
	name->born_ns = ktime_get_mono_fast_ns();
	llist_add(&name->birth, raw_cpu_ptr(&births));
	return name;
}

void etap_name_retire(struct etap_name *name)
{
	if (!name)
		return;
	name->until_clock = READ_ONCE(etap_clock);
	name->until = etap_clock_read(name->until_clock);
	name->retired_ns = ktime_get_mono_fast_ns();
	llist_add(&name->end, raw_cpu_ptr(&ends));
}

/* Empties each CPU's list into one, in which those of a CPU are in the order of their coming. */
static struct llist_node *gather(struct llist_head __percpu *lists)
{
	struct llist_node *all = NULL, *node, *next;
	unsigned int cpu;

	for_each_possible_cpu(cpu) {
		if (llist_empty(per_cpu_ptr(lists, cpu)))
			continue;
		llist_for_each_safe(node, next, llist_del_all(per_cpu_ptr(lists, cpu)))
		{
			node->next = all;
			all = node;
			cond_resched();
		}
	}
	return all;
}

static void collect(void)
{
	/* Ends come first, so that the birth of each is among these births or earlier ones. */
	struct llist_node *ended = gather(&ends), *born = gather(&births);
	struct etap_name *name, *next;

	lockdep_assert_held(&names_lock);
	llist_for_each_entry(name, born, birth) {
		name->entry.serial = ++last_serial;
		list_add_tail(&name->place.link, &names);
		cond_resched();
	}
	llist_for_each_entry_safe(name, next, ended, end) {
		name->entry.until = name->until;
		name->entry.until_clock = name->until_clock;
		list_move_tail(&name->place.link, &names);
		list_add_tail(&name->retired, &retired_names);
		if (++nr_retired > READ_ONCE(max_retired))
			etap_pool_put(&pool, evict_oldest());
		cond_resched();
	}
}

/* Deals with the list's first name if it ended before that time, and says whether it did. */
static bool expire_first(struct list_head *list, u64 before_ns, u64 born_after_ns)
{
	struct etap_name *name;
	bool ended, unused;

	name = list_first_entry_or_null(list, struct etap_name, retired);
	ended = name && name->retired_ns + GRACE_NS < before_ns;
	unused = ended && name->born_ns >= born_after_ns;
	if (unused)
		unlink(name);
	else if (ended)
		list_move_tail(&name->retired, &names_of_quiet_cpus);
	if (unused)
		etap_pool_put(&pool, name);
	return ended;
}

/* An idle CPU keeps its old records for ever, but they cannot use a name that was born later. */
void etap_names_expire(void)
{
	const struct etap_span span = etap_buffers_span(GRACE_NS);
	const u64 born_after_ns = span.quiet_newest ? span.quiet_newest + NAMING_DELAY_NS : 0;

	mutex_lock(&names_lock);
	collect();
	while (expire_first(&retired_names, span.busy_oldest, born_after_ns))
		cond_resched();
	while (expire_first(&names_of_quiet_cpus, span.oldest, 0))
		cond_resched();
	mutex_unlock(&names_lock);
}

void etap_name_reader_init(struct etap_name_reader *reader)
{
	reader->place.is_reader = true;
	INIT_LIST_HEAD(&reader->place.link);
}

void etap_name_reader_end(struct etap_name_reader *reader)
{
	mutex_lock(&names_lock);
	list_del_init(&reader->place.link);
	mutex_unlock(&names_lock);
}

/* Serial numbers have no gaps, so those that a pass did not meet were freed before it came. */
static void end_pass(struct etap_name_reader *reader)
{
	const u64 born = last_serial - reader->last_serial;

	if (reader->has_passed)
		reader->missed += born - min(born, reader->new_names);
	else
		reader->missed = evictions;
	reader->has_passed = true;
	reader->last_serial = last_serial;
	reader->new_names = 0;
}

/* Steps over one place, and copies it out if it is a name. Gives false at the end of the list. */
static bool step(struct etap_name_reader *reader, struct etap_name_entry *entry)
{
	struct etap_name_place *place = &reader->place, *next = NULL;

	entry->kind = 0;
	if (list_empty(&place->link))
		list_add(&place->link, &names);
	if (list_is_last(&place->link, &names)) {
		end_pass(reader);
	} else {
		next = list_next_entry(place, link);
		list_move(&place->link, &next->link);
	}
	if (next && !next->is_reader) {
		const struct etap_name *name = container_of(next, struct etap_name, place);

		*entry = name->entry;
		memcpy((void *)entry + entry->data_offset, name->data, sizeof(name->data));
		reader->new_names += entry->serial > reader->last_serial;
	}
	return next;
}

long etap_names_read(struct etap_name_reader *reader, struct etap_ioc_names *call)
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
		etap_name_reader_end(reader);
	mutex_lock(&names_lock);
	collect();
	while (room - used >= sizeof(*entry) + ETAP_NAME_DATA_SIZE && step(reader, buffer + used)) {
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
	mutex_unlock(&names_lock);
	call->used = used;
	error = copy_to_user(u64_to_user_ptr(call->buffer), buffer, used) ? -EFAULT : 0;
	kvfree(buffer);
	return error;
}

int etap_names_reserve(unsigned int count)
{
	/* With nothing traced there is no tick, and the names of vouchers would pile up. */
	if (etap_pool_is_short(&pool, count)) {
		mutex_lock(&names_lock);
		collect();
		mutex_unlock(&names_lock);
	}
	return etap_pool_reserve(&pool, count);
}

void etap_names_info(const struct etap_name_reader *reader, struct etap_ioc_info *info)
{
	mutex_lock(&names_lock);
	collect();
	info->names = etap_pool_used(&pool);
	info->lost_names = atomic64_read(&never_made);
	info->lost_names += reader->has_passed ? reader->missed : evictions;
	mutex_unlock(&names_lock);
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
