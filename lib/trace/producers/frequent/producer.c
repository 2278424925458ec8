// SPDX-License-Identifier: MIT
/* BPF as a producer in the module's place: of a live trace, and of windows. */
#include <errno.h>
#include <stdlib.h>

#include "trace/clock.h"
#include "trace/pair/skips.h"
#include "trace/producers/choice.h"
#include "trace/producers/frequent/internal.h"
#include "trace/producers/frequent/window.h"
#include "trace/producers/producers.h"

struct frequent_producer {
	struct frequent *frequent;
	struct etap_reader *reader;
	struct block_source blocks; /* a keeper has none */
	struct names kept_names; /* a keeper's */
	struct trace_losses counters; /* as they stood at counted_at */
	uint64_t skipped_positions; /* likewise */
	uint64_t counted_at;
};

/* The kernel counts these, but does not say when: all since the last look is in doubt. */
static int push_losses(struct frequent_producer *producer, struct trace *trace)
{
	struct frequent *frequent = producer->frequent;
	const struct trace_losses before = producer->counters;
	const uint64_t from = producer->counted_at;
	uint64_t *count = producer->counters.count;
	struct hook_skips skips;
	int error = hook_programs_skipped(frequent->programs, &skips);

	count[LOSS_SKIPPED] = skips.of_others;
	count[LOSS_NAMES] = frequent->shared->lost_names + frequent->name_feed.lost;
	producer->counted_at = monotonic_ns();
	error = error ?:
			trace_note_skipped_positions(trace, from, producer->counted_at,
						     skips.of_positions -
							     producer->skipped_positions);
	producer->skipped_positions = skips.of_positions;
	for (int kind = 0; kind < LOSS_KINDS && !error; kind++)
		error = trace_note_loss(trace, kind, from, producer->counted_at,
					count[kind] - before.count[kind]);
	if (error || count[LOSS_NAMES] == before.count[LOSS_NAMES])
		return error;
	/* Threads that are still there get their names after all. */
	frequent->name_feed.lists_again = true;
	return frequent_iterate(frequent, PART_LIST_THREADS);
}

static int keep_up(void *context, struct trace *trace)
{
	struct frequent_producer *producer = context;

	if (frequent_was_switched_off(producer->frequent))
		trace->live->last_round = trace->live->switched_off = true;
	return frequent_take_names(producer->frequent) ?: push_losses(producer, trace);
}

/* Names are taken after the buffers' ends were found, so that no record comes before its name. */
static int drain(void *context, struct trace *trace)
{
	struct frequent_producer *producer = context;
	struct block_source *blocks = &producer->blocks;
	int error = etap_reader_refresh(producer->reader, &blocks->flush);

	live_note_clock(trace, blocks->flush.now.monotonic, blocks->flush.now.wall_offset);
	error = error ?: keep_up(producer, trace);
	return error ?: blocks_borrow_all(blocks);
}

static int refill(void *context, struct trace *trace)
{
	struct frequent_producer *producer = context;

	(void)trace;
	return blocks_copy(&producer->blocks);
}

static uint64_t complete_to(void *context)
{
	const struct frequent_producer *producer = context;

	return blocks_complete_to(&producer->blocks);
}

static void expect(void *context, struct trace *trace, const char *pattern)
{
	const struct frequent_producer *producer = context;

	frequent_expect_events(producer->frequent, trace, pattern);
}

static int enable(void *context, struct trace *trace, const char *pattern)
{
	const struct frequent_producer *producer = context;

	return frequent_enable_events(producer->frequent, trace, pattern);
}

static int update_names(void *context, struct trace *trace)
{
	const struct frequent_producer *producer = context;

	(void)trace;
	return frequent_take_names(producer->frequent);
}

static bool symbol(void *context, uint64_t address, char *text, size_t size)
{
	const struct frequent_producer *producer = context;

	return frequent_symbol(producer->frequent, address, text, size);
}

static void close_producer(void *context)
{
	struct frequent_producer *producer = context;

	blocks_free(&producer->blocks);
	etap_reader_close(producer->reader);
	frequent_close(producer->frequent);
	names_free(&producer->kept_names);
	free(producer);
}

/* On success the trace owns the producer. @calls has the functions in which the two kinds differ. */
static int add(struct trace *trace, uint64_t buffer_size, struct trace_producer calls,
	       struct frequent_producer **result)
{
	struct frequent_producer *producer = calloc(1, sizeof(*producer));
	struct frequent *frequent;
	int error;

	if (!producer)
		return -ENOMEM;
	producer->counted_at = monotonic_ns();
	error = frequent_open(&producer->frequent, buffer_size,
			      calls.refill ? &trace->names : &producer->kept_names);
	frequent = producer->frequent;
	error = error ?:
			lanes_open_reader(&frequent->lanes, trace->live->flags & TRACE_LIVE_PIN,
					  &producer->reader);
	error = error ?: frequent_define_events(trace, frequent->programs);
	if (!error) {
		calls.context = producer;
		calls.fd = frequent->wakeups;
		calls.expect = expect;
		calls.enable = enable;
		calls.close = close_producer;
		error = trace_add_producer(trace, &calls);
	}
	if (error) {
		close_producer(producer);
		return error;
	}
	trace->live->frequent = frequent;
	*result = producer;
	return 0;
}

/* The programs are each trace's own, so there is no past to take a snapshot of: only the events. */
static int describe(struct trace *trace)
{
	struct hook_programs *programs = hook_programs_open(EMBEDDED_FREQUENT);
	int error = programs ? frequent_define_events(trace, programs) : -ENOSYS;

	hook_programs_free(programs);
	return error ?: frequent_define_calls(trace, NULL);
}

int frequent_producer_add(struct trace *trace, uint64_t buffer_size)
{
	const struct trace_producer calls = { .drain = drain,
					      .refill = refill,
					      .complete_to = complete_to,
					      .update_names = update_names,
					      .symbol = symbol };
	struct live_source *live = trace->live;
	struct frequent_producer *producer;
	int error;

	if (live->flags & TRACE_LIVE_SNAPSHOT)
		return live->flags & TRACE_LIVE_OLDEST ? -ENODATA : describe(trace);
	live->flags &= ~TRACE_LIVE_OLDEST;
	error = add(trace, buffer_size, calls, &producer);
	if (error)
		return error;
	producer->frequent->shared->wakes_reader = true;
	trace->resolve = live_resolve;
	trace->meta.start = trace->meta.end = trace->meta.covered = monotonic_ns();
	producer->counted_at = trace->meta.start;
	live_note_clock(trace, trace->meta.start, wall_ns() - (int64_t)monotonic_ns());
	blocks_init(&producer->blocks, trace, producer->reader, LANES);
	error = frequent_define_calls(trace, producer->frequent->shared);
	return error ?: blocks_survey(&producer->blocks);
}

int frequent_keeper_add(struct trace *trace, uint64_t buffer_size,
			struct frequent_producer **keeper)
{
	return add(trace, buffer_size, (struct trace_producer){ .drain = keep_up }, keeper);
}

struct etap_reader *frequent_keeper_reader(const struct frequent_producer *keeper)
{
	return keeper->reader;
}

int frequent_keeper_update_names(struct frequent_producer *keeper, uint64_t oldest)
{
	keeper->kept_names.unsettled = NULL;
	if (oldest)
		names_expire(&keeper->kept_names, oldest);
	return frequent_take_names(keeper->frequent);
}

static int drain_nothing(void *context, struct trace *trace)
{
	(void)context;
	(void)trace;
	return 0;
}

int frequent_window_add(struct trace *window, struct frequent_producer *keeper,
			struct block_source *blocks)
{
	blocks_init(blocks, window, keeper->reader, LANES);
	trace_meta_set(&window->meta, "producer", producer_name(PRODUCER_BPF));
	return trace_add_producer(window, &(struct trace_producer){ .context = keeper,
								    .fd = -1,
								    .drain = drain_nothing,
								    .symbol = symbol });
}

int frequent_window_seal(const struct frequent_producer *keeper, const struct block_source *blocks)
{
	struct trace *window = blocks->trace;
	struct map channels = { 0 };
	const int error = blocks_find_channels(blocks, &channels);

	window->resolve = live_resolve;
	window->live->last_round = true;
	live_note_clock(window, window->meta.start, blocks->flush.now.wall_offset);
	window->live->now = blocks->flush.now.monotonic;
	for (const struct name_entry *entry = keeper->kept_names.first; entry; entry = entry->next)
		if (blocks_window_needs(blocks, &channels, &entry->name))
			trace_add_name(window, &entry->name);
	map_for_each(slot, &channels)
		window->counts.lost_names += !slot->value;
	map_free(&channels);
	return error;
}
