// SPDX-License-Identifier: MIT
/* Brings the kernel's event definitions, names and wall clock into a live trace. */
#include <errno.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include "trace/pair/pair.h"
#include "trace/producers/module/module.h"

#define NAMES_ROOM 65536

int module_read_events(struct module_producer *module)
{
	struct trace *trace = module->trace;

	for (; module->rows < etap_control_event_count(module->control); module->rows++) {
		const struct etap_event_entry *row =
			etap_control_event(module->control, module->rows);
		const struct etap_event_def *def = etap_control_definition(module->control, row);
		int error = trace_add_event(trace, row->id, def, def->size);
		struct event_entry *entry = trace->by_id[row->id];

		if (error == -ENOMEM)
			return error;
		if (error)
			continue;
		entry->event.unavailable = row->flags & ETAP_EVENT_UNAVAILABLE;
		entry->event.on =
			pattern_list_matches(&module->subscriptions, def) ||
			((module->live->flags & TRACE_LIVE_ALL) && (row->status & ETAP_MONITORED));
		trace_classify(trace, entry);
	}
	pair_turn_on(trace);
	return 0;
}

/*
 * Returns false if the entry must wait for the next round. A stamp later than the latest clock pair
 * would convert differently from those of the records around it.
 */
static bool add_name(struct module_producer *module, const struct etap_name_entry *entry)
{
	struct trace *trace = module->trace;
	uint64_t now = module->live->last_round ? UINT64_MAX : module->blocks.flush.now.monotonic;
	struct trace_name name = {
		.key = entry->key,
		.from = etap_reader_time(module->blocks.reader, entry->from_clock, entry->from),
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
		until = etap_reader_time(module->blocks.reader, entry->until_clock, entry->until) ?:
												    1;
	name.until = until <= now ? until : 0;
	if (!module->only_channels ||
	    blocks_window_needs(&module->blocks, module->only_channels, &name))
		trace->counts.lost_names += names_add(&trace->names, &name, entry->serial) != 0;
	return until <= now;
}

/* Takes the entries from @start on, and keeps there those that must wait. */
static void add_names(struct module_producer *module, size_t start)
{
	size_t end = module->names_used;

	module->names_used = start;
	while (start < end) {
		const struct etap_name_entry *entry = (const void *)(module->names + start);
		size_t size = entry->size;

		if (!add_name(module, entry)) {
			memmove(module->names + module->names_used, entry, size);
			module->names_used += size;
		}
		start += size;
	}
}

int module_read_names(struct module_producer *module)
{
	struct trace *trace = module->trace;
	struct etap_ioc_names call = { .size = sizeof(call), .buffer_size = NAMES_ROOM };

	if (module->module_changes != module->blocks.flush.module_changes) {
		module->module_changes = module->blocks.flush.module_changes;
		module->live->symbols_since = trace->latest;
		names_end_kind(&trace->names, ETAP_NAME_SYMBOL, trace->latest ?: 1);
	}
	add_names(module, 0);
	call.flags = module->only_channels ? ETAP_NAMES_REWIND : 0;
	do {
		size_t start = module->names_used;

		if (start + NAMES_ROOM > module->names_size) {
			char *names = realloc(module->names, (start + NAMES_ROOM) * 2);

			if (!names)
				return -ENOMEM;
			module->names = names;
			module->names_size = (start + NAMES_ROOM) * 2;
		}
		call.buffer = (uintptr_t)(module->names + start);
		call.used = 0;
		if (ioctl(etap_control_fd(module->control), ETAP_IOC_NAMES, &call))
			return -errno;
		call.flags = 0;
		module->names_used += call.used;
		add_names(module, start);
	} while (call.used);
	return 0;
}

void module_read_wall_history(struct module_producer *module)
{
	struct etap_clock_pair pairs[256];
	struct etap_ioc_clock_pairs call = { .size = sizeof(call), .pairs = (uintptr_t)pairs };

	for (;;) {
		call.count = sizeof(pairs) / sizeof(pairs[0]);
		if (ioctl(etap_control_fd(module->control), ETAP_IOC_CLOCK_PAIRS, &call) ||
		    !call.count)
			return;
		for (unsigned int i = 0; i < call.count; i++)
			live_note_clock(module->trace, pairs[i].monotonic, pairs[i].wall_offset);
		call.after = pairs[call.count - 1].monotonic;
	}
}
