// SPDX-License-Identifier: MIT
/* Takes positions out of a trace's stream, and delivers the records that are made of them. */
#include <stdlib.h>

#include "trace/catalog.h"
#include "trace/pair/model.h"
#include "trace/pair/skips.h"

static const uint16_t made_events[] = { ETAP_EV_IPC_SEND, ETAP_EV_IPC_RECV, ETAP_EV_IPC_IMPDELV,
					ETAP_EV_IPC_IMPORTANCE };
#define NR_MADE_EVENTS (sizeof(made_events) / sizeof(made_events[0]))

bool pair_makes(unsigned int id)
{
	for (size_t i = 0; i < NR_MADE_EVENTS; i++) {
		if (made_events[i] == id)
			return true;
	}
	return false;
}

bool pair_watches(const struct trace *trace, unsigned int id)
{
	if (trace->leaves_positions)
		return false;
	switch (id) {
	case ETAP_EV_POSITION_SEND:
	case ETAP_EV_POSITION_READ:
	case ETAP_EV_IPC_ARRIVE:
	case ETAP_EV_IPC_SOCKET:
	case ETAP_EV_LOST:
	case TRACE_EV_MISSED:
		return true;
	case ETAP_EV_SCHED_SWITCH:
		return trace->pair && trace->pair->watches_sleeps;
	default:
		return pair_makes(id);
	}
}

bool pair_source_matches(const struct pattern_list *patterns, unsigned int id)
{
	static const struct etap_event_def send = { .subsystem = "position", .name = "send" };
	static const struct etap_event_def read = { .subsystem = "position", .name = "read" };

	return pair_makes(id) &&
	       pattern_list_matches(patterns, id == ETAP_EV_IPC_SEND ? &send : &read);
}

void pair_turn_on(struct trace *trace)
{
	const struct event_entry *send = trace->by_id[ETAP_EV_POSITION_SEND];

	for (size_t i = 0; send && send->event.on && i < NR_MADE_EVENTS; i++) {
		struct event_entry *entry = trace->by_id[made_events[i]];

		if (!entry) {
			trace_define_builtin(trace, made_events[i]);
		} else if (!entry->event.on) {
			entry->event.on = true;
			trace_classify(trace, entry);
			trace->event_changes++;
		}
	}
}

void trace_leave_positions(struct trace *trace)
{
	const struct trace_filter *filter = &trace->filter;

	/* With a filter, a later reader would miss the positions that it needs to pair rightly. */
	if (filter->events.count || filter->excluded.count || filter->by_task || filter->self)
		return;
	trace->leaves_positions = true;
	for (unsigned int i = 0; i < trace->nr_events; i++)
		trace_classify(trace, trace->events[i]);
}

struct made *pair_make(struct pair *pair, unsigned int id, size_t size)
{
	static _Thread_local struct made unqueued;
	struct made *made = &unqueued;

	if (ARRAY_RESERVE(pair->made, pair->made_capacity, pair->nr_made + 1))
		made = &pair->made[pair->nr_made++];
	else
		pair->trace->counts.malformed++;
	memset(made, 0, sizeof(*made));
	made->id = id;
	made->size = size;
	return made;
}

void pair_forget(struct pair *pair, size_t count)
{
	if (count)
		pair_make(pair, ETAP_EV_IPC_LOST, sizeof(struct etap_ev_ipc_lost))->lost =
			(struct etap_ev_ipc_lost){ count, ETAP_IPC_FORGOTTEN };
}

/* Makes @made the current record. Returns whether it passes the filters. */
static bool present(struct pair *pair, const struct made *made)
{
	struct trace *trace = pair->trace;
	const struct event_entry *entry;
	size_t size = made->size;

	if (!trace->by_id[made->id])
		trace_define_builtin(trace, made->id);
	entry = trace->by_id[made->id];
	if (!entry || entry->event.fixed_size > size) {
		trace->counts.malformed++;
		return false;
	}
	memcpy(pair->delivered, &made->message, sizeof(made->message));
	if ((made->id == ETAP_EV_IPC_SEND || made->id == ETAP_EV_IPC_RECV) &&
	    made->message.payload.length) {
		const size_t kept = made->message.payload.length & ~ETAP_SLICE_CUT;

		pair->delivered[(size + kept - 1) / 8] = 0;
		memcpy((char *)pair->delivered + size, pair->payload, kept);
		size = (size + kept + 7) & ~7UL;
	}
	trace->record = pair->cause;
	trace->record.event = &entry->event;
	trace->record.id = made->id;
	trace->record.data = pair->delivered;
	trace->record.size = size;
	return trace_filter_record(trace, entry);
}

static bool present_next(struct pair *pair)
{
	while (pair->next_made < pair->nr_made) {
		if (present(pair, &pair->made[pair->next_made++]))
			return true;
	}
	return false;
}

/* Stands in for the source's own function until the made records are all delivered. */
static int next_made(struct trace *trace)
{
	if (present_next(trace->pair))
		return TRACE_RECORD;
	trace->next = trace->pair->source_next;
	return trace->next(trace);
}

/* A capture that did not ask for positions gets the kernel's own records, whoever else did. */
static bool takes_positions(const struct trace *trace)
{
	const struct event_entry *send = trace->by_id[ETAP_EV_POSITION_SEND];
	const struct event_entry *read = trace->by_id[ETAP_EV_POSITION_READ];

	if (trace->filter.only_on)
		return send && read && send->event.on && read->event.on;
	return send || read;
}

/* The flags of a record of the kernel's own pairing; NULL if it has none. */
static const uint16_t *kernel_flags(const struct trace_record *record)
{
	const struct etap_ev_importance *importance = record->data;

	if (record->id == ETAP_EV_IPC_IMPORTANCE)
		return record->size >= sizeof(*importance) ? &importance->flags : NULL;
	if (record->id == ETAP_EV_IPC_IMPDELV)
		return &((const struct etap_ev_impdelv *)record->data)->flags;
	return &((const struct etap_ev_message *)record->data)->flags;
}

/* Drops a record of the kernel's own pairing if its twin is made here, so that none comes twice. */
static bool screen_twin(struct pair *pair, const struct event_entry *entry)
{
	struct trace_record *record = &pair->trace->record;
	const uint16_t *flags = kernel_flags(record);

	if (flags && (*flags & ETAP_IPC_HAS_POSITION)) {
		const size_t at = (const char *)flags - (const char *)record->data;
		const size_t room = sizeof(pair->delivered) - TRACE_SLACK;

		if (takes_positions(pair->trace))
			return false;
		record->size = record->size < room ? record->size : room;
		if (record->size < entry->event.fixed_size)
			return false;
		record->data = memcpy(pair->delivered, record->data, record->size);
		memcpy((char *)pair->delivered + at, &(uint16_t){ *flags & ~ETAP_IPC_HAS_POSITION },
		       sizeof(*flags));
	}
	return trace_filter_record(pair->trace, entry);
}

static void note_close(struct pair *pair)
{
	const struct etap_ev_socket *socket = pair->cause.data;
	struct channel *channel = map_get(&pair->channels, socket->channel);

	if (channel && socket->change == ETAP_SOCKET_CLOSE)
		importance_settle(pair, &channel->ends[socket->end & 1], UINT32_MAX);
}

/* A wait for a lock or a disk is part of the work; only an interruptible sleep is a pause. */
static void note_switch(struct pair *pair)
{
	const struct etap_ev_switch *leaving = pair->cause.data;

	if (leaving->prev_state == ETAP_STATE_SLEEPING || leaving->prev_state == ETAP_STATE_DEAD)
		importance_pass(pair);
}

static void note_gap(struct pair *pair)
{
	const struct etap_ev_lost *lost = pair->cause.data;

	if (pair->lost_until < lost->until)
		pair->lost_until = lost->until;
	if (pair->lost_until < pair->cause.time)
		pair->lost_until = pair->cause.time;
}

static void note_skips(struct pair *pair)
{
	struct trace_ev_missed loss;

	if (trace_record_loss(&pair->cause, &loss) && (loss.reserved & MISSED_POSITIONS) &&
	    pair->lost_until < loss.until)
		pair->lost_until = loss.until;
}

/* Returns whether the record itself goes on to the filters. */
static bool feed(struct pair *pair)
{
	const unsigned int id = pair->cause.id;
	const bool is_position = id == ETAP_EV_POSITION_SEND || id == ETAP_EV_POSITION_READ;

	if (id == ETAP_EV_LOST)
		note_gap(pair);
	else if (id == TRACE_EV_MISSED)
		note_skips(pair);
	else if (!takes_positions(pair->trace))
		return !is_position;
	else if (is_position && pair->cause.size < sizeof(struct etap_ev_position))
		pair->trace->counts.malformed++;
	else if (id == ETAP_EV_POSITION_SEND)
		pair_send(pair);
	else if (id == ETAP_EV_POSITION_READ)
		pair_read(pair);
	else if (id == ETAP_EV_IPC_ARRIVE)
		pair_arrive(pair);
	else if (id == ETAP_EV_IPC_SOCKET)
		note_close(pair);
	else
		note_switch(pair);
	return !is_position;
}

bool pair_screen(struct trace *trace, const struct event_entry *entry)
{
	struct pair *pair = trace->pair ?: calloc(1, sizeof(*pair));
	bool delivers;

	if (!pair) {
		trace->counts.malformed++;
		return false;
	}
	trace->pair = pair;
	pair->trace = trace;
	if (pair_makes(trace->record.id))
		return screen_twin(pair, entry);
	pair->cause = trace->record;
	pair->nr_made = 0;
	pair->next_made = 0;
	delivers = (feed(pair) && trace_filter_record(trace, entry)) || present_next(pair);
	if (pair->next_made < pair->nr_made) {
		pair->source_next = trace->next;
		trace->next = next_made;
	}
	return delivers;
}

void pair_free(struct trace *trace)
{
	struct pair *pair = trace->pair;

	if (!pair)
		return;
	channels_free(pair);
	parcels_free(pair);
	map_free(&pair->counts);
	map_free(&pair->passing);
	free(pair->made);
	free(pair);
}
