// SPDX-License-Identifier: MIT
/* Finds how far this process's CLOCK_MONOTONIC is from the kernel's own, which stamps records. */
#include "trace/clock.h"

#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* PROC_TIME_INIT_INO, which the kernel fixes. */
#define FIRST_TIME_NAMESPACE 0xeffffffaU

static int64_t namespace_offset;

/*
 * The file describes the namespace of future children. After a bare unshare(), that is not yet this
 * process's own, so first see whether it is still in the first one.
 */
static void read_offset(void)
{
	static const char label[] = "monotonic";
	struct stat space;
	char line[128], *rest;
	FILE *file;

	if (stat("/proc/self/ns/time", &space) || space.st_ino == FIRST_TIME_NAMESPACE)
		return;
	file = fopen("/proc/self/timens_offsets", "re");
	if (!file)
		return;
	while (fgets(line, sizeof(line), file)) {
		if (strncmp(line, label, strlen(label)) != 0)
			continue;
		namespace_offset = strtoll(line + strlen(label), &rest, 10) * (int64_t)NS_PER_S;
		namespace_offset += strtoll(rest, NULL, 10);
	}
	fclose(file);
}

uint64_t monotonic_ns(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, read_offset);
	return clock_ns(CLOCK_MONOTONIC) - namespace_offset;
}
