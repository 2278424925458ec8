/* SPDX-License-Identifier: MIT */
/* The recorder's short cut from the merge to a frame. */
#ifndef ETAP_TRACE_PACK_H
#define ETAP_TRACE_PACK_H

#include "trace/file/encode.h"
#include "trace/heap.h"
#include "trace/internal.h"

/*
 * Packs the oldest run's records up to the next run's or @until, and at least one. Returns false if
 * that one needs a closer look, or ends its run. The frame must not be full.
 */
bool pack_run(const struct trace *trace, struct encoder *encoder, struct heap *runs,
	      uint64_t until);
/* Takes the records as read. Never waits. Returns true when the frame is full. */
bool live_pack(struct trace *trace, struct encoder *encoder);
/* Lets the trace hold a backlog that is enough work for so many threads. */
void live_widen_window(struct trace *trace, unsigned int threads);

#endif
