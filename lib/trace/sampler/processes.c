// SPDX-License-Identifier: MIT
/* Keeps each process's name, tag and address space, from records, or from /proc if it must. */
#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "internal.h"

#define PF_KTHREAD 0x200000

/* The fields of /proc/ID/stat, as proc(5) numbers them. */
enum {
	STAT_PARENT = 4,
	STAT_FLAGS = 9,
	STAT_USER_TIME = 14,
	STAT_SYSTEM_TIME = 15,
};

static void set_tag(struct sampler *sampler, struct sampler_process *process, uint32_t tag)
{
	sampler->tagged += (size_t)(tag != 0) - (process->tag != 0);
	process->tag = tag;
}

static void free_process(void *pointer)
{
	struct sampler_process *process = pointer;

	sym_space_free(process->space);
	free(process);
}

/* Takes over @space. */
static struct sampler_process *add(struct sampler *sampler, pid_t pid, struct sym_space *space)
{
	struct sampler_process *process = map_take(&sampler->processes, (uint64_t)pid);

	if (process) {
		set_tag(sampler, process, 0);
		sampler_python_forget(sampler, pid, process);
		free_process(process);
	}
	process = space ? calloc(1, sizeof(*process)) : NULL;
	if (!process || map_put(&sampler->processes, (uint64_t)pid, process)) {
		sym_space_free(space);
		free(process);
		return NULL;
	}
	process->space = space;
	strcpy(process->name, "[unknown]");
	return process;
}

/* ID (NAME) STATE, and then numbers */
bool sampler_read_stat(pid_t id, struct task_stat *stat)
{
	uint64_t fields[STAT_SYSTEM_TIME + 1];
	char text[512], *open, *close, *at;
	FILE *file;

	snprintf(text, sizeof(text), "/proc/%d/task/%d/stat", id, id);
	file = fopen(text, "re");
	if (!file)
		return false;
	text[fread(text, 1, sizeof(text) - 1, file)] = 0;
	fclose(file);
	open = strchr(text, '(');
	close = strrchr(text, ')');
	if (!open || !close || strlen(close) < 5)
		return false;
	at = close + strlen(") S");
	for (unsigned int field = STAT_PARENT; field <= STAT_SYSTEM_TIME; field++)
		fields[field] = strtoull(at, &at, 10);
	snprintf(stat->name, sizeof(stat->name), "%.*s", (int)(close - open - 1), open + 1);
	stat->parent = (pid_t)fields[STAT_PARENT];
	stat->kernel_thread = fields[STAT_FLAGS] & PF_KTHREAD;
	stat->cpu_ticks = fields[STAT_USER_TIME] + fields[STAT_SYSTEM_TIME];
	return true;
}

/* Returns the parent, or 0. */
static pid_t read_name(struct sampler_process *process, pid_t pid)
{
	struct task_stat stat;

	if (!sampler_read_stat(pid, &stat))
		return 0;
	memcpy(process->name, stat.name, sizeof(process->name));
	process->kernel_thread = stat.kernel_thread;
	return stat.parent;
}

struct sampler_process *sampler_process(struct sampler *sampler, pid_t pid)
{
	struct sampler_process *process = map_get(&sampler->processes, (uint64_t)pid);
	const struct sampler_process *parent;
	bool known = process;

	if (pid <= 0 || (known && process->losses == sampler->losses))
		return process;
	if (!known)
		process = add(sampler, pid, sym_space_new(sampler->cache, pid));
	if (!process)
		return NULL;
	process->losses = sampler->losses;
	parent = map_get(&sampler->processes, (uint64_t)read_name(process, pid));
	if (parent && !known)
		set_tag(sampler, process, parent->tag);
	if (!process->kernel_thread && sym_space_load(process->space))
		process->suspect = true;
	sampler_python_update(sampler, pid, process);
	return process;
}

void sampler_fork(struct sampler *sampler, pid_t parent_pid, pid_t pid)
{
	const struct sampler_process *parent = sampler_process(sampler, parent_pid);
	struct sampler_process *child;

	if (pid <= 0 || pid == parent_pid)
		return;
	child = add(sampler, pid,
		    parent ? sym_space_fork(parent->space, pid) :
			     sym_space_new(sampler->cache, pid));
	if (!child || !parent)
		return;
	memcpy(child->name, parent->name, sizeof(child->name));
	/* Newer kernels give a kernel thread its name before it is born, and write no record of it. */
	if (parent->kernel_thread) {
		strcpy(child->name, "[kernel thread]");
		read_name(child, pid);
	}
	child->losses = sampler->losses;
	set_tag(sampler, child, parent->tag);
	sampler_python_update(sampler, pid, child);
}

void sampler_missed_records(struct sampler *sampler)
{
	sampler->losses++;
	map_free_with(&sampler->threads, free);
}

static bool has_ended(struct map_slot *slot, void *context)
{
	struct sampler_process *process = slot->pointer;
	struct sampler *sampler = context;

	/* Its other threads may outlive a leader, and its last samples may still be unread. */
	if ((!process->suspect && process->losses == sampler->losses) ||
	    !kill((pid_t)slot->key, 0) || errno != ESRCH)
		return false;
	if (!process->gone_at)
		process->gone_at = sampler->round_time;
	if (process->gone_at >= sampler->read_to)
		return false;
	set_tag(sampler, process, 0);
	sampler_python_forget(sampler, (pid_t)slot->key, process);
	free_process(process);
	return true;
}

void sampler_sweep(struct sampler *sampler)
{
	map_remove_if(&sampler->processes, has_ended, sampler);
}

void sampler_free_processes(struct sampler *sampler)
{
	map_free_with(&sampler->processes, free_process);
	map_free_with(&sampler->threads, free);
}

void sampler_each_id(struct sampler *sampler, const char *path, pid_t pid,
		     void (*visit)(struct sampler *sampler, pid_t pid, pid_t id))
{
	DIR *dir = opendir(path);

	if (!dir)
		return;
	for (const struct dirent *entry; (entry = readdir(dir));) {
		pid_t id = (pid_t)strtol(entry->d_name, NULL, 10);

		if (id > 0)
			visit(sampler, pid, id);
	}
	closedir(dir);
}

struct sym_space *sampler_space(struct sampler *sampler, pid_t pid)
{
	const struct sampler_process *process = sampler_process(sampler, pid);

	return process ? process->space : NULL;
}

int sampler_set_tag(struct sampler *sampler, pid_t pid, uint32_t tag)
{
	struct sampler_process *process = sampler_process(sampler, pid);

	if (!process)
		return -ESRCH;
	set_tag(sampler, process, tag);
	/* A process that is newer than our last look would run unsampled for a while. */
	if (!sampler->scope.machine)
		sampler_own_cover(sampler, pid, pid);
	return 0;
}

bool sampler_has_tags(const struct sampler *sampler)
{
	return sampler->tagged;
}
