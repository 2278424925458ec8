// SPDX-License-Identifier: MIT
/* Files and folders that appear whole or not at all. */
#include "util/outfile.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "util/cli.h"

#define MAX_UNFINISHED 16

/* Read by a signal handler. A forked child leaves its parent's files alone. */
static const char *volatile unfinished[MAX_UNFINISHED];
static pid_t owner;

/* Whether @visit holds for every entry of a folder. Safe in a signal handler, unlike readdir(). */
static bool every_entry(const char *path, bool (*visit)(int fd, const char *name))
{
	int fd = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
	_Alignas(struct dirent64) char buffer[4096];
	bool holds = fd >= 0;
	ssize_t size = 0;

	while (holds && (size = getdents64(fd, buffer, sizeof(buffer))) > 0) {
		for (ssize_t at = 0; holds && at < size;) {
			const struct dirent64 *entry = (const void *)(buffer + at);
			const char *name = buffer + at + offsetof(struct dirent64, d_name);

			if (strcmp(name, ".") && strcmp(name, ".."))
				holds = visit && visit(fd, name);
			at += entry->d_reclen;
		}
	}
	if (fd >= 0)
		close(fd);
	return holds && !size;
}

static bool remove_entry(int fd, const char *name)
{
	return !unlinkat(fd, name, 0);
}

static void remove_path(const char *path)
{
	if (unlink(path) && every_entry(path, remove_entry))
		rmdir(path);
}

static void remove_unfinished(void)
{
	for (int i = 0; i < MAX_UNFINISHED && owner == getpid(); i++)
		if (unfinished[i])
			remove_path(unfinished[i]);
}

static void on_fatal_signal(int number)
{
	remove_unfinished();
	signal(number, SIG_DFL);
	raise(number);
}

static void watch(const char *temporary)
{
	static const int fatal[] = { SIGHUP, SIGINT, SIGQUIT, SIGPIPE, SIGTERM, SIGXCPU, SIGXFSZ };

	if (!owner)
		atexit(remove_unfinished);
	owner = getpid();
	for (size_t i = 0; i < ARRAY_SIZE(fatal); i++) {
		struct sigaction action;

		if (!sigaction(fatal[i], NULL, &action) && action.sa_handler == SIG_DFL)
			signal(fatal[i], on_fatal_signal);
	}
	for (int i = 0; i < MAX_UNFINISHED; i++) {
		if (!unfinished[i]) {
			unfinished[i] = temporary;
			return;
		}
	}
}

static void forget(char **path, char **temporary)
{
	for (int i = 0; i < MAX_UNFINISHED; i++)
		if (unfinished[i] == *temporary)
			unfinished[i] = NULL;
	free(*path);
	free(*temporary);
	*path = *temporary = NULL;
}

/* Names the target, through any symbolic link, and a template for a hidden name beside it. */
static void choose_names(const char *given, char **path, char **temporary)
{
	const char *name;
	size_t size;

	*path = realpath(given, NULL) ?: xstrdup(given);
	for (size = strlen(*path); size > 1 && (*path)[size - 1] == '/';)
		(*path)[--size] = '\0';
	name = strrchr(*path, '/');
	name = name ? name + 1 : *path;
	*temporary = xasprintf("%.*s.%.200s.XXXXXX", (int)(name - *path), *path, name);
}

static mode_t masked(mode_t mode)
{
	mode_t mask = umask(0077);

	umask(mask);
	return mode & ~mask;
}

static bool same_file(const struct stat *a, const struct stat *b)
{
	return a->st_dev == b->st_dev && a->st_ino == b->st_ino;
}

bool outfile_same(const char *output, const char *input)
{
	struct stat a, b;

	return output && input && !stat(output, &a) && !stat(input, &b) && S_ISREG(a.st_mode) &&
	       same_file(&a, &b);
}

int outfile_open(struct outfile *file, const char *path)
{
	struct stat old;
	bool exists;
	int fd = -1;

	*file = (struct outfile){ 0 };
	if (!path || !strcmp(path, "-") || !strcmp(path, "/dev/stdout")) {
		out_stdout(&file->out);
		return 0;
	}
	if (!*path)
		return cli_error("the output's name is empty");
	exists = !stat(path, &old);
	if (exists ? S_ISDIR(old.st_mode) : path[strlen(path) - 1] == '/')
		return cli_error("cannot write %s: it is a folder; name a file", path);
	if (exists && (!S_ISREG(old.st_mode) || !old.st_nlink)) {
		fd = open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
	} else if (exists ? !access(path, W_OK) : errno == ENOENT) {
		choose_names(path, &file->path, &file->temporary);
		fd = mkostemp(file->temporary, O_CLOEXEC);
	}
	if (fd < 0) {
		cli_error("cannot write %s: %m", path);
		forget(&file->path, &file->temporary);
		return 1;
	}
	if (file->temporary) {
		watch(file->temporary);
		fchmod(fd, exists ? old.st_mode & 0777 : masked(0666));
	}
	file->owns_fd = true;
	out_open(&file->out, fd, path);
	return 0;
}

int outfile_commit(struct outfile *file)
{
	int status = out_close(&file->out);

	if (file->owns_fd && close(file->out.fd) && !status)
		status = cli_error("cannot write %s: %m", file->out.name);
	if (file->temporary && !status && rename(file->temporary, file->path))
		status = cli_error("cannot write %s: %m", file->out.name);
	if (file->temporary && status)
		unlink(file->temporary);
	forget(&file->path, &file->temporary);
	return status;
}

void outfile_discard(struct outfile *file)
{
	out_reset(&file->out);
	file->out.error = 0;
	out_close(&file->out);
	if (file->owns_fd)
		close(file->out.fd);
	if (file->temporary)
		unlink(file->temporary);
	forget(&file->path, &file->temporary);
}

static int make_folder(struct outdir *dir, const char *given, bool (*is_ours)(int, const char *))
{
	struct stat old, here;
	bool exists = !lstat(dir->path, &old);

	if (exists && !S_ISDIR(old.st_mode))
		return cli_error("cannot write the folder %s: a file has that name", given);
	if (exists && !stat(".", &here) && same_file(&old, &here))
		return cli_error("%s is the current folder; name a new one", given);
	if (exists && !every_entry(dir->path, is_ours))
		return cli_error("%s already holds other files; name a new or empty folder", given);
	if (!mkdtemp(dir->temporary))
		return cli_error("cannot write %s: %m", given);
	watch(dir->temporary);
	dir->fd = open(dir->temporary, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
	if (dir->fd < 0) {
		cli_error("cannot write %s: %m", given);
		rmdir(dir->temporary);
		return 1;
	}
	fchmod(dir->fd, exists ? old.st_mode & 07777 : masked(0777));
	return 0;
}

int outdir_open(struct outdir *dir, const char *path, bool (*is_ours)(int fd, const char *name))
{
	if (!*path)
		return cli_error("the output's name is empty");
	choose_names(path, &dir->path, &dir->temporary);
	if (!make_folder(dir, path, is_ours))
		return 0;
	forget(&dir->path, &dir->temporary);
	return 1;
}

int outdir_commit(struct outdir *dir)
{
	int status = 0;

	/* After an exchange, it is the old folder that is discarded. */
	if (rename(dir->temporary, dir->path) &&
	    renameat2(AT_FDCWD, dir->temporary, AT_FDCWD, dir->path, RENAME_EXCHANGE))
		status = cli_error("cannot replace %s: %m; remove it first", dir->path);
	outdir_discard(dir);
	return status;
}

void outdir_discard(struct outdir *dir)
{
	close(dir->fd);
	remove_path(dir->temporary);
	forget(&dir->path, &dir->temporary);
}
