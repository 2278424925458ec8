// SPDX-License-Identifier: MIT
/* Files and folders that appear whole or not at all. */
#include "util/outfile.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

#include "trace/file/format.h"
#include "util/cli.h"
#include "util/privacy.h"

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

static void unwatch(const char *temporary)
{
	for (int i = 0; i < MAX_UNFINISHED; i++)
		if (unfinished[i] == temporary)
			unfinished[i] = NULL;
}

static void forget(char **path, char **temporary)
{
	unwatch(*temporary);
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

/* Why the plain file at @path must stay, or NULL. */
static const char *why_precious(const char *path, const struct stat *status, bool recording)
{
	static const struct {
		const char *magic, *reason;
	} kinds[] = {
		{ "SQLite format 3", "it is a database, such as an epoch of the profiler's" },
		{ "\177ELF", "it is a program" },
		{ FILE_MAGIC, "it is a recording" },
	};
	const int fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	const char *reason = privacy_is_input(status) ? "this command reads it" : NULL;
	char start[16] = "";

	if (fd < 0)
		return reason;
	if (!reason && flock(fd, LOCK_SH | LOCK_NB) && errno == EWOULDBLOCK)
		reason = "another program is writing it";
	if (!reason && read(fd, start, sizeof(start)) > 0)
		for (size_t i = 0; i < ARRAY_SIZE(kinds) - recording; i++)
			if (!strncmp(start, kinds[i].magic, strlen(kinds[i].magic)))
				reason = kinds[i].reason;
	close(fd);
	return reason;
}

static int refuse(const char *path, const char *reason)
{
	return cli_error("will not replace %s: %s; choose another name", path, reason);
}

static bool is_in_place(const struct stat *found)
{
	return found->st_mode && (!S_ISREG(found->st_mode) || !found->st_nlink);
}

static int inspect(const char *path, struct stat *found, bool recording)
{
	const char *reason;

	*found = (struct stat){ 0 };
	if (!*path)
		return cli_error("the output's name is empty");
	if (stat(path, found) ? errno != ENOENT : !S_ISDIR(found->st_mode) && access(path, W_OK))
		return cli_error("cannot write %s: %m", path);
	if (found->st_mode ? S_ISDIR(found->st_mode) : path[strlen(path) - 1] == '/')
		return cli_error("cannot write %s: it is a folder; name a file", path);
	reason = S_ISREG(found->st_mode) ? why_precious(path, found, recording) : NULL;
	return reason ? refuse(path, reason) : 0;
}

static int open_file(struct outfile *file, const char *path, bool recording)
{
	int fd;

	*file = (struct outfile){ 0 };
	if (!path || !strcmp(path, "-") || !strcmp(path, "/dev/stdout")) {
		out_stdout(&file->out);
		return 0;
	}
	if (inspect(path, &file->found, recording))
		return 1;
	if (is_in_place(&file->found)) {
		fd = open(path, O_WRONLY | O_NOCTTY | O_CLOEXEC);
	} else {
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
		/* Tells others that it is being written, until it is closed or this process dies. */
		flock(fd, LOCK_EX | LOCK_NB);
	}
	file->owns_fd = true;
	out_open(&file->out, fd, path);
	return 0;
}

int outfile_open(struct outfile *file, const char *path)
{
	return open_file(file, path, false);
}

int outfile_open_recording(struct outfile *file, const char *path)
{
	return open_file(file, path, true);
}

int outfile_check(const char *path)
{
	struct outfile file;

	if (inspect(path, &file.found, false))
		return 1;
	if (file.found.st_mode)
		return 0;
	if (outfile_open(&file, path))
		return 1;
	outfile_discard(&file);
	return 0;
}

/* As late as can be, as inputs may be opened after the output. */
static void set_rights(const struct outfile *file)
{
	const mode_t usual = file->found.st_mode ? file->found.st_mode & 0777 : masked(0666);

	fchmod(file->out.fd, privacy_limit(usual));
	privacy_give_to_invoker(file->out.fd, "");
}

static void publish_elsewhere(struct outfile *file, const char *reason)
{
	char *other = xasprintf("%s.%d", file->path, getpid());

	cli_warn("cannot use the name %s: %s; the output goes to %s", file->out.name, reason,
		 rename(file->temporary, other) ? file->temporary : other);
	free(other);
	file->misplaced = true;
}

void outfile_publish(struct outfile *file)
{
	struct stat now;
	bool taken;

	if (!file->temporary)
		return;
	set_rights(file);
	unwatch(file->temporary);
	file->published = true;
	taken = !stat(file->path, &now);
	if (taken && !same_file(&now, &file->found)) {
		publish_elsewhere(file, "another program has just taken it");
		return;
	}
	file->former = xasprintf("%s.old", file->temporary);
	if (rename(file->path, file->former)) {
		free(file->former);
		file->former = NULL;
	}
	/* A file system that cannot promise this still has the check at the file's end. */
	if (renameat2(AT_FDCWD, file->temporary, AT_FDCWD, file->path, RENAME_NOREPLACE) &&
	    (errno != EINVAL || rename(file->temporary, file->path)))
		publish_elsewhere(file, strerror(errno));
}

void outfile_settle(struct outfile *file, bool keep_former)
{
	char *old;

	if (!file->former)
		return;
	old = xasprintf("%s.old", file->path);
	if (!keep_former)
		unlink(file->former);
	else if (!rename(file->former, old))
		cli_note("the recording before is now %s.old", file->out.name);
	else
		cli_warn("cannot make %s: %m; the recording before is now %s", old, file->former);
	free(old);
	free(file->former);
	file->former = NULL;
}

static int check_published(const struct outfile *file)
{
	struct stat own;

	if (file->misplaced)
		return cli_error("the output is not in %s", file->out.name);
	if (!fstat(file->out.fd, &own) && !own.st_nlink)
		return cli_error("%s was removed or replaced while it was written", file->out.name);
	return 0;
}

static int take_name(const struct outfile *file)
{
	struct stat now;
	const char *reason = NULL;

	if (!stat(file->path, &now) && S_ISREG(now.st_mode))
		reason = why_precious(file->path, &now, same_file(&now, &file->found));
	if (reason)
		return refuse(file->out.name, reason);
	if (rename(file->temporary, file->path))
		return cli_error("cannot write %s: %m", file->out.name);
	return 0;
}

int outfile_commit(struct outfile *file)
{
	const bool hidden = file->temporary && !file->published;
	int status = out_close(&file->out);

	if (hidden)
		set_rights(file);
	if (file->published)
		status = check_published(file) ?: status;
	outfile_settle(file, false);
	if (file->owns_fd && close(file->out.fd) && !status)
		status = cli_error("cannot write %s: %m", file->out.name);
	if (hidden && !status)
		status = take_name(file);
	if (hidden && status)
		unlink(file->temporary);
	forget(&file->path, &file->temporary);
	return status;
}

void outfile_discard(struct outfile *file)
{
	out_reset(&file->out);
	file->out.error = 0;
	out_close(&file->out);
	if (file->former && !file->misplaced)
		rename(file->former, file->path);
	else if (file->temporary && !file->misplaced)
		unlink(file->published ? file->path : file->temporary);
	if (file->owns_fd)
		close(file->out.fd);
	free(file->former);
	file->former = NULL;
	forget(&file->path, &file->temporary);
}

static bool set_entry_rights(int fd, const char *name)
{
	fchmodat(fd, name, privacy_limit(masked(0666)), 0);
	privacy_give_to_invoker(fd, name);
	return true;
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
	dir->mode = exists ? old.st_mode & 07777 : masked(0777);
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

	every_entry(dir->temporary, set_entry_rights);
	fchmod(dir->fd, privacy_limit(dir->mode));
	privacy_give_to_invoker(dir->fd, "");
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

int outdir_ensure(const char *path)
{
	if (!mkdir(path, privacy_limit(0777)))
		privacy_give_to_invoker(AT_FDCWD, path);
	else if (errno != EEXIST)
		return -errno;
	return access(path, W_OK | X_OK) ? -errno : 0;
}
