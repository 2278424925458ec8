// SPDX-License-Identifier: MIT
/* Keeps each thread's open spans as a stack, ordered by the depth that the app's library gave. */
#include <stdlib.h>
#include <strings.h>

#include "analysis/span_parts.h"
#include "util/xtable.h"

bool span_is_named(const struct trace_event *event, const char *name)
{
	if (!strcmp(name, SPAN_ANY))
		return !span_is_kernels(event);
	return !strcasecmp(name, event->short_name) || !strcasecmp(name, event->name);
}

struct span *span_report(struct spans *spans, const struct span *span, uint64_t end, uint16_t flags)
{
	spans->last = *span;
	spans->last.end = end > span->begin ? end : span->begin;
	spans->last.flags = flags;
	if (spans->closed)
		spans->closed(spans->context, &spans->last);
	free(spans->last.data);
	spans->last.data = NULL;
	return &spans->last;
}

void span_keep_fields(const struct spans *spans, struct span *span)
{
	const struct trace_record *record = spans->feeding;

	if (!spans->keeps_fields || record->size <= sizeof(struct etap_ev_span))
		return;
	span->size = record->size;
	/* A number is read as a whole word. */
	span->data =
		memcpy(xcalloc(1, record->size + sizeof(uint64_t)), record->data, record->size);
}

static void abandon_from(struct spans *spans, struct span_thread *thread, unsigned int depth,
			 uint64_t time)
{
	while (thread->count && thread->open[thread->count - 1].depth >= depth)
		span_report(spans, &thread->open[--thread->count], time, SPAN_NO_END);
}

static void close_thread(struct spans *spans, uint64_t id, uint64_t time)
{
	struct span_thread *thread = map_take(&spans->threads, id);

	if (!thread)
		return;
	span_handles_leave_thread(spans, thread, time);
	abandon_from(spans, thread, 0, time);
	free(thread->open);
	free(thread);
}

static struct span *begin(struct spans *spans, const struct span *span)
{
	struct span_thread *thread;

	if (!span->number)
		return span_report(spans, span, span->begin, SPAN_NO_END);
	thread = xmap_ensure(&spans->threads, span_thread_id(&span->task), sizeof(*thread));
	abandon_from(spans, thread, span->depth, span->begin);
	GROW(thread->open, thread->capacity, thread->count + 1);
	thread->open[thread->count] = *span;
	span_keep_fields(spans, &thread->open[thread->count]);
	return &thread->open[thread->count++];
}

static struct span *end(struct spans *spans, const struct span *span)
{
	struct span_thread *thread = map_get(&spans->threads, span_thread_id(&span->task));

	if (thread && span->number) {
		const struct span *top;

		abandon_from(spans, thread, span->depth + 1U, span->end);
		top = thread->count ? &thread->open[thread->count - 1] : NULL;
		if (top && top->depth == span->depth && top->number == span->number &&
		    span_same_name(top->event, span->event)) {
			thread->count--;
			return span_report(spans, top, span->end, 0);
		}
		abandon_from(spans, thread, span->depth, span->end);
	}
	return span_report(spans, span, span->end, SPAN_NO_BEGIN);
}

static struct span *feed_kernels(struct spans *spans, struct span *span, uint8_t phase)
{
	struct span *open = xmap_ensure(&spans->slots, span->depth, sizeof(*open));
	const struct span before = *open;

	span->slot = span->depth;
	span->depth = 0;
	open->event = NULL;
	if (phase == ETAP_SPAN_END && before.event == span->event && before.number == span->number)
		return span_report(spans, &before, span->end, 0);
	if (before.event)
		span_report(spans, &before, span->begin, SPAN_NO_END);
	if (phase != ETAP_SPAN_BEGIN)
		return span_report(spans, span, span->end, SPAN_NO_BEGIN);
	*open = *span;
	return open;
}

static void end_program(struct spans *spans, const struct trace_record *record)
{
	const struct etap_ev_exit *leaving = record->data;

	close_thread(spans, span_thread_id(record->task), record->time);
	if (record->id == ETAP_EV_TASK_EXEC || leaving->last)
		span_handles_close_process(spans, record->task->process, record->time);
}

struct span *spans_feed(struct spans *spans, const struct trace_record *record)
{
	const struct etap_ev_span *data = record->data;
	struct span span;

	spans->feeding = record;
	if (record->id == ETAP_EV_TASK_EXIT || record->id == ETAP_EV_TASK_EXEC)
		end_program(spans, record);
	if (record->event->kind != ETAP_KIND_SPAN || record->size < sizeof(*data))
		return NULL;
	span = (struct span){ .event = record->event,
			      .task = *record->task,
			      .begin = record->time,
			      .end = record->time,
			      .number = data->span,
			      .depth = data->depth,
			      .flags = SPAN_NO_END };
	if (span_is_kernels(span.event))
		return feed_kernels(spans, &span, data->phase);
	if (data->depth == ETAP_SPAN_NO_DEPTH && data->span)
		return span_handles_feed(spans, &span, data->phase);
	return data->phase == ETAP_SPAN_BEGIN ? begin(spans, &span) : end(spans, &span);
}

const struct span *spans_find(const struct spans *spans, uint64_t serial,
			      bool (*test)(const struct span *span, const void *context),
			      const void *context)
{
	const struct span_thread *thread = map_get(&spans->threads, serial);
	size_t nested = thread ? thread->count : 0, running = thread ? thread->nr_running : 0;

	while (nested || running) {
		const bool resumed_later =
			running && (!nested || thread->open[nested - 1].begin <
						       thread->running[running - 1]->run.begin);
		const struct span *span =
			resumed_later ? &thread->running[--running]->span : &thread->open[--nested];

		if (!test || test(span, context))
			return span;
	}
	return NULL;
}

const struct span *spans_just_started(const struct spans *spans, uint64_t serial)
{
	const struct span_thread *thread = map_get(&spans->threads, serial);

	return thread && thread->just_started ? &thread->just_started->span : NULL;
}

bool spans_slot_holds(const struct spans *spans, uint16_t slot, uint32_t number)
{
	const struct span *span = map_get(&spans->slots, slot);

	return span && span->event && span->number == number;
}

bool spans_thread_has_kernels(const struct spans *spans, uint64_t serial, const char *name)
{
	map_for_each(slot, &spans->slots) {
		const struct span *span = slot->pointer;

		if (span->event && span->task.serial == serial && span_is_named(span->event, name))
			return true;
	}
	return false;
}

static int by_key(const void *a, const void *b)
{
	const struct map_slot *left = a, *right = b;

	return (left->key > right->key) - (left->key < right->key);
}

struct map_slot *span_sorted_slots(const struct map *map)
{
	struct map_slot *slots = xcalloc(map->count + 1, sizeof(*slots));
	size_t count = 0;

	map_for_each(slot, map)
		slots[count++] = *slot;
	qsort(slots, count, sizeof(*slots), by_key);
	return slots;
}

void spans_finish(struct spans *spans, uint64_t time)
{
	struct map_slot *slots = span_sorted_slots(&spans->threads);

	spans->feeding = NULL;
	for (size_t i = 0, count = spans->threads.count; i < count; i++)
		close_thread(spans, slots[i].key, time);
	free(slots);
	map_free(&spans->threads);
	span_handles_finish(spans, time);
	map_for_each(slot, &spans->slots)
		if (((const struct span *)slot->pointer)->event)
			span_report(spans, slot->pointer, time, SPAN_NO_END);
	map_free_with(&spans->slots, free);
}
