// SPDX-License-Identifier: MIT
/* Brings the losses that the module only counts into the stream, round by round. */
#include "trace/producers/module/module.h"

static void read_counters(struct module_producer *module)
{
	struct etap_ioc_info info = { .size = sizeof(info) };

	if (!etap_control_info(module->control, &info))
		module->counters.count[LOSS_NAMES] = info.lost_names;
}

void module_start_losses(struct module_producer *module)
{
	read_counters(module);
	module->counted_at = module->blocks.flush.now.monotonic;
}

int module_read_losses(struct module_producer *module)
{
	const struct trace_losses before = module->counters;
	const uint64_t from = module->counted_at;
	int error = 0;

	module_start_losses(module);
	for (int kind = 0; kind < LOSS_KINDS && !error; kind++) {
		if (module->counters.count[kind] > before.count[kind])
			error = trace_note_loss(module->trace, kind, from, module->counted_at,
						module->counters.count[kind] - before.count[kind]);
	}
	return error;
}
