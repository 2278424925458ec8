// SPDX-License-Identifier: MIT
/* Plans portions, and merges each by a heap of its own. */
#include "trace/live/portion.h"

#include <stdlib.h>

#include "trace/limit.h"
#include "trace/live/pack.h"

/* About one frame. With many CPUs more, as a block that two portions share is scanned by both. */
#define PORTION_BYTES (LIMIT(64) * (size_t)CHUNK_SIZE)
#define PORTION_BYTES_PER_CPU CHUNK_SIZE

static size_t bytes_of(const struct run *run)
{
	return (const char *)run->end - (const char *)run->raw;
}

/* Without filters, what becomes of a record depends on its event alone. */
static bool can_be_portioned(const struct trace *trace)
{
	return trace->leaves_positions && !trace->filter.by_task && !trace->filter.from &&
	       trace->filter.to == UINT64_MAX;
}

static int by_key(const void *left, const void *right)
{
	const struct heap_item *a = left, *b = right;

	return heap_precedes(b, a) - heap_precedes(a, b);
}

size_t portions_plan(struct trace *trace, uint64_t *cuts, size_t most)
{
	struct live_source *live = trace->live;
	const size_t least = PORTION_BYTES + PORTION_BYTES_PER_CPU * (size_t)trace->meta.cpus;
	struct heap_item *runs;
	size_t count = 0, bytes = 0, portions, done = 0, made = 0;
	uint64_t until = live->horizon < UINT64_MAX ? live->horizon + 1 : UINT64_MAX;

	if (live->merge.bytes < 2 * least || live->planned || !can_be_portioned(trace))
		return 0;
	live->planned = true;
	/* A sorted array is still a heap. */
	runs = heap_top(&live->merge.runs);
	qsort(runs, live->merge.runs.count, sizeof(*runs), by_key);
	for (; count < live->merge.runs.count && runs[count].key < until; count++) {
		/* The newest blocks may lie beyond some that wait to be copied. */
		if (live->phase == LIVE_COPYING && bytes > live->merge.bytes / 4 * 3) {
			until = runs[count].key;
			break;
		}
		bytes += bytes_of(runs[count].value);
	}
	portions = bytes / least < most ? bytes / least : most;
	if (portions < 2 || until <= trace->latest)
		return 0;
	cuts[0] = trace->latest;
	for (size_t i = 0; i < count && made + 1 < portions; done += bytes_of(runs[i++].value)) {
		if (done >= bytes / portions * (made + 1) && runs[i].key > cuts[made] &&
		    runs[i].key < until)
			cuts[++made] = runs[i].key;
	}
	cuts[++made] = until;
	return made;
}

static uint64_t time_of(const struct merge *merge, struct run *run, const struct etap_raw *raw)
{
	return etap_timeline_time(merge->timeline, &run->segment, run->clock, raw->time);
}

/*
 * Where the run's records before @time end: after the last of them, and before any batch that
 * follows it. Neighbours agree on this place, so each record is in one portion.
 */
static const struct etap_raw *cut(const struct merge *merge, struct run *run, uint64_t time)
{
	const struct etap_raw *end = run->raw;

	if (run->ends_by < time)
		return run->end;
	for (const struct etap_raw *raw = run->raw; raw < run->end; raw = raw_after(raw)) {
		if (raw->event == ETAP_RAW_BATCH)
			continue;
		if (time_of(merge, run, raw) >= time)
			break;
		end = raw_after(raw);
	}
	return end;
}

/* The run's first record from @time on, or its end. */
static const struct etap_raw *first_from(const struct merge *merge, struct run *run, uint64_t time)
{
	const struct etap_raw *raw = cut(merge, run, time);

	while (raw < run->end && raw->event == ETAP_RAW_BATCH)
		raw = raw_after(raw);
	return raw;
}

void portion_start(struct portion *portion, const struct trace *trace)
{
	const struct merge *merge = &trace->live->merge;
	size_t count = 0;

	portion->counts = (struct trace_counts){ 0 };
	portion->nr_sightings = 0;
	portion->failed = !ARRAY_RESERVE(portion->runs, portion->runs_capacity, merge->runs.count);
	for (size_t i = 0; i < merge->runs.count && !portion->failed; i++) {
		struct heap_item item = heap_top(&merge->runs)[i];
		const struct etap_raw *first, *end;
		struct run *run = &portion->runs[count];

		*run = *(const struct run *)item.value;
		first = portion->is_first ? run->raw : first_from(merge, run, portion->from);
		end = cut(merge, run, portion->until);
		if (first >= end)
			continue;
		run->raw = first;
		run->end = end;
		item.key = time_of(merge, run, first);
		item.value = run;
		portion->failed = !heap_push(&portion->heap, item);
		count++;
	}
}

/* Does what trace_filter_record() would. Returns whether the record goes into the file. */
static bool screen(struct portion *portion, const struct event_entry *entry,
		   struct sighting *record, uint64_t latest)
{
	const uint16_t id = record->raw->event;

	if (!entry || record->raw->words * 8 < entry->event.fixed_size) {
		portion->counts.malformed++;
		return false;
	}
	if (record->time < latest && (id == ETAP_EV_LOST || id == TRACE_EV_MISSED))
		record->time = latest;
	if (entry->hidden) {
		portion->counts.filtered++;
		return false;
	}
	portion->counts.late += record->time < latest;
	if (entry->plain)
		portion->counts.read++;
	else if (ARRAY_RESERVE(portion->sightings, portion->sightings_capacity,
			       portion->nr_sightings + 1))
		portion->sightings[portion->nr_sightings++] = *record;
	else
		portion->failed = true;
	return true;
}

static void pack_one(struct portion *portion, const struct trace *trace, struct encoder *encoder)
{
	struct heap_item *top = heap_top(&portion->heap);
	struct run *run = top->value;
	const struct etap_raw *raw = run->raw;
	struct sighting record = { raw, top->key, run_cpu(run, raw), run_key(run, raw) };

	if (screen(portion, trace->by_id[raw->event], &record, encoder->time))
		encode(encoder, record.time, record.cpu, record.key, raw->event,
		       (const uint64_t *)(raw + 1), raw->words);
	if (raw_after(raw) >= run->end) {
		heap_pop(&portion->heap);
		return;
	}
	do
		run->raw = raw_after(run->raw);
	while (run->raw->event == ETAP_RAW_BATCH);
	top->key = time_of(&trace->live->merge, run, run->raw);
	heap_top_changed(&portion->heap);
}

bool portion_pack(struct portion *portion, const struct trace *trace, struct encoder *encoder)
{
	while (portion->heap.count && !encoder_is_full(encoder)) {
		const uint32_t before = encoder->count;

		if (pack_run(trace, encoder, &portion->heap, UINT64_MAX))
			portion->counts.read += encoder->count - before;
		else
			pack_one(portion, trace, encoder);
	}
	return portion->heap.count;
}

void portion_settle(struct portion *portion, struct trace *trace, uint64_t newest)
{
	for (size_t i = 0; i < portion->nr_sightings; i++) {
		const struct sighting *record = &portion->sightings[i];

		trace->latest = record->time;
		trace_accept(trace, record->time, record->cpu, record->key, record->raw->event,
			     record->raw + 1, record->raw->words * 8);
	}
	trace->latest = newest;
	trace->counts.read += portion->counts.read;
	trace->counts.filtered += portion->counts.filtered;
	trace->counts.late += portion->counts.late;
	trace->counts.malformed += portion->counts.malformed;
}

void portions_drop(struct trace *trace, uint64_t until)
{
	struct live_source *live = trace->live;
	struct merge *merge = &live->merge;

	for (size_t i = 0; i < merge->runs.count; i++) {
		struct heap_item *item = &heap_top(&merge->runs)[i];
		struct run *run = item->value;

		run->raw = first_from(merge, run, until);
		/* Those that have ended rise to the top. */
		item->key = run->raw < run->end ? time_of(merge, run, run->raw) : 0;
	}
	heap_rebuild(&merge->runs);
	while (merge->runs.count && !bytes_of(heap_top(&merge->runs)->value))
		merge_drop_top(merge);
	/* With no horizon left, the next turn refills the window. */
	if (live->phase == LIVE_COPYING)
		live->horizon = 0;
}

void portion_free(struct portion *portion)
{
	heap_free(&portion->heap);
	free(portion->runs);
	free(portion->sightings);
}
