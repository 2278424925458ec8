// SPDX-License-Identifier: MIT
/* Fetches debug files through libdebuginfod, which is loaded only if the user asks for that. */
#include <dlfcn.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "internal.h"

struct sym_download {
	void *(*begin)(void);
	int (*find)(void *client, const unsigned char *build_id, int length, char **path);
	void (*end)(void *client);
	double seconds_left;
};

int sym_cache_debuginfod(struct sym_cache *cache, const char *urls, unsigned int seconds)
{
	void *library = dlopen("libdebuginfod.so.1", RTLD_NOW);
	struct sym_download found = { .seconds_left = seconds };

	if (!library)
		return -ENOENT;
	*(void **)&found.begin = dlsym(library, "debuginfod_begin");
	*(void **)&found.find = dlsym(library, "debuginfod_find_debuginfo");
	*(void **)&found.end = dlsym(library, "debuginfod_end");
	if (!found.begin || !found.find || !found.end)
		return -ENOENT;
	free(cache->download);
	cache->download = malloc(sizeof(found));
	if (!cache->download || setenv("DEBUGINFOD_URLS", urls, 1) ||
	    setenv("DEBUGINFOD_RETRY_LIMIT", "0", 1))
		return -ENOMEM;
	*cache->download = found;
	return 0;
}

int sym_download(struct sym_download *download, const char *build_id)
{
	const uint64_t start = monotonic_ns();
	char limit[24];
	void *client;
	int fd;

	if (!download || !build_id[0] || download->seconds_left < 0.5)
		return -1;
	snprintf(limit, sizeof(limit), "%.0f", download->seconds_left + 0.01);
	if (setenv("DEBUGINFOD_MAXTIME", limit, 1) || setenv("DEBUGINFOD_TIMEOUT", limit, 1))
		return -1;
	client = download->begin();
	if (!client)
		return -1;
	fd = download->find(client, (const unsigned char *)build_id, 0, NULL);
	download->end(client);
	download->seconds_left -= (double)(monotonic_ns() - start) / NS_PER_S;
	return fd;
}

void sym_download_free(struct sym_download *download)
{
	free(download);
}
