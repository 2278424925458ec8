/* SPDX-License-Identifier: MIT */
/* The latest records of a live trace, kept to be given to another. A zeroed backlog is empty. */
#ifndef ETAP_TRACE_LOOKBACK_BACKLOG_H
#define ETAP_TRACE_LOOKBACK_BACKLOG_H

#include "trace/trace.h"

struct backlog {
	struct kept_record *oldest, *newest;
	size_t bytes;
	/* Records that had to go before their time: how many, and when the last of them was. */
	uint64_t crowded_out, crowded_until;
};

int backlog_add(struct backlog *backlog, const struct trace_record *record);
void backlog_forget(struct backlog *backlog, uint64_t before);
/* Pushes those from @from on, after a gap if some of them are gone. */
int backlog_push(const struct backlog *backlog, struct trace *trace, uint64_t from);

#endif
