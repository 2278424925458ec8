/* SPDX-License-Identifier: MIT */
/*
 * Takes the stacks of long waits and long runs, and adds them to traces as named frames. The copies of
 * stack memory stay in this process. A handle belongs to one thread. A daemon uses it so:
 *
 *	stacks_open(&stacks, &(struct stacks_options){ .cache = cache, .min_wait = 50 * NS_PER_MS,
 *						       .keep = 10 * NS_PER_S });
 *	ten times a second:	stacks_upkeep(stacks);
 *	for each sample:	stacks_keep_sample(stacks, sample);
 *	for a late request:	trace_open_live(&trace, TRACE_LIVE_OLDEST | TRACE_LIVE_SNAPSHOT | ...);
 *				stacks_add_to(stacks, trace, &(struct stacks_window){ from, to });
 *				read the trace, and close it;
 *
 * It needs BTF, the call bpf(), and CAP_SYS_ADMIN, or CAP_BPF with CAP_PERFMON. The programs of other
 * users take CAP_SYS_PTRACE and CAP_DAC_READ_SEARCH too. The kernel's frames are named by the module.
 */
#ifndef ETAP_CAPTURE_STACKS_STACKS_H
#define ETAP_CAPTURE_STACKS_STACKS_H

#include "trace/clock.h"
#include "trace/sampler/sampler.h"
#include "trace/trace.h"

#define STACKS_USUAL_WAIT (20 * NS_PER_MS)
#define STACKS_SHORTEST_WAIT NS_PER_MS
#define STACKS_USUAL_WAITING 256

struct stacks;

struct stacks_options {
	struct sym_cache *cache; /* the caller's, who may trim it; it must outlive the handle */
	uint64_t min_wait; /* ns; 0 for STACKS_USUAL_WAIT */
	uint64_t keep; /* ns for which a stack is kept after it was taken, within 64 MiB in all */
	bool sample_runs; /* sample long runs itself, for a caller that has no sampler */
};

struct stacks_window {
	uint64_t from, to;
	/* Ids of threads or processes whose stacks come first among those that still wait. */
	const uint32_t *ids;
	size_t nr_ids;
	unsigned int most_waiting; /* of those, how many are read; 0 for STACKS_USUAL_WAITING */
};

/* Capture is on when it returns 0. -EPERM: no capability. -EOPNOTSUPP: no BTF. Or another errno. */
int stacks_open(struct stacks **stacks, const struct stacks_options *options);
/* NULL is allowed. */
void stacks_close(struct stacks *stacks);
/* From now on. Returns 0 or a negative errno. */
int stacks_set_min_wait(struct stacks *stacks, uint64_t ns);

/* Empties the kernel's rings, and forgets what is old. It unwinds and names nothing. */
void stacks_upkeep(struct stacks *stacks);
/* Keeps a copy. Its places must be of the handle's cache. */
void stacks_keep_sample(struct stacks *stacks, const struct sample *sample);

/*
 * Call it before the first trace_next() of a snapshot, which then unwinds, names and delivers:
 *  - a stack.wait for each long wait that overlaps the window and has ended;
 *  - one for the threads that are waiting still: the named ones, then the longest of those that began
 *    in the window, then the latest 64 of those that began before;
 *  - a stack.run for each sample in the window;
 *  - the count of the stacks that were dropped meanwhile, as a loss.
 * The handle must outlive the trace, and @window need not. Windows may overlap. A forked child may do
 * all this, with what its parent's latest stacks_upkeep() took in. Returns 0 or a negative errno.
 */
int stacks_add_to(struct stacks *stacks, struct trace *trace, const struct stacks_window *window);

struct source;
/*
 * For a recorder whose @source is open, after its other producers. Adds stacks if it has the default
 * events, unless it was told not to or may not. Returns an exit status.
 */
int stacks_record(struct source *source);

#endif
