/* SPDX-License-Identifier: MIT */
/*
 * Keeps events on without reading them, and gives a window of the recent past when it is asked for.
 * The producer's records wait in its buffers, which overwrite themselves. Only the rare events of BPF
 * hooks are read as they come. Functions that return int give a negative errno on failure.
 *
 *	lookback_begin(lookback, &reach);
 *	while (the window is to go on)
 *		lookback_gather(lookback);
 *	if (!fork())
 *		lookback_write(lookback, lookback_seal(lookback), fd);
 *	lookback_discard(lookback);
 */
#ifndef ETAP_TRACE_LOOKBACK_H
#define ETAP_TRACE_LOOKBACK_H

#include "trace/trace.h"

struct frequent;
struct lookback;

/*
 * Turns on those of @patterns that exist. The list ends with NULL, and must outlive the lookback.
 * If the producer is BPF, each CPU's buffer has @bpf_buffer_size bytes for good; 0 is the usual size.
 */
int lookback_open(struct lookback **lookback, const char *const *patterns,
		  uint64_t bpf_buffer_size);
void lookback_close(struct lookback *lookback);
/* One of these two is NULL: the first with BPF, and the second with the module. */
struct etap_control *lookback_control(const struct lookback *lookback);
struct frequent *lookback_frequent(const struct lookback *lookback);
/* The live trace of the rare events. After trace_stop() on it, lookback_keep_up() gives 1. */
struct trace *lookback_rare_events(const struct lookback *lookback);
/* Readable when lookback_keep_up() should not wait for its turn. */
int lookback_fd(const struct lookback *lookback);

/* Reads the rare events, and shows each to @visit. Call it a few times a second. */
int lookback_keep_up(struct lookback *lookback,
		     void (*visit)(void *context, const struct trace_record *record),
		     void *context);

struct lookback_pace {
	uint64_t buffer_size; /* of each CPU */
	uint64_t bytes_per_second; /* into the busiest buffer, since the last call */
	unsigned int cpus;
};

/* Not while a window is open. It also lets go of buffers that were replaced. */
int lookback_measure(struct lookback *lookback, struct lookback_pace *pace);

/* Where a window is to start. */
struct lookback_reach {
	uint64_t needed; /* at the latest here, as far as the buffers go back */
	uint64_t wanted; /* and as near to here */
	uint64_t lead_bytes; /* as this many more bytes allow */
	uint64_t max_bytes; /* of memory for the whole window */
};

struct lookback_window {
	uint64_t from, to; /* it has all records between these */
	uint64_t bytes; /* of records */
	bool full;
};

/* Opens the one window, and copies what the buffers hold of it. */
int lookback_begin(struct lookback *lookback, const struct lookback_reach *reach);
/* Copies what has come since, unless the window is full. */
int lookback_gather(struct lookback *lookback);
/* NULL while none is open. */
const struct lookback_window *lookback_window(const struct lookback *lookback);
void lookback_discard(struct lookback *lookback);

/*
 * These two use the window up, and take far longer than gathering did, so they are for a child
 * process, one at a time. The first gives the window as a trace with its names, to which producers
 * may be added; NULL, with errno, on failure. The second writes that as a recording with no payloads.
 */
struct trace *lookback_seal(struct lookback *lookback);
int lookback_write(const struct lookback *lookback, struct trace *trace, int fd);

#endif
