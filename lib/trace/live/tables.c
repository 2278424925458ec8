// SPDX-License-Identifier: MIT
/* Brings the kernel's event definitions, names, symbols and wall clock into a live trace. */
#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "trace/live/live.h"

#define NAMES_ROOM 65536
/* The wall clock's offset only changes by steps. Less than this is noise in measuring it. */
#define WALL_STEP 100000

int live_read_events(struct trace *trace)
{
	struct live_source *live = trace->live;

	for (; live->rows < etap_control_event_count(live->control); live->rows++) {
		const struct etap_event_entry *row = etap_control_event(live->control, live->rows);
		const struct etap_event_def *def = etap_control_definition(live->control, row);
		int error = trace_add_event(trace, row->id, def, def->size);
		struct event_entry *entry = trace->by_id[row->id];

		if (error == -ENOMEM)
			return error;
		if (error)
			continue;
		entry->event.unavailable = row->flags & ETAP_EVENT_UNAVAILABLE;
		entry->event.on =
			pattern_list_matches(&live->subscriptions, def) ||
			((live->flags & TRACE_LIVE_ALL) && (row->status & ETAP_MONITORED));
		trace_classify(trace, entry);
	}
	return 0;
}

/*
 * Returns false if the entry must wait for the next round. A stamp later than the latest clock pair
 * would convert differently from those of the records around it.
 */
static bool add_name(struct trace *trace, const struct etap_name_entry *entry)
{
	struct live_source *live = trace->live;
	uint64_t now = live->last_round ? UINT64_MAX : live->flush.now.monotonic;
	struct trace_name name = {
		.key = entry->key,
		.from = etap_reader_time(live->reader, entry->from_clock, entry->from),
		.kind = entry->kind,
		.size = entry->data_size,
		.data = (const char *)entry + entry->data_offset,
	};
	uint64_t until = 0;

	/* These keys never mean anything else. */
	if (name.kind == ETAP_NAME_IRQ || name.kind == ETAP_NAME_POOL)
		name.from = 0;
	if (name.from > now)
		return false;
	if (entry->until)
		until = etap_reader_time(live->reader, entry->until_clock, entry->until) ?: 1;
	name.until = until <= now ? until : 0;
	trace->counts.lost_names += names_add(&trace->names, &name, entry->serial) != 0;
	return until <= now;
}

/* Takes the entries from @start on, and keeps there those that must wait. */
static void add_names(struct trace *trace, size_t start)
{
	struct live_source *live = trace->live;
	size_t end = live->names_used;

	live->names_used = start;
	while (start < end) {
		const struct etap_name_entry *entry = (const void *)(live->names + start);
		size_t size = entry->size;

		if (!add_name(trace, entry)) {
			memmove(live->names + live->names_used, entry, size);
			live->names_used += size;
		}
		start += size;
	}
}

int live_read_names(struct trace *trace)
{
	struct live_source *live = trace->live;
	struct etap_ioc_names call = { .size = sizeof(call), .buffer_size = NAMES_ROOM };

	if (live->module_changes != live->flush.module_changes) {
		live->module_changes = live->flush.module_changes;
		live->modules_since = trace->latest;
		names_end_kind(&trace->names, ETAP_NAME_SYMBOL, trace->latest ?: 1);
	}
	add_names(trace, 0);
	do {
		size_t start = live->names_used;

		if (start + NAMES_ROOM > live->names_size) {
			char *names = realloc(live->names, (start + NAMES_ROOM) * 2);

			if (!names)
				return -ENOMEM;
			live->names = names;
			live->names_size = (start + NAMES_ROOM) * 2;
		}
		call.buffer = (uintptr_t)(live->names + start);
		call.used = 0;
		if (ioctl(etap_control_fd(live->control), ETAP_IOC_NAMES, &call))
			return -errno;
		live->names_used += call.used;
		add_names(trace, start);
	} while (call.used);
	return 0;
}

void live_note_wall(struct trace *trace, const struct etap_clock_pair *pair)
{
	struct live_source *live = trace->live;
	struct trace_name step = {
		.kind = NAME_WALL_OFFSET,
		.from = pair->monotonic,
		.size = sizeof(pair->wall_offset),
		.data = &pair->wall_offset,
	};

	if (llabs(pair->wall_offset - live->wall_offset) < WALL_STEP)
		return;
	live->wall_offset = pair->wall_offset;
	trace_add_name(trace, &step);
}

void live_read_wall_history(struct trace *trace)
{
	struct etap_clock_pair pairs[256];
	struct etap_ioc_clock_pairs call = { .size = sizeof(call), .pairs = (uintptr_t)pairs };

	for (;;) {
		call.count = sizeof(pairs) / sizeof(pairs[0]);
		if (ioctl(etap_control_fd(trace->live->control), ETAP_IOC_CLOCK_PAIRS, &call) ||
		    !call.count)
			return;
		for (unsigned int i = 0; i < call.count; i++)
			live_note_wall(trace, &pairs[i]);
		call.after = pairs[call.count - 1].monotonic;
	}
}

/* An address without a symbol is named by its digits, so that it is asked for only once. */
static void resolve(struct trace *trace, uint64_t address)
{
	struct etap_ioc_symbol call = { .size = sizeof(call) };
	struct live_source *live = trace->live;
	uint64_t time = trace->record.time;

	if (!address || names_find(&trace->names, ETAP_NAME_SYMBOL, address, time))
		return;
	call.address = address;
	if (ioctl(etap_control_fd(live->control), ETAP_IOC_SYMBOL, &call))
		snprintf(call.name, sizeof(call.name), "0x%" PRIx64, address);
	trace_add_name(trace,
		       &(struct trace_name){
			       .key = address,
			       .from = time < live->modules_since ? time : live->modules_since,
			       .kind = ETAP_NAME_SYMBOL,
			       .size = strnlen(call.name, sizeof(call.name)),
			       .data = call.name,
		       });
}

void live_resolve(struct trace *trace)
{
	const struct trace_record *record = &trace->record;

	for (unsigned int i = 0; i < record->event->nfields; i++) {
		const struct trace_field *field = &record->event->fields[i];
		struct trace_bytes words;
		uint64_t address;

		if (field->format != ETAP_FORMAT_SYMBOL)
			continue;
		if (field->type == ETAP_TYPE_UNSIGNED)
			resolve(trace, trace_field_u64(record, field));
		if (field->type != ETAP_TYPE_WORDS)
			continue;
		words = trace_field_bytes(record, field);
		for (size_t at = 0; at + sizeof(address) <= words.size; at += sizeof(address)) {
			memcpy(&address, (const char *)words.data + at, sizeof(address));
			resolve(trace, address);
		}
	}
}
