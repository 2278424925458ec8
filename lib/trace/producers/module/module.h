/* SPDX-License-Identifier: MIT */
/* The state of the producer that reads the module's buffers and tables. */
#ifndef ETAP_TRACE_PRODUCERS_MODULE_H
#define ETAP_TRACE_PRODUCERS_MODULE_H

#include "trace/live/live.h"

struct module_cpu {
	struct etap_loan loan;
	bool lent; /* loan is what comes next in this round */
	uint64_t reached; /* no gap that is yet to be found starts before this */
};

struct module_producer {
	struct trace *trace;
	struct live_source *live;
	struct etap_control *control;
	struct etap_reader *reader;
	struct etap_ioc_flush flush;
	struct module_cpu *cpus;
	unsigned int nr_cpus;

	struct pattern_list subscriptions;
	unsigned int rows; /* of the event table that were read */
	char *names; /* entries that are later than the latest clock pair, then room for more */
	size_t names_used, names_size;
	struct trace_losses counters; /* the module's own, as they stood at counted_at */
	uint64_t counted_at;
	uint64_t module_changes;
	uint64_t copied; /* bytes of records */
	/*
	 * Or NULL. For a window, which takes the names of these channels alone, and none that ended
	 * before it. A value becomes 1 when its name is found.
	 */
	struct map *only_channels;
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
/* Returns 1 if the window is full. */
int module_window_gather(struct module_producer *module, uint64_t *whole_to);
/* Reads definitions and names. The events of @patterns will be delivered. */
int module_window_seal(struct module_producer *module, const char *const *patterns);

/* blocks.c */
/* Borrows each CPU's oldest unread block. */
int module_borrow_all(struct module_producer *module);
/* Looks at the buffers' oldest blocks, to say from when the trace starts and is whole. */
int module_survey(struct module_producer *module);
/* Copies blocks into the merge, oldest first. Returns 1 if the window was full before the end. */
int module_copy_blocks(struct module_producer *module);

/* losses.c */
void module_start_losses(struct module_producer *module);
int module_read_losses(struct module_producer *module);

/* tables.c: each brings the trace up to date with the kernel, as of the latest flush. */
int module_read_events(struct module_producer *module);
int module_read_names(struct module_producer *module);
void module_read_wall_history(struct module_producer *module);

#endif
