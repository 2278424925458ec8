/* SPDX-License-Identifier: MIT */
/* For work that takes a file descriptor for each probe, image or thread. */
#ifndef ETAP_UTIL_DESCRIPTORS_H
#define ETAP_UTIL_DESCRIPTORS_H

#include <sys/resource.h>

static inline void allow_all_descriptors(void)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit))
		return;
	limit.rlim_cur = limit.rlim_max;
	setrlimit(RLIMIT_NOFILE, &limit);
}

#endif
