/* SPDX-License-Identifier: MIT */
/* Counts a process's seccomp filters, for libetap-preload and for the tool that starts it. */
#ifndef ETAP_PRELOAD_FILTERS_H
#define ETAP_PRELOAD_FILTERS_H

#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Holds the tool's own count. Those filters have let it make the calls that the library makes. */
#define PRELOAD_FILTERS_VARIABLE "ETAP_PRELOAD_FILTERS"

/* 0 if /proc does not say. It makes only system calls that the dynamic loader has made already. */
static inline unsigned long preload_count_filters(void)
{
	static const char key[] = "\nSeccomp_filters:";
	const int fd = open("/proc/self/status", O_RDONLY | O_CLOEXEC);
	char status[8192];
	const char *found;
	ssize_t size;

	if (fd < 0)
		return 0;
	size = read(fd, status, sizeof(status) - 1);
	close(fd);
	status[size > 0 ? size : 0] = '\0';
	found = strstr(status, key);
	return found ? strtoul(found + strlen(key), NULL, 10) : 0;
}

#endif
