/* SPDX-License-Identifier: MIT */
/*
 * Pairs the begins and ends of apps' spans, per thread, and of the kernel's. A span that lost its
 * begin or its end is reported as incomplete, and changes neither the depth nor the length of any other.
 */
#ifndef ETAP_ANALYSIS_SPANS_H
#define ETAP_ANALYSIS_SPANS_H

#include "trace/map.h"
#include "trace/record.h"

#define SPAN_NO_BEGIN 0x1 /* begin equals end */
#define SPAN_NO_END 0x2 /* end is when that became clear: the span ended no later */

struct span {
	const struct trace_event *event;
	struct trace_task task; /* at its begin, or failing that its end */
	uint64_t begin, end;
	uint32_t number; /* etap_ev_span.span */
	uint16_t depth; /* 0 for one of the kernel */
	uint16_t slot; /* of one of the kernel: those that overlap have different ones */
	uint16_t flags; /* 0 for a whole span */
};

static inline bool span_is_kernels(const struct trace_event *event)
{
	return event->id >= ETAP_MAX_EVENTS;
}

/* Zero it, and set the callback. It sees inner spans first, and may not feed the same spans. */
struct spans {
	void (*closed)(void *context, const struct span *span); /* or NULL */
	void *context;
	struct map threads, slots;
	struct span last;
};

/*
 * Takes any record; only spans, task.exec and task.exit matter. For a begin or an end, returns its
 * span, valid until the next call; that of a begin has SPAN_NO_END set. Else returns NULL.
 */
const struct span *spans_feed(struct spans *spans, const struct trace_record *record);
/* The innermost app span open on the thread with this serial, or NULL. */
const struct span *spans_innermost(const struct spans *spans, uint64_t serial);
/* Whether that span of the kernel is still open. */
bool spans_slot_holds(const struct spans *spans, uint16_t slot, uint32_t number);
/* Closes what is still open with SPAN_NO_END at @time, in order of thread, and frees all. */
void spans_finish(struct spans *spans, uint64_t time);

#endif
