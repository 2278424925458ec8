/* SPDX-License-Identifier: MIT */
/* The running machine's cgroups by id, for what works without the module and without a trace. */
#ifndef ETAP_TRACE_CGROUPS_DIRECTORY_H
#define ETAP_TRACE_CGROUPS_DIRECTORY_H

#include "trace/cgroups/runtimes.h"
#include "trace/map.h"

struct cgroup_place {
	const char *path;
	/* The container's name, or NAMESPACE/POD/CONTAINER in a pod. Empty if none is known. */
	const char *owner;
};

/* A zeroed one is empty. */
struct cgroup_directory {
	struct map places;
	size_t limit; /* with more places than this, it starts afresh */
	struct runtimes runtimes;
	uint64_t looked_at; /* when runtimes was last forgotten */
};

/* Tells it of a new cgroup, which may have gone again by now. Those that exist it finds by itself. */
void cgroup_directory_add(struct cgroup_directory *directory, uint64_t id, const char *path);
/* NULL if @id is not known. The result is valid until the next call. @now is in nanoseconds. */
const struct cgroup_place *cgroup_directory_find(struct cgroup_directory *directory, uint64_t id,
						 uint64_t now);
void cgroup_directory_free(struct cgroup_directory *directory);

/* As trace_cgroup_is_called(). */
bool cgroup_place_is_called(const struct cgroup_place *place, const char *name);

#endif
