/* SPDX-License-Identifier: MIT */
/* What libetap-preload and the tools agree on, beside the names of events and fields. */
#ifndef ETAP_PRELOAD_WIRE_H
#define ETAP_PRELOAD_WIRE_H

#include <stdint.h>

#define PRELOAD_MAX_FRAMES 64
/* A frame with this bit is no address, but the id of a "source" record: a function, file and line. */
#define PRELOAD_SOURCE (1ULL << 63)
/* The field image of such a record. A note is in no stack, and says why frames are missing. */
#define PRELOAD_PYTHON "[python]"
#define PRELOAD_NOTE "[note]"

/* The field kind of pthread.wait and pthread.lock. */
enum preload_lock_kind {
	PRELOAD_MUTEX,
	PRELOAD_READ,
	PRELOAD_WRITE,
	PRELOAD_CONDITION
};

/* The field kind of heap.lost. A better way to reach a block has a higher number. */
enum preload_reach {
	PRELOAD_LOST, /* nothing points to it */
	PRELOAD_INDIRECTLY_LOST, /* only lost blocks do */
	PRELOAD_POSSIBLY_LOST, /* only pointers into its middle do, or ones that may be stale */
	PRELOAD_REACHABLE,
};

/* Names the file that holds a struct preload_pace. */
#define PRELOAD_PACE_VARIABLE "ETAP_PRELOAD_PACE"
#define PRELOAD_PACE_MAGIC 0x31656370U

/*
 * Holds programs back so that they cannot outrun their reader. The counts are of bytes of records,
 * in units of PRELOAD_PACE_UNIT, and wrap. A thread pays for a unit before it fills it, and waits
 * while it is more than window units ahead of read.
 */
#define PRELOAD_PACE_UNIT 4096

struct preload_pace {
	uint32_t magic;
	uint32_t window;
	uint32_t paid;
	uint32_t read;
	uint32_t rounds; /* grows while the reader is alive */
	uint32_t waited; /* by all threads together, in microseconds */
	uint32_t reserved[10];
};

#endif
