// SPDX-License-Identifier: MIT
/* etap why --since: the slow requests that etapd has stored, as incidents. */
#include <stdlib.h>

#include "print/why/machines.h"
#include "util/cli.h"
#include "util/xtable.h"
#include "watch/history.h"
#include "watch/print.h"
#include "why.h"

#define DEFAULT_INCIDENTS 20

struct printing {
	struct history history;
	const struct why_query *query;
	const struct incident *incident; /* that is being printed */
	struct map incident_of; /* by a request's number */
	struct out out;
	bool found;
};

static void show(void *context, const struct verdict *verdict)
{
	struct printing *printing = context;

	printing->found = true;
	if (printing->query->json)
		print_verdict_json(&printing->out, verdict,
				   map_value(&printing->incident_of, verdict->request.number));
	else if (printing->incident)
		print_incident(&printing->out, printing->incident, verdict);
	else
		print_verdict(&printing->out, verdict, true);
}

static int show_request(struct printing *printing)
{
	const uint64_t number = printing->query->request;
	const int status = history_fetch(&printing->history, &number, 1, show, printing);

	if (status || printing->found)
		return status;
	return cli_error("%s has no request %llu; `etap why --since 1d` lists incidents",
			 printing->history.machines ? "the join of these databases" :
						      printing->history.stores->dir,
			 (unsigned long long)number);
}

static int slowest_first(const void *left, const void *right)
{
	const struct history_row *a = left, *b = right;

	if (a->latency != b->latency)
		return a->latency > b->latency ? -1 : 1;
	return (a->number > b->number) - (a->number < b->number);
}

static int show_as_json(struct printing *printing)
{
	struct history *history = &printing->history;
	const uint64_t most = printing->query->slowest ?: UINT64_MAX;
	const size_t count = history->count < most ? history->count : most;
	uint64_t *numbers = xcalloc(count, sizeof(*numbers));
	int status;

	qsort(history->rows, history->count, sizeof(*history->rows), slowest_first);
	for (size_t i = 0; i < count; i++) {
		numbers[i] = history->rows[i].number;
		xmap_insert(&printing->incident_of, numbers[i])->value = history->rows[i].incident;
	}
	status = history_fetch(history, numbers, count, show, printing);
	free(numbers);
	return status;
}

static int show_incidents(struct printing *printing)
{
	const struct incidents *incidents = &printing->history.incidents;
	const struct why_query *query = printing->query;
	int status;

	printing->incident = incidents->all;
	for (size_t i = 1; i < incidents->count; i++)
		if (incidents->all[i].waited > printing->incident->waited)
			printing->incident = &incidents->all[i];
	status = history_fetch(&printing->history, &printing->incident->worst, 1, show, printing);
	if (status || query->slowest == 1 || incidents->count == 1)
		return status;
	print_incidents(&printing->out, incidents, query->slowest ?: DEFAULT_INCIDENTS);
	out_str(&printing->out, "Next: ");
	history_command(&printing->history, &printing->out);
	out_str(&printing->out, " --request N\n");
	return 0;
}

static void explain_nothing(const struct history *history)
{
	const struct overview *totals = &history->totals;
	uint64_t requests = 0, slow = 0;

	for (uint32_t i = 0; i < totals->nr_services; i++) {
		requests += buckets_count(totals->services[i].buckets);
		slow += totals->services[i].slow;
	}
	if (history->left_out)
		cli_note("no slow request matches; without filters there are %s",
			 COUNT(history->left_out));
	else if (slow)
		cli_note("no slow request of that time has a verdict");
	else if (requests)
		cli_note("none of %s requests was slow", COUNT(requests));
	else
		cli_note("etapd saw no request in that time, or was not watching");
}

static int show_all(struct printing *printing)
{
	struct history *history = &printing->history;
	const struct why_query *query = printing->query;
	int status = history_read(history, NULL, NULL);

	if (!status && (!query->json || !history->count))
		status = history_read_counts(history, NULL, NULL);
	if (status)
		return status;
	if (!history->count)
		explain_nothing(history);
	else
		status = query->json ? show_as_json(printing) : show_incidents(printing);
	if (!query->json && query->slowest != 1 && !verdict_filter_is_set(history->filter))
		print_services(&printing->out, history->totals.services,
			       history->totals.nr_services);
	if (!query->json && query->slowest != 1 && history->machines && history->count)
		print_links(&printing->out, history->machines);
	return status;
}

int why_read_database(const struct verdict_filter *filter, const struct why_query *query)
{
	struct printing printing = { .query = query };
	int status = history_open(&printing.history, query->databases, filter), closed;

	out_stdout(&printing.out);
	if (!status)
		status = query->request ? show_request(&printing) : show_all(&printing);
	closed = out_close(&printing.out);
	map_free(&printing.incident_of);
	history_close(&printing.history);
	return status ?: closed;
}
