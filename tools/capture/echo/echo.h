/* SPDX-License-Identifier: MIT */
/*
 * Recognizes the records that a live spy causes by printing. Shown, each would cause another. They
 * are its own writes, the reads of them, and the same for each later stage of its pipeline.
 */
#ifndef ETAP_CAPTURE_ECHO_H
#define ETAP_CAPTURE_ECHO_H

#include "trace/map.h"
#include "trace/trace.h"

/* Zero it and set the first two members. */
struct echo {
	struct trace *trace;
	uint32_t self; /* pid */
	struct map channels; /* key -> 1 + the end at which the output is written */
	struct map others; /* ids of what other processes wrote to those channels */
	struct map stages; /* pid -> inode of its standard output; 0 if it is no stage */
};

bool echo_is(struct echo *echo, const struct trace_record *record);
void echo_free(struct echo *echo);

#endif
