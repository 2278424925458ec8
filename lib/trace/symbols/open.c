// SPDX-License-Identifier: MIT
/* Opens files whose names other users chose, and whose file systems may hang. */
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <linux/openat2.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "internal.h"

static bool has_root(pid_t tid)
{
	char name[64], target;

	snprintf(name, sizeof(name), "/proc/%d/root", tid);
	return readlink(name, &target, sizeof(target)) > 0;
}

pid_t sym_live_thread(pid_t pid)
{
	pid_t found = pid;
	char name[64];
	DIR *threads;

	snprintf(name, sizeof(name), "/proc/%d/task", pid);
	threads = has_root(pid) ? NULL : opendir(name);
	if (!threads)
		return pid;
	for (const struct dirent *entry; found == pid && (entry = readdir(threads));) {
		pid_t tid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (tid > 0 && has_root(tid))
			found = tid;
	}
	closedir(threads);
	return found;
}

struct opening {
	pid_t root;
	bool follow_last;
	int fd;
	struct stat status;
	char path[PATH_MAX];
};

/* With O_PATH, as really opening a device or a FIFO would already do something. */
static int look_up(const struct opening *opening)
{
	const int flags = O_PATH | O_CLOEXEC | (opening->follow_last ? 0 : O_NOFOLLOW);
	struct open_how how = { .flags = (uint64_t)flags, .resolve = RESOLVE_IN_ROOT };
	char name[64];
	int root, found;

	if (!opening->root)
		return open(opening->path, flags);
	snprintf(name, sizeof(name), "/proc/%d/root", sym_live_thread(opening->root));
	root = open(name, O_PATH | O_CLOEXEC);
	if (root < 0)
		return -1;
	found = (int)syscall(SYS_openat2, root, opening->path, &how, sizeof(how));
	close(root);
	return found;
}

static void open_regular_file(void *data)
{
	struct opening *opening = data;
	int found = look_up(opening);
	struct statfs unused;
	char name[64];

	if (found < 0)
		return;
	snprintf(name, sizeof(name), "/proc/self/fd/%d", found);
	if (!fstat(found, &opening->status) && S_ISREG(opening->status.st_mode))
		opening->fd = open(name, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	/* Caches may have answered so far. If the server hangs, we must learn that before reading. */
	fstatfs(found, &unused);
	close(found);
}

static void close_again(void *data)
{
	const struct opening *opening = data;

	if (opening->fd >= 0)
		close(opening->fd);
}

int sym_open_under(uint64_t subject, pid_t pid, const char *path, bool follow_last,
		   struct stat *status)
{
	struct opening opening = { .root = pid, .follow_last = follow_last, .fd = -1 };

	snprintf(opening.path, sizeof(opening.path), "%s", path);
	offload_run(&(struct offload_job){ subject, open_regular_file, close_again, &opening,
					   sizeof(opening) });
	*status = opening.status;
	return opening.fd;
}
