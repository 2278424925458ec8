// SPDX-License-Identifier: GPL-2.0 OR MIT
/*
 * Names are copied when a thread first needs them, so readers still have them once the cgroup has
 * gone. No reference to the kernel's own cgroup is kept.
 */
#include "cgroup.h"

#include <linux/cgroup.h>
#include <linux/hashtable.h>

#include <etap/cgroup.h>

#include "name.h"
#include "pool.h"

#define SPARE_CGROUPS 256
#define MAX_CGROUPS (1 << 18)
/* Room is made in advance for at most this many. Even a large machine has only thousands. */
#define MOST_RESERVED 16384U
/* This bounds the time with interrupts off. Real trees are under ten deep. */
#define MAX_DEPTH 32

struct etap_cgroup {
	struct hlist_node node;
	u64 id;
	struct etap_cgroup *parent;
	unsigned int users; /* threads and children */
	struct etap_name *name, *tail;
};

static DEFINE_RAW_SPINLOCK(cgroups_lock);
static DEFINE_HASHTABLE(cgroups, 12);
static struct etap_pool pool;

static void put_locked(struct etap_cgroup *cgroup)
{
	lockdep_assert_held(&cgroups_lock);
	while (cgroup && !--cgroup->users) {
		struct etap_cgroup *parent = cgroup->parent;

		hash_del(&cgroup->node);
		etap_name_retire(cgroup->name);
		etap_name_retire(cgroup->tail);
		etap_pool_put(&pool, cgroup);
		cgroup = parent;
	}
}

static struct etap_cgroup *find(u64 id)
{
	struct etap_cgroup *cgroup;

	hash_for_each_possible(cgroups, cgroup, node, id)
		if (cgroup->id == id)
			return cgroup;
	return NULL;
}

static struct etap_cgroup *add(struct cgroup *original)
{
	/* A cgroup of the unified hierarchy cannot be renamed, so this needs no lock. */
	const char *text = (const char __force *)original->kn->name;
	struct cgroup *parent = cgroup_parent(original);
	struct etap_cgroup_name name = { .parent = parent ? cgroup_id(parent) : 0 };
	const size_t length = strnlen(text, sizeof(name.name) + ETAP_NAME_DATA_SIZE);
	const size_t head = min(length, sizeof(name.name));
	struct etap_cgroup *cgroup = etap_pool_get(&pool);

	if (!cgroup)
		return NULL;
	cgroup->id = cgroup_id(original);
	memcpy(name.name, text, head);
	/* The tail first, so that no reader takes the head for the whole. */
	if (length > head)
		cgroup->tail = etap_name_publish(ETAP_NAME_CGROUP_TAIL, cgroup->id, text + head,
						 length - head);
	cgroup->name = etap_name_publish(ETAP_NAME_CGROUP, cgroup->id, &name,
					 offsetof(struct etap_cgroup_name, name) + head);
	hash_add(cgroups, &cgroup->node, cgroup->id);
	return cgroup;
}

/* Adds it and its ancestors, up to the first that is known. */
static struct etap_cgroup *get_locked(struct task_struct *task)
{
	struct cgroup *original = task_dfl_cgroup(task);
	struct etap_cgroup *first = NULL, **link = &first;

	lockdep_assert_held(&cgroups_lock);
	if (original->level > MAX_DEPTH) {
		etap_name_lost();
		return NULL;
	}
	for (; original; original = cgroup_parent(original)) {
		*link = find(cgroup_id(original)) ?: add(original);
		if (!*link) {
			put_locked(first);
			etap_name_lost();
			return NULL;
		}
		(*link)->users++;
		if ((*link)->users > 1)
			break;
		link = &(*link)->parent;
	}
	return first;
}

struct etap_cgroup *etap_cgroup_get(struct task_struct *task)
{
	struct etap_cgroup *cgroup;
	unsigned long flags;

	raw_spin_lock_irqsave(&cgroups_lock, flags);
	cgroup = get_locked(task);
	raw_spin_unlock_irqrestore(&cgroups_lock, flags);
	return cgroup;
}

void etap_cgroup_put(struct etap_cgroup *cgroup)
{
	unsigned long flags;

	raw_spin_lock_irqsave(&cgroups_lock, flags);
	put_locked(cgroup);
	raw_spin_unlock_irqrestore(&cgroups_lock, flags);
}

u64 etap_cgroup_id(const struct etap_cgroup *cgroup)
{
	return cgroup ? cgroup->id : 0;
}

bool etap_cgroup_holds(const struct etap_cgroup *cgroup, struct task_struct *task)
{
	return etap_cgroup_id(cgroup) == cgroup_id(task_dfl_cgroup(task));
}

int etap_cgroups_reserve(unsigned int threads)
{
	const unsigned int count = min(threads, MOST_RESERVED);

	return etap_pool_reserve(&pool, count) ?: etap_names_reserve(threads + count);
}

int etap_cgroups_init(void)
{
	etap_pool_init(&pool, sizeof(struct etap_cgroup), SPARE_CGROUPS, MAX_CGROUPS);
	return 0;
}

void etap_cgroups_exit(void)
{
	etap_pool_drain(&pool);
}
