// SPDX-License-Identifier: MIT
/* Feeds one pass over a recording to the analyses behind the report, then writes the page. */
#include <stdlib.h>
#include <sys/param.h>

#include <etap/hooks.h>

#include "export/flame.h"
#include "export/report/page.h"
#include "profile/records.h"

#define DEFAULT_SLOWEST 10

struct report {
	struct page page;
	struct why *why;
	struct why_summary requests;
	struct traffic traffic;
	struct subjects subjects;
	struct locks *locks;
	struct profile profile;
	struct sample_reader samples;
};

static bool wants_request(void *context, const struct why_request *request)
{
	return export_has_request(((struct report *)context)->page.job, request);
}

static void add_request(void *context, const struct why_request *request)
{
	why_summary_add(&((struct report *)context)->requests, request);
}

static void *start(struct export_job *job)
{
	struct report *report = xcalloc(1, sizeof(*report));
	struct why_options options = { .wanted = wants_request,
				       .done = add_request,
				       .context = report };

	report->page = (struct page){ .out = job->out, .job = job };
	report->why = why_new(job->trace, &options);
	why_summary_init(&report->requests, job->slowest ?: DEFAULT_SLOWEST);
	report->traffic = (struct traffic){ .level = SPY_USER, .by_name = true };
	traffic_begin(&report->traffic, job->trace, &job->scope);
	report->subjects = (struct subjects){ .trace = job->trace,
					      .pids = job->source->pids,
					      .nr_pids = job->source->nr_pids };
	report->locks = locks_new(&report->subjects);
	report->samples.profile = &report->profile;
	return report;
}

/* Before --from, the ranking of locks still needs to learn of processes and call stacks. */
static bool is_about_a_wait(const struct trace_record *record)
{
	const struct trace_event *event = record->event;

	if (record->id >= ETAP_EV_LOCK_WAIT && record->id <= ETAP_EV_FUTEX_WAITED)
		return true;
	return record->id > ETAP_FIRST_APP_EVENT && !strcmp(event->subsystem, "pthread") &&
	       trace_field_find(event, "lock");
}

static void add(void *state, const struct trace_record *record)
{
	struct report *report = state;
	struct export_job *job = report->page.job;

	why_feed(report->why, record);
	traffic_feed(&report->traffic, record);
	if (record->time < job->scope.from ? !is_about_a_wait(record) :
					     record->time <= job->scope.to)
		locks_feed(report->locks, record);
	if (record->id == ETAP_EV_LOST || !scope_has(&job->scope, record))
		return;
	report->page.records++;
	if (record->id >= ETAP_MAX_EVENTS)
		sample_add(&report->samples, job->trace, record, NULL);
}

static void write_page(struct report *report)
{
	struct page *page = &report->page;
	const struct trace_meta *meta = trace_meta(page->job->trace);

	page->start = MAX(meta->start, page->job->scope.from);
	page->end = MAX(page->start, MIN(meta->end, page->job->scope.to));
	page->lost = report->traffic.lost;
	page_begin(page);
	page_requests(page, &report->requests);
	page_traffic(page, &report->traffic);
	page_locks(page, locks_finish(report->locks, PAGE_LOCKS));
	page_section(page->out, "profile", "CPU profile",
		     report->profile.samples ?
			     NULL :
			     "No samples were recorded; <code>etap record --sample 999</code> "
			     "takes them.");
	if (report->profile.samples)
		flame_fragment(page->out, &report->profile);
	page_end(page);
}

static void finish(void *state)
{
	struct report *report = state;

	why_finish(report->why);
	why_summary_finish(&report->requests);
	traffic_end(&report->traffic);
	traffic_sort(&report->traffic);
	write_page(report);
	why_summary_free(&report->requests);
	why_free(report->why);
	traffic_free(&report->traffic);
	locks_free(report->locks);
	subjects_free(&report->subjects);
	sample_reader_free(&report->samples);
	profile_free(&report->profile);
	free(report);
}

const struct export_format export_report = {
	.name = "report",
	.suffixes = ".html",
	.start = start,
	.record = add,
	.finish = finish,
};
