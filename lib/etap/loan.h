/* SPDX-License-Identifier: MIT */
/* What a loan holds in private. The trace library uses it to copy a loan whole. */
#ifndef ETAP_LOAN_H
#define ETAP_LOAN_H

#include <etap/layout.h>
#include <etap/reader.h>

#include "timeline.h"

struct etap_loan_state {
	const struct etap_block *block; /* NULL for a loan that only tells of loss */
	uint64_t seq;
	uint64_t written, dropped; /* the CPU's counts once this is given back */
	uint32_t at, end; /* from the block's start */
	uint32_t events; /* in the block up to end */
	uint32_t clock;
	uint32_t batch_end, batch_clock, batch_thread;
} __attribute__((may_alias));

static inline struct etap_loan_state *etap_loan_state(const struct etap_loan *loan)
{
	return (struct etap_loan_state *)loan->opaque;
}

/* What stands in for the module, where BPF programs write the buffers. */
struct etap_buffer_owner {
	const struct etap_ring *const *rings; /* mapped for as long as the reader is open */
	unsigned int count;
	void (*flush)(void *context, struct etap_ioc_flush *flush); /* fills in the times */
	/* Or NULL. @needed has the first block of each buffer that is yet to be read. */
	void (*pin)(void *context, const uint64_t *needed);
	void *context;
};

/* As etap_reader_open() with ETAP_READER_OLDEST. Each buffer counts as a CPU. */
int etap_reader_open_owned(struct etap_reader **reader, const struct etap_buffer_owner *owner);
const struct etap_timeline *etap_reader_timeline(const struct etap_reader *reader);

#endif
