// SPDX-License-Identifier: MIT
/*
 * Follows the mappings of all processes, so that a stack can be unwound after its program has gone.
 * Unlike the sampler's, this reads nothing before the capture starts, and keeps earlier states.
 */
#include <dirent.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sysmacros.h>
#include <unistd.h>

#include "capture/stacks/internal.h"
#include "trace/sampler/perf_records.h"

/* For the processes that are older than the capture, in one upkeep. */
#define VISITS 64
/* A process's other threads may go on for this long after its first has ended. */
#define SWEEP_EVERY (2 * NS_PER_S)

struct process {
	struct shared_space *shared; /* NULL: to be read from /proc */
	uint64_t execs; /* 1 + that of its latest stack, or 0 */
	uint64_t ended_at; /* when its first thread did, or 0 */
};

struct shared_space *shared_space_new(struct sym_space *space)
{
	struct shared_space *shared = xmalloc(sizeof(*shared));

	if (!space)
		out_of_memory();
	*shared = (struct shared_space){ 1, space };
	return shared;
}

void shared_space_put(struct shared_space *shared)
{
	if (!shared || --shared->references)
		return;
	sym_space_free(shared->space);
	free(shared);
}

static void free_process(void *pointer)
{
	struct process *process = pointer;

	shared_space_put(process->shared);
	free(process);
}

/* Takes over @space, which may be NULL. */
static void replace(struct process *process, struct sym_space *space)
{
	shared_space_put(process->shared);
	process->shared = space ? shared_space_new(space) : NULL;
}

static struct process *process_of(struct spaces *spaces, pid_t pid)
{
	return xmap_ensure(&spaces->processes, (uint32_t)pid, sizeof(struct process));
}

/* Python's frames are taken in the kernel, which must so know the interpreter before a wait ends. */
static void tell_of_python(struct spaces *spaces, const struct process *process, pid_t pid)
{
	const struct cpython_process *python =
		process->shared ? sym_space_python(process->shared->space) : NULL;

	if ((python ? python->runtime : 0) == map_value(&spaces->pythons, (uint32_t)pid))
		return;
	if (!taps_set_python(spaces->taps, pid, python) && python)
		xmap_insert(&spaces->pythons, (uint32_t)pid)->value = python->runtime;
	else
		map_remove(&spaces->pythons, (uint32_t)pid);
}

static bool forget_if_gone(struct map_slot *python, void *taps)
{
	if (!kill((pid_t)python->key, 0) || errno != ESRCH)
		return false;
	taps_set_python(taps, (pid_t)python->key, NULL);
	return true;
}

/* /proc shows the present. That is of no use for an earlier moment if an exec lies between. */
static void load(struct spaces *spaces, struct process *process, pid_t pid)
{
	struct shared_space *shared = shared_space_new(sym_space_new(spaces->cache, pid));
	const bool loaded = !sym_space_load(shared->space);

	if (loaded)
		taps_read_changes(spaces->taps);
	if (loaded && !map_find(&spaces->execs, (uint32_t)pid))
		process->shared = shared;
	else
		shared_space_put(shared);
	tell_of_python(spaces, process, pid);
}

static bool is_exec(const struct perf_event_header *record)
{
	return record->type == PERF_RECORD_COMM && (record->misc & PERF_RECORD_MISC_COMM_EXEC);
}

static bool is_of_process(const struct perf_event_header *record, uint32_t type)
{
	const struct task_record *task = (const void *)record;

	return record->type == type && task->pid == task->tid;
}

void spaces_queue(struct spaces *spaces, const struct perf_event_header *record)
{
	const struct task_record *task = (const void *)record;
	struct heap_item item = { .tie = spaces->arrivals++ };

	spaces->missed |= !record;
	if (!record || task->pid <= 0)
		return;
	memcpy(&item.key, (const char *)record + record->size - sizeof(item.key), sizeof(item.key));
	if (is_exec(record) || is_of_process(record, PERF_RECORD_FORK))
		xmap_insert(&spaces->execs, (uint32_t)task->pid)->value++;
	else if (record->type != PERF_RECORD_MMAP2 && !is_of_process(record, PERF_RECORD_EXIT))
		return;
	item.value = memcpy(xmalloc(record->size), record, record->size);
	if (!heap_push(&spaces->changes, item))
		out_of_memory();
}

static void apply_mapping(struct spaces *spaces, const struct mapping_record *record, uint64_t time)
{
	struct process *process = map_get(&spaces->processes, (uint32_t)record->pid);
	const struct sym_mapping mapping = {
		.start = record->start,
		.size = record->size,
		.offset = record->offset,
		.device = makedev(record->major, record->minor),
		.inode = record->inode,
		.mapped_at = (wall_ns() - (int64_t)(monotonic_ns() - time)) / (int64_t)NS_PER_S,
		.path = record->path,
	};

	if (!process || !process->shared)
		return;
	if (process->shared->references > 1)
		replace(process, sym_space_fork(process->shared->space, record->pid));
	if (process->shared && sym_space_map(process->shared->space, &mapping))
		out_of_memory();
	tell_of_python(spaces, process, record->pid);
}

static struct sym_space *inherited(struct spaces *spaces, const struct task_record *fork)
{
	struct process *parent = fork->parent_pid > 0 ? process_of(spaces, fork->parent_pid) : NULL;

	if (parent && !parent->shared)
		load(spaces, parent, fork->parent_pid);
	return parent && parent->shared ? sym_space_fork(parent->shared->space, fork->pid) : NULL;
}

static void apply_start(struct spaces *spaces, const struct task_record *record)
{
	struct process *process = process_of(spaces, record->pid);
	struct map_slot *queued = map_find(&spaces->execs, (uint32_t)record->pid);

	if (!--queued->value)
		map_remove(&spaces->execs, (uint32_t)record->pid);
	process->execs = process->ended_at = 0;
	replace(process, is_exec(&record->header) ? sym_space_new(spaces->cache, record->pid) :
						    inherited(spaces, record));
	tell_of_python(spaces, process, record->pid);
}

/* What was missed may have been an exec of any process. */
static void start_over(struct spaces *spaces)
{
	while (spaces->changes.count)
		free(heap_pop(&spaces->changes).value);
	map_free(&spaces->execs);
	map_free_with(&spaces->processes, free_process);
	spaces->missed = false;
}

void spaces_advance(struct spaces *spaces, uint64_t time)
{
	if (spaces->missed)
		start_over(spaces);
	while (spaces->changes.count && heap_top(&spaces->changes)->key <= time) {
		const struct heap_item item = heap_pop(&spaces->changes);
		const struct task_record *record = item.value;

		if (record->header.type == PERF_RECORD_MMAP2)
			apply_mapping(spaces, item.value, item.key);
		else if (record->header.type == PERF_RECORD_EXIT)
			process_of(spaces, record->pid)->ended_at = item.key;
		else
			apply_start(spaces, record);
		free(item.value);
	}
}

struct shared_space *spaces_get(struct spaces *spaces, const struct stack_thread *thread)
{
	struct process *process;

	if (!thread->pid || !thread->has_program)
		return NULL;
	process = process_of(spaces, (pid_t)thread->pid);
	/* An exec on a CPU that has just come online leaves no record. */
	if (process->execs && process->execs != thread->execs + 1)
		replace(process, NULL);
	process->execs = thread->execs + 1;
	if (!process->shared)
		load(spaces, process, (pid_t)thread->pid);
	if (!process->shared)
		return NULL;
	sym_space_examine_program(process->shared->space);
	tell_of_python(spaces, process, (pid_t)thread->pid);
	process->shared->references++;
	return process->shared;
}

/* As a copy of the one that is followed, it need not read a JVM's tables again for each thread. */
struct shared_space *spaces_read_present(const struct spaces *spaces,
					 const struct stack_thread *thread)
{
	const struct process *process = map_get(&spaces->processes, thread->pid);
	const bool is_same_program = process && process->shared &&
				     (!process->execs || process->execs == thread->execs + 1);
	const pid_t pid = (pid_t)thread->pid;
	struct shared_space *present =
		shared_space_new(is_same_program ? sym_space_fork(process->shared->space, pid) :
						   sym_space_new(spaces->cache, pid));

	sym_space_load(present->space);
	sym_space_examine_program(present->space);
	return present;
}

static bool has_gone(struct map_slot *slot, void *context)
{
	struct process *process = slot->pointer;
	const struct spaces *spaces = context;
	const bool suspect =
		process->ended_at ? process->ended_at < spaces->swept_at : !process->shared;

	if (!suspect || !kill((pid_t)slot->key, 0) || errno != ESRCH)
		return false;
	free_process(process);
	return true;
}

/* Quicker than to find a kernel thread's list of mappings empty. */
static bool has_program(pid_t pid)
{
	char path[32], target;

	snprintf(path, sizeof(path), "/proc/%d/exe", pid);
	return readlink(path, &target, sizeof(target)) > 0;
}

static void visit_older_processes(struct spaces *spaces)
{
	for (unsigned int visits = 0; spaces->unvisited && visits < VISITS;) {
		const struct dirent *entry = readdir(spaces->unvisited);
		const pid_t pid = entry ? (pid_t)strtol(entry->d_name, NULL, 10) : 0;
		struct process *process;

		if (!entry) {
			closedir(spaces->unvisited);
			spaces->unvisited = NULL;
		}
		if (pid <= 0 || map_find(&spaces->processes, (uint32_t)pid) || !has_program(pid))
			continue;
		process = process_of(spaces, pid);
		load(spaces, process, pid);
		visits++;
	}
}

void spaces_tend(struct spaces *spaces, uint64_t now)
{
	visit_older_processes(spaces);
	if (now - spaces->swept_at < SWEEP_EVERY)
		return;
	map_remove_if(&spaces->processes, has_gone, spaces);
	map_remove_if(&spaces->pythons, forget_if_gone, spaces->taps);
	spaces->swept_at = now;
}

void spaces_start(struct spaces *spaces, struct sym_cache *cache, struct taps *taps)
{
	*spaces = (struct spaces){ .cache = cache, .taps = taps, .unvisited = opendir("/proc") };
}

void spaces_free(struct spaces *spaces)
{
	start_over(spaces);
	heap_free(&spaces->changes);
	map_free(&spaces->pythons);
	if (spaces->unvisited)
		closedir(spaces->unvisited);
}
