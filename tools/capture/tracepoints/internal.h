/* SPDX-License-Identifier: MIT */
/*
 * Tracefs describes each tracepoint, and perf_event_open delivers its hits. A kprobe is a pair of
 * tracepoints that we add for a while. Each hit becomes a record; begins and ends also make spans.
 */
#ifndef ETAP_CAPTURE_TRACEPOINTS_INTERNAL_H
#define ETAP_CAPTURE_TRACEPOINTS_INTERNAL_H

#include "trace/map.h"
#include "trace/trace.h"

#define MAX_TRACEPOINTS 1024
/* A span's record has three fields of its own before those of its begin. */
#define MAX_POINT_FIELDS (ETAP_MAX_FIELDS - 3)
/* The kernel's PERF_MAX_TRACE_SIZE. */
#define MAX_HIT_SIZE 8192
#define MAX_POINT_PAYLOAD (MAX_HIT_SIZE + 8 * ETAP_MAX_FIELDS)

/* How every hit starts: the kernel's struct trace_entry. */
struct hit_header {
	uint16_t type;
	uint8_t flags, preempt_count;
	uint32_t tid;
};

struct hit {
	uint64_t time;
	uint32_t cpu, size;
	const struct hit_header *raw;
};

struct tracepoint {
	char *system, *name; /* as in tracefs */
	char *title; /* of its event */
	bool named_in_full; /* and not by a wildcard */
	bool is_kprobe, is_return;
	bool is_open;
	struct tep_event *format;
	/* Each field has a word of the payload. */
	struct trace_field fields[MAX_POINT_FIELDS];
	const struct tep_format_field *sources[MAX_POINT_FIELDS];
	unsigned int nr_fields;
	int event;
	struct pair *pair; /* that it begins or ends, or NULL */
};

struct tracepoints {
	struct tracepoint *all;
	size_t count, capacity;
};

/* ---- select.c ---- */

/* Returns an exit status. */
int tracefs_check(const char *option);
/* NULL, with a message, if there are too many. One that is listed already is returned again. */
struct tracepoint *tracepoints_add(struct tracepoints *points, const char *system,
				   const char *name);
/* Adds those that match "SYSTEM:NAME". Returns an exit status. */
int tracepoints_select(struct tracepoints *points, const char *pattern);

/* ---- kprobes.c ---- */

/* Makes the tracepoints of "[MODULE:]FUNCTION", and adds them. Returns an exit status. */
int kprobes_add(struct tracepoints *points, const char *function);
/* How many hits the kernel has missed so far. */
uint64_t kprobes_missed(void);
/* Removes ours, and those that a killed recorder has left. */
void kprobes_remove(void);

/* ---- format.c ---- */

struct tep_handle;
/* Sets the format and the fields. Returns an exit status. */
int tracepoint_read_format(struct tracepoint *point, struct tep_handle *parser);
/* Writes the payload from offset @at on, and returns its whole size. */
size_t tracepoint_fill(const struct tracepoint *point, const struct hit *hit, char *payload,
		       size_t at);
/* As trace_define(). A name that is taken gets a number. */
int tracepoint_define(struct trace *trace, const struct trace_event *spec);

/* ---- pairs.c ---- */

struct pairs;
/* Finds the begins and ends among @points, and defines their spans. NULL after a message. */
struct pairs *pairs_new(struct tracepoints *points, struct trace *trace);
/* Takes hits in time order. */
int pairs_feed(struct pairs *pairs, const struct tracepoint *point, const struct hit *hit);
/* After a loss: no end may close a span that is open now. */
void pairs_forget(struct pairs *pairs);
/* Says how many spans were guessed. */
void pairs_explain(const struct pairs *pairs);
void pairs_free(struct pairs *pairs);

/* ---- rings.c ---- */

struct hit_rings;
struct hit_reader {
	void (*hit)(void *context, const struct hit *hit);
	void (*lost)(void *context, uint32_t cpu, uint64_t from, uint64_t until, uint64_t count);
	void *context;
};

/* Each ring has @wanted_size bytes or more. */
struct hit_rings *hit_rings_new(uint64_t wanted_size);
/* Has the tracepoint's hits delivered, on every CPU. Returns a negative errno on failure. */
int hit_rings_add(struct hit_rings *rings, unsigned int id);
/* Readable when a ring is filling up. */
int hit_rings_fd(const struct hit_rings *rings);
/* A hit is valid only while the reader has it. */
void hit_rings_drain(struct hit_rings *rings, const struct hit_reader *reader);
/* A CPU that has come online, so that we do not hear of it; or -1. */
int hit_rings_unheard_cpu(const struct hit_rings *rings);
void hit_rings_free(struct hit_rings *rings);

#endif
