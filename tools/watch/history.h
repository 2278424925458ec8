/* SPDX-License-Identifier: MIT */
/*
 * What etapd has stored of a stretch of time, for `etap why` and `etap report`. Functions that return
 * int give the exit status, after a message if that is not 0.
 */
#ifndef ETAP_WATCH_HISTORY_H
#define ETAP_WATCH_HISTORY_H

#include "analysis/why/machines/machines.h"
#include "watch/filter.h"
#include "watch/incidents.h"
#include "watch/store.h"

struct history_row {
	uint64_t number, latency, incident;
};

struct history {
	struct store_query *stores;
	unsigned int nr_stores;
	struct machines *machines; /* NULL unless there are several stores */
	int64_t since, until; /* as in a store's query, by the first one's clock */
	const struct verdict_filter *filter;
	/* From history_read(): of the verdicts that pass the filter, in order of start. */
	struct history_row *rows;
	size_t count, capacity;
	struct incidents incidents;
	uint64_t left_out; /* by the filter */
	/* From history_read_counts(). */
	struct overview totals;
	size_t totals_capacity;
	int64_t counted_from, counted_to;
};

/*
 * With no @databases it takes the running daemon's, or else the default. That daemon is first asked to
 * store all that it has. Several are joined. The times come from the filter's source.
 */
int history_open(struct history *history, struct words databases,
		 const struct verdict_filter *filter);
/* Each @visit may be NULL. */
int history_read(struct history *history,
		 void (*visit)(void *context, const struct verdict *verdict), void *context);
int history_read_counts(struct history *history,
			void (*visit)(void *context, int64_t start, int64_t end,
				      const struct service_counts *counts),
			void *context);
/* Shows those of these requests that are stored, whatever the filter says. */
int history_fetch(struct history *history, const uint64_t *numbers, size_t count,
		  void (*visit)(void *context, const struct verdict *verdict), void *context);
/* Writes "etap why --db DIR", with each of them, for a shell. */
void history_command(const struct history *history, struct out *out);
void history_close(struct history *history);

#endif
