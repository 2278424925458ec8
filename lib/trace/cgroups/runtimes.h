/* SPDX-License-Identifier: MIT */
/* Finds the names of containers and pods in the files that their runtimes keep. It asks no daemon. */
#ifndef ETAP_TRACE_CGROUPS_RUNTIMES_H
#define ETAP_TRACE_CGROUPS_RUNTIMES_H

#include "trace/cgroups/path.h"
#include "trace/clock.h"
#include "trace/intern.h"

/* The kubelet links a container's log only once it runs. A pod's sandbox never gets a name. */
#define RUNTIMES_RETRY_EVERY NS_PER_S
#define RUNTIMES_GIVE_UP_AFTER (10 * NS_PER_S)

/* Each is empty if it was not found. */
struct container_names {
	char container[NAME_MAX + 1];
	char pod[NAME_MAX + 1];
	char pod_namespace[NAME_MAX + 1];
};

/*
 * A look at the runtimes' files. Each list is read when it is first needed, and once only, so forget
 * the look to see newer containers. A zeroed one has read nothing.
 */
struct runtimes {
	const char *root; /* put before every path; or NULL */
	unsigned int lists_read;
	struct intern ids; /* of containers and pods -> a number in texts */
	struct intern texts;
};

/* Returns whether it found all that @origin has an id for. */
bool runtimes_find(struct runtimes *runtimes, const struct cgroup_origin *origin,
		   struct container_names *names);
void runtimes_forget(struct runtimes *runtimes);

#endif
