// SPDX-License-Identifier: MIT
/* Keeps names by kind, key and time, and forgets those that ended long ago. */
#include <errno.h>
#include <stdlib.h>

#include <etap/cgroup.h>

#include "trace/clock.h"
#include "trace/names.h"
#include "trace/limit.h"

#define MAX_BYTES (1UL << 30)
/* Names arrive nearly in order and rarely overlap. These bound the work that a bad file can ask. */
#define MAX_DISORDER LIMIT(4096)
#define MAX_OVERLAP 16
/* Analyses keep only a cgroup's id, and look it up when they report. */
#define CGROUP_MEMORY (NS_PER_S * 24 * 3600)

static size_t slot_of(const struct names *names, uint32_t kind, uint64_t key)
{
	/* The table's address varies from run to run, so a file cannot aim at one slot. */
	uint64_t hash = (key ^ (uintptr_t)names) * 0x9e3779b97f4a7c15ULL + kind;

	hash = (hash ^ hash >> 32) * 0xd6e8feb86659fd93ULL;
	return (hash >> 32) & (names->nr_slots - 1);
}

static struct name_history *find_history(const struct names *names, uint32_t kind, uint64_t key)
{
	struct name_history *history;

	if (!names->nr_slots)
		return NULL;
	history = names->slots[slot_of(names, kind, key)];
	while (history && (history->key != key || history->kind != kind))
		history = history->next;
	return history;
}

const struct name_history *names_history(const struct names *names, uint32_t kind, uint64_t key)
{
	return find_history(names, kind, key);
}

static void link_history(struct names *names, struct name_history *history)
{
	struct name_history **slot = &names->slots[slot_of(names, history->kind, history->key)];

	history->next = *slot;
	*slot = history;
}

static int grow_slots(struct names *names)
{
	size_t old_count = names->nr_slots, count = old_count ? old_count * 2 : 256;
	struct name_history **old = names->slots, **slots = calloc(count, sizeof(*slots));

	if (!slots)
		return -ENOMEM;
	names->slots = slots;
	names->nr_slots = count;
	for (size_t i = 0; i < old_count; i++) {
		while (old[i]) {
			struct name_history *history = old[i];

			old[i] = history->next;
			link_history(names, history);
		}
	}
	free(old);
	return 0;
}

uint32_t names_started(const struct name_history *history, uint64_t time)
{
	uint32_t low = 0, high = history->count;

	while (low < high) {
		uint32_t middle = low + (high - low) / 2;

		if (history->entries[middle]->name.from <= time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

static int insert(struct names *names, uint32_t kind, uint64_t key, struct name_entry *entry)
{
	struct name_history *history = find_history(names, kind, key);
	uint32_t at;

	if (!history) {
		if (names->nr_histories == names->nr_slots && grow_slots(names))
			return -ENOMEM;
		history = calloc(1, sizeof(*history));
		if (!history)
			return -ENOMEM;
		history->kind = kind;
		history->key = key;
		link_history(names, history);
		names->nr_histories++;
	}
	at = names_started(history, entry->name.from);
	if (history->count - at > MAX_DISORDER)
		return -ENOSPC;
	if (history->count == history->capacity) {
		uint32_t capacity = history->capacity * 2 + 3;
		void *entries = reallocarray(history->entries, capacity, sizeof(entry));

		if (!entries)
			return -ENOMEM;
		history->entries = entries;
		history->capacity = capacity;
	}
	memmove(history->entries + at + 1, history->entries + at,
		(history->count++ - at) * sizeof(entry));
	history->entries[at] = entry;
	return 0;
}

struct name_entry *names_find(const struct names *names, uint32_t kind, uint64_t key, uint64_t time)
{
	const struct name_history *history = find_history(names, kind, key);
	uint32_t at = history ? names_started(history, time) : 0;

	for (unsigned int tries = 0; at && tries < MAX_OVERLAP; tries++) {
		struct name_entry *entry = history->entries[--at];

		if (time <= entry->name.until)
			return entry;
	}
	return NULL;
}

static bool is_same(const struct name_entry *entry, const struct trace_name *name, uint64_t serial)
{
	if (serial)
		return entry->serial == serial;
	return entry->name.from == name->from && entry->name.size == name->size &&
	       (!name->size || !memcmp(entry->data, name->data, name->size));
}

static struct name_entry *find_same(const struct names *names, const struct trace_name *name,
				    uint64_t serial)
{
	/* A start in ticks may convert a little differently the second time. */
	uint64_t time = serial ? name->from + 1000000 : name->from;
	const struct name_history *history = find_history(names, name->kind, name->key);
	uint32_t at = history ? names_started(history, time) : 0;

	for (unsigned int tries = 0; at && tries < (serial ? MAX_DISORDER : MAX_OVERLAP); tries++) {
		if (is_same(history->entries[--at], name, serial))
			return history->entries[at];
	}
	return NULL;
}

static void changed(struct names *names, const struct name_entry *entry)
{
	if (entry->name.kind == ETAP_NAME_THREAD)
		names->cache[entry->task.key % TASK_CACHE_SIZE].span = 0;
	if (names->watch)
		names->watch(names->watch_context, &entry->name);
}

static size_t entry_size(size_t data_size)
{
	return sizeof(struct name_entry) +
	       (data_size < ETAP_NAME_DATA_SIZE ? ETAP_NAME_DATA_SIZE : data_size) + 8;
}

static void fill_task(struct name_entry *entry)
{
	struct etap_thread_in_cgroup whole;
	struct etap_thread_name thread;

	memcpy(&whole, entry->data, sizeof(whole));
	thread = whole.thread;
	entry->task = (struct trace_task){
		.serial = thread.serial,
		.start_time = thread.start_time,
		.cgroup = whole.cgroup,
		.key = entry->name.key,
		.pid = thread.pid,
		.tid = thread.tid,
		.process = thread.process,
		.parent = thread.parent,
		.uid = thread.uid,
		.flags = thread.flags & 0xffff,
	};
	memcpy(entry->task.comm, thread.comm, strnlen(thread.comm, sizeof(thread.comm)));
}

int names_add(struct names *names, const struct trace_name *name, uint64_t serial)
{
	uint64_t until = name->until ? name->until : UINT64_MAX;
	struct name_entry *entry;
	int error;

	if (name->size > TRACE_MAX_NAME_SIZE ||
	    (name->kind == ETAP_NAME_THREAD && name->key > UINT32_MAX))
		return -EINVAL;
	entry = find_same(names, name, serial);
	if (entry) {
		if (until != UINT64_MAX && until != entry->name.until) {
			entry->name.until = until;
			changed(names, entry);
		}
		return 0;
	}
	if (names->bytes > MAX_BYTES)
		return -ENOSPC;
	entry = calloc(1, entry_size(name->size));
	if (!entry)
		return -ENOMEM;
	if (name->size)
		memcpy(entry->data, name->data, name->size);
	entry->name = *name;
	entry->name.until = until;
	entry->name.data = entry->data;
	entry->serial = serial;
	error = insert(names, name->kind, name->key, entry);
	if (error) {
		free(entry);
		return error;
	}
	if (name->kind == ETAP_NAME_THREAD) {
		fill_task(entry);
		if (entry->task.tid)
			error = insert(names, NAME_BY_TID, entry->task.tid, entry);
	}
	*(names->last ? &names->last->next : &names->first) = entry;
	names->last = entry;
	if (!names->unsettled)
		names->unsettled = entry;
	names->count++;
	names->bytes += entry_size(name->size);
	changed(names, entry);
	return error;
}

void names_end_kind(struct names *names, unsigned int kind, uint64_t until)
{
	for (struct name_entry *entry = names->first; entry; entry = entry->next) {
		if (entry->name.kind == kind && entry->name.until == UINT64_MAX) {
			entry->name.until = until;
			changed(names, entry);
		}
	}
}

static bool is_kept(const struct name_entry *entry, uint64_t time)
{
	const uint16_t kind = entry->name.kind;
	const bool of_cgroup = kind == ETAP_NAME_CGROUP || kind == ETAP_NAME_CGROUP_TAIL ||
			       kind == NAME_CGROUP_OWNER;

	return entry->name.until >= time || (of_cgroup && time - entry->name.until < CGROUP_MEMORY);
}

static void expire_slot(struct names *names, struct name_history **link, uint64_t time, bool all)
{
	while (*link) {
		struct name_history *history = *link;
		uint32_t kept = 0;

		for (uint32_t i = 0; i < history->count && !all; i++) {
			if (is_kept(history->entries[i], time))
				history->entries[kept++] = history->entries[i];
		}
		history->count = kept;
		if (kept) {
			link = &history->next;
			continue;
		}
		*link = history->next;
		names->nr_histories--;
		free(history->entries);
		free(history);
	}
}

static void sweep(struct names *names, uint64_t time, bool all)
{
	struct name_entry **link = &names->first;

	for (size_t i = 0; i < names->nr_slots; i++)
		expire_slot(names, &names->slots[i], time, all);
	names->last = NULL;
	while (*link) {
		struct name_entry *entry = *link;

		if (is_kept(entry, time) && !all) {
			names->last = entry;
			link = &entry->next;
			continue;
		}
		*link = entry->next;
		names->count--;
		names->bytes -= entry_size(entry->name.size);
		free(entry);
	}
	names_forget_strangers(names);
	names->kept = names->count;
}

void names_expire(struct names *names, uint64_t time)
{
	/* Waiting for growth by a quarter keeps the sweeps' cost constant for each name. */
	if (!names->keep && !names->unsettled &&
	    names->count + names->nr_strangers > names->kept + names->kept / 4 + 1024)
		sweep(names, time, false);
}

void names_free(struct names *names)
{
	sweep(names, 0, true);
	free(names->slots);
	names_forget_cgroups(names);
}
