// SPDX-License-Identifier: MIT
/* Keeps the names of threads other than a process's first, from records or else from /proc. */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

struct sampler_thread {
	char name[16];
	bool may_have_ended; /* its last samples come after the record of that */
};

static struct sampler_thread *name_thread(struct sampler *sampler, pid_t tid, const char *name)
{
	struct map_slot *slot = map_insert(&sampler->threads, (uint64_t)tid);
	struct sampler_thread named = { 0 };

	snprintf(named.name, sizeof(named.name), "%s", name);
	if (slot && !slot->pointer)
		slot->pointer = malloc(sizeof(named));
	return slot && slot->pointer ? memcpy(slot->pointer, &named, sizeof(named)) : NULL;
}

void sampler_name_thread(struct sampler *sampler, pid_t tid, const char *name)
{
	name_thread(sampler, tid, name);
}

const char *sampler_thread_name(struct sampler *sampler, pid_t tid)
{
	struct sampler_thread *thread = map_get(&sampler->threads, (uint64_t)tid);
	struct task_stat stat;

	if (!thread && sampler_read_stat(tid, &stat)) {
		thread = name_thread(sampler, tid, stat.name);
		if (thread)
			thread->may_have_ended = true;
	}
	return thread ? thread->name : "";
}

/* A thread starts with the name of the one that made it. */
void sampler_fork_thread(struct sampler *sampler, pid_t parent, pid_t tid)
{
	const struct sampler_process *leader = map_get(&sampler->processes, (uint64_t)parent);
	const struct sampler_thread *maker = map_get(&sampler->threads, (uint64_t)parent);

	if (leader || maker)
		name_thread(sampler, tid, leader ? leader->name : maker->name);
	else
		free(map_take(&sampler->threads, (uint64_t)tid));
}

void sampler_end_thread(struct sampler *sampler, pid_t tid)
{
	struct sampler_thread *thread = map_get(&sampler->threads, (uint64_t)tid);

	if (thread)
		thread->may_have_ended = true;
}

static bool drop_if_ended(struct map_slot *slot, void *unused)
{
	const struct sampler_thread *thread = slot->pointer;

	(void)unused;
	if (thread && !thread->may_have_ended)
		return false;
	free(slot->pointer);
	return true;
}

/* One that still runs is read from /proc again. */
void sampler_sweep_threads(struct sampler *sampler)
{
	map_remove_if(&sampler->threads, drop_if_ended, NULL);
}
