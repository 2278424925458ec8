/* SPDX-License-Identifier: MIT */
/* How a producer tells the pairing that positions may be missing, though no record was lost. */
#ifndef ETAP_TRACE_PAIR_SKIPS_H
#define ETAP_TRACE_PAIR_SKIPS_H

/* In the last member of an etap.missed of skipped programs: they were those that record positions. */
#define MISSED_POSITIONS 1

#endif
