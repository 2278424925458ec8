/* SPDX-License-Identifier: MIT */
/* A child that does one job and ends with a report. Its parent may reap children elsewhere too. */
#ifndef ETAP_UTIL_WORKER_H
#define ETAP_UTIL_WORKER_H

#include <stdbool.h>
#include <sys/types.h>

/*
 * As fork(). In the parent, *@fd becomes readable when the child has ended. The child ignores the
 * terminal's signals, and is killed with its parent, or after @seconds unless that is 0.
 */
pid_t worker_fork(int *fd, unsigned int seconds);
/* @size is at most PIPE_BUF. */
_Noreturn void worker_exit(int fd, const void *report, size_t size);
/* Gives up all capabilities for good. */
void worker_drop_privileges(void);

/* These two wait for the child, and close @fd. The first returns whether it gave its report. */
bool worker_collect(pid_t child, int fd, void *report, size_t size);
void worker_kill(pid_t child, int fd);
/* Whether worker_collect() would return at once. */
bool worker_has_ended(int fd);

#endif
