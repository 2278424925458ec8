// SPDX-License-Identifier: MIT
/* Keeps one spare thread for jobs that may hang, and the list of the threads that are stuck. */
#include "trace/offload.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sysmacros.h>
#include <sys/vfs.h>
#include <unistd.h>

#include "trace/clock.h"

/* Three seconds, in steps, so that a pause of the whole process or machine uses up only one. */
#define WAIT_STEPS 30
#define STEP_NS (100 * NS_PER_MS)
#define STACK_BYTES (256 << 10)

struct worker {
	struct worker *next; /* in the list of stuck ones */
	pthread_cond_t changed;
	struct offload_job job; /* with its own copy of the data */
	bool busy, given_up;
};

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct worker *spare, *stuck;
static bool enabled;

static void take_lock(void)
{
	pthread_mutex_lock(&lock);
}

static void release_lock(void)
{
	pthread_mutex_unlock(&lock);
}

/* A child has none of the threads. What was stuck at the fork stays so for it. */
static void after_fork_in_child(void)
{
	free(spare);
	spare = NULL;
	release_lock();
}

void offload_enable(void)
{
	if (!enabled)
		enabled = !pthread_atfork(take_lock, release_lock, after_fork_in_child);
}

static void remove_from_stuck(const struct worker *worker)
{
	struct worker **link = &stuck;

	while (*link != worker)
		link = &(*link)->next;
	*link = worker->next;
}

static void *serve(void *argument)
{
	struct worker *worker = argument;

	take_lock();
	do {
		while (!worker->busy)
			pthread_cond_wait(&worker->changed, &lock);
		release_lock();
		worker->job.work(worker->job.data);
		take_lock();
		worker->busy = false;
		pthread_cond_signal(&worker->changed);
	} while (!worker->given_up);
	remove_from_stuck(worker);
	release_lock();
	if (worker->job.discard)
		worker->job.discard(worker->job.data);
	pthread_cond_destroy(&worker->changed);
	free(worker->job.data);
	free(worker);
	return NULL;
}

static struct worker *start_worker(void)
{
	struct worker *worker = calloc(1, sizeof(*worker));
	pthread_attr_t attributes;
	pthread_t thread;
	sigset_t all;
	int error;

	if (!worker)
		return NULL;
	pthread_cond_init(&worker->changed, NULL);
	sigfillset(&all);
	pthread_attr_init(&attributes);
	pthread_attr_setsigmask_np(&attributes, &all);
	pthread_attr_setstacksize(&attributes, STACK_BYTES);
	pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
	error = pthread_create(&thread, &attributes, serve, worker);
	pthread_attr_destroy(&attributes);
	if (!error)
		return worker;
	free(worker);
	return NULL;
}

static void wait_one_step(struct worker *worker)
{
	const uint64_t end = clock_ns(CLOCK_MONOTONIC) + STEP_NS;
	const struct timespec until = { (time_t)(end / NS_PER_S), (long)(end % NS_PER_S) };

	while (worker->busy && pthread_cond_clockwait(&worker->changed, &lock, CLOCK_MONOTONIC,
						      &until) != ETIMEDOUT)
		continue;
}

static bool run(const struct offload_job *job, unsigned int steps)
{
	void *copy = enabled ? malloc(job->size) : NULL;
	struct worker *worker = NULL;
	bool done;

	take_lock();
	if (copy)
		worker = spare ?: start_worker();
	if (!worker) {
		release_lock();
		free(copy);
		job->work(job->data);
		return true;
	}
	spare = NULL;
	worker->job = *job;
	worker->job.data = memcpy(copy, job->data, job->size);
	worker->busy = true;
	pthread_cond_signal(&worker->changed);
	while (worker->busy && steps--)
		wait_one_step(worker);
	done = !worker->busy;
	if (done) {
		memcpy(job->data, copy, job->size);
		free(copy);
		spare = worker;
	} else {
		worker->given_up = true;
		worker->next = stuck;
		stuck = worker;
	}
	release_lock();
	return done;
}

bool offload_is_stuck(uint64_t subject)
{
	const struct worker *worker;

	take_lock();
	for (worker = stuck; worker && worker->job.subject != subject;)
		worker = worker->next;
	release_lock();
	return worker;
}

bool offload_run(const struct offload_job *job)
{
	return !offload_is_stuck(job->subject) && run(job, WAIT_STEPS);
}

/* The kernel knows this without asking a server. */
static uint64_t device_of(int fd)
{
	struct statx status;

	if (!enabled || statx(fd, "", AT_EMPTY_PATH | AT_STATX_DONT_SYNC, 0, &status))
		return 0;
	return makedev(status.stx_dev_major, status.stx_dev_minor);
}

struct stat_job {
	int fd, failed;
	struct stat status;
};

static void stat_file(void *data)
{
	struct stat_job *job = data;
	struct statfs unused;

	job->failed = fstat(job->fd, &job->status);
	fstatfs(job->fd, &unused);
}

bool offload_stat(int fd, struct stat *status)
{
	struct stat_job job = { .fd = fd };

	if (!offload_run(
		    &(struct offload_job){ device_of(fd), stat_file, NULL, &job, sizeof(job) }))
		return false;
	*status = job.status;
	return !job.failed;
}

static void close_file(void *fd)
{
	close(*(const int *)fd);
}

void offload_close(int fd)
{
	const struct offload_job job = { device_of(fd), close_file, NULL, &fd, sizeof(fd) };

	run(&job, offload_is_stuck(job.subject) ? 0 : WAIT_STEPS);
}
