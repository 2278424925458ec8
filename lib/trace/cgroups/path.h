/* SPDX-License-Identifier: MIT */
/* What a cgroup's path says of who made it. */
#ifndef ETAP_TRACE_CGROUPS_PATH_H
#define ETAP_TRACE_CGROUPS_PATH_H

#include <limits.h>
#include <stdbool.h>
#include <stdint.h>

#define CONTAINER_ID_LENGTH 64
/* As much of an id as the runtimes themselves show. */
#define CONTAINER_SHORT_ID_LENGTH 12
#define POD_UID_LENGTH 36

/* A text is empty where the path has none. Of nested containers, the innermost counts. */
struct cgroup_origin {
	char container_id[CONTAINER_ID_LENGTH + 1];
	char container[NAME_MAX + 1]; /* LXC's name; for the others, the short id */
	char pod_uid[POD_UID_LENGTH + 1];
	char unit[NAME_MAX + 1];
	uint32_t uid; /* of the user in whose slice it lies; else 0 */
};

void cgroup_path_parse(const char *path, struct cgroup_origin *origin);
/* The path that a person means by @text, also with "/sys/fs/cgroup" or "0::" before it. Free it. */
char *cgroup_path_tidy(const char *text);
/* Whether @path is @folder or lies below it. */
bool cgroup_path_within(const char *path, const char *folder);

#endif
