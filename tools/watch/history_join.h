/* SPDX-License-Identifier: MIT */
/* The part of a history that joins several databases. A store that is returned is one that failed. */
#ifndef ETAP_WATCH_HISTORY_JOIN_H
#define ETAP_WATCH_HISTORY_JOIN_H

#include "watch/history.h"

typedef void joined_visit(void *context, const struct machines_entry *entry,
			  const struct verdict *verdict);

/* Reads all stores into history->machines. */
struct store_query *history_join(struct history *history);
/* By how much the clock of a store's machine is ahead. */
int64_t history_clock(const struct history *history, unsigned int store);
/* As store_list() and store_read(), with the numbers and times of the join. */
uint64_t *history_joined_list(const struct history *history, size_t *count);
struct store_query *history_joined_read(struct history *history, const uint64_t *numbers,
					size_t count, joined_visit *visit, void *context);

#endif
