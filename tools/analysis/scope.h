/* SPDX-License-Identifier: MIT */
/*
 * The time and the processes that the user asked for. An analysis that must also see the rest, to
 * know the other end of a message, asks here what to show.
 */
#ifndef ETAP_SCOPE_H
#define ETAP_SCOPE_H

#include "trace/map.h"
#include "trace/trace.h"

struct scope {
	struct trace *trace;
	uint64_t from, to; /* both included */
	const uint32_t *pids; /* with none, all processes */
	unsigned int nr_pids;
	bool matched; /* some thread was found to be inside */
	struct map verdicts; /* by thread serial */
};

/* Call it with each record, first: a child must be judged while its parent can still be named. */
void scope_feed(struct scope *scope, const struct trace_record *record);
bool scope_judge(struct scope *scope, const struct trace_task *task);
void scope_free(struct scope *scope);

/* Whether @task is a thread of one of the processes or of a descendant. */
static inline bool scope_has_task(struct scope *scope, const struct trace_task *task)
{
	return !scope->nr_pids || scope_judge(scope, task);
}

static inline bool scope_has_time(const struct scope *scope, uint64_t time)
{
	return time >= scope->from && time <= scope->to;
}

/* A loss concerns every process, from its start to its end. */
static inline bool scope_has(struct scope *scope, const struct trace_record *record)
{
	if (record->id == ETAP_EV_LOST)
		return record->time <= scope->to &&
		       (record->time >= scope->from ||
			((const struct etap_ev_lost *)record->data)->until >= scope->from);
	return scope_has_time(scope, record->time) && scope_has_task(scope, record->task);
}

#endif
