// SPDX-License-Identifier: MIT
/*
 * The module as the producer of a window (trace/lookback.h). It borrows a reader that stays open,
 * and puts off all but the copying of blocks until the window is sealed.
 */
#include <errno.h>
#include <stdlib.h>

#include "trace/producers/choice.h"
#include "trace/producers/module/module.h"

static int drain(void *context, struct trace *trace)
{
	(void)context;
	(void)trace;
	return 0;
}

int module_window_add(struct trace *trace, struct etap_control *control, struct etap_reader *reader,
		      struct module_producer **result)
{
	struct module_producer *module = calloc(1, sizeof(*module));
	const struct trace_producer producer = { .context = module,
						 .fd = -1,
						 .drain = drain,
						 .symbol = module_symbol,
						 .close = module_free };
	const int error = module ? trace_add_producer(trace, &producer) : -ENOMEM;

	if (error) {
		free(module);
		return error;
	}
	*module =
		(struct module_producer){ .trace = trace, .live = trace->live, .control = control };
	blocks_init(&module->blocks, trace, reader, 1);
	trace_meta_set(&trace->meta, "producer", producer_name(PRODUCER_MODULE));
	*result = module;
	return 0;
}

int module_window_seal(struct module_producer *module, const char *const *patterns)
{
	struct trace *trace = module->trace;
	struct map channels = { 0 };
	int error = pattern_list_add(&module->subscriptions, "sched.asleep");

	for (; *patterns && !error; patterns++)
		error = pattern_list_add(&module->subscriptions, *patterns);
	trace->resolve = live_resolve;
	module->live->last_round = true;
	module->module_changes = module->blocks.flush.module_changes;
	module->only_channels = &channels;
	merge_retime(&module->live->merge);
	module_read_wall_history(module);
	error = error ?: blocks_find_channels(&module->blocks, &channels);
	error = error ?: module_read_events(module);
	error = error ?: module_read_names(module);
	map_for_each(slot, &channels)
		trace->counts.lost_names += !slot->value;
	module->only_channels = NULL;
	map_free(&channels);
	return error;
}
