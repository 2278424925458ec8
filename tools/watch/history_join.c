// SPDX-License-Identifier: MIT
/* Joins the verdicts of several machines' databases, and gives each its whole path as it is read. */
#include "watch/history_join.h"

#include <stdlib.h>

#include "trace/clock.h"
#include "util/alloc.h"

/* Verdicts are read this far outside the time asked for, as that is by the first machine's clock. */
#define CLOCKS_APART (26LL * 3600 * (int64_t)NS_PER_S)

struct loading {
	struct history *history;
	unsigned int machine;
	bool is_named;
};

static void load_verdict(void *context, const struct verdict *verdict)
{
	struct loading *loading = context;
	struct history *history = loading->history;
	struct machines_entry *entry;

	if (!loading->is_named)
		machines_name(history->machines, loading->machine, verdict->host,
			      history->stores[loading->machine].dir);
	loading->is_named = true;
	entry = machines_add(history->machines, loading->machine, &verdict->request,
			     verdict->time - (int64_t)verdict->request.start, NULL);
	if (entry)
		entry->chosen = verdict_passes(verdict, history->filter);
}

static enum database_status load(struct history *history, unsigned int machine)
{
	struct loading loading = { .history = history, .machine = machine };
	struct store_query *store = &history->stores[machine];
	enum database_status status;
	uint64_t *numbers;
	size_t count;

	store->since = history->since - CLOCKS_APART;
	store->until = history->until ? history->until + CLOCKS_APART : 0;
	status = store_list(store, &numbers, &count);
	status = status ?: store_read(store, numbers, count, load_verdict, &loading);
	if (!loading.is_named)
		machines_name(history->machines, machine, NULL, store->dir);
	free(numbers);
	return status;
}

struct store_query *history_join(struct history *history)
{
	history->machines = machines_new(history->nr_stores);
	for (unsigned int i = 0; i < history->nr_stores; i++)
		if (load(history, i))
			return &history->stores[i];
	machines_join(history->machines);
	for (unsigned int i = 0; i < history->nr_stores; i++) {
		const int64_t ahead = history_clock(history, i);

		history->stores[i].since = history->since ? history->since + ahead : 0;
		history->stores[i].until = history->until ? history->until + ahead : 0;
	}
	return NULL;
}

int64_t history_clock(const struct history *history, unsigned int store)
{
	int64_t ahead = 0;

	if (history->machines)
		machines_clock(history->machines, store, &ahead);
	return ahead;
}

uint64_t *history_joined_list(const struct history *history, size_t *count)
{
	const size_t size = machines_size(history->machines);
	uint64_t *numbers = xcalloc(size + 1, sizeof(*numbers));

	*count = 0;
	for (size_t i = 0; i < size; i++) {
		const struct machines_entry *entry = machines_entry(history->machines, i);

		if (machines_entry_overlaps(entry, history->since, history->until ?: INT64_MAX))
			numbers[(*count)++] = entry->number;
	}
	return numbers;
}

struct fetching {
	struct machines *machines;
	unsigned int machine;
	joined_visit *visit;
	void *context;
};

static void join_verdict(void *context, const struct verdict *verdict)
{
	const struct fetching *fetching = context;
	struct machines *machines = fetching->machines;
	const struct machines_entry *entry = machines_find(
		machines, machines_number(machines, fetching->machine, verdict->request.number));
	struct verdict joined = *verdict;

	if (!entry)
		return;
	joined.request = *machines_explain(machines, entry);
	joined.time = entry->time;
	joined.inner |= joined.request.origin != joined.request.number &&
			machines_find(machines, joined.request.origin);
	fetching->visit(fetching->context, entry, &joined);
}

struct store_query *history_joined_read(struct history *history, const uint64_t *numbers,
					size_t count, joined_visit *visit, void *context)
{
	struct fetching fetching = { history->machines, 0, visit, context };
	uint64_t *run = xcalloc(count + 1, sizeof(*run));
	enum database_status status = DATABASE_OK;
	size_t length = 0;

	/* Neighbours from one database are read together. */
	for (size_t i = 0; i <= count && !status; i++) {
		const struct machines_entry *entry =
			i < count ? machines_find(history->machines, numbers[i]) : NULL;

		if (length && (!entry || entry->machine != fetching.machine)) {
			status = store_read(&history->stores[fetching.machine], run, length,
					    join_verdict, &fetching);
			length = 0;
		}
		if (entry && !status) {
			fetching.machine = entry->machine;
			run[length++] = entry->own_number;
		}
	}
	free(run);
	return status ? &history->stores[fetching.machine] : NULL;
}
