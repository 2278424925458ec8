// SPDX-License-Identifier: MIT
/* etap why A.etap B.etap: the requests of several machines, each with one path through all of them. */
#include "print/why/machines.h"
#include "print/why/print.h"
#include "print/why/spool.h"
#include "recordings.h"
#include "util/cli.h"
#include "util/losses.h"
#include "why.h"

struct listing {
	struct recordings recordings;
	const struct verdict_filter *filter;
	const struct why_query *query;
	struct why_summary summary;
	struct spool *spool; /* or NULL */
	struct out out;
};

static void add(void *context, const struct machines_entry *entry, struct why_request *request)
{
	struct listing *listing = context;

	(void)entry;
	if (!who_is_called(&request->client, listing->filter->client) ||
	    !who_is_called(&request->server, listing->filter->server))
		return;
	why_summary_add(&listing->summary, request);
	if (listing->spool && request->latency >= listing->filter->over)
		spool_add(listing->spool, request, why_summary_group(&listing->summary, request));
}

static void print_next(struct listing *listing, uint64_t number)
{
	const struct words *files = &listing->recordings.files;
	struct out *out = &listing->out;

	out_printf(out, " Next: etap why --request %llu", (unsigned long long)number);
	for (unsigned int i = 0; i < files->count; i++) {
		out_char(out, ' ');
		out_shell_word(out, files->list[i]);
	}
}

static void show(struct listing *listing, const struct why_request *request, uint64_t usual)
{
	const struct trace_losses *losses = &listing->recordings.losses;
	struct out *out = &listing->out;

	if (listing->query->json) {
		print_json_start(out, request);
		print_json_end(out, usual, NULL, losses);
		return;
	}
	print_request(out, request, usual, listing->query->request);
	print_doubts(out, request, losses);
	if (request->culprit.request && !listing->recordings.span)
		print_next(listing, request->culprit.request);
	out_char(out, '\n');
}

static uint64_t usual_of(struct listing *listing, const struct why_request *request)
{
	return why_group_usual(why_summary_group(&listing->summary, request));
}

static int show_one(struct listing *listing)
{
	struct machines *machines = listing->recordings.machines;
	const struct machines_entry *entry = machines_find(machines, listing->query->request);
	const struct why_request *request = entry ? machines_explain(machines, entry) : NULL;

	if (!request)
		return cli_error("these recordings have no request %llu; its number holds only for "
				 "the same files in the same order",
				 (unsigned long long)listing->query->request);
	show(listing, request, usual_of(listing, request));
	return 0;
}

static void explain_nothing(const struct listing *listing)
{
	const struct histogram *latency = &listing->summary.latency;

	if (latency->count)
		cli_note("none of %s requests took %s; the slowest took %s", COUNT(latency->count),
			 DURATION(listing->filter->over), DURATION(latency->max));
	else if (machines_size(listing->recordings.machines))
		cli_note(
			"no request matches; without options, `etap why` lists the kinds that there are");
	else
		cli_note("no requests; `etap why` on one of the recordings says why");
}

static void note_missing(const struct machines *machines)
{
	struct out words;

	out_memory(&words);
	words_missing(&words, machines);
	if (out_size(&words))
		cli_note("%s", out_string(&words));
	out_close(&words);
}

static void show_all(struct listing *listing)
{
	const struct why_summary *summary = &listing->summary;
	const uint64_t slowest = listing->query->slowest, over = listing->filter->over;
	const bool any = summary->latency.count && summary->latency.max >= over;

	if (!any)
		explain_nothing(listing);
	if (listing->spool) {
		spool_finish(listing->spool, &listing->out, slowest ?: UINT64_MAX,
			     &listing->recordings.losses);
		note_missing(listing->recordings.machines);
	} else if (any) {
		show(listing, summary->slowest[0], usual_of(listing, summary->slowest[0]));
		if (slowest == 1)
			return;
		if (summary->latency.count > 1) {
			print_slowest(&listing->out, summary, over);
			print_summary(&listing->out, summary);
		}
		print_links(&listing->out, listing->recordings.machines);
	}
}

int why_read_machines(const struct verdict_filter *filter, const struct why_query *query)
{
	struct listing listing = { .recordings = { .files = query->files, .span = query->span },
				   .filter = filter,
				   .query = query };
	int status = recordings_read(&listing.recordings, filter->tasks), closed;

	out_stdout(&listing.out);
	why_summary_init(&listing.summary, query->json ? 0 : query->slowest ?: WHY_DEFAULT_SLOWEST);
	if (!status) {
		listing.spool = query->json && !query->request ? spool_new(WHY_SPOOL_MEMORY) : NULL;
		recordings_visit(&listing.recordings, add, &listing);
		why_summary_finish(&listing.summary);
		if (query->request)
			status = show_one(&listing);
		else
			show_all(&listing);
	}
	closed = out_close(&listing.out);
	why_summary_free(&listing.summary);
	recordings_free(&listing.recordings);
	return status ?: closed;
}
