// SPDX-License-Identifier: MIT
/* A producer of names alone: it looks up the container and pod of each cgroup that others name. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include <etap/cgroup.h>

#include "trace/cgroup.h"
#include "trace/cgroups/runtimes.h"
#include "trace/live/live.h"
#include "trace/producers/producers.h"

struct containers {
	struct trace *trace;
	struct map waiting; /* a cgroup's id -> when to give up */
	struct runtimes runtimes;
	uint64_t retry_at;
};

static void add_owner(struct trace *trace, uint64_t id, const struct container_names *names)
{
	char texts[sizeof(*names)];
	const int length = snprintf(texts, sizeof(texts), "%s%c%s%c%s", names->container, 0,
				    names->pod, 0, names->pod_namespace);

	if (names->container[0] || names->pod[0])
		trace_add_name(trace, &(struct trace_name){ .kind = NAME_CGROUP_OWNER,
							    .key = id,
							    .size = length + 1,
							    .data = texts });
}

/* Returns whether the cgroup need wait no longer. */
static bool look_up(struct map_slot *slot, void *context)
{
	struct containers *containers = context;
	const struct live_source *live = containers->trace->live;
	const struct trace_cgroup *cgroup = trace_cgroup(containers->trace, slot->key);
	const bool last_try = live->last_round || live->round_started > slot->value;
	struct container_names names;
	struct cgroup_origin origin;

	/* The name of its parent may be a round behind. */
	if (!cgroup)
		return last_try;
	cgroup_path_parse(cgroup->path, &origin);
	if (!runtimes_find(&containers->runtimes, &origin, &names) && !last_try)
		return false;
	add_owner(containers->trace, slot->key, &names);
	return true;
}

static int drain(void *context, struct trace *trace)
{
	struct containers *containers = context;
	const struct live_source *live = trace->live;
	bool due = live->last_round || live->round_started >= containers->retry_at;

	for (const struct name_entry *entry = trace->names.unsettled; entry; entry = entry->next) {
		struct map_slot *slot;

		if (entry->name.kind != ETAP_NAME_CGROUP ||
		    names_history(&trace->names, NAME_CGROUP_OWNER, entry->name.key))
			continue;
		slot = map_insert(&containers->waiting, entry->name.key);
		if (!slot)
			return -ENOMEM;
		slot->value = live->round_started + RUNTIMES_GIVE_UP_AFTER;
		due = true;
	}
	if (!due)
		return 0;
	containers->retry_at = live->round_started + RUNTIMES_RETRY_EVERY;
	map_remove_if(&containers->waiting, look_up, containers);
	runtimes_forget(&containers->runtimes);
	return 0;
}

static void close_containers(void *context)
{
	struct containers *containers = context;

	map_free(&containers->waiting);
	free(containers);
}

int containers_producer_add(struct trace *trace)
{
	struct containers *containers = calloc(1, sizeof(*containers));
	const struct trace_producer producer = {
		.context = containers,
		.fd = -1,
		.drain = drain,
		.close = close_containers,
	};
	int error;

	if (!containers)
		return -ENOMEM;
	containers->trace = trace;
	error = trace_add_producer(trace, &producer);
	if (error)
		free(containers);
	return error;
}
