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

const struct etap_timeline *etap_reader_timeline(const struct etap_reader *reader);

#endif
