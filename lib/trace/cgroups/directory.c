// SPDX-License-Identifier: MIT
/* Walks /sys/fs/cgroup, where a folder's inode number is its cgroup's id. */
#include "trace/cgroups/directory.h"

#include <dirent.h>
#include <linux/magic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "trace/cgroup.h"

#define MOUNT "/sys/fs/cgroup"
/* Those that have gone are dropped once this many have been added to those that were found. */
#define MAX_ADDED 16384

struct entry {
	struct cgroup_place place;
	char *owner;
	uint64_t retry_at, give_up_at; /* of looking for its owner; UINT64_MAX: no more */
	char path[];
};

static void free_entry(void *pointer)
{
	struct entry *entry = pointer;

	free(entry->owner);
	free(entry);
}

static struct entry *add(struct cgroup_directory *directory, uint64_t id, const char *path)
{
	struct entry *entry = map_get(&directory->places, id);

	if (entry)
		return entry;
	entry = calloc(1, sizeof(*entry) + strlen(path) + 1);
	if (!entry || map_put(&directory->places, id, entry)) {
		free(entry);
		return NULL;
	}
	memcpy(entry->path, path, strlen(path));
	entry->place = (struct cgroup_place){ entry->path, "" };
	return entry;
}

/* @folder has room for PATH_MAX bytes, and is as it was afterwards. */
static void add_children(struct cgroup_directory *directory,
			 char *folder) /* NOLINT(misc-no-recursion) */
{
	const size_t length = strlen(folder);
	DIR *children = opendir(folder);

	if (!children)
		return;
	for (const struct dirent *child = readdir(children); child; child = readdir(children)) {
		const bool is_dots = !strcmp(child->d_name, ".") || !strcmp(child->d_name, "..");

		if (child->d_type != DT_DIR || is_dots ||
		    length + strlen(child->d_name) + 2 > PATH_MAX)
			continue;
		snprintf(folder + length, PATH_MAX - length, "/%s", child->d_name);
		add(directory, child->d_ino, folder + strlen(MOUNT));
		add_children(directory, folder);
	}
	folder[length] = '\0';
	closedir(children);
}

/* Where v1 hierarchies are mounted there, ids may be of any of them, so none is known. */
static bool is_unified(void)
{
	struct statfs system;

	return !statfs(MOUNT, &system) && system.f_type == CGROUP2_SUPER_MAGIC;
}

static void walk_if_due(struct cgroup_directory *directory)
{
	char folder[PATH_MAX] = MOUNT;
	struct stat root;

	if (directory->places.count < directory->limit)
		return;
	map_free_with(&directory->places, free_entry);
	if (is_unified() && !stat(MOUNT, &root)) {
		add(directory, root.st_ino, "/");
		add_children(directory, folder);
	}
	directory->limit = directory->places.count + MAX_ADDED;
}

void cgroup_directory_add(struct cgroup_directory *directory, uint64_t id, const char *path)
{
	walk_if_due(directory);
	/* The walk finds at least the root, unless ids cannot be trusted. */
	if (directory->places.count)
		add(directory, id, path);
}

static void look_for_owner(struct cgroup_directory *directory, struct entry *entry, uint64_t now)
{
	struct container_names names;
	struct cgroup_origin origin;
	char owner[sizeof(names)];
	bool found;

	if (now >= directory->looked_at + RUNTIMES_RETRY_EVERY) {
		runtimes_forget(&directory->runtimes);
		directory->looked_at = now;
	}
	if (!entry->give_up_at)
		entry->give_up_at = now + RUNTIMES_GIVE_UP_AFTER;
	cgroup_path_parse(entry->path, &origin);
	found = runtimes_find(&directory->runtimes, &origin, &names);
	entry->retry_at = directory->looked_at + RUNTIMES_RETRY_EVERY;
	if (found || now > entry->give_up_at)
		entry->retry_at = UINT64_MAX;
	if (names.pod[0])
		snprintf(owner, sizeof(owner), "%s/%s/%s", names.pod_namespace, names.pod,
			 names.container);
	else
		snprintf(owner, sizeof(owner), "%s", names.container);
	free(entry->owner);
	entry->owner = strdup(owner);
	entry->place.owner = entry->owner ?: "";
}

const struct cgroup_place *cgroup_directory_find(struct cgroup_directory *directory, uint64_t id,
						 uint64_t now)
{
	struct entry *entry;

	walk_if_due(directory);
	entry = map_get(&directory->places, id);
	if (!entry)
		return NULL;
	if (now >= entry->retry_at)
		look_for_owner(directory, entry, now);
	return &entry->place;
}

void cgroup_directory_free(struct cgroup_directory *directory)
{
	map_free_with(&directory->places, free_entry);
	runtimes_forget(&directory->runtimes);
	directory->limit = 0;
}

bool cgroup_place_is_called(const struct cgroup_place *place, const char *name)
{
	char owner[sizeof(struct container_names)], *rest = owner;
	struct trace_cgroup cgroup = { .path = place->path };
	struct cgroup_origin origin;

	cgroup_path_parse(place->path, &origin);
	snprintf(owner, sizeof(owner), "%s", place->owner);
	if (origin.pod_uid[0] && strchr(owner, '/')) {
		cgroup.pod_namespace = strsep(&rest, "/");
		cgroup.pod = strsep(&rest, "/");
	}
	cgroup.container = rest && *rest ? rest : origin.container;
	cgroup.container_id = origin.container_id;
	cgroup.unit = origin.unit;
	return trace_cgroup_is_called(&cgroup, name);
}
