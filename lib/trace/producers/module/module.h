/* SPDX-License-Identifier: MIT */
/* The state of the producer that reads the module's buffers and tables. */
#ifndef ETAP_TRACE_PRODUCERS_MODULE_H
#define ETAP_TRACE_PRODUCERS_MODULE_H

#include "trace/producers/blocks.h"

struct module_producer {
	struct trace *trace;
	struct live_source *live;
	struct etap_control *control;
	struct block_source blocks;

	struct pattern_list subscriptions;
	unsigned int rows; /* of the event table that were read */
	char *names; /* entries that are later than the latest clock pair, then room for more */
	size_t names_used, names_size;
	struct trace_losses counters; /* the module's own, as they stood at counted_at */
	uint64_t counted_at;
	uint64_t module_changes;
	struct map *only_channels; /* for a window, as blocks_window_needs() has it; else NULL */
};

/* module.c */
/* Turns events on for all threads, until @control is closed. */
int module_subscribe(struct etap_control *control, const char *pattern);
bool module_symbol(void *module, uint64_t address, char *text, size_t size);
/* Leaves its reader and its control open. */
void module_free(void *module);

/* window.c */
/* The window starts where @reader stands, at the start that @trace has. */
int module_window_add(struct trace *trace, struct etap_control *control, struct etap_reader *reader,
		      struct module_producer **module);
/* Reads definitions and names. The events of @patterns will be delivered. */
int module_window_seal(struct module_producer *module, const char *const *patterns);

/* losses.c */
void module_start_losses(struct module_producer *module);
int module_read_losses(struct module_producer *module);

/* tables.c: each brings the trace up to date with the kernel, as of the latest flush. */
int module_read_events(struct module_producer *module);
int module_read_names(struct module_producer *module);
void module_read_wall_history(struct module_producer *module);

#endif
