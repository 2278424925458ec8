// SPDX-License-Identifier: MIT
/* Finds the processes that have one of ETAP's devices open or mapped. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include <etap/ioctl.h>

#include "util/alloc.h"
#include "capture/doctor/diagnose.h"
#include "capture/doctor/module_users.h"

enum {
	PROBES = 1,
	WATCHES = 2,
	HIDDEN = 4,
	LOOKED = 8
};

/* By name: stat() on a stranger's descriptor could hang on a dead network file system. */
static unsigned int use_of(const char *path)
{
	const char *name = strstr(path, ETAP_DEVICE);

	if (!name)
		return 0;
	name += strlen(ETAP_DEVICE);
	if (!*name || !strcmp(name, " (deleted)"))
		return PROBES;
	return !strcmp(name, "-ctl") || !strcmp(name, "-ctl (deleted)") ? WATCHES : 0;
}

static unsigned int scan_descriptors(const char *task)
{
	char *path = xasprintf("%s/fd", task), target[512];
	DIR *folder = opendir(path);
	unsigned int uses = !folder && errno == EACCES ? HIDDEN : 0;
	const struct dirent *entry;

	while (folder && (entry = readdir(folder))) {
		ssize_t size = readlinkat(dirfd(folder), entry->d_name, target, sizeof(target) - 1);

		target[size > 0 ? size : 0] = '\0';
		uses |= use_of(target);
	}
	if (folder)
		closedir(folder);
	free(path);
	return uses;
}

/* A mapping holds the module after its descriptor is closed. */
static unsigned int scan_mappings(const char *task)
{
	char *path = xasprintf("%s/maps", task), *line = NULL;
	FILE *maps = fopen(path, "re");
	unsigned int uses = !maps && errno == EACCES ? HIDDEN | LOOKED : 0;
	size_t room = 0;

	while (maps && getline(&line, &room, maps) > 0) {
		line[strcspn(line, "\n")] = '\0';
		uses |= use_of(line) | LOOKED;
	}
	if (maps)
		fclose(maps);
	free(line);
	free(path);
	return uses;
}

/* A thread that has ended shows no mappings, so the first living one speaks for the process. */
static unsigned int scan_process(int pid)
{
	char *path = xasprintf("/proc/%d/task", pid);
	DIR *tasks = opendir(path);
	const struct dirent *entry;
	unsigned int uses = 0;

	while (tasks && !(uses & LOOKED) && (entry = readdir(tasks))) {
		char *task;

		if (entry->d_name[0] == '.')
			continue;
		task = xasprintf("%s/%s", path, entry->d_name);
		uses = scan_mappings(task);
		if (uses & LOOKED)
			uses |= scan_descriptors(task);
		free(task);
	}
	if (tasks)
		closedir(tasks);
	free(path);
	return uses;
}

void module_users_find(struct module_users *found)
{
	DIR *proc = opendir("/proc");
	const struct dirent *entry;
	size_t capacity = 0;

	*found = (struct module_users){ 0 };
	while (proc && (entry = readdir(proc))) {
		const int pid = atoi(entry->d_name);
		const unsigned int uses = pid > 0 && pid != getpid() ? scan_process(pid) : 0;
		struct module_user *user;
		char path[64];

		if (!(uses & (PROBES | WATCHES))) {
			found->hidden += !!(uses & HIDDEN);
			continue;
		}
		GROW(found->users, capacity, found->count + 1);
		user = &found->users[found->count++];
		user->pid = pid;
		user->watches = uses & WATCHES;
		snprintf(path, sizeof(path), "/proc/%d/comm", pid);
		read_setting(path, user->comm, sizeof(user->comm));
	}
	if (proc)
		closedir(proc);
}
