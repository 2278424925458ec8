// SPDX-License-Identifier: MIT
/* Feeds one pass over a recording to the analyses behind the report, then writes the page. */
#include <stdlib.h>
#include <sys/param.h>

#include <etap/hooks.h>

#include "export/flame.h"
#include "export/report/page.h"
#include "print/prof/hotspots.h"
#include "profile/records.h"
#include "profile/unnamed.h"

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
				       .context = report,
				       .samples = &report->samples };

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
	struct trace_ev_missed loss;

	why_feed(report->why, record);
	traffic_feed(&report->traffic, record);
	if (record->time < job->scope.from ? !is_about_a_wait(record) :
					     record->time <= job->scope.to)
		locks_feed(report->locks, record);
	if (!scope_has(&job->scope, record))
		return;
	if (trace_record_loss(record, &loss)) {
		trace_losses_add(&report->page.losses, loss.kind, loss.count);
		return;
	}
	report->page.records++;
	if (record->id >= ETAP_MAX_EVENTS)
		sample_add(&report->samples, job->trace, record, NULL);
}

static const char *why_no_samples(const struct page *page)
{
	if (!trace_event_named(page->job->trace, SAMPLE_EVENT))
		return "No samples were recorded; <code>etap record --sample 999</code> takes them.";
	return page_is_filtered(page) ? PAGE_NONE_IN_PART :
					"No CPU was busy when samples were due.";
}

static void write_note(struct out *out, const char *text)
{
	out_str(out, "<p class=\"soft\">");
	out_html(out, text);
	out_str(out, "</p>\n");
}

static void write_profile(const struct page *page, struct profile *profile)
{
	struct hot_table table;
	struct out about;
	char *hint;

	page_section(page->out, "profile", "CPU profile",
		     profile->samples ? NULL : why_no_samples(page));
	if (!profile->samples)
		return;
	hot_table_build(&table, profile, &(struct hot_options){ .view = HOT_PROCESS });
	/* The header has the times. */
	profile->start = 0;
	out_memory(&about);
	prof_describe(&about, profile, &table);
	write_note(page->out, out_string(&about));
	hint = profile_names_hint(profile);
	if (hint)
		write_note(page->out, hint);
	flame_fragment(page->out, profile);
	free(hint);
	out_close(&about);
	hot_table_free(&table);
}

/* Records told of the losses in the page's own time. Some kinds have no time, and hold for all. */
static void complete_losses(struct report *report)
{
	static const enum trace_loss timeless[] = { LOSS_BATCHES,   LOSS_MALFORMED, LOSS_NAMES,
						    LOSS_UNCOUNTED, LOSS_DAMAGE,    LOSS_CUT };
	struct page *page = &report->page;
	const struct trace_losses all = trace_losses(page->job->trace);

	/* The first release kept the count of lost samples in the next sample. */
	trace_losses_add(&page->losses, LOSS_SAMPLES, report->profile.lost);
	for (size_t i = 0; i < ARRAY_SIZE(timeless); i++)
		page->losses.count[timeless[i]] = all.count[timeless[i]];
	if (!page->job->scope.from && page->job->scope.to == UINT64_MAX)
		page->losses = all;
	report->profile.lost = page->losses.count[LOSS_SAMPLES];
}

static void write_page(struct report *report)
{
	struct page *page = &report->page;
	const struct trace_meta *meta = trace_meta(page->job->trace);

	page->start = MAX(meta->start, page->job->scope.from);
	page->end = MAX(page->start, MIN(meta->end, page->job->scope.to));
	complete_losses(report);
	page_begin(page);
	page_requests(page, &report->requests, why_counts(report->why));
	page_traffic(page, &report->traffic);
	page_locks(page, locks_finish(report->locks, PAGE_LOCKS));
	write_profile(page, &report->profile);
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
