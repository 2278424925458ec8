// SPDX-License-Identifier: MIT
/* Finds the processes that have one of ETAP's devices open or mapped, or that trace with BPF. */
#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include <etap/ioctl.h>

#include "trace/producers/frequent/frequent.h"
#include "util/alloc.h"
#include "util/cli.h"
#include "capture/doctor/diagnose.h"
#include "capture/doctor/module_users.h"

#define OFF_SWITCH_LINK "/memfd:" FREQUENT_OFF_SWITCH " (deleted)"

enum users_search {
	FIND_MODULE_USERS,
	SWITCH_OFF_ALL
};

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

/* Any process can give any file that name, so only one that is empty and in no folder is touched. */
static void pull_off_switch(int folder, const char *descriptor)
{
	const int held = openat(folder, descriptor, O_PATH | O_CLOEXEC);
	struct stat status;
	char path[32];

	if (held < 0)
		return;
	snprintf(path, sizeof(path), "/proc/self/fd/%d", held);
	if (!fstat(held, &status) && !status.st_nlink && !status.st_size && truncate(path, 1))
		cli_warn("cannot end a capture that uses BPF: %m");
	close(held);
}

static unsigned int scan_descriptors(const char *task, enum users_search search)
{
	char *path = xasprintf("%s/fd", task), target[512];
	DIR *folder = opendir(path);
	unsigned int uses = !folder && errno == EACCES ? HIDDEN : 0;
	const struct dirent *entry;

	while (folder && (entry = readdir(folder))) {
		ssize_t size = readlinkat(dirfd(folder), entry->d_name, target, sizeof(target) - 1);

		target[size > 0 ? size : 0] = '\0';
		uses |= use_of(target);
		if (search == SWITCH_OFF_ALL && !strcmp(target, OFF_SWITCH_LINK)) {
			pull_off_switch(dirfd(folder), entry->d_name);
			uses |= WATCHES;
		}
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
static unsigned int scan_process(int pid, enum users_search search)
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
			uses |= scan_descriptors(task, search);
		free(task);
	}
	if (tasks)
		closedir(tasks);
	free(path);
	return uses;
}

static void scan_all(struct module_users *found, enum users_search search)
{
	DIR *proc = opendir("/proc");
	const struct dirent *entry;
	size_t capacity = 0;

	*found = (struct module_users){ 0 };
	while (proc && (entry = readdir(proc))) {
		const int pid = atoi(entry->d_name);
		const unsigned int uses =
			pid > 0 && pid != getpid() ? scan_process(pid, search) : 0;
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

void module_users_find(struct module_users *found)
{
	scan_all(found, FIND_MODULE_USERS);
}

void module_users_switch_off(struct module_users *found)
{
	scan_all(found, SWITCH_OFF_ALL);
}
