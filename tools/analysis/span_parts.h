/* SPDX-License-Identifier: MIT */
/* What spans.c and span_handles.c share. */
#ifndef ETAP_ANALYSIS_SPAN_PARTS_H
#define ETAP_ANALYSIS_SPAN_PARTS_H

#include "analysis/spans.h"

/* An open span with a handle. */
struct span_handle {
	struct span span;
	bool begin_unseen;
	bool running;
	struct span_run run; /* the one under way */
};

struct span_thread {
	struct span *open; /* those that nest, outermost first */
	size_t count, capacity;
	struct span_handle **running; /* in the order in which it resumed them */
	size_t nr_running, running_capacity;
	struct span_handle *just_started;
};

/* A thread without a name has no serial; its key stands in. */
static inline uint64_t span_thread_id(const struct trace_task *task)
{
	return task->serial ? task->serial : ~(uint64_t)task->key;
}

static inline bool span_same_name(const struct trace_event *a, const struct trace_event *b)
{
	return a == b || !strcmp(a->name, b->name);
}

/* spans.c */
/* Gives @span to the callback, and frees its fields. Returns a copy of it. */
struct span *span_report(struct spans *spans, const struct span *span, uint64_t end,
			 uint16_t flags);
/* Gives @span the fields of the record that is being fed, if they are wanted. */
void span_keep_fields(const struct spans *spans, struct span *span);
/* The slots of @map in order of key, for free(). */
struct map_slot *span_sorted_slots(const struct map *map);

/* span_handles.c */
/* @span is what the record alone says. */
struct span *span_handles_feed(struct spans *spans, struct span *span, uint8_t phase);
void span_handles_leave_thread(struct spans *spans, struct span_thread *thread, uint64_t time);
void span_handles_close_process(struct spans *spans, uint32_t process, uint64_t time);
void span_handles_finish(struct spans *spans, uint64_t time);

#endif
