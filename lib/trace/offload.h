/* SPDX-License-Identifier: MIT */
/*
 * Runs system calls that a hung file system would never return from on a spare thread, so that the
 * caller can give up on them. A job that was given up on is stuck until its call returns.
 */
#ifndef ETAP_TRACE_OFFLOAD_H
#define ETAP_TRACE_OFFLOAD_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/stat.h>

/* The subject of jobs that may hang because of one process; other subjects are device numbers. */
#define OFFLOAD_PROCESS(pid) (1ULL << 63 | (uint64_t)(pid))

struct offload_job {
	uint64_t subject; /* while one job is stuck, others with its subject fail at once */
	void (*work)(
		void *data); /* gets a copy of @data, and may use nothing else of the caller's */
	void (*discard)(void *data); /* frees the result of work that ended too late; or NULL */
	void *data;
	size_t size;
};

/* Until this is called, jobs run on the caller's thread and take as long as they take. */
void offload_enable(void);
/* Returns whether the work was done in time. Only then has @job->data changed. */
bool offload_run(const struct offload_job *job);
bool offload_is_stuck(uint64_t subject);

/* fstat() that also asks the file system's server for a sign of life, which no cache can give. */
bool offload_stat(int fd, struct stat *status);
/* close(), which on FUSE waits for the server. */
void offload_close(int fd);

#endif
