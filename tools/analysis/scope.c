// SPDX-License-Identifier: MIT
/* Decides which threads belong to the processes that the user asked for. */
#include "analysis/scope.h"

#include "common/alloc.h"

#define MAX_GENERATIONS 64

enum verdict { UNJUDGED, INSIDE, OUTSIDE };

static bool is_named(const struct scope *scope, uint32_t pid)
{
	for (unsigned int i = 0; pid && i < scope->nr_pids; i++)
		if (scope->pids[i] == pid)
			return true;
	return false;
}

static enum verdict by_ancestry(struct scope *scope, const struct trace_task *task)
{
	for (int i = 0; i < MAX_GENERATIONS && task->serial; i++) {
		uint64_t known = map_value(&scope->verdicts, task->serial);
		uint64_t start = trace_meta(scope->trace)->start;

		if (known)
			return known;
		if (is_named(scope, task->pid))
			return INSIDE;
		task = trace_task(scope->trace, task->parent,
				  task->start_time > start ? task->start_time : start);
	}
	return OUTSIDE;
}

bool scope_judge(struct scope *scope, const struct trace_task *task)
{
	enum verdict verdict = map_value(&scope->verdicts, task->serial);

	if (!verdict && task->serial) {
		uint64_t serial = task->serial;
		struct map_slot *slot;

		verdict = by_ancestry(scope, task);
		slot = map_insert(&scope->verdicts, serial);
		if (!slot)
			out_of_memory();
		slot->value = verdict;
		scope->matched |= verdict == INSIDE;
	}
	return verdict == INSIDE;
}

void scope_feed(struct scope *scope, const struct trace_record *record)
{
	const struct etap_ev_fork *fork = record->data;

	if (!scope->nr_pids)
		return;
	scope_judge(scope, record->task);
	if (record->id == ETAP_EV_TASK_FORK)
		scope_judge(scope, trace_task(scope->trace, fork->child, record->time));
}

void scope_free(struct scope *scope)
{
	map_free(&scope->verdicts);
}
