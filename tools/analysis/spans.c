// SPDX-License-Identifier: MIT
/* Keeps each thread's open spans as a stack, ordered by the depth that the app's library gave. */
#include "analysis/spans.h"

#include <stdlib.h>

#include "util/xtable.h"

struct stack {
	uint64_t serial;
	struct span *open;
	size_t count, capacity;
};

/* A thread without a name has no serial; its key stands in. */
static uint64_t identity(const struct trace_task *task)
{
	return task->serial ? task->serial : ~(uint64_t)task->key;
}

static const struct span *report(struct spans *spans, const struct span *span, uint64_t end,
				 uint16_t flags)
{
	spans->last = *span;
	spans->last.end = end > span->begin ? end : span->begin;
	spans->last.flags = flags;
	if (spans->closed)
		spans->closed(spans->context, &spans->last);
	return &spans->last;
}

static void abandon_from(struct spans *spans, struct stack *stack, unsigned int depth,
			 uint64_t time)
{
	while (stack->count && stack->open[stack->count - 1].depth >= depth)
		report(spans, &stack->open[--stack->count], time, SPAN_NO_END);
}

static void close_stack(struct spans *spans, struct stack *stack, uint64_t time)
{
	if (!stack)
		return;
	abandon_from(spans, stack, 0, time);
	free(stack->open);
	free(stack);
}

static const struct span *begin(struct spans *spans, struct stack *stack, const struct span *span)
{
	if (!span->number)
		return report(spans, span, span->begin, SPAN_NO_END);
	if (!stack) {
		stack = xcalloc(1, sizeof(*stack));
		stack->serial = identity(&span->task);
		if (map_put(&spans->threads, stack->serial, stack))
			out_of_memory();
	}
	abandon_from(spans, stack, span->depth, span->begin);
	GROW(stack->open, stack->capacity, stack->count + 1);
	stack->open[stack->count] = *span;
	return &stack->open[stack->count++];
}

static const struct span *end(struct spans *spans, struct stack *stack, const struct span *span)
{
	if (stack && span->number) {
		const struct span *top;

		abandon_from(spans, stack, span->depth + 1U, span->end);
		top = stack->count ? &stack->open[stack->count - 1] : NULL;
		if (top && top->depth == span->depth && top->number == span->number &&
		    top->event == span->event) {
			stack->count--;
			return report(spans, top, span->end, 0);
		}
		abandon_from(spans, stack, span->depth, span->end);
	}
	return report(spans, span, span->end, SPAN_NO_BEGIN);
}

static const struct span *feed_kernels(struct spans *spans, struct span *span, uint8_t phase)
{
	struct span *open = xmap_ensure(&spans->slots, span->depth, sizeof(*open));
	const struct span before = *open;

	span->slot = span->depth;
	span->depth = 0;
	open->event = NULL;
	if (phase == ETAP_SPAN_END && before.event == span->event && before.number == span->number)
		return report(spans, &before, span->end, 0);
	if (before.event)
		report(spans, &before, span->begin, SPAN_NO_END);
	if (phase != ETAP_SPAN_BEGIN)
		return report(spans, span, span->end, SPAN_NO_BEGIN);
	*open = *span;
	return open;
}

const struct span *spans_feed(struct spans *spans, const struct trace_record *record)
{
	const struct etap_ev_span *data = record->data;
	struct stack *stack;
	struct span span;

	if (record->id == ETAP_EV_TASK_EXIT || record->id == ETAP_EV_TASK_EXEC)
		close_stack(spans, map_take(&spans->threads, identity(record->task)), record->time);
	if (record->event->kind != ETAP_KIND_SPAN || record->size < sizeof(*data))
		return NULL;
	stack = map_get(&spans->threads, identity(record->task));
	span = (struct span){ .event = record->event,
			      .task = *record->task,
			      .begin = record->time,
			      .end = record->time,
			      .number = data->span,
			      .depth = data->depth,
			      .flags = SPAN_NO_END };
	if (span_is_kernels(span.event))
		return feed_kernels(spans, &span, data->phase);
	return data->phase == ETAP_SPAN_BEGIN ? begin(spans, stack, &span) :
						end(spans, stack, &span);
}

const struct span *spans_innermost(const struct spans *spans, uint64_t serial)
{
	const struct stack *stack = map_get(&spans->threads, serial);

	return stack && stack->count ? &stack->open[stack->count - 1] : NULL;
}

bool spans_slot_holds(const struct spans *spans, uint16_t slot, uint32_t number)
{
	const struct span *span = map_get(&spans->slots, slot);

	return span && span->event && span->number == number;
}

static int by_key(const void *a, const void *b)
{
	const struct map_slot *left = a, *right = b;

	return (left->key > right->key) - (left->key < right->key);
}

void spans_finish(struct spans *spans, uint64_t time)
{
	struct map_slot *slots = xcalloc(spans->threads.count + 1, sizeof(*slots));
	size_t count = 0;

	map_for_each(slot, &spans->threads)
		slots[count++] = *slot;
	qsort(slots, count, sizeof(*slots), by_key);
	for (size_t i = 0; i < count; i++)
		close_stack(spans, slots[i].pointer, time);
	free(slots);
	map_free(&spans->threads);
	map_for_each(slot, &spans->slots)
		if (((const struct span *)slot->pointer)->event)
			report(spans, slot->pointer, time, SPAN_NO_END);
	map_free_with(&spans->slots, free);
}
