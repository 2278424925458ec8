// SPDX-License-Identifier: MIT
/* Finds the thread behind a key, and stands in for the idle thread and for unknown ones. */
#include <stdlib.h>

#include "trace/internal.h"

#define MAX_STRANGERS (1U << 22)

static const struct trace_task idle = {
	.flags = TRACE_TASK_IDLE | ETAP_THREAD_KERNEL,
	.comm = "swapper",
};

static const struct trace_task nobody = {
	.key = TRACE_NO_KEY,
	.flags = TRACE_TASK_UNKNOWN,
	.comm = "???",
};

static struct trace_task **stranger_slot(const struct names *names, uint32_t key)
{
	size_t at = ((key ^ (uintptr_t)names) * 0x9e3779b97f4a7c15ULL) >> 32;

	for (;; at++) {
		struct trace_task **slot = &names->strangers[at & (names->stranger_slots - 1)];

		if (!*slot || (*slot)->key == key)
			return slot;
	}
}

static bool grow_strangers(struct names *names)
{
	size_t old_count = names->stranger_slots, count = old_count ? old_count * 2 : 64;
	struct trace_task **old = names->strangers;
	struct trace_task **slots = count > MAX_STRANGERS ? NULL : calloc(count, sizeof(*slots));

	if (!slots)
		return false;
	names->strangers = slots;
	names->stranger_slots = count;
	for (size_t i = 0; i < old_count; i++) {
		if (old[i])
			*stranger_slot(names, old[i]->key) = old[i];
	}
	free(old);
	return true;
}

/* An unknown thread keeps its key, so that it is still told from others and saved as it was. */
static const struct trace_task *stranger(struct names *names, uint32_t key)
{
	struct trace_task **slot;

	if (names->nr_strangers * 2 >= names->stranger_slots && !grow_strangers(names))
		return &nobody;
	slot = stranger_slot(names, key);
	if (*slot)
		return *slot;
	*slot = malloc(sizeof(**slot));
	if (!*slot)
		return &nobody;
	**slot = nobody;
	(*slot)->key = key;
	(*slot)->process = key;
	names->nr_strangers++;
	return *slot;
}

void names_forget_strangers(struct names *names)
{
	for (size_t i = 0; i < names->stranger_slots; i++)
		free(names->strangers[i]);
	free(names->strangers);
	names->strangers = NULL;
	names->nr_strangers = 0;
	names->stranger_slots = 0;
	memset(names->cache, 0, sizeof(names->cache));
}

const struct trace_task *names_task_slow(struct names *names, uint32_t key, uint64_t time)
{
	struct task_slot *slot = &names->cache[key % TASK_CACHE_SIZE];
	const struct name_history *history;
	const struct name_entry *entry;
	uint64_t until;
	uint32_t started;

	if (!key) {
		*slot = (struct task_slot){ 0, UINT64_MAX, &idle, 0 };
		return &idle;
	}
	entry = names_find(names, ETAP_NAME_THREAD, key, time);
	if (!entry)
		return key == TRACE_NO_KEY ? &nobody : stranger(names, key);

	history = names_history(names, ETAP_NAME_THREAD, key);
	started = names_started(history, time);
	until = entry->name.until;
	if (started < history->count && history->entries[started]->name.from < until)
		until = history->entries[started]->name.from;
	slot->from = history->entries[started - 1] == entry ? entry->name.from : time;
	slot->span = until - slot->from;
	slot->task = &entry->task;
	slot->key = key;
	return slot->task;
}

const struct trace_task *trace_task(struct trace *trace, uint32_t key, uint64_t time)
{
	return names_task(&trace->names, key, time);
}

const struct trace_task *trace_task_by_tid(struct trace *trace, uint32_t tid, uint64_t time)
{
	const struct name_entry *entry = names_find(&trace->names, NAME_BY_TID, tid, time);

	return entry ? &entry->task : NULL;
}
