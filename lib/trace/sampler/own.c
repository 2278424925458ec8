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
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "internal.h"

/* For images, which are kept open up to about a thousand, and for all else. */
#define SPARE_DESCRIPTORS 1200UL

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
	/* The threads of a process that we cover inherit its events, unless some were refused. */
	if (map_find(&sampler->own.covered, (uint64_t)pid) && !sampler->own.refused.count)
		return;
	if (!stat(path, &status) && status.st_uid == getuid())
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

static bool has_descriptors_for_thread(const struct sampler *sampler)
{
	struct rlimit files;
	rlim_t spare;

	if (getrlimit(RLIMIT_NOFILE, &files))
		return true;
	spare = files.rlim_cur / 2 < SPARE_DESCRIPTORS ? files.rlim_cur / 2 : SPARE_DESCRIPTORS;
	return sampler->own.event_count + sampler->cpus + spare <= files.rlim_cur;
}

/* On every CPU or on none. Returns 0 or a negative errno. */
static int open_events(struct sampler *sampler, pid_t tid)
{
	struct sampler_own *own = &sampler->own;
	const size_t before = own->event_count;

	if (!has_descriptors_for_thread(sampler))
		return -EMFILE;
	if (!ARRAY_RESERVE(own->events, own->event_capacity, before + sampler->cpus))
		return -ENOMEM;
	for (unsigned int cpu = 0; cpu < sampler->cpus; cpu++) {
		int fd = sampler->rings[cpu].fd < 0 ?
				 -ENODEV :
				 sampler_event_open(&sampler->attr, tid, (int)cpu);

		if (fd == -ENODEV)
			continue;
		if (fd < 0) {
			while (own->event_count > before)
				close(own->events[--own->event_count].fd);
			return fd;
		}
		ioctl(fd, PERF_EVENT_IOC_SET_OUTPUT, sampler->rings[cpu].fd);
		own->events[own->event_count++] = (struct pollfd){ .fd = fd };
	}
	return 0;
}

static void note_refusal(struct sampler_own *own, pid_t tid)
{
	struct map_slot *slot;
	struct task_stat stat;

	if (map_find(&own->refused, (uint64_t)tid) || !sampler_read_stat(tid, &stat))
		return;
	slot = map_insert(&own->refused, (uint64_t)tid);
	if (slot)
		slot->value = stat.cpu_ticks;
}

/* Returns whether the thread has ended. */
static bool add_missed_time(struct map_slot *slot, void *context)
{
	struct sampler *sampler = context;
	struct task_stat stat;

	if (!sampler_read_stat((pid_t)slot->key, &stat) || stat.cpu_ticks < slot->value)
		return true;
	sampler->own.missed += (stat.cpu_ticks - slot->value) * sampler->options.hz;
	slot->value = stat.cpu_ticks;
	return false;
}

void sampler_own_count_missed(struct sampler *sampler)
{
	const uint64_t ticks_per_second = (uint64_t)sysconf(_SC_CLK_TCK);

	map_remove_if(&sampler->own.refused, add_missed_time, sampler);
	sampler->lost += sampler->own.missed / ticks_per_second;
	sampler->own.missed %= ticks_per_second;
}

void sampler_own_cover(struct sampler *sampler, pid_t pid, pid_t tid)
{
	struct sampler_own *own = &sampler->own;
	struct sampler_process *process;
	int error;

	if (map_find(&own->covered, (uint64_t)tid))
		return;
	error = open_events(sampler, tid);
	if (error == -EMFILE || error == -ENFILE || error == -ENOMEM)
		note_refusal(own, tid);
	if (error)
		return;
	map_insert(&own->covered, (uint64_t)tid);
	map_remove(&own->refused, (uint64_t)tid);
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
	map_free(&own->refused);
}
