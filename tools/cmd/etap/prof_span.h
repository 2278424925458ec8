/* SPDX-License-Identifier: MIT */
/* `etap prof --span`: keeps a recording to the samples that were taken inside some spans. */
#ifndef ETAP_CMD_ETAP_PROF_SPAN_H
#define ETAP_CMD_ETAP_PROF_SPAN_H

#include "analysis/scope.h"
#include "analysis/spans.h"
#include "capture/source/source.h"

/* Zero it, and set @name. If that is NULL, it lets every record through. */
struct prof_span {
	const char *name;
	struct scope scope;
	struct spans spans;
	uint64_t found, untracked;
};

/* In place of source_open() and source_next(). The last call tells what was left out, and frees. */
int prof_span_open(struct prof_span *filter, struct source *source);
int prof_span_next(struct prof_span *filter, struct source *source,
		   const struct trace_record **record);

#endif
