// SPDX-License-Identifier: MIT
/*
 * The module as the producer of a window (trace/lookback.h). It borrows a reader that stays open,
 * and puts off all but the copying of blocks until the window is sealed.
 */
#include <errno.h>
#include <stdlib.h>

#include <etap/position.h>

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
	*module = (struct module_producer){ .trace = trace,
					    .live = trace->live,
					    .control = control,
					    .reader = reader,
					    .flush.size = sizeof(module->flush) };
	trace->live->merge.timeline = etap_reader_timeline(reader);
	*result = module;
	return 0;
}

int module_window_gather(struct module_producer *module, uint64_t *whole_to)
{
	int result = etap_reader_refresh(module->reader, &module->flush);

	result = result ?: module_borrow_all(module);
	result = result ?: module_copy_blocks(module);
	if (result < 0)
		return result;
	*whole_to = module->flush.settled;
	for (unsigned int i = 0; i < module->nr_cpus; i++)
		if (module->cpus[i].lent && module->cpus[i].reached < *whole_to)
			*whole_to = module->cpus[i].reached;
	return result;
}

/* Each of these payloads starts with its channel. */
static bool has_channel(uint16_t event)
{
	return event == ETAP_EV_POSITION_SEND || event == ETAP_EV_POSITION_READ ||
	       event == ETAP_EV_IPC_ARRIVE || event == ETAP_EV_IPC_SOCKET;
}

static int find_channels(const struct merge *merge, struct map *channels)
{
	uint64_t latest = 0;

	for (size_t i = 1; i <= merge->runs.count; i++) {
		const struct run *run = merge->runs.items[i].value;

		for (const struct etap_raw *raw = run->raw; !run->staged && raw < run->end;
		     raw = raw_after(raw)) {
			const uint64_t *channel = (const void *)(raw + 1);

			if (!has_channel(raw->event) || !*channel || *channel == latest)
				continue;
			latest = *channel;
			if (!map_insert(channels, latest))
				return -ENOMEM;
		}
	}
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
	module->module_changes = module->flush.module_changes;
	module->only_channels = &channels;
	merge_retime(&module->live->merge);
	module_read_wall_history(module);
	error = error ?: find_channels(&module->live->merge, &channels);
	error = error ?: module_read_events(module);
	error = error ?: module_read_names(module);
	map_for_each(slot, &channels)
		trace->counts.lost_names += !slot->value;
	module->only_channels = NULL;
	map_free(&channels);
	return error;
}
