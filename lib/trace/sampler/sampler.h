/* SPDX-License-Identifier: MIT */
/*
 * Samples the CPUs through perf_event_open, and gives each sample with its stack, in time order.
 * Work in rounds: wait for sampler_fd(), call sampler_round(), then sampler_next() until it ends.
 */
#ifndef ETAP_SAMPLER_H
#define ETAP_SAMPLER_H

#include "trace/symbols/symbols.h"

#define SAMPLER_MAX_HZ 20000
#define SAMPLER_MAX_DEPTH 512
#define SAMPLER_STACK_BYTES 32768
#define SAMPLER_MAX_STACK_BYTES 61440
#define SAMPLER_INTERRUPTS "[interrupts]" /* in place of a process, on a CPU that was idle */
/* The note on the first samples of a Python process, from before the sampler had heard of it. */
#define SAMPLER_PYTHON_IS_NEW "[no Python frames: the process had only just started]"
#define SAMPLER_ROUND_MS 250 /* the longest pause between rounds that keeps names fresh */

struct sampler;

struct sampler_options {
	unsigned int hz;
	unsigned int stack_bytes; /* of the user's stack to copy; 0: no stacks at all */
	bool clock; /* use the CPU clock even where cycles can be counted */
	bool skip_self; /* take no samples of this process */
	/* If set, it hears of each new cgroup, even one that is gone again by the next round. */
	void (*on_cgroup)(void *context, uint64_t id, const char *path);
	void *context;
};

struct sampler_scope {
	bool machine; /* else only the processes of our own user */
	bool kernel; /* else only user code */
	bool kernel_names;
	bool cycles;
};

struct sample {
	uint64_t time; /* CLOCK_MONOTONIC nanoseconds */
	uint32_t cpu, pid, tid; /* the ids are 0 outside our pid namespace */
	uint32_t tag;
	uint64_t cgroup; /* its id in the hierarchy of the perf_event controller, or 0 */
	bool interrupted_idle; /* the ids are then 0 too */
	const char *process, *thread; /* their names; the thread's is "" if it is not known */
	unsigned int flags; /* SYM_STACK_* */
	size_t depth; /* at least 1 */
	struct sym_place places[SAMPLER_MAX_DEPTH]; /* innermost first */
};

/* Sampling has begun when this returns 0. -EACCES: this user may sample nothing. */
int sampler_open(struct sampler **sampler, const struct sampler_options *options,
		 struct sym_cache *cache);
void sampler_close(struct sampler *sampler);
const struct sampler_scope *sampler_scope(const struct sampler *sampler);
/* Readable when a buffer is filling up. */
int sampler_fd(const struct sampler *sampler);

/* Starts a round, and returns the time up to which it has everything. */
uint64_t sampler_round(struct sampler *sampler);
/* The next sample not after @until, valid until the next call; NULL if there is none. */
const struct sample *sampler_next(struct sampler *sampler, uint64_t until);
/* How many samples were dropped, held back or never taken since the last call. */
uint64_t sampler_take_lost(struct sampler *sampler);
/* How many of the user's threads go unsampled for lack of file descriptors. */
size_t sampler_unsampled_threads(const struct sampler *sampler);

/* Gives a tag to the samples of a process and of the children that it has from now on. */
int sampler_set_tag(struct sampler *sampler, pid_t pid, uint32_t tag);
/* Whether a process with a tag may still be alive. */
bool sampler_has_tags(const struct sampler *sampler);
/* NULL if there is no such process. */
struct sym_space *sampler_space(struct sampler *sampler, pid_t pid);

#endif
