/* SPDX-License-Identifier: MIT */
/*
 * The processes that a report is about, and which of them libetap-preload did not get into. The
 * records of other processes still count where they free memory or hold a lock.
 */
#ifndef ETAP_ANALYSIS_STACKS_SUBJECTS_H
#define ETAP_ANALYSIS_STACKS_SUBJECTS_H

#include "analysis/stacks/preloaded.h"
#include "util/xtable.h"
#include "trace/trace.h"

/* Zero it, and set the first members. */
struct subjects {
	struct trace *trace;
	const uint32_t *pids; /* these and their descendants; without any, all processes */
	unsigned int nr_pids;
	uint32_t except; /* a pid to leave out, or 0 */
	uint32_t preloaded; /* a pid that was started with the library, or 0 */

	uint64_t entered; /* programs in which the library started */
	struct intern missed; /* paths of those that should have had it, and ended without it */
	struct intern bypassed; /* names of those that have a malloc() of their own */
	struct intern sandboxed; /* names of those that silenced it with a seccomp filter */

	struct map processes;
};

/* Give it every record, before asking about that record. */
void subjects_feed(struct subjects *subjects, const struct preloaded *layout,
		   const struct trace_record *record);
bool subjects_has(struct subjects *subjects, const struct trace_record *record);
void subjects_finish(struct subjects *subjects);
void subjects_free(struct subjects *subjects);

#endif
