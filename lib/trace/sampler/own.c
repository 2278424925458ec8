// SPDX-License-Identifier: MIT
/*
 * Samples the user's own threads, where the whole machine is not allowed.
 *
 * Children inherit their parent's events, and must not get a second set. So threads are listed
 * first, and attached only once the fork records up to that moment have been read.
 */
#include <errno.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "internal.h"

static void list_thread(struct sampler *sampler, pid_t pid, pid_t tid)
{
	struct sampler_own *own = &sampler->own;

	if (map_find(&own->covered, (uint64_t)tid) ||
	    !ARRAY_RESERVE(own->listed, own->listed_capacity, own->listed_count + 2))
		return;
	own->listed[own->listed_count++] = pid;
	own->listed[own->listed_count++] = tid;
}

static void list_process(struct sampler *sampler, pid_t unused, pid_t pid)
{
	struct stat status;
	char path[64];

	(void)unused;
	snprintf(path, sizeof(path), "/proc/%d/task", pid);
	/* The threads of a process that we cover inherit its events. */
	if (!map_find(&sampler->own.covered, (uint64_t)pid) && !stat(path, &status) &&
	    status.st_uid == getuid())
		sampler_each_id(sampler, path, pid, list_thread);
}

void sampler_own_list(struct sampler *sampler)
{
	struct sampler_own *own = &sampler->own;
	size_t kept = 0;

	/* An event hangs up when its thread and all of that one's heirs have ended. */
	if (poll(own->events, own->event_count, 0) > 0) {
		for (size_t i = 0; i < own->event_count; i++) {
			if (own->events[i].revents & POLLHUP)
				close(own->events[i].fd);
			else
				own->events[kept++] = own->events[i];
		}
		own->event_count = kept;
	}
	sampler_each_id(sampler, "/proc", 0, list_process);
}

void sampler_own_cover(struct sampler *sampler, pid_t pid, pid_t tid)
{
	struct sampler_own *own = &sampler->own;
	struct sampler_process *process;

	if (map_find(&own->covered, (uint64_t)tid) ||
	    !ARRAY_RESERVE(own->events, own->event_capacity, own->event_count + sampler->cpus))
		return;
	for (unsigned int cpu = 0; cpu < sampler->cpus; cpu++) {
		int fd = sampler->rings[cpu].fd < 0 ?
				 -ENODEV :
				 sampler_event_open(&sampler->attr, tid, (int)cpu);

		if (fd < 0 && fd != -ENODEV)
			break;
		if (fd < 0)
			continue;
		ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, sampler->rings[cpu].fd);
		own->events[own->event_count++] = (struct pollfd){ .fd = fd };
		map_insert(&own->covered, (uint64_t)tid);
	}
	process = map_get(&sampler->processes, (uint64_t)pid);
	if (process && pid == tid)
		process->losses = sampler->losses - 1;
}

void sampler_own_attach(struct sampler *sampler)
{
	struct sampler_own *own = &sampler->own;

	for (size_t i = 0; i < own->listed_count; i += 2)
		sampler_own_cover(sampler, own->listed[i], own->listed[i + 1]);
	own->listed_count = 0;
}

void sampler_own_free(struct sampler_own *own)
{
	for (size_t i = 0; i < own->event_count; i++)
		close(own->events[i].fd);
	free(own->events);
	free(own->listed);
	map_free(&own->covered);
}
