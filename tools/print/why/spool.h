/* SPDX-License-Identifier: MIT */
/* Sorts any number of requests' JSON lines, slowest first, in bounded memory. */
#ifndef ETAP_PRINT_WHY_SPOOL_H
#define ETAP_PRINT_WHY_SPOOL_H

#include "analysis/why/summary.h"
#include "trace/loss.h"
#include "util/out.h"

/* What exceeds @memory bytes goes to a file in $TMPDIR. A failure there ends the program. */
struct spool *spool_new(size_t memory);
void spool_add(struct spool *spool, const struct why_request *request,
	       const struct why_group *group);
/* Prints the slowest @count, and frees the spool. */
void spool_finish(struct spool *spool, struct out *out, uint64_t count,
		  const struct trace_losses *losses);

#endif
