// SPDX-License-Identifier: MIT
/* Remembers a command's inputs, and finds the user behind sudo. */
#include "util/privacy.h"

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "util/cli.h"
#include "util/parse.h"

static struct input {
	dev_t device;
	ino_t inode;
} * inputs;
static size_t nr_inputs;
static bool any_private;

bool privacy_is_input(const struct stat *file)
{
	for (size_t i = 0; i < nr_inputs; i++)
		if (inputs[i].device == file->st_dev && inputs[i].inode == file->st_ino)
			return true;
	return false;
}

void privacy_note_input(const char *path)
{
	struct stat status;

	if (!path || (strcmp(path, "-") ? stat(path, &status) : fstat(STDIN_FILENO, &status))) {
		any_private = true;
		return;
	}
	/* A pipe does not say where its bytes come from. */
	any_private |=
		S_ISFIFO(status.st_mode) || S_ISSOCK(status.st_mode) || !(status.st_mode & S_IROTH);
	if (privacy_is_input(&status))
		return;
	inputs = xreallocarray(inputs, nr_inputs + 1, sizeof(*inputs));
	inputs[nr_inputs++] = (struct input){ status.st_dev, status.st_ino };
}

mode_t privacy_limit(mode_t mode)
{
	return any_private || !nr_inputs ? mode & S_IRWXU : mode;
}

void privacy_give_to_invoker(int folder, const char *name)
{
	const char *user = getenv("SUDO_UID"), *group = getenv("SUDO_GID");
	uint64_t uid, gid;

	if (geteuid() || !user || !group || parse_count(user, &uid) || parse_count(group, &gid))
		return;
	if (fchownat(folder, name, uid, gid, AT_EMPTY_PATH | AT_SYMLINK_NOFOLLOW))
		cli_warn("the output stays root's: %m");
}
