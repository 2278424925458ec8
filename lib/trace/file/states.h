/* SPDX-License-Identifier: MIT */
/*
 * The state of threads and channels, as the latest record of each. A reader that starts at a
 * checkpoint is given these records first, and so needs no second way to learn the same things.
 */
#ifndef ETAP_TRACE_STATES_H
#define ETAP_TRACE_STATES_H

#include "trace/file/encode.h"
#include "trace/internal.h"

/* A zeroed table is empty. */
struct states {
	struct map places; /* by subject: 1 + an index of all */
	struct state {
		uint64_t subject;
		struct encoder_context record;
	} * all;
	size_t count, capacity;
};

/* Keeps those that tell a state, and are the latest to do so. Returns false if memory ran out. */
bool states_note(struct states *states, const struct trace *trace,
		 const struct encoder_context *records, size_t count);
/* Drops those of threads and channels that have ended by @now, and sorts the rest by time. */
bool states_tidy(struct states *states, struct trace *trace, uint64_t now);
/* Adds state number @index to a frame of a checkpoint at @now. Returns true when that is full. */
bool states_encode(const struct states *states, size_t index, struct encoder *encoder,
		   uint64_t now);
void states_free(struct states *states);

#endif
