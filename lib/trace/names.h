/* SPDX-License-Identifier: MIT */
/* A trace's table of names, by kind, key and time. Private to the library. */
#ifndef ETAP_TRACE_NAMES_H
#define ETAP_TRACE_NAMES_H

#include "trace/map.h"
#include "trace/trace.h"

/* The wall clock's offset is a name with key 0, so that it is saved and found as names are. */
#define NAME_WALL_OFFSET 0xffff
/* By a cgroup's id: the names of its container, pod and pod's namespace, each ended by a NUL. */
#define NAME_CGROUP_OWNER 0xfffe
/* Threads again, by the id that the user sees. */
#define NAME_BY_TID 0x10000

/* In a task's flags: the pid filter keeps it. */
#define TASK_SELECTED 0x40000

struct name_entry {
	struct trace_name name;
	struct name_entry *next; /* in order of arrival */
	uint64_t serial; /* the kernel's, or 0 */
	struct trace_task task; /* for ETAP_NAME_THREAD */
	uint64_t data[];
};

/* All that one key has meant, in order of start. */
struct name_history {
	struct name_history *next;
	uint64_t key;
	uint32_t kind;
	uint32_t count, capacity;
	struct name_entry **entries;
};

#define TASK_CACHE_SIZE 1024

struct task_slot {
	uint64_t from, span;
	const struct trace_task *task;
	uint32_t key;
};

/* A zeroed table is empty. */
struct names {
	struct name_history **slots;
	size_t nr_slots, nr_histories;
	struct name_entry *first, *last;
	struct name_entry *unsettled; /* the first that the pid filter has not seen */
	size_t count, kept, bytes;
	bool keep;
	/* Told of each new name and each end. */
	void (*watch)(void *context, const struct trace_name *name);
	void *watch_context;
	struct trace_task **strangers; /* stand-ins for keys without a name, hashed */
	size_t nr_strangers, stranger_slots;
	struct map cgroups; /* by id, those that were looked up */
	struct task_slot cache[TASK_CACHE_SIZE];
};

/* @serial, unless 0, finds the entry to be ended in place of its start. -ENOSPC: the table is full. */
int names_add(struct names *names, const struct trace_name *name, uint64_t serial);
const struct name_history *names_history(const struct names *names, uint32_t kind, uint64_t key);
/* How many entries start at or before @time. */
uint32_t names_started(const struct name_history *history, uint64_t time);
struct name_entry *names_find(const struct names *names, uint32_t kind, uint64_t key,
			      uint64_t time);
/* Gives an end to all names of a kind that have none. */
void names_end_kind(struct names *names, unsigned int kind, uint64_t until);
/* Now and then frees names that ended before @time. */
void names_expire(struct names *names, uint64_t time);
void names_free(struct names *names);

const struct trace_task *names_task_slow(struct names *names, uint32_t key, uint64_t time);
void names_forget_strangers(struct names *names);
void names_forget_cgroups(struct names *names);

static inline const struct trace_task *names_task(struct names *names, uint32_t key, uint64_t time)
{
	const struct task_slot *slot = &names->cache[key % TASK_CACHE_SIZE];

	if (__builtin_expect(slot->key == key && time - slot->from < slot->span, 1))
		return slot->task;
	return names_task_slow(names, key, time);
}

#endif
