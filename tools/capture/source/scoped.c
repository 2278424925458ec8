// SPDX-License-Identifier: MIT
/* Turns a source's filters into a scope. */
#include "capture/source/scoped.h"

#include "util/cli.h"

int scoped_open(struct source *source, struct scope *scope, uint64_t beyond)
{
	uint64_t last;
	int status;

	source->keep_pids = true;
	status = source_open(source);
	if (status)
		return status;
	*scope = (struct scope){ source->from, source->to, source_selects_tasks(source), false };
	if (__builtin_add_overflow(source->to, beyond, &last))
		last = UINT64_MAX;
	trace_filter_time(source->trace, 0, last);
	for (unsigned int i = 0; i < source->nr_pids; i++)
		if (trace_mark_pid(source->trace, source->pids[i]))
			out_of_memory();
	return 0;
}

void scoped_explain(const struct source *source, const struct scope *scope)
{
	if (!scope->some_tasks || scope->matched)
		return;
	if (!source->nr_pids && (source->nr_tids || source->comms.count))
		cli_warn("nothing was found of the threads named; 'etap dump' shows names and ids");
	else if (source->nr_pids)
		cli_warn("nothing was found of process %u%s; 'etap dump' shows the pids",
			 source->pids[0], source->nr_pids > 1 ? " or the others named" : "");
}
