// SPDX-License-Identifier: MIT
/* Feeds one pass over a recording to the analyses behind the report, then writes the page. */
#include <stdlib.h>
#include <sys/param.h>

#include <etap/hooks.h>

#include "analysis/why/why.h"
#include "export/export.h"
#include "export/filters.h"
#include "export/flame.h"
#include "export/report/page.h"
#include "export/report/tables.h"
#include "print/prof/hotspots.h"
#include "profile/records.h"
#include "profile/unnamed.h"
#include "trace/cgroup.h"
#include "util/xtable.h"

#define SPANS_NAMED 20

struct reading {
	struct export_job *job;
	struct report *report;
	uint64_t records;
	struct trace_losses losses;
	struct out service;
	struct intern span_names;
	struct why *why;
	struct traffic traffic;
	struct subjects subjects;
	struct locks *locks;
	struct profile profile;
	struct sample_reader samples;
};

static bool wants_request(void *context, const struct why_request *request)
{
	return export_has_request(((struct reading *)context)->job, request);
}

/* A scope, such as a login session, holds unrelated programs, and so names no service. */
static const char *owner_of(struct trace *trace, const struct why_who *who)
{
	const struct trace_cgroup *cgroup = trace_cgroup(trace, who->cgroup);
	const char *suffix = cgroup && cgroup->unit ? strrchr(cgroup->unit, '.') : NULL;

	if (cgroup && cgroup->container)
		return cgroup->container;
	return suffix && strcmp(suffix, ".scope") != 0 ? cgroup->unit : NULL;
}

static void add_request(void *context, const struct why_request *request)
{
	struct reading *reading = context;
	const struct why_who *server =
		request->kind == WHY_EXCHANGE ? &request->server : &request->client;

	out_reset(&reading->service);
	report_service(&reading->service, request, owner_of(reading->job->trace, server));
	report_add(reading->report, request, out_string(&reading->service));
}

static void *start(struct export_job *job)
{
	struct reading *reading = xcalloc(1, sizeof(*reading));
	struct why_options options = { .wanted = wants_request,
				       .done = add_request,
				       .context = reading,
				       .span = job->span,
				       .samples = &reading->samples };

	reading->job = job;
	reading->report = report_new(&(struct report_limits){ .slowest = job->slowest });
	out_memory(&reading->service);
	reading->why = why_new(job->trace, &options);
	reading->traffic = (struct traffic){ .level = SPY_USER, .by_name = true };
	traffic_begin(&reading->traffic, job->trace, &job->scope);
	reading->subjects = (struct subjects){ .trace = job->trace,
					       .pids = job->source->pids,
					       .nr_pids = job->source->nr_pids };
	reading->locks = locks_new(&reading->subjects);
	reading->samples.profile = &reading->profile;
	return reading;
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
	struct reading *reading = state;
	struct export_job *job = reading->job;
	struct trace_ev_missed loss;

	why_feed(reading->why, record);
	traffic_feed(&reading->traffic, record);
	if (record->time < job->scope.from ? !is_about_a_wait(record) :
					     record->time <= job->scope.to)
		locks_feed(reading->locks, record);
	if (!scope_has(&job->scope, record))
		return;
	if (trace_record_loss(record, &loss)) {
		trace_losses_add(&reading->losses, loss.kind, loss.count);
		return;
	}
	reading->records++;
	if (record->event->kind == ETAP_KIND_SPAN)
		xintern(&reading->span_names, record->event->name, strlen(record->event->name));
	if (record->id >= ETAP_MAX_EVENTS)
		sample_add(&reading->samples, job->trace, record);
}

static bool is_filtered(const struct scope *scope)
{
	return scope->some_tasks || scope->from || scope->to != UINT64_MAX;
}

static const char *why_no_samples(const struct export_job *job)
{
	if (!trace_event_named(job->trace, SAMPLE_EVENT))
		return "No samples were recorded; <code>etap record --sample 999</code> takes them.";
	return is_filtered(&job->scope) ? PAGE_NONE_IN_PART :
					  "No CPU was busy when samples were due.";
}

static void write_profile(struct out *out, const struct export_job *job, struct profile *profile)
{
	struct hot_table table;
	struct out about;
	char *hint;

	page_section(out, "profile", "CPU profile", profile->samples ? NULL : why_no_samples(job));
	if (!profile->samples)
		return;
	hot_table_build(&table, profile, &(struct hot_options){ .view = HOT_PROCESS });
	/* The header has the times. */
	profile->start = 0;
	out_memory(&about);
	prof_describe(&about, profile, &table);
	page_note(out, &(struct report_note){ .text = out_string(&about) });
	hint = profile_names_hint(profile);
	if (hint)
		page_note(out, &(struct report_note){ .text = hint });
	flame_fragment(out, profile);
	free(hint);
	out_close(&about);
	hot_table_free(&table);
}

/* Records told of the losses in the page's own time. Some kinds have no time, and hold for all. */
static void complete_losses(struct reading *reading)
{
	static const enum trace_loss timeless[] = { LOSS_BATCHES,   LOSS_MALFORMED, LOSS_NAMES,
						    LOSS_UNCOUNTED, LOSS_DAMAGE,    LOSS_CUT };
	const struct export_job *job = reading->job;
	const struct trace_losses all = trace_losses(job->trace);

	/* The first release kept the count of lost samples in the next sample. */
	trace_losses_add(&reading->losses, LOSS_SAMPLES, reading->profile.lost);
	for (size_t i = 0; i < ARRAY_SIZE(timeless); i++)
		reading->losses.count[timeless[i]] = all.count[timeless[i]];
	if (!job->scope.from && job->scope.to == UINT64_MAX)
		reading->losses = all;
	reading->profile.lost = reading->losses.count[LOSS_SAMPLES];
}

/* What was written to @words, as a text that lasts as long as @texts. It empties @words. */
static const char *keep(struct intern *texts, struct out *words)
{
	const uint32_t id = xintern(texts, words->data, out_size(words));

	out_reset(words);
	return intern_key(texts, id);
}

/* A blank, and then @word as a shell needs it. */
static void add_argument(struct out *command, const char *word)
{
	out_char(command, ' ');
	out_shell_word(command, word);
}

/* The page is passed around, so it names the recording without its folder. */
static void add_recording(struct out *command, const struct export_job *job)
{
	const char *name = strcmp(job->input, "-") ? basename(job->input) : "FILE";
	char *operand = xasprintf("%s%s", *name == '-' ? "./" : "", name);

	add_argument(command, operand);
	free(operand);
}

/* A reader that starts at a checkpoint counts requests from there, so --from must be the same. */
static void write_command(struct out *command, const struct export_job *job)
{
	out_str(command, "etap why");
	add_recording(command, job);
	if (job->span) {
		out_str(command, " --span");
		add_argument(command, job->span);
	}
	if (job->source->first.kind) {
		out_str(command, " --from");
		add_argument(command, job->source->first.text);
	}
}

/* The note has no text if the page shows the whole recording. */
static struct report_note describe_filters(const struct export_job *job, struct intern *texts,
					   struct out *words)
{
	const struct trace_meta *meta = trace_meta(job->trace);
	const bool is_outside = job->scope.from > meta->end || job->scope.to < meta->start;

	filters_add_source(words, job->source);
	if (!out_size(words))
		return (struct report_note){ 0 };
	out_printf(words, "Only a part is shown: %s. The whole recording lasts %s%s.",
		   keep(texts, words), DURATION(MAX(meta->end, meta->start) - meta->start),
		   is_outside ? ", and that time lies outside it" : "");
	return (struct report_note){ .text = keep(texts, words), .warning = is_outside };
}

static struct report_note why_no_requests(const struct reading *reading)
{
	const uint64_t messages = why_counts(reading->why)->messages;

	if (reading->job->span && !is_filtered(&reading->job->scope))
		return (struct report_note){ .text = "No whole span has the name that was given." };
	if (is_filtered(&reading->job->scope) && (messages || reading->job->span))
		return (struct report_note){ .text = PAGE_NONE_IN_PART };
	if (reading->losses.count[LOSS_NAMES] || reading->losses.count[LOSS_DAMAGE])
		return (struct report_note){
			.text = "No requests are known: where a connection's name was lost, the "
				"roles of its ends are unknown."
		};
	if (!messages)
		return (struct report_note){
			.text = "No requests: no messages were recorded. Without -e, this records "
				"all that is needed:",
			.command = "etap record"
		};
	return (struct report_note){
		.text = "No requests: no message got a reply on its socket. For other work, use "
			"spans or",
		.command = "etap voucher"
	};
}

/* Fills up to SPANS_NAMED + 1 of @notes. */
static void suggest_spans(const struct reading *reading, struct report_note *notes,
			  struct intern *texts, struct out *words)
{
	const struct intern *names = &reading->span_names;

	for (uint32_t id = 1; id <= MIN(names->count, SPANS_NAMED); id++, notes++) {
		const char *name = intern_key(names, id);

		out_printf(words, "To take each span %s as a request:", name);
		notes->text = keep(texts, words);
		out_str(words, "etap report --span");
		add_argument(words, name);
		add_recording(words, reading->job);
		notes->command = keep(texts, words);
	}
	if (names->count > SPANS_NAMED) {
		out_printf(words,
			   "Other names of spans: %u. This lists all:", names->count - SPANS_NAMED);
		notes->text = keep(texts, words);
		out_str(words, "etap stat");
		add_recording(words, reading->job);
		notes->command = keep(texts, words);
	}
}

static void write_page(struct reading *reading)
{
	const struct export_job *job = reading->job;
	const struct trace_meta *meta = trace_meta(job->trace);
	struct report_note notes[2] = { 0 }, if_empty[SPANS_NAMED + 3] = { 0 };
	struct report_source source = {
		.title = basename(job->input),
		.host = meta->host,
		.start = MAX(meta->start, job->scope.from),
		.began = meta->start,
		.records = reading->records,
		.losses = reading->losses,
		.notes = notes,
		.if_empty = if_empty,
	};
	struct intern texts = { 0 };
	struct out words;

	source.end = MAX(source.start, MIN(meta->end, job->scope.to));
	source.to_wall = (int64_t)(trace_wall_time(job->trace, source.start) - source.start);
	out_memory(&words);
	notes[0] = describe_filters(job, &texts, &words);
	if_empty[0] = why_no_requests(reading);
	suggest_spans(reading, if_empty + 1, &texts, &words);
	write_command(&words, job);
	source.command = keep(&texts, &words);
	out_printf(&words, "Linux %s \u00b7 %u CPUs \u00b7 boot id %s \u00b7 recorded by ETAP %s",
		   meta->kernel, meta->cpus, meta->boot_id, meta->version);
	source.footer = keep(&texts, &words);
	page_traffic(&words, &reading->traffic, is_filtered(&job->scope));
	page_locks(&words, locks_finish(reading->locks, PAGE_LOCKS), is_filtered(&job->scope));
	write_profile(&words, job, &reading->profile);
	source.sections = out_string(&words);
	report_write(reading->report, &source, job->out);
	out_close(&words);
	intern_free(&texts);
}

static void finish(void *state)
{
	struct reading *reading = state;

	why_finish(reading->why);
	traffic_end(&reading->traffic);
	traffic_sort(&reading->traffic);
	complete_losses(reading);
	write_page(reading);
	report_free(reading->report);
	out_close(&reading->service);
	intern_free(&reading->span_names);
	why_free(reading->why);
	traffic_free(&reading->traffic);
	locks_free(reading->locks);
	subjects_free(&reading->subjects);
	sample_reader_free(&reading->samples);
	profile_free(&reading->profile);
	free(reading);
}

const struct export_format export_report = {
	.name = "report",
	.suffixes = ".html",
	.start = start,
	.record = add,
	.finish = finish,
};
