// SPDX-License-Identifier: MIT
/* Exports a recording as a Perfetto trace: says where it is from, and hands records to the parts. */
#include "export/perfetto/perfetto.h"
#include "util/losses.h"

#include <stdlib.h>
#include <sys/param.h>

static void write_clock(struct out *out, unsigned int clock, uint64_t time)
{
	size_t mark = proto_begin(out, CLOCKS_CLOCK);

	proto_uint(out, CLOCK_NUMBER, clock);
	proto_uint(out, CLOCK_TIME, time);
	proto_end(out, mark);
}

/* Perfetto's own clock is BOOTTIME. Calling the two equal keeps the times that etapdump prints. */
static void write_clocks(struct perfetto *perfetto, uint64_t time)
{
	struct out *out = packet_begin(perfetto, 0);
	size_t mark;

	proto_uint(out, PACKET_FLAGS, SEQUENCE_STATE_CLEARED);
	mark = proto_begin(out, PACKET_CLOCKS);
	write_clock(out, BUILTIN_BOOTTIME, time);
	write_clock(out, BUILTIN_MONOTONIC, time);
	write_clock(out, BUILTIN_REALTIME, trace_wall_time(perfetto->trace, time));
	proto_end(out, mark);
	packet_end(perfetto);
}

/* The kernel's release tells a reader what the bits of a thread's state mean. */
static void write_system(struct perfetto *perfetto, const struct trace_meta *meta)
{
	struct out *out = packet_begin(perfetto, 0);
	size_t system = proto_begin(out, PACKET_SYSTEM), name = proto_begin(out, SYSTEM_UTSNAME);

	proto_text(out, UTS_SYSNAME, "Linux");
	proto_text(out, UTS_RELEASE, meta->kernel);
	proto_text(out, UTS_MACHINE, meta->machine);
	proto_end(out, name);
	proto_end(out, system);
	packet_end(perfetto);
}

static void write_origin(struct perfetto *perfetto, uint64_t time)
{
	const struct trace_counts *counts = trace_counts(perfetto->trace);
	const struct trace_losses losses = trace_losses(perfetto->trace);
	const struct trace_meta *meta = trace_meta(perfetto->trace);
	uint64_t track = track_named(perfetto, track_uuid(TRACK_OF_RECORDING, 0), 0, "Recording");

	event_begin(perfetto, TYPE_INSTANT, track, time, "etap", "recording");
	arg_text(perfetto, "host", meta->host);
	arg_text(perfetto, "boot_id", meta->boot_id);
	arg_text(perfetto, "kernel", meta->kernel);
	arg_text(perfetto, "etap_version", meta->version);
	arg_number(perfetto, "wall_time_ns", ARG_INT, trace_wall_time(perfetto->trace, time));
	arg_number(perfetto, "lost_records", ARG_UINT, counts->lost);
	arg_number(perfetto, "damaged_bytes", ARG_UINT, counts->damaged_bytes);
	arg_number(perfetto, "cut_short", ARG_BOOL, counts->cut);
	arg_text(perfetto, "losses", LOSSES(&losses));
	event_end(perfetto);
}

static void *start(struct export_job *job)
{
	struct perfetto *perfetto = xcalloc(1, sizeof(*perfetto));
	const struct trace_meta *meta = trace_meta(job->trace);

	perfetto->job = job;
	perfetto->trace = job->trace;
	perfetto->scope = &job->scope;
	perfetto->samples.profile = &perfetto->profile;
	out_memory(&perfetto->out);
	out_memory(&perfetto->interned);
	out_memory(&perfetto->scratch);
	write_clocks(perfetto, meta->start);
	write_system(perfetto, meta);
	slices_start(perfetto);
	flows_start(perfetto);
	requests_start(perfetto);
	return perfetto;
}

static void add(void *state, const struct trace_record *record)
{
	struct perfetto *perfetto = state;

	perfetto->latest = MAX(perfetto->latest, record->time);
	requests_feed(perfetto, record);
	if (!sched_feed(perfetto, record) && !flows_feed(perfetto, record) &&
	    !waits_feed(perfetto, record) && !samples_feed(perfetto, record))
		slices_feed(perfetto, record);
}

static void finish(void *state)
{
	struct perfetto *perfetto = state;

	sched_finish(perfetto);
	slices_finish(perfetto);
	waits_finish(perfetto);
	messages_finish(&perfetto->messages);
	samples_finish(perfetto);
	requests_finish(perfetto);
	write_origin(perfetto, MAX(trace_meta(perfetto->trace)->start,
				   MIN(perfetto->scope->from, perfetto->latest)));
	packets_flush(perfetto);
	for (size_t table = 0; table < ARRAY_SIZE(perfetto->names); table++)
		intern_free(&perfetto->names[table]);
	map_free(&perfetto->literals);
	map_free(&perfetto->described);
	out_close(&perfetto->out);
	out_close(&perfetto->interned);
	out_close(&perfetto->scratch);
	free(perfetto);
}

const struct export_format export_perfetto = {
	.name = "perfetto",
	.suffixes = ".pftrace.perfetto-trace.perfetto.pb",
	.binary = true,
	.start = start,
	.record = add,
	.finish = finish,
};
