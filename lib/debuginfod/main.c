// SPDX-License-Identifier: MIT
/*
 * etap-debuginfod debuginfo|executable BUILD-ID URLS SECONDS
 *
 * Downloads one file, and prints its path in the cache. It is a program of its own because
 * libdebuginfod brings some thirty libraries, which would slow every start of every tool.
 */
#include <elfutils/debuginfod.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int main(int argc, char **argv)
{
	debuginfod_client *client;
	const unsigned char *id;
	char *path = NULL;
	int fd;

	if (argc != 5) {
		fputs("etap-debuginfod: this program is run by `etap --debuginfod URL`\n", stderr);
		return 2;
	}
	id = (const unsigned char *)argv[2];
	alarm((unsigned int)strtoul(argv[4], NULL, 10));
	if (setenv(DEBUGINFOD_URLS_ENV_VAR, argv[3], 1) ||
	    setenv(DEBUGINFOD_RETRY_LIMIT_ENV_VAR, "0", 1))
		return 1;
	client = debuginfod_begin();
	if (!client)
		return 1;
	if (!strcmp(argv[1], "executable"))
		fd = debuginfod_find_executable(client, id, 0, &path);
	else
		fd = debuginfod_find_debuginfo(client, id, 0, &path);
	if (fd >= 0)
		fputs(path, stdout);
	else if (fd != -ENOENT)
		fprintf(stderr, "etap: warning: cannot download from %s: %s\n", argv[3],
			strerror(-fd));
	free(path);
	debuginfod_end(client);
	return fd < 0;
}
