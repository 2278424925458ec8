// SPDX-License-Identifier: MIT
/* Looks at a program's file before it is run. */
#include "capture/child/program.h"

#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#include "util/alloc.h"

char *find_program(const char *name)
{
	const char *folder = getenv("PATH") ?: "/bin:/usr/bin";

	if (strchr(name, '/'))
		return xstrdup(name);
	for (;;) {
		const int length = strcspn(folder, ":");
		char *path = xasprintf("%.*s%s/%s", length, folder, length ? "" : ".", name);
		struct stat status;

		if (!access(path, X_OK) && !stat(path, &status) && S_ISREG(status.st_mode))
			return path;
		free(path);
		if (!folder[length])
			return NULL;
		folder += length + 1;
	}
}

static const char *elf_obstacle(Elf *elf)
{
	GElf_Phdr header;

	if (elf_kind(elf) != ELF_K_ELF)
		return NULL;
	if (gelf_getclass(elf) != ELFCLASS64)
		return "it is a 32-bit program";
	for (int i = 0; gelf_getphdr(elf, i, &header); i++) {
		if (header.p_type == PT_INTERP)
			return NULL;
	}
	return "it is statically linked";
}

const char *program_resists_preload(const char *path)
{
	const char *reason;
	struct stat status;
	Elf *elf;
	int fd;

	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return NULL;
	if (status.st_mode & S_ISUID && status.st_uid != getuid())
		return "it is setuid";
	if (status.st_mode & S_ISGID && status.st_gid != getgid())
		return "it is setgid";
	if (getuid() && getxattr(path, "security.capability", NULL, 0) > 0)
		return "it has file capabilities";
	fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
	if (fd < 0)
		return NULL;
	elf_version(EV_CURRENT);
	elf = elf_begin(fd, ELF_C_READ, NULL);
	reason = elf_obstacle(elf);
	elf_end(elf);
	close(fd);
	return reason;
}
