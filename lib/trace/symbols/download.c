// SPDX-License-Identifier: MIT
/* Has the program etap-debuginfod fetch files by build id, if the user allowed that. */
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "internal.h"

static struct {
	char *program, *urls;
	int64_t ns_left;
} downloads;

int sym_allow_downloads(const char *program, const char *urls, unsigned int seconds)
{
	free(downloads.program);
	free(downloads.urls);
	downloads.program = strdup(program);
	downloads.urls = strdup(urls);
	if (!downloads.program || !downloads.urls) {
		downloads.ns_left = 0;
		return -ENOMEM;
	}
	downloads.ns_left = seconds * (int64_t)NS_PER_S;
	return 0;
}

/* Returns the downloader's pid, or 0. It ends itself when the time is up. */
static pid_t start_downloader(const char *kind, const char *build_id, int output)
{
	char seconds[24];
	const char *words[] = { downloads.program, kind, build_id, downloads.urls, seconds, NULL };
	posix_spawn_file_actions_t actions;
	posix_spawnattr_t attributes;
	sigset_t none;
	pid_t child;

	snprintf(seconds, sizeof(seconds), "%" PRId64, 1 + downloads.ns_left / (int64_t)NS_PER_S);
	sigemptyset(&none);
	posix_spawnattr_init(&attributes);
	posix_spawnattr_setsigmask(&attributes, &none);
	posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSIGMASK);
	posix_spawn_file_actions_init(&actions);
	posix_spawn_file_actions_adddup2(&actions, output, STDOUT_FILENO);
	if (posix_spawn(&child, words[0], &actions, &attributes, (char *const *)words, environ))
		child = 0;
	posix_spawn_file_actions_destroy(&actions);
	posix_spawnattr_destroy(&attributes);
	return child;
}

int sym_download(const char *kind, const char *build_id)
{
	const uint64_t start = monotonic_ns();
	char path[PATH_MAX];
	ssize_t length;
	int answer[2];
	pid_t child;

	if (!build_id[0] || downloads.ns_left <= 0 || pipe2(answer, O_CLOEXEC))
		return -1;
	child = start_downloader(kind, build_id, answer[1]);
	close(answer[1]);
	/* A path is no longer than PIPE_BUF, so it comes in one piece. */
	length = TEMP_FAILURE_RETRY(read(answer[0], path, sizeof(path) - 1));
	close(answer[0]);
	if (child)
		TEMP_FAILURE_RETRY(waitpid(child, NULL, 0));
	downloads.ns_left -= (int64_t)(monotonic_ns() - start);
	if (length <= 0)
		return -1;
	path[length] = 0;
	return open(path, O_RDONLY | O_CLOEXEC);
}
