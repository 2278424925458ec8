// SPDX-License-Identifier: MIT
/* Keeps each process's open spans with a handle, and which threads work for them. */
#include <stdlib.h>

#include "analysis/span_parts.h"
#include "trace/limit.h"
#include "util/xtable.h"

/* Of all processes. An app that never finishes its spans must not use up the reader's memory. */
#define MAX_OPEN LIMIT(1U << 20)
/* On one thread. One more ends the oldest run. */
#define MAX_RUNNING LIMIT(64)

static struct span_thread *thread_of(struct spans *spans, const struct trace_task *task)
{
	return xmap_ensure(&spans->threads, span_thread_id(task), sizeof(struct span_thread));
}

static void stop_on(struct spans *spans, struct span_thread *thread, struct span_handle *handle,
		    uint64_t time)
{
	size_t kept = 0;

	for (size_t i = 0; i < thread->nr_running; i++)
		if (thread->running[i] != handle)
			thread->running[kept++] = thread->running[i];
	thread->nr_running = kept;
	handle->running = false;
	handle->run.end = time > handle->run.begin ? time : handle->run.begin;
	if (spans->ran)
		spans->ran(spans->context, &handle->span, &handle->run);
}

static void stop(struct spans *spans, struct span_handle *handle, uint64_t time)
{
	if (handle->running)
		stop_on(spans, thread_of(spans, &handle->run.task), handle, time);
}

/* A span has one thread at a time, so a resume takes it from any other. */
static void resume(struct spans *spans, struct span_handle *handle, const struct span *edge)
{
	struct span_thread *thread = thread_of(spans, &edge->task);

	stop(spans, handle, edge->begin);
	if (thread->nr_running == MAX_RUNNING)
		stop(spans, thread->running[0], edge->begin);
	handle->running = handle->span.was_resumed = true;
	handle->run = (struct span_run){ .task = edge->task, .begin = edge->begin };
	if (thread->nr_running == thread->running_capacity)
		thread->running = xgrow(thread->running, &thread->running_capacity,
					thread->nr_running + 1, sizeof(struct span_handle *));
	thread->running[thread->nr_running++] = handle;
}

/* NULL if too many are open. */
static struct span_handle *open_handle(struct spans *spans, struct map *open,
				       const struct span *span)
{
	struct span_handle *handle;

	if (!spans->nr_free_slots && spans->nr_slots >= MAX_OPEN)
		return NULL;
	handle = xcalloc(1, sizeof(*handle));
	handle->span = *span;
	handle->span.slot = spans->nr_free_slots ? spans->free_slots[--spans->nr_free_slots] :
						   ++spans->nr_slots;
	xmap_insert(open, span->number)->pointer = handle;
	return handle;
}

/* @end is the span that its last record alone shows, or NULL if that is missing. */
static struct span *close_handle(struct spans *spans, struct span_handle *handle,
				 const struct span *end, uint64_t time)
{
	struct span_thread *starter = map_get(&spans->threads, span_thread_id(&handle->span.task));
	struct span *closed = NULL;

	stop(spans, handle, time);
	if (starter && starter->just_started == handle)
		starter->just_started = NULL;
	if (!handle->begin_unseen)
		closed = span_report(spans, &handle->span, time, end ? 0 : SPAN_NO_END);
	else if (end)
		closed = span_report(spans, end, time, SPAN_NO_BEGIN);
	GROW(spans->free_slots, spans->free_slots_capacity, spans->nr_free_slots + 1);
	spans->free_slots[spans->nr_free_slots++] = handle->span.slot;
	free(handle);
	return closed;
}

struct span *span_handles_feed(struct spans *spans, struct span *span, uint8_t phase)
{
	struct map *open = xmap_ensure(&spans->processes, span->task.process, sizeof(*open));
	struct span_handle *handle = map_get(open, span->number);
	struct span_thread *thread = thread_of(spans, &span->task);

	span->has_handle = true;
	span->depth = 0;
	thread->just_started = NULL;
	if (handle &&
	    (phase == ETAP_SPAN_BEGIN || !span_same_name(handle->span.event, span->event))) {
		close_handle(spans, map_take(open, span->number), NULL, span->begin);
		handle = NULL;
	}
	switch (phase) {
	case ETAP_SPAN_BEGIN:
		handle = thread->just_started = open_handle(spans, open, span);
		if (!handle)
			return span_report(spans, span, span->begin, SPAN_NO_END);
		span_keep_fields(spans, &handle->span);
		break;
	case ETAP_SPAN_END:
		if (!handle)
			return span_report(spans, span, span->end, SPAN_NO_BEGIN);
		return close_handle(spans, map_take(open, span->number), span, span->end);
	case ETAP_SPAN_RESUME:
		if (!handle && (handle = open_handle(spans, open, span)))
			handle->begin_unseen = true;
		if (handle)
			resume(spans, handle, span);
		break;
	case ETAP_SPAN_SUSPEND:
		if (handle && span_thread_id(&handle->run.task) == span_thread_id(&span->task))
			stop(spans, handle, span->end);
		break;
	default:
		break;
	}
	return handle ? &handle->span : NULL;
}

void span_handles_leave_thread(struct spans *spans, struct span_thread *thread, uint64_t time)
{
	while (thread->nr_running)
		stop_on(spans, thread, thread->running[thread->nr_running - 1], time);
	free(thread->running);
}

void span_handles_close_process(struct spans *spans, uint32_t process, uint64_t time)
{
	struct map *open = map_take(&spans->processes, process);
	struct map_slot *slots;

	if (!open)
		return;
	slots = span_sorted_slots(open);
	for (size_t i = 0; i < open->count; i++)
		close_handle(spans, slots[i].pointer, NULL, time);
	free(slots);
	map_free(open);
	free(open);
}

void span_handles_finish(struct spans *spans, uint64_t time)
{
	struct map_slot *slots = span_sorted_slots(&spans->processes);

	for (size_t i = 0, count = spans->processes.count; i < count; i++)
		span_handles_close_process(spans, slots[i].key, time);
	free(slots);
	map_free(&spans->processes);
	free(spans->free_slots);
	spans->free_slots = NULL;
	spans->nr_free_slots = spans->free_slots_capacity = spans->nr_slots = 0;
}
