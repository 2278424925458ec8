// SPDX-License-Identifier: MIT
/* Says which records tell the state of what, and keeps the latest for each. */
#include "trace/file/states.h"

#include <stdlib.h>

#include <etap/hooks.h>
#include <etap/ipc.h>

/* A subject is an event's id, one of these, and a number of up to 46 bits. */
enum subject_kind {
	OF_THREAD,
	OF_CPU,
	OF_CHANNEL_END
};

static uint64_t subject(const struct encoder_context *record, enum subject_kind kind,
			uint64_t number)
{
	return (uint64_t)context_event(record) << 48 | (uint64_t)kind << 46 |
	       (number & ((1ULL << 46) - 1));
}

static enum subject_kind kind_of(uint64_t its_subject)
{
	return its_subject >> 46 & 3;
}

/* 0 if it is no record of a message, or has no channel. */
static uint64_t channel_end_of(const struct encoder_context *record)
{
	const struct etap_ev_position *position = (const void *)record->head;
	const struct etap_ev_message *message = (const void *)record->head;

	if (is_position(context_event(record)) && position->channel)
		return 2 * position->channel + !!(position->flags & ETAP_POSITION_END);
	if (is_message(context_event(record)) && message->channel)
		return 2 * message->channel + (message->end & 1);
	return 0;
}

static bool tells_of_its_thread(const struct trace_event *event)
{
	switch (event->id) {
	case ETAP_EV_SCHED_SWITCH:
	case ETAP_EV_FUTEX_WAIT:
	case ETAP_EV_FUTEX_WAITED:
	case ETAP_EV_LOCK_WAIT:
	case ETAP_EV_LOCK_WAITED:
	case ETAP_EV_IPC_ADOPT:
		return true;
	default:
		return event->kind == ETAP_KIND_SPAN;
	}
}

/* The begin and the end of an app's span are of two events, if their fields differ. */
static uint64_t thread_subject(const struct trace *trace, const struct trace_event *event,
			       const struct encoder_context *record)
{
	if (event->kind == ETAP_KIND_SPAN)
		event = trace_event_named(trace, event->name);
	return (uint64_t)event->id << 48 | (uint64_t)OF_THREAD << 46 | context_key(record);
}

static bool keep(struct states *states, uint64_t its_subject, const struct encoder_context *record)
{
	struct map_slot *place;

	if (!ARRAY_RESERVE(states->all, states->capacity, states->count + 1))
		return false;
	place = map_insert(&states->places, its_subject);
	if (!place)
		return false;
	if (!place->value)
		place->value = ++states->count;
	else if (states->all[place->value - 1].record.time > record->time)
		return true;
	states->all[place->value - 1] = (struct state){ its_subject, *record };
	return true;
}

bool states_note(struct states *states, const struct trace *trace,
		 const struct encoder_context *records, size_t count)
{
	bool fits = true;

	for (const struct encoder_context *record = records; record < records + count; record++) {
		const struct event_entry *entry = trace->by_id[context_event(record)];
		const uint64_t end = channel_end_of(record);

		if (!entry ||
		    (entry->event.fixed_size > HEAD_SIZE && entry->event.kind != ETAP_KIND_SPAN))
			continue;
		if (end)
			fits &= keep(states, subject(record, OF_CHANNEL_END, end), record);
		else if (tells_of_its_thread(&entry->event) && context_key(record))
			fits &= keep(states, thread_subject(trace, &entry->event, record), record);
		if (entry->event.id == ETAP_EV_SCHED_SWITCH || entry->event.id == ETAP_EV_LOST)
			fits &= keep(states, subject(record, OF_CPU, context_cpu(record)), record);
	}
	return fits;
}

static bool is_over(const struct state *state, struct trace *trace, uint64_t now)
{
	const struct encoder_context *record = &state->record;
	const struct etap_ev_span *edge = (const void *)record->head;
	const struct trace_name *name;

	if (kind_of(state->subject) == OF_CPU)
		return false;
	if (kind_of(state->subject) == OF_CHANNEL_END)
		return !trace_name(trace, ETAP_NAME_CHANNEL, channel_end_of(record) / 2, now);
	if (trace_event(trace, context_event(record))->kind == ETAP_KIND_SPAN &&
	    (edge->phase != ETAP_SPAN_BEGIN || edge->depth == ETAP_SPAN_NO_DEPTH ||
	     trace_event(trace, context_event(record))->fixed_size > HEAD_SIZE))
		return true;
	/* Its key may have gone to another thread since. */
	name = trace_name(trace, ETAP_NAME_THREAD, context_key(record), now);
	return !name || ((const struct etap_thread_name *)name->data)->start_time > record->time;
}

static int by_time(const void *left, const void *right)
{
	const struct state *a = left, *b = right;

	if (a->record.time != b->record.time)
		return a->record.time < b->record.time ? -1 : 1;
	return (a->subject > b->subject) - (a->subject < b->subject);
}

bool states_tidy(struct states *states, struct trace *trace, uint64_t now)
{
	size_t kept = 0;

	for (size_t i = 0; i < states->count; i++) {
		if (!is_over(&states->all[i], trace, now))
			states->all[kept++] = states->all[i];
	}
	states->count = kept;
	if (kept)
		qsort(states->all, kept, sizeof(*states->all), by_time);
	map_free(&states->places);
	for (size_t i = 0; i < kept; i++) {
		struct map_slot *place = map_insert(&states->places, states->all[i].subject);

		if (!place)
			return false;
		place->value = i + 1;
	}
	return true;
}

static bool is_latest_of_its_cpu(const struct states *states, const struct encoder_context *record)
{
	const uint64_t place =
		map_value(&states->places, subject(record, OF_CPU, context_cpu(record)));

	return place && states->all[place - 1].record.time == record->time &&
	       context_key(&states->all[place - 1].record) == context_key(record);
}

bool states_encode(const struct states *states, size_t index, struct encoder *encoder, uint64_t now)
{
	struct encoder_context record = states->all[index].record;
	struct etap_ev_switch *change = (void *)record.head;
	struct etap_ev_lost *gap = (void *)record.head;
	const uint32_t words = context_words(&record);

	if (context_event(&record) == ETAP_EV_SCHED_SWITCH &&
	    kind_of(states->all[index].subject) == OF_THREAD) {
		if (is_latest_of_its_cpu(states, &record))
			return false;
		/* The thread that came next has left that CPU again. */
		change->next = 0;
	}
	if (context_event(&record) == ETAP_EV_LOST && gap->until <= now)
		gap->count = 0;
	encode(encoder, record.time, context_cpu(&record), context_key(&record),
	       context_event(&record), record.head, words < HEAD_SIZE / 8 ? words : HEAD_SIZE / 8);
	return encoder_is_full(encoder);
}

void states_free(struct states *states)
{
	map_free(&states->places);
	free(states->all);
}
