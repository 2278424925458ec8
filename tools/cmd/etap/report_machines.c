// SPDX-License-Identifier: MIT
/* etap report A.etap B.etap: one page of the requests of several machines. */
#include <stdlib.h>
#include <sys/param.h>

#include "export/report/links.h"
#include "export/report/report.h"
#include "recordings.h"
#include "report.h"
#include "util/cli.h"

#define DEFAULT_OUTPUT "machines.html"

struct page {
	struct recordings recordings;
	struct report *report;
	int64_t start, end;
};

/* The machines' clocks differ, so the page goes by the first one's. */
static void add(void *context, const struct machines_entry *entry, struct why_request *request)
{
	struct page *page = context;

	why_request_set_start(request, (uint64_t)entry->time);
	report_add(page->report, request, NULL);
	page->start = MIN(page->start, entry->time);
	page->end = MAX(page->end, (int64_t)(request->start + request->latency));
}

/* The page is passed around, so it names the recordings without their folders. */
static void write_command(struct out *command, const struct recordings *recordings)
{
	out_str(command, "etap why");
	if (recordings->span) {
		out_str(command, " --span ");
		out_shell_word(command, recordings->span);
	}
	for (unsigned int i = 0; i < recordings->files.count; i++) {
		const char *name = basename(recordings->files.list[i]);

		out_str(command, *name == '-' ? " ./" : " ");
		out_shell_word(command, name);
	}
}

static void write_page(const struct page *page, struct out *out)
{
	static const struct report_note if_empty[] = {
		{ .text = "No request of these recordings matches." },
		{ 0 },
	};
	const struct recordings *recordings = &page->recordings;
	char *title = xasprintf("%u machines", recordings->files.count);
	char *note =
		xasprintf("Times are by the clock of %s. For one machine's messages, locks and "
			  "profile, give its recording alone to",
			  machines_host(recordings->machines, 0));
	const struct report_note notes[] = { { .text = note, .command = "etap report" }, { 0 } };
	const int64_t start = MAX(MAX(page->start, recordings->from), 0);
	struct out command, sections;

	out_memory(&command);
	out_memory(&sections);
	write_command(&command, recordings);
	page_links(&sections, recordings->machines);
	report_write(page->report,
		     &(struct report_source){
			     .title = title,
			     .start = (uint64_t)start,
			     .end = (uint64_t)MAX(MIN(page->end, recordings->to), start),
			     .began = (uint64_t)MAX(page->start, 0),
			     .records = recordings->records,
			     .losses = recordings->losses,
			     .command = out_string(&command),
			     .notes = notes,
			     .if_empty = if_empty,
			     .sections = out_string(&sections) },
		     out);
	out_close(&command);
	out_close(&sections);
	free(title);
	free(note);
}

int report_machines(struct words files, const struct source *options, const struct export_job *job)
{
	struct page page = {
		.recordings = { .files = files, .span = job->span },
		.report = report_new(&(struct report_limits){ .slowest = job->slowest }),
	};
	const char *output = job->output ?: DEFAULT_OUTPUT;
	struct outfile file;
	int status;

	for (unsigned int i = 0; i < files.count; i++)
		export_check_output(&export_report, output, files.list[i]);
	status = recordings_read(&page.recordings, options) ?: outfile_open(&file, output);
	if (!status) {
		page.start = page.recordings.start;
		page.end = page.recordings.end;
		recordings_visit(&page.recordings, add, &page);
		write_page(&page, &file.out);
		status = outfile_commit(&file);
	}
	if (!status && strcmp(output, "-") != 0)
		cli_note("wrote %s", output);
	report_free(page.report);
	recordings_free(&page.recordings);
	return status;
}
