/* SPDX-License-Identifier: MIT */
/*
 * The programs of bpf/frequent with their buffers: what stands in for the module. Each opener has
 * its own. An id is an event's, or an enum frequent_part. Functions that return int give a negative
 * errno on failure.
 */
#ifndef ETAP_TRACE_PRODUCERS_FREQUENT_H
#define ETAP_TRACE_PRODUCERS_FREQUENT_H

#include "bpf/frequent/wire.h"
#include "trace/trace.h"

struct frequent;

/*
 * Makes the maps, with @buffer_size bytes for each CPU or, for 0, the usual size. It loads no
 * program yet. -EPERM: this process lacks the rights. -ENOSYS: the kernel has no BTF.
 */
int frequent_open(struct frequent **frequent, uint64_t buffer_size);
void frequent_close(struct frequent *frequent);

/* Each load has a fixed cost. After this, the next one also takes the programs of @id. */
void frequent_expect(struct frequent *frequent, unsigned int id);
/* Loads and attaches what @id needs, until frequent_close(). If it cannot, it says why. */
bool frequent_turn_on(struct frequent *frequent, unsigned int id, enum trace_obstacle *obstacle);
/* Runs the iterators of @id, which is on, once more. */
int frequent_iterate(struct frequent *frequent, unsigned int id);

/* By a map's name, or by a section's such as ".data.watch". The descriptor is not the caller's. */
int frequent_map(const struct frequent *frequent, const char *name);
/* Maps an array that is BPF_F_MMAPABLE, or a section, until frequent_close(). NULL on failure. */
void *frequent_map_memory(struct frequent *frequent, const char *name);

/* NULL unless the live @trace has this producer. */
struct frequent *trace_frequent(const struct trace *trace);

#endif
