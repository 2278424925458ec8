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

#define FREQUENT_USUAL_BUFFER (4U << 20)
/* A process has a memfd of this name while its programs are attached. To lengthen it ends its trace. */
#define FREQUENT_OFF_SWITCH "etap-bpf"

struct frequent;

/* Each load has a fixed cost. After this, the next one also takes the programs of @id. */
void frequent_expect(struct frequent *frequent, unsigned int id);
/* Loads and attaches what @id needs, for as long as the trace is open. Or it says why not. */
bool frequent_turn_on(struct frequent *frequent, unsigned int id, enum trace_obstacle *obstacle);
/* Runs the iterators of @id, which is on, once more. */
int frequent_iterate(struct frequent *frequent, unsigned int id);

/* By a map's name, or by a section's such as ".data.watch". The descriptor is not the caller's. */
int frequent_map(const struct frequent *frequent, const char *name);
/* Maps an array that is BPF_F_MMAPABLE, or a section, for as long as the trace is open. NULL on failure. */
void *frequent_map_memory(struct frequent *frequent, const char *name);

/* NULL unless the live @trace has this producer. */
struct frequent *trace_frequent(const struct trace *trace);

#endif
