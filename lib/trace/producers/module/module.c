// SPDX-License-Identifier: MIT
/* The module as a producer. A round flushes it, fetches its names, and copies its blocks. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>

#include <etap/pattern.h>

#include "trace/pair/pair.h"
#include "trace/producers/module/module.h"
#include "trace/producers/producers.h"

/* A reader that was stopped keeps others from recording for this long. */
#define PIN_MS 10000

static int read_tables(struct module_producer *module)
{
	live_note_clock(module->trace, module->blocks.flush.now.monotonic,
			module->blocks.flush.now.wall_offset);
	return module_read_events(module) ?: module_read_names(module);
}

static int drain(void *context, struct trace *trace)
{
	struct module_producer *module = context;
	int error = 0;

	/* A snapshot ends at the refresh that opened it. */
	if (!(trace->live->flags & TRACE_LIVE_SNAPSHOT))
		error = etap_reader_refresh(module->blocks.reader, &module->blocks.flush);
	if (module->blocks.flush.flags & ETAP_FLUSH_SWITCHED_OFF)
		trace->live->last_round = trace->live->switched_off = true;
	merge_retime(&trace->live->merge);
	return error				  ?:
		       read_tables(module)	  ?:
		       module_read_losses(module) ?:
						    blocks_borrow_all(&module->blocks);
}

static int refill(void *context, struct trace *trace)
{
	struct module_producer *module = context;

	(void)trace;
	return blocks_copy(&module->blocks);
}

static uint64_t complete_to(void *context)
{
	const struct module_producer *module = context;

	return blocks_complete_to(&module->blocks);
}

int module_subscribe(struct etap_control *control, const char *pattern)
{
	struct etap_wish wish = {
		.size = sizeof(wish),
		.flags =
			ETAP_TRACE_EVENT_ON | ETAP_TRACE_EVENT_OWNED | ETAP_TRACE_EVENT_ALL_THREADS,
		.mode = ETAP_MONITORED,
		.type = ETAP_CONTENTION | ETAP_DURATION,
		.count = 1,
		.patterns = &pattern,
	};

	return etap_control_wish(control, &wish);
}

static int enable(void *context, struct trace *trace, const char *pattern)
{
	struct module_producer *module = context;
	int error = module_subscribe(module->control, pattern);

	error = error ?: pattern_list_add(&module->subscriptions, pattern);
	for (unsigned int i = 0; i < module->rows; i++) {
		const struct etap_event_entry *row = etap_control_event(module->control, i);
		struct event_entry *entry = trace->by_id[row->id];

		if (!entry || !etap_pattern_matches(pattern, entry->event.def))
			continue;
		entry->event.unavailable = row->flags & ETAP_EVENT_UNAVAILABLE;
		entry->event.on |= !error;
		trace_classify(trace, entry);
	}
	pair_turn_on(trace);
	return error;
}

static int update_names(void *context, struct trace *trace)
{
	(void)trace;
	return module_read_names(context);
}

bool module_symbol(void *context, uint64_t address, char *text, size_t size)
{
	const struct module_producer *module = context;
	struct etap_ioc_symbol call = { .size = sizeof(call), .address = address };

	if (ioctl(etap_control_fd(module->control), ETAP_IOC_SYMBOL, &call))
		return false;
	snprintf(text, size, "%s", call.name);
	return true;
}

void module_free(void *context)
{
	struct module_producer *module = context;

	pattern_list_free(&module->subscriptions);
	blocks_free(&module->blocks);
	free(module->names);
	free(module);
}

static void close_module(void *context)
{
	struct module_producer *module = context;

	etap_reader_close(module->blocks.reader);
	etap_control_close(module->control);
	module_free(module);
}

static int open_reader(struct module_producer *module)
{
	struct live_source *live = module->live;
	struct etap_reader_options options = {
		.size = sizeof(options),
		.flags = live->flags & TRACE_LIVE_OLDEST ? ETAP_READER_OLDEST : 0,
		.hold_ms = live->flags & TRACE_LIVE_PIN ? PIN_MS : 0,
	};
	struct etap_reader *reader;
	int error = etap_reader_open(&reader, module->control, &options);

	if (error)
		return error;
	blocks_init(&module->blocks, module->trace, reader, 1);
	error = etap_reader_refresh(reader, &module->blocks.flush);
	if (error)
		return error;
	module->module_changes = module->blocks.flush.module_changes;
	module->trace->resolve = live_resolve;
	if (live->flags & TRACE_LIVE_OLDEST)
		module_read_wall_history(module);
	error = read_tables(module);
	module_start_losses(module);
	return error ?: blocks_survey(&module->blocks);
}

int module_producer_add(struct trace *trace)
{
	struct module_producer *module = calloc(1, sizeof(*module));
	struct trace_producer producer = {
		.context = module,
		.drain = drain,
		.refill = refill,
		.complete_to = complete_to,
		.enable = enable,
		.update_names = update_names,
		.symbol = module_symbol,
		.close = close_module,
	};
	int error = module ? etap_control_open(&module->control) : -ENOMEM;

	if (error) {
		free(module);
		return error;
	}
	module->trace = trace;
	module->live = trace->live;
	producer.fd = etap_control_fd(module->control);
	error = open_reader(module) ?: trace_add_producer(trace, &producer);
	if (error)
		close_module(module);
	else
		trace->live->control = module->control;
	return error;
}
