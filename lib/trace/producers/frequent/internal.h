/* SPDX-License-Identifier: MIT */
/* What the parts of the BPF producer share. Functions that return int give a negative errno on failure. */
#ifndef ETAP_TRACE_PRODUCERS_FREQUENT_INTERNAL_H
#define ETAP_TRACE_PRODUCERS_FREQUENT_INTERNAL_H

#include "trace/producers/blocks.h"
#include "trace/producers/bpf/programs.h"
#include "trace/producers/frequent/frequent.h"

struct lanes {
	unsigned int cpus;
	uint32_t *sizes; /* in blocks, of each CPU's LANES */
	uint32_t rows; /* of the map that has them all */
	struct cpu_state *states;
	const struct etap_ring **rings;
	uint64_t watermark;
};

struct name_feed {
	struct names *names; /* where they go */
	struct map threads; /* by the task's address */
	uint64_t last_serial;
	uint64_t lost; /* for want of memory here */
	bool lists_again; /* after a loss: what is listed replaces what was known */
};

struct mapping {
	const struct bpf_map *map;
	void *start;
	size_t size;
};

struct frequent {
	struct hook_programs *programs;
	struct frequent_shared *shared;
	struct mapping *mappings;
	size_t nr_mappings, mappings_capacity;
	struct lanes lanes;
	struct name_feed name_feed;
	struct ring_buffer *ring_buffers; /* of names, and of wake-ups */
	size_t name_ring_size, taken;
	int wakeups; /* an epoll set */
	int off_switch;
};

/* frequent.c */
/* Makes the maps, and names all threads in @names. The errors are as frequent_producer_add() has them. */
int frequent_open(struct frequent **frequent, uint64_t buffer_size, struct names *names);
void frequent_close(struct frequent *frequent);
int frequent_take_names(struct frequent *frequent);
bool frequent_was_switched_off(const struct frequent *frequent);
/* As a producer's symbol(). */
bool frequent_symbol(struct frequent *frequent, uint64_t address, char *text, size_t size);

/* lanes.c */
/* Works out each lane's size, and the rows of the maps. */
int lanes_plan(struct lanes *lanes, uint64_t buffer_size);
/* Opens each lane's first block, in the mappings of the two maps. */
void lanes_lay_out(struct lanes *lanes, struct cpu_state *states, void *rows);
/* With @pins, new records are dropped where they would overwrite unread ones. */
int lanes_open_reader(struct lanes *lanes, bool pins, struct etap_reader **reader);
void lanes_free(struct lanes *lanes);

/* names.c */
void name_feed_take(struct name_feed *feed, const struct name_record *record);
void name_feed_free(struct name_feed *feed);

/* events.c */
/* Defines the module's events, all off. Those that no program makes are unavailable. */
int frequent_define_events(struct trace *trace, const struct hook_programs *programs);
/* The same for system calls. @shared, unless NULL, learns the ids of the 32-bit ones. */
int frequent_define_calls(struct trace *trace, struct frequent_shared *shared);
/* As a producer's expect() and enable(). */
void frequent_expect_events(struct frequent *frequent, struct trace *trace, const char *pattern);
int frequent_enable_events(struct frequent *frequent, struct trace *trace, const char *pattern);

#endif
