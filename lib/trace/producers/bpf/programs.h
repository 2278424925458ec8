/* SPDX-License-Identifier: MIT */
/* The embedded BPF hooks: loads those that this kernel can take, and attaches them one by one. */
#ifndef ETAP_TRACE_PRODUCERS_BPF_PROGRAMS_H
#define ETAP_TRACE_PRODUCERS_BPF_PROGRAMS_H

#include "trace/record.h"

struct hook_programs;

/* Since the programs were loaded. */
struct hook_losses {
	uint64_t dropped; /* records, for want of room */
	uint64_t skipped; /* runs, as their program was running already on that CPU */
};

/* Whether loading is sure to fail, and why. It is quick, and loads nothing. */
bool hook_programs_blocked(enum trace_obstacle *obstacle);
/* NULL if not even the maps could be made. @ring_size is a power of two. */
struct hook_programs *hook_programs_load(size_t ring_size);
/* Attaches all that @event needs. If it cannot, it returns false and says why. */
bool hook_programs_attach(struct hook_programs *programs, unsigned int event,
			  enum trace_obstacle *obstacle);
int hook_programs_ring(const struct hook_programs *programs);
int hook_programs_losses(const struct hook_programs *programs, struct hook_losses *losses);
void hook_programs_free(struct hook_programs *programs);

#endif
