/* SPDX-License-Identifier: MIT */
/* Cgroups, and the containers, pods and systemd units that they stand for. */
#ifndef ETAP_TRACE_CGROUP_H
#define ETAP_TRACE_CGROUP_H

#include "trace/trace.h"

/* The texts are untrusted. All but path are NULL where there is no such thing, or it is not known. */
struct trace_cgroup {
	uint64_t id;
	const struct trace_cgroup *parent; /* NULL for the root */
	const char *path; /* from the machine's root cgroup, which is "/" */
	const char *container; /* its name; failing that, the first 12 digits of its id */
	const char *container_id;
	const char *pod, *pod_namespace;
	/* As in "nginx.service"; never one inside a container, or a container's own. */
	const char *unit;
};

/*
 * The cgroup with this id, as in a task or a record. NULL if it is not known: it never had a thread
 * during the capture, or the recording has no cgroups. The result is valid until the trace is
 * closed. The first lookup may come up to a day after the cgroup has gone. A container's name may
 * come some seconds after its first thread, so look up when you report.
 */
const struct trace_cgroup *trace_cgroup(struct trace *trace, uint64_t id);
/* Whether cgroup @id is @ancestor, or lies below it. */
bool trace_cgroup_within(struct trace *trace, uint64_t id, uint64_t ancestor);
/* What people call it: its container, else its pod, else its unit, else its path. */
const char *trace_cgroup_label(const struct trace_cgroup *cgroup);
/*
 * Whether @name, in any letter case, is that of its container, its pod (also as NAMESPACE/POD) or
 * its unit (also without ".service"), or the start of its container's id.
 */
bool trace_cgroup_is_called(const struct trace_cgroup *cgroup, const char *name);

/*
 * Filters of threads, as trace_filter_comm(): each keeps a thread while it is in such a cgroup. A
 * path includes the cgroups below it.
 */
int trace_filter_cgroup(struct trace *trace, const char *path);
int trace_filter_container(struct trace *trace, const char *name);

#endif
