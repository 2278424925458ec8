/* SPDX-License-Identifier: MIT */
/*
 * Pairs the begins and ends of spans: apps' that nest in a thread, apps' with a handle, and the
 * kernel's. A span that lost its begin or its end is reported as incomplete, and changes neither the
 * depth nor the length of any other.
 */
#ifndef ETAP_ANALYSIS_SPANS_H
#define ETAP_ANALYSIS_SPANS_H

#include "trace/map.h"
#include "trace/record.h"

#define SPAN_NO_BEGIN 0x1 /* begin equals end */
#define SPAN_NO_END 0x2 /* end is when that became clear: the span ended no later */

/* As a name, it stands for every span of an app. */
#define SPAN_ANY "*"

struct span {
	const struct trace_event *event; /* of its begin, or failing that its end */
	struct trace_task task; /* likewise */
	uint64_t begin, end;
	uint32_t number; /* etap_ev_span.span */
	uint32_t slot; /* unless it nests: those that overlap have different ones */
	uint16_t depth; /* 0 unless it nests */
	uint16_t flags; /* 0 for a whole span */
	bool has_handle;
	bool was_resumed; /* so it tells when a thread works for it */
	uint32_t size;
	void *data; /* with keeps_fields, the payload of an app's begin that has fields; or NULL */
	uint32_t tag; /* these two are the caller's, and start as 0 */
	uint64_t link;
};

/* A stretch in which one thread worked for a span with a handle. */
struct span_run {
	struct trace_task task;
	uint64_t begin, end;
};

static inline bool span_is_kernels(const struct trace_event *event)
{
	return event->id >= ETAP_MAX_EVENTS;
}

/* Whether a user who typed @name means the spans of @event. */
bool span_is_named(const struct trace_event *event, const char *name);

/* Zero it, and set what comes before @feeding. A callback may not feed the same spans. */
struct spans {
	void (*closed)(void *context, const struct span *span); /* or NULL; inner spans first */
	void (*ran)(void *context, const struct span *span,
		    const struct span_run *run); /* or NULL */
	void *context;
	bool keeps_fields;

	const struct trace_record *feeding; /* for callbacks: a whole span's end is this record */
	struct map threads, slots, processes;
	uint32_t *free_slots, nr_slots;
	size_t nr_free_slots, free_slots_capacity;
	struct span last;
};

/*
 * Takes any record; only spans, task.exec and task.exit matter. For a span's record, returns its
 * span, valid until the next call; one that is still open has SPAN_NO_END set. Else returns NULL.
 */
struct span *spans_feed(struct spans *spans, const struct trace_record *record);
/*
 * The innermost app span that the thread with this serial is in, or NULL. It is in those that it has
 * open, and in those that it has resumed. With a @test, only the spans that pass it count.
 */
const struct span *spans_find(const struct spans *spans, uint64_t serial,
			      bool (*test)(const struct span *span, const void *context),
			      const void *context);
/* The span that the thread's latest record of a handle began, if that is still open; or NULL. */
const struct span *spans_just_started(const struct spans *spans, uint64_t serial);
/* Whether that span of the kernel is still open. */
bool spans_slot_holds(const struct spans *spans, uint16_t slot, uint32_t number);
/* Whether a span of the kernel with that name, which the thread began, is still open. */
bool spans_thread_has_kernels(const struct spans *spans, uint64_t serial, const char *name);
/* Closes what is still open with SPAN_NO_END at @time, in a fixed order, and frees all. */
void spans_finish(struct spans *spans, uint64_t time);

#endif
