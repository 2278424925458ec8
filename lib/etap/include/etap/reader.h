/* SPDX-License-Identifier: MIT */
/*
 * Reads the monitored buffers in place. A reader borrows a stretch of one CPU's buffer, decodes it
 * and gives it back, which tells whether it was overwritten meanwhile. Every event is either in a
 * loan that was given back whole or in the lost count of one. A reader belongs to one thread.
 * Functions that return int give a negative errno on failure.
 */
#ifndef ETAP_READER_H
#define ETAP_READER_H

#include <etap/control.h>

#ifdef __cplusplus
extern "C" {
#endif

struct etap_reader;

#define ETAP_READER_OLDEST 0x1 /* start with what the buffers hold, not from now */

struct etap_reader_options {
	size_t size; /* sizeof(struct etap_reader_options) */
	unsigned int flags;
	/* Unless 0: drop new records rather than overwrite unread ones, until stalled this long. */
	unsigned int hold_ms;
};

/* @control must outlive the reader. @options may be NULL. -EPROTO: the module has another layout. */
int etap_reader_open(struct etap_reader **reader, struct etap_control *control,
		     const struct etap_reader_options *options);
void etap_reader_close(struct etap_reader *reader);

/*
 * Makes all that was recorded until now available, staged records included, and follows resizes
 * and new CPUs. No loan may be out. @flush may be NULL; else set its size first.
 */
int etap_reader_refresh(struct etap_reader *reader, struct etap_ioc_flush *flush);
/* Lets the kernel reuse what was given back, and renews the hold. A refresh does so too. */
int etap_reader_release(struct etap_reader *reader);
unsigned int etap_reader_cpus(const struct etap_reader *reader);

struct etap_loan {
	size_t size; /* sizeof(struct etap_loan) */
	uint64_t events; /* in this stretch; may be 0 */
	uint64_t lost; /* events between the loan before and this one */
	uint64_t opened; /* when its block was opened, in CLOCK_MONOTONIC nanoseconds */
	uint32_t cpu;
	uint32_t reserved;
	uint64_t opaque[12];
};

struct etap_record {
	size_t size; /* sizeof(struct etap_record) */
	uint64_t time; /* CLOCK_MONOTONIC nanoseconds */
	const void *payload; /* in the buffer itself; aligned to 8 */
	uint32_t payload_size; /* with padding, to a multiple of 8 */
	uint32_t event; /* its id in the event table */
	uint32_t cpu;
	uint32_t thread; /* the key of an ETAP_NAME_THREAD name */
};

/* Returns 1, or 0 if this CPU has nothing more until the next refresh. */
int etap_reader_borrow(struct etap_reader *reader, unsigned int cpu, struct etap_loan *loan);
/* Returns 1, or 0 at the loan's end. Each thread's probes are in time order, as are kernel events. */
int etap_reader_next(struct etap_reader *reader, struct etap_loan *loan,
		     struct etap_record *record);
/*
 * -ESTALE: the stretch was overwritten. Drop all that came from this loan, its lost count too: the
 * next loan counts both as lost. A loan that is not given back is lent again.
 */
int etap_reader_return(struct etap_reader *reader, const struct etap_loan *loan);

/* Converts a stamp, such as a name's, to CLOCK_MONOTONIC nanoseconds. */
uint64_t etap_reader_time(struct etap_reader *reader, uint32_t clock, uint64_t ticks);

#ifdef __cplusplus
}
#endif

#endif
