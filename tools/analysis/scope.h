/* SPDX-License-Identifier: MIT */
/*
 * The time and the processes that the user asked for. An analysis that must also see the rest, to
 * know the other end of a message, asks here what to show.
 */
#ifndef ETAP_ANALYSIS_SCOPE_H
#define ETAP_ANALYSIS_SCOPE_H

#include "trace/loss.h"

struct scope {
	uint64_t from, to; /* both included */
	bool some_tasks; /* only those that trace_mark_pid() marked */
	bool matched; /* a task was found to be inside */
};

static inline bool scope_has_task(struct scope *scope, const struct trace_task *task)
{
	if (scope->some_tasks && !trace_task_marked(task))
		return false;
	scope->matched = true;
	return true;
}

static inline bool scope_has_time(const struct scope *scope, uint64_t time)
{
	return time >= scope->from && time <= scope->to;
}

/* A loss concerns every process, from its start to its end. */
static inline bool scope_has(struct scope *scope, const struct trace_record *record)
{
	struct trace_ev_missed loss;

	if (trace_record_loss(record, &loss))
		return record->time <= scope->to &&
		       (record->time >= scope->from || loss.until >= scope->from);
	return scope_has_time(scope, record->time) && scope_has_task(scope, record->task);
}

#endif
