// SPDX-License-Identifier: MIT
/* Creates a recording's file beside its final name, and moves it there. */
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/cli.h"
#include "util/parse.h"
#include "capture/record/target.h"

/* A recording shows all that the machine did, so it is private: under sudo, to who asked for it. */
static void give_to_invoker(int fd)
{
	const char *user = getenv("SUDO_UID"), *group = getenv("SUDO_GID");
	uint64_t uid, gid;

	if (!geteuid() && user && group && !parse_count(user, &uid) && !parse_count(group, &gid) &&
	    fchown(fd, uid, gid))
		cli_warn("the recording stays root's: %m");
}

int target_open(struct target *target, const char *path)
{
	struct stat status;
	bool exists = !stat(path, &status);

	*target = (struct target){ .name = path, .fd = -1 };
	if (!strcmp(path, "-")) {
		target->name = "standard output";
		if (isatty(STDOUT_FILENO))
			return cli_error("a recording is not text; send it to a file or a pipe");
		target->fd = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
	} else if (exists && !S_ISREG(status.st_mode)) {
		target->fd = open(path, O_WRONLY | O_CLOEXEC);
	} else if (!exists || !access(path, W_OK)) {
		target->path = realpath(path, NULL) ?: xstrdup(path);
		target->temporary = xasprintf("%s.XXXXXX", target->path);
		target->fd = mkostemp(target->temporary, O_CLOEXEC);
	}
	if (target->fd < 0)
		return cli_error("cannot write %s: %m", target->name);
	if (target->temporary)
		give_to_invoker(target->fd);
	return 0;
}

void target_publish(struct target *target, bool keep_old)
{
	if (!target->temporary)
		return;
	if (keep_old) {
		char *old = xasprintf("%s.old", target->path);

		if (!rename(target->path, old))
			cli_note("the recording before is now %s.old", target->name);
		free(old);
	}
	if (rename(target->temporary, target->path))
		cli_warn("cannot replace %s: %m; the recording goes to %s", target->name,
			 target->temporary);
	free(target->temporary);
	target->temporary = NULL;
}

int target_close(struct target *target)
{
	int error = 0;

	if (target->fd >= 0) {
		if (target->temporary)
			unlink(target->temporary);
		error = close(target->fd) ? -errno : 0;
	}
	free(target->temporary);
	free(target->path);
	return error;
}
