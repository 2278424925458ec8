// SPDX-License-Identifier: MIT
/* Follows forks and execs to tell whose records a report is about. */
#include <stdlib.h>

#include "analysis/stacks/subjects.h"

#define MAX_ANCESTORS 256
#define MAX_LISTED 64
/* A program that is younger than this when the stream ends may still be loading. */
#define LOADING_NS 2000000000ULL

struct process {
	bool wanted;
	bool preloaded; /* it or an ancestor was given the library */
	char *loading; /* the program that it executed, until the library starts there */
	uint64_t since;
};

static bool is_named(const struct subjects *subjects, uint32_t pid)
{
	for (unsigned int i = 0; i < subjects->nr_pids; i++)
		if (subjects->pids[i] == pid)
			return true;
	return false;
}

static bool descends(struct subjects *subjects, struct trace_task task, uint64_t time)
{
	for (unsigned int i = 0; i < MAX_ANCESTORS && task.pid; i++) {
		if (is_named(subjects, task.pid))
			return true;
		task = *trace_task(subjects->trace, task.parent, time);
	}
	return false;
}

static struct process *process_of(struct subjects *subjects, const struct trace_record *record)
{
	struct process *process = map_get(&subjects->processes, record->task->process);

	if (!process) {
		process =
			xmap_ensure(&subjects->processes, record->task->process, sizeof(*process));
		process->wanted = descends(subjects, *record->task, record->time);
		process->preloaded = record->task->pid && record->task->pid == subjects->preloaded;
	}
	return process;
}

bool subjects_has(struct subjects *subjects, const struct trace_record *record)
{
	if (subjects->except && record->task->pid == subjects->except)
		return false;
	if (!trace_task_passes(subjects->trace, record->task))
		return false;
	return !subjects->nr_pids || process_of(subjects, record)->wanted;
}

static void list(struct intern *table, const char *text)
{
	if (table->count < MAX_LISTED)
		xintern(table, text, strlen(text));
}

static void end_loading(struct subjects *subjects, struct process *process, bool missed)
{
	if (process->loading && missed)
		list(&subjects->missed, process->loading);
	free(process->loading);
	process->loading = NULL;
}

static void on_fork(struct subjects *subjects, const struct trace_record *record)
{
	const struct etap_ev_fork *fork = record->data;
	struct process *parent = process_of(subjects, record), *child;
	uint32_t pid;

	if (fork->thread)
		return;
	pid = trace_task(subjects->trace, fork->child, record->time)->pid;
	child = xmap_ensure(&subjects->processes, fork->child, sizeof(*child));
	end_loading(subjects, child, false);
	child->wanted = parent->wanted || is_named(subjects, pid);
	child->preloaded = parent->preloaded || (pid && pid == subjects->preloaded);
}

static void on_exec(struct subjects *subjects, const struct trace_record *record)
{
	struct trace_bytes path =
		trace_slice(record, ((const struct etap_ev_exec *)record->data)->path);
	struct process *process = process_of(subjects, record);

	end_loading(subjects, process, true);
	if (process->preloaded && subjects_has(subjects, record))
		process->loading = xstrndup(path.data, path.size);
	process->since = record->time;
}

void subjects_feed(struct subjects *subjects, const struct preloaded *layout,
		   const struct trace_record *record)
{
	if (record->id == ETAP_EV_TASK_FORK) {
		on_fork(subjects, record);
	} else if (record->id == ETAP_EV_TASK_EXEC) {
		on_exec(subjects, record);
	} else if (record->id == ETAP_EV_TASK_EXIT) {
		if (((const struct etap_ev_exit *)record->data)->last)
			end_loading(subjects, process_of(subjects, record), true);
	} else if (layout->kind == PRELOADED_START && subjects_has(subjects, record)) {
		struct process *process = process_of(subjects, record);

		end_loading(subjects, process, false);
		process->preloaded = true;
		subjects->entered++;
		if (preloaded_number(layout, record, 0))
			list(&subjects->bypassed, record->task->comm);
	} else if (layout->kind == PRELOADED_SANDBOXED && subjects_has(subjects, record)) {
		list(&subjects->sandboxed, record->task->comm);
	}
}

void subjects_finish(struct subjects *subjects)
{
	const uint64_t end = trace_meta(subjects->trace)->end;

	map_for_each(slot, &subjects->processes) {
		struct process *process = slot->pointer;

		end_loading(subjects, process, process->since + LOADING_NS < end);
	}
}

void subjects_free(struct subjects *subjects)
{
	map_for_each(slot, &subjects->processes)
		end_loading(subjects, slot->pointer, false);
	map_free_with(&subjects->processes, free);
	intern_free(&subjects->missed);
	intern_free(&subjects->bypassed);
	intern_free(&subjects->sandboxed);
}
