// SPDX-License-Identifier: MIT
/* Keeps the names of threads other than a process's first, from records or else from /proc. */
#include <stdio.h>
#include <stdlib.h>

#include "internal.h"

#define NAME_BYTES 16

void sampler_name_thread(struct sampler *sampler, pid_t tid, const char *name)
{
	struct map_slot *slot = map_insert(&sampler->threads, (uint64_t)tid);

	if (slot && !slot->pointer)
		slot->pointer = malloc(NAME_BYTES);
	if (slot && slot->pointer)
		snprintf(slot->pointer, NAME_BYTES, "%s", name);
}

const char *sampler_thread_name(struct sampler *sampler, pid_t tid)
{
	struct task_stat stat;

	if (!map_get(&sampler->threads, (uint64_t)tid) && sampler_read_stat(tid, &stat))
		sampler_name_thread(sampler, tid, stat.name);
	return map_get(&sampler->threads, (uint64_t)tid) ?: "";
}

/* A thread starts with the name of the one that made it. */
void sampler_fork_thread(struct sampler *sampler, pid_t parent, pid_t tid)
{
	const struct sampler_process *leader = map_get(&sampler->processes, (uint64_t)parent);
	const char *name = leader ? leader->name : map_get(&sampler->threads, (uint64_t)parent);

	if (name && parent != tid)
		sampler_name_thread(sampler, tid, name);
	else
		sampler_forget_thread(sampler, tid);
}

void sampler_forget_thread(struct sampler *sampler, pid_t tid)
{
	free(map_take(&sampler->threads, (uint64_t)tid));
}
