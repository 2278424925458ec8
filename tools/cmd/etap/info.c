// SPDX-License-Identifier: MIT
/* etap info: the state of the producer, or what a recording holds. */
#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include <etap/control.h>

#include "util/options.h"
#include "util/losses.h"
#include "util/parse.h"
#include "capture/source/source.h"
#include "trace/producers/frequent/frequent.h"
#include "util/json.h"

static const struct cli_help help[] = {
	TEXT("Usage: etap info [--json] [FILE]\n"
	     "Shows which producer would trace, with the module's buffers, tables and counts; or where,\n"
	     "when and by which one a recording was made, whether it is whole, and how many records of\n"
	     "each event it holds.\n"
	     "\n"),
	TAKES_AS(JSON, "one JSON object"),
	TAKES(PRODUCER),
	TEXT("\n"
	     "Examples:\n"
	     "  etap info\n"
	     "  etap info --json trace.etap\n"),
	{},
};

/* Each fact is a line of text, or a key of one object. */
struct sheet {
	struct out out;
	bool json;
	struct json writer;
	unsigned int facts;
};

enum unit {
	UNIT_COUNT,
	UNIT_BYTES,
	UNIT_DURATION,
	UNIT_TIME,
	UNIT_BOOL
};

/* Starts a fact, whose value follows with no key. */
static void start_fact(struct sheet *sheet, const char *key, const char *label)
{
	if (sheet->json && !sheet->facts)
		json_object(&sheet->writer, NULL);
	if (sheet->json)
		json_key(&sheet->writer, key);
	else
		out_printf(&sheet->out, "%s%-23s", sheet->facts ? "\n" : "", label);
	sheet->facts++;
}

static void end_json(struct sheet *sheet)
{
	json_end_object(&sheet->writer);
	json_end_line(&sheet->writer);
}

static void end_facts(struct sheet *sheet)
{
	if (sheet->json)
		end_json(sheet);
	else
		out_char(&sheet->out, '\n');
}

static void text_fact(struct sheet *sheet, const char *key, const char *label, const char *text)
{
	start_fact(sheet, key, label);
	if (sheet->json)
		json_text(&sheet->writer, NULL, text);
	else
		out_text(&sheet->out, *text ? text : "unknown");
}

/* With a label that starts with '?', text leaves the fact out while it is 0. */
static void fact(struct sheet *sheet, const char *key, const char *label, uint64_t value,
		 enum unit unit)
{
	struct out *out = &sheet->out;

	if (*label == '?' && !value && !sheet->json)
		return;
	start_fact(sheet, key, label + (*label == '?'));
	if (unit == UNIT_BOOL && sheet->json)
		json_bool(&sheet->writer, NULL, value);
	else if (unit == UNIT_BOOL)
		out_str(out, value ? "yes" : "no");
	else if (sheet->json)
		json_u64(&sheet->writer, NULL, value);
	else if (unit == UNIT_TIME)
		out_fixed(out, value, 9, 0);
	else if (unit == UNIT_DURATION)
		out_duration(out, value, 0);
	else
		out_str(out, unit == UNIT_BYTES ? BYTESIZE(value) : COUNT(value));
}

static void describe_pairing(struct sheet *sheet, const struct etap_ioc_ipc_info *info)
{
	char parts[PAIRING_PARTS_SIZE];

	fact(sheet, "ipc_channels", "message channels", info->channels, UNIT_COUNT);
	fact(sheet, "ipc_max_channels", "  at most", info->max_channels, UNIT_COUNT);
	fact(sheet, "ipc_memory", "  memory", info->memory, UNIT_BYTES);
	fact(sheet, "ipc_max_memory", "  memory at most", info->max_memory, UNIT_BYTES);
	fact(sheet, "ipc_pairing", "  paired in the kernel", info->pairing, UNIT_COUNT);
	fact(sheet, "ipc_untracked", "  untracked uses", info->untracked, UNIT_COUNT);
	fact(sheet, "ipc_forgotten", "  forgotten sends", info->forgotten, UNIT_COUNT);
	fact(sheet, "ipc_unnamed", "?  unnamed vouchers", info->unnamed, UNIT_COUNT);
	fact(sheet, "ipc_payload", "?  payload kept", info->payload, UNIT_BYTES);
	if (sheet->json || info->tested)
		text_fact(sheet, "ipc_tested", "  tested", pairing_parts(parts, info->tested));
	if (sheet->json || info->unavailable)
		text_fact(sheet, "ipc_unavailable", "  unavailable",
			  pairing_parts(parts, info->unavailable));
}

static int describe_module(struct sheet *sheet)
{
	struct etap_ioc_info info = { .size = sizeof(info) };
	struct etap_ioc_ipc_info pairing;
	struct etap_control *control;
	unsigned int on = 0;
	int error = etap_control_open(&control);

	if (error)
		return producer_explain(error);
	error = etap_control_info(control, &info);
	for (unsigned int row = 0; row < etap_control_event_count(control); row++)
		on += etap_control_event(control, row)->status != 0;
	pairing = pairing_info(control);
	etap_control_close(control);
	errno = -error;
	if (error)
		return cli_error("%s: %m", ETAP_CONTROL_DEVICE);
	info.version[sizeof(info.version) - 1] = '\0';
	text_fact(sheet, "producer", "producer", producer_name(PRODUCER_MODULE));
	text_fact(sheet, "version", "module version", info.version);
	text_fact(sheet, "clock", "clock",
		  info.clock == ETAP_CLOCK_MONOTONIC ? "monotonic" : "counter");
	fact(sheet, "cpus", "CPUs", info.mb_cpus, UNIT_COUNT);
	fact(sheet, "buffer_size", "buffer per CPU", info.mb_size, UNIT_BYTES);
	fact(sheet, "buffer_entries", "  smallest records", info.mb_entries, UNIT_COUNT);
	fact(sheet, "generation", "  generation", info.generation, UNIT_COUNT);
	fact(sheet, "holders", "  readers holding", info.holders, UNIT_COUNT);
	fact(sheet, "interval_width", "?interval width", info.cb_width, UNIT_COUNT);
	fact(sheet, "subsystems", "subsystems", info.st_entries, UNIT_COUNT);
	fact(sheet, "events", "events", info.et_entries, UNIT_COUNT);
	fact(sheet, "events_on", "  on", on, UNIT_COUNT);
	fact(sheet, "refused_definitions", "?  refused", info.refused_definitions, UNIT_COUNT);
	fact(sheet, "hooks", "hooks attached", info.hooks, UNIT_COUNT);
	fact(sheet, "emitted", "records emitted", info.emitted, UNIT_COUNT);
	fact(sheet, "dropped", "  dropped", info.dropped, UNIT_COUNT);
	fact(sheet, "corrupt", "?corrupt batches", info.corrupt, UNIT_COUNT);
	fact(sheet, "threads", "threads tracked", info.threads, UNIT_COUNT);
	fact(sheet, "staging_pages", "staging pages", info.stages, UNIT_COUNT);
	fact(sheet, "refused_staging_pages", "?  refused", info.refused_stages, UNIT_COUNT);
	fact(sheet, "names", "names", info.names, UNIT_COUNT);
	fact(sheet, "lost_names", "?  lost", info.lost_names, UNIT_COUNT);
	describe_pairing(sheet, &pairing);
	end_facts(sheet);
	return 0;
}

/* Each capture has programs and buffers of its own, so the kernel has no state to tell of. */
static int describe_bpf(struct sheet *sheet)
{
	unsigned int available = 0;
	struct trace *trace;
	const int error = trace_open_live(&trace, TRACE_LIVE_SNAPSHOT);

	if (error)
		return producer_explain(error);
	for (unsigned int i = 0; i < trace_event_count(trace); i++)
		available += !trace_event_at(trace, i)->unavailable;
	text_fact(sheet, "producer", "producer", trace_meta(trace)->producer);
	text_fact(sheet, "version", "ETAP version", ETAP_VERSION);
	text_fact(sheet, "clock", "clock", "monotonic");
	fact(sheet, "cpus", "CPUs", sysconf(_SC_NPROCESSORS_CONF), UNIT_COUNT);
	fact(sheet, "buffer_size", "buffer per CPU", FREQUENT_USUAL_BUFFER, UNIT_BYTES);
	fact(sheet, "events", "events", available, UNIT_COUNT);
	fact(sheet, "events_unavailable", "  unavailable", trace_event_count(trace) - available,
	     UNIT_COUNT);
	trace_close(trace);
	end_facts(sheet);
	return 0;
}

static void describe_origin(struct sheet *sheet, const struct trace *trace)
{
	const struct trace_meta *meta = trace_meta(trace);
	time_t wall = trace_wall_time(trace, meta->start) / (int64_t)NS_PER_S;
	char date[64] = "";
	struct tm parts;

	if (localtime_r(&wall, &parts))
		strftime(date, sizeof(date), "%FT%T%z", &parts);
	text_fact(sheet, "command", "recorded by", meta->command);
	text_fact(sheet, "version", "ETAP version", meta->version);
	text_fact(sheet, "producer", "producer", meta->producer);
	text_fact(sheet, "host", "host", meta->host);
	text_fact(sheet, "kernel", "kernel", meta->kernel);
	text_fact(sheet, "machine", "machine", meta->machine);
	text_fact(sheet, "boot_id", "boot id", meta->boot_id);
	fact(sheet, "cpus", "CPUs", meta->cpus, UNIT_COUNT);
	text_fact(sheet, "date", "date", date);
	fact(sheet, "start", "start", meta->start, UNIT_TIME);
	fact(sheet, "covered", "?all CPUs covered from",
	     sheet->json || meta->covered > meta->start ? meta->covered : 0, UNIT_TIME);
	fact(sheet, "end", "end", meta->end, UNIT_TIME);
	fact(sheet, "duration", "duration", meta->end - meta->start, UNIT_DURATION);
	fact(sheet, "partial", "?some processes only", meta->partial, UNIT_BOOL);
}

static void describe_counts(struct sheet *sheet, const struct trace *trace)
{
	const struct trace_counts *counts = trace_counts(trace);
	const struct trace_losses losses = trace_losses(trace);
	uint64_t bytes, total;

	trace_progress(trace, &bytes, &total);
	fact(sheet, "bytes", "size", total ?: bytes, UNIT_BYTES);
	fact(sheet, "records", "records", counts->read, UNIT_COUNT);
	fact(sheet, "lost", "lost", counts->lost, UNIT_COUNT);
	fact(sheet, "late", "?late", counts->late, UNIT_COUNT);
	fact(sheet, "corrupt", "?corrupt batches", counts->corrupt, UNIT_COUNT);
	fact(sheet, "malformed", "?malformed records", counts->malformed, UNIT_COUNT);
	fact(sheet, "lost_names", "?lost names", losses.count[LOSS_NAMES], UNIT_COUNT);
	fact(sheet, "damaged_bytes", "?damaged", counts->damaged_bytes, UNIT_BYTES);
	fact(sheet, "cut", "?cut short", counts->cut, UNIT_BOOL);
	fact(sheet, "cut_at", "?  at byte", counts->cut_at, UNIT_COUNT);
	if (sheet->json)
		json_losses(&sheet->writer, &losses);
	else if (trace_losses_any(&losses))
		text_fact(sheet, NULL, "missing in all", LOSSES(&losses));
}

static void describe_events_json(struct sheet *sheet, const struct trace *trace,
				 const uint64_t *records)
{
	struct json *const json = &sheet->writer;

	json_array(json, "events");
	for (unsigned int i = 0; i < trace_event_count(trace); i++) {
		const struct trace_event *event = trace_event_at(trace, i);

		if (!records[event->id] && !event->on)
			continue;
		json_object(json, NULL);
		json_text(json, "event", event->name);
		json_u64(json, "records", records[event->id]);
		json_bool(json, "unavailable", event->unavailable);
		json_text(json, "reason", event->unavailable ? trace_obstacle_text(event) : NULL);
		json_end_object(json);
	}
	json_end_array(json);
	end_json(sheet);
}

static void describe_events(struct sheet *sheet, const struct trace *trace, const uint64_t *records)
{
	struct out *out = &sheet->out;

	out_str(out, "\n\n        RECORDS  EVENT\n");
	for (unsigned int i = 0; i < trace_event_count(trace); i++) {
		const struct trace_event *event = trace_event_at(trace, i);

		if (!records[event->id] && !(event->on && event->unavailable))
			continue;
		out_printf(out, "%15s  ",
			   records[event->id] ? COUNT(records[event->id]) : "unavailable");
		out_text(out, event->name);
		if (!records[event->id])
			out_printf(out, " (%s)", trace_obstacle_text(event));
		out_char(out, '\n');
	}
}

static int describe_file(struct sheet *sheet, const char *path)
{
	struct source source = { .file = path, .quiet = true };
	const struct trace_record *record;
	uint64_t *records;
	int step;

	if (source_open(&source))
		return source_close(&source);
	records = xcalloc(UINT16_MAX + 1, sizeof(*records));
	while ((step = source_next(&source, &record)) > 0)
		records[record->id]++;
	if (!step) {
		describe_origin(sheet, source.trace);
		describe_counts(sheet, source.trace);
		(sheet->json ? describe_events_json : describe_events)(sheet, source.trace,
								       records);
		out_flush(&sheet->out);
	}
	free(records);
	return source_close(&source);
}

static int info_main(int argc, char **argv)
{
	struct sheet sheet = { .writer.out = &sheet.out };
	int status;

	while (cli_option(argc, argv))
		sheet.json = true;
	if (argc - optind > 1)
		cli_usage("give one recording, not %d", argc - optind);
	out_stdout(&sheet.out);
	if (optind < argc)
		status = describe_file(&sheet, argv[optind]);
	else
		status = producer_is_bpf() ? describe_bpf(&sheet) : describe_module(&sheet);
	return out_close(&sheet.out) ?: status;
}

ETAP_COMMAND(info, CLI_CONTROL, "describe the module or a recording", help, info_main);
