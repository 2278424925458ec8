// SPDX-License-Identifier: MIT
/* Packs a live trace's records straight from the merge, for as long as none needs a closer look. */
#include "trace/live/pack.h"

#include "trace/live/live.h"

/* Whether live_next() would deliver it as it is, and stay in the same run. */
static inline bool is_usual(const struct trace *trace, const struct etap_raw *raw,
			    const struct etap_raw *end)
{
	const struct event_entry *entry = trace->by_id[raw->event];
	const struct etap_raw *next = raw_after(raw);

	return entry && entry->plain && raw->words * 8 >= entry->event.fixed_size && next < end &&
	       next->event != ETAP_RAW_BATCH;
}

/* Packs the oldest run's records that are older than @until, and at least its first. */
static inline __attribute__((always_inline)) bool
pack_run(struct trace *trace, struct encoder *encoder, uint64_t until, bool staged)
{
	struct merge *merge = &trace->live->merge;
	struct run *run = heap_top(&merge->runs)->value;
	const struct etap_raw *raw = run->raw, *const end = run->end;
	const uint32_t owner = run->owner, before = encoder->count;
	uint64_t time = heap_top(&merge->runs)->key, latest = trace->latest;
	bool more;

	while ((more = time >= latest && is_usual(trace, raw, end))) {
		more = !encode(encoder, time, staged ? raw->who % TRACE_MAX_CPUS : owner,
			       staged ? owner : raw->who, raw->event, (const uint64_t *)(raw + 1),
			       raw->words);
		latest = time;
		raw = raw_after(raw);
		time = etap_timeline_time(merge->timeline, &run->segment, run->clock, raw->time);
		if (!more || time >= until)
			break;
	}
	trace->counts.read += encoder->count - before;
	trace->latest = latest;
	run->raw = raw;
	heap_top(&merge->runs)->key = time;
	heap_top_changed(&merge->runs);
	return more;
}

bool live_pack(struct trace *trace, struct encoder *encoder)
{
	const struct live_source *live = trace->live;
	const struct heap *runs = &live->merge.runs;
	bool more = runs->count;

	while (more && heap_top(runs)->key <= live->horizon) {
		const struct run *run = heap_top(runs)->value;
		uint64_t until = heap_second_key(runs);

		if (live->horizon < until)
			until = live->horizon;
		more = run->staged ? pack_run(trace, encoder, until, true) :
				     pack_run(trace, encoder, until, false);
	}
	return encoder->count >= encoder->limit;
}
