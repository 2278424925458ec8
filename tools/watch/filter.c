// SPDX-License-Identifier: MIT
/* Filters verdicts by what they say of their two ends. Either end may be the one that fits. */
#include "watch/filter.h"

#include <stdlib.h>
#include <strings.h>

#include "trace/cgroup.h"
#include "trace/cgroups/path.h"

bool who_is_called(const struct why_who *who, const char *wanted)
{
	char *end;

	if (!wanted)
		return true;
	if (!who->key)
		return false;
	if (trace_comm_is(who->program, wanted) || trace_comm_is(who->comm, wanted))
		return true;
	return who->pid && strtoull(wanted, &end, 10) == who->pid && !*end;
}

static bool has_id(const uint32_t *ids, unsigned int count, uint64_t id)
{
	for (unsigned int i = 0; i < count; i++)
		if (ids[i] == id)
			return true;
	return false;
}

static bool is_in_family(const struct source *tasks, const struct why_who *who,
			 const struct verdict_party *party)
{
	bool fits = !tasks->nr_pids || has_id(tasks->pids, tasks->nr_pids, who->pid) ||
		    has_id(tasks->pids, tasks->nr_pids, who->tid);

	for (size_t i = 0; i < VERDICT_ANCESTORS; i++)
		fits |= has_id(tasks->pids, tasks->nr_pids, party->ancestors[i]);
	return fits;
}

static bool is_in_cgroup(const struct source *tasks, const struct verdict_party *party)
{
	const struct trace_cgroup cgroup = { .path = party->cgroup,
					     .container = party->container,
					     .container_id = party->container_id,
					     .pod = party->pod,
					     .pod_namespace = party->pod_namespace,
					     .unit = party->unit };
	bool path_fits = !tasks->cgroups.count, name_fits = !tasks->containers.count;

	for (unsigned int i = 0; cgroup.path && i < tasks->cgroups.count; i++)
		path_fits |= cgroup_path_within(cgroup.path, tasks->cgroups.list[i]);
	for (unsigned int i = 0; cgroup.path && i < tasks->containers.count; i++)
		name_fits |= trace_cgroup_is_called(&cgroup, tasks->containers.list[i]);
	return path_fits && name_fits;
}

static bool end_passes(const struct source *tasks, const struct why_who *who,
		       const struct verdict_party *party)
{
	bool named = !tasks->comms.count;

	for (unsigned int i = 0; i < tasks->comms.count; i++)
		named |= trace_comm_is(who->comm, tasks->comms.list[i]) ||
			 trace_comm_is(who->program, tasks->comms.list[i]);
	return who->key && named && is_in_family(tasks, who, party) && is_in_cgroup(tasks, party) &&
	       (!tasks->nr_tids || has_id(tasks->tids, tasks->nr_tids, who->tid));
}

bool verdict_passes(const struct verdict *verdict, const struct verdict_filter *filter)
{
	const struct why_request *request = &verdict->request;
	const bool is_its_service = filter->server && !verdict->outgoing &&
				    !strcasecmp(filter->server, verdict->service);

	if (source_selects_tasks(filter->tasks) &&
	    !end_passes(filter->tasks, &request->client, &verdict->client) &&
	    !end_passes(filter->tasks, &request->server, &verdict->server))
		return false;
	return verdict_latency(verdict) >= filter->over &&
	       who_is_called(&request->client, filter->client) &&
	       (is_its_service || who_is_called(&request->server, filter->server));
}

bool verdict_filter_is_set(const struct verdict_filter *filter)
{
	return source_selects_tasks(filter->tasks) || filter->client || filter->server ||
	       filter->over;
}
