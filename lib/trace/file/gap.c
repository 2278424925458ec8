// SPDX-License-Identifier: MIT
/* Announces the records that a damaged stretch held as lost, so that no analysis reads across it. */
#include "trace/catalog.h"
#include "trace/file/file.h"

/* A file with more damage than this is noise, and its further gaps are announced for one CPU only. */
#define MAX_FULL_GAPS 64

void file_note_gap(struct trace *trace, uint32_t count)
{
	struct file_gap *gap = &trace->file->gap;

	/* Records come after the metadata, and before the end. */
	if (trace->file->closed || (!count && !trace->meta.cpus && !trace->meta.end))
		return;
	gap->pending = true;
	gap->count += count;
	gap->until = 0;
}

static bool announce(struct trace *trace, uint32_t cpu)
{
	struct file_gap *gap = &trace->file->gap;
	const uint64_t until = gap->until ?: trace->meta.end, counted = trace->counts.lost;
	/* Analyses start at covered, and would pass over a gap that began before. */
	const uint64_t from = trace->meta.covered < until ? trace->meta.covered : until;
	/* They also notice a gap by its count, so an unknown one is given as 1. */
	const struct trace_wide_gap lost = { { cpu ? 0 : gap->count ?: 1, until }, 1 };
	bool delivered;

	memcpy(gap->payload, &lost, sizeof(lost));
	delivered = trace_accept(trace, from, cpu, TRACE_NO_KEY, ETAP_EV_LOST, gap->payload,
				 sizeof(lost));
	if (!gap->count)
		trace->counts.lost = counted;
	return delivered;
}

static int go_on(struct trace *trace)
{
	return file_next_gap(trace) ? TRACE_RECORD : file_next_record(trace);
}

void file_start_with_gap(struct trace *trace)
{
	trace->next = go_on;
}

bool file_next_gap(struct trace *trace)
{
	struct file_gap *gap = &trace->file->gap;
	const uint32_t cpus = trace->counts.damaged <= MAX_FULL_GAPS ? trace->meta.cpus ?: 1 : 1;

	if (!trace->by_id[ETAP_EV_LOST])
		trace_define_builtin(trace, ETAP_EV_LOST);
	trace->next = go_on;
	if (gap->cpu < cpus && announce(trace, gap->cpu++))
		return true;
	gap->pending = false;
	gap->count = gap->cpu = 0;
	trace->next = file_next_record;
	return false;
}
