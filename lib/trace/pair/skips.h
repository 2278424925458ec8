/* SPDX-License-Identifier: MIT */
/* How a producer tells the pairing that positions may be missing, though no record was lost. */
#ifndef ETAP_TRACE_PAIR_SKIPS_H
#define ETAP_TRACE_PAIR_SKIPS_H

#include "trace/loss.h"

/* In the last member of an etap.missed of skipped programs: they were those that record positions. */
#define MISSED_POSITIONS 1

/* As trace_note_loss(), for @count skipped runs of those programs. */
int trace_note_skipped_positions(struct trace *trace, uint64_t from, uint64_t until,
				 uint64_t count);

#endif
