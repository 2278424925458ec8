// SPDX-License-Identifier: MIT
/*
 * Reads the running kernel in rounds: drain every producer, then deliver in time order up to the
 * time to which all of them are complete.
 */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>

#include "trace/clock.h"
#include "trace/live/live.h"

/* Producers refill the window once this much of it is free. */
#define REFILL (1UL << 20)
/* A record is stamped a little before its producer can give it. */
#define USUAL_LAG (10 * NS_PER_MS)
/* The wall clock's offset only changes by steps. Less than this is noise in measuring it. */
#define WALL_STEP (100 * (int64_t)NS_PER_US)

void live_note_clock(struct trace *trace, uint64_t now, int64_t wall_offset)
{
	struct live_source *live = trace->live;
	const struct trace_name step = {
		.kind = NAME_WALL_OFFSET,
		.from = now,
		.size = sizeof(wall_offset),
		.data = &wall_offset,
	};

	live->now = now;
	if (llabs(wall_offset - live->wall_offset) < WALL_STEP)
		return;
	live->wall_offset = wall_offset;
	trace_add_name(trace, &step);
}

static int fill_window(struct trace *trace)
{
	struct live_source *live = trace->live;
	bool more = false;

	for (unsigned int i = 0; i < live->nr_producers; i++) {
		const struct trace_producer *producer = &live->producers[i];
		const int left = producer->refill ? producer->refill(producer->context, trace) : 0;

		if (left < 0)
			return left;
		more |= left;
	}
	live->planned = false;
	live->phase = more ? LIVE_COPYING : LIVE_DELIVERING;
	live->horizon = more ? UINT64_MAX : live->round_horizon;
	return 0;
}

static void rest(const struct live_source *live)
{
	uint64_t period = (live->flags & TRACE_LIVE_BATCH ? 250 : 25) * NS_PER_MS;
	uint64_t spent = monotonic_ns() - live->round_started;
	struct pollfd fds[LIVE_MAX_PRODUCERS];

	if (live->stop || spent >= period || (live->flags & TRACE_LIVE_NO_WAIT))
		return;
	for (unsigned int i = 0; i < live->nr_producers; i++)
		fds[i] = (struct pollfd){ live->producers[i].fd, POLLIN, 0 };
	ppoll(fds, live->nr_producers, &(struct timespec){ 0, period - spent }, NULL);
}

static uint64_t find_horizon(const struct live_source *live)
{
	uint64_t horizon = UINT64_MAX;

	if (live->last_round)
		return UINT64_MAX;
	for (unsigned int i = 0; i < live->nr_producers; i++) {
		const struct trace_producer *producer = &live->producers[i];
		uint64_t complete = live->round_started - USUAL_LAG;

		if (producer->complete_to)
			complete = producer->complete_to(producer->context);
		if (complete < horizon)
			horizon = complete;
	}
	return horizon;
}

static int start_round(struct trace *trace)
{
	struct live_source *live = trace->live;
	int error;

	if (live->rounds)
		rest(live);
	live->rounds++;
	live->last_round = live->stop || (live->flags & TRACE_LIVE_SNAPSHOT);
	live->round_started = monotonic_ns();
	for (unsigned int i = 0; i < live->nr_producers; i++) {
		const struct trace_producer *producer = &live->producers[i];

		error = producer->drain(producer->context, trace);
		if (error < 0)
			return error;
	}
	trace_settle_names(trace);
	live->round_horizon = find_horizon(live);
	error = merge_end_pushes(&live->merge);
	return error ?: fill_window(trace);
}

uint64_t trace_ends_at(const struct trace *trace)
{
	return trace->live->last_round ? trace->live->round_started : UINT64_MAX;
}

static void finish(struct trace *trace)
{
	struct live_source *live = trace->live;

	live->phase = LIVE_ENDED;
	trace->meta.end = live->now > trace->latest ? live->now : trace->latest;
	for (unsigned int i = 0; i < live->nr_producers; i++) {
		const struct trace_producer *producer = &live->producers[i];

		if (producer->finish)
			producer->finish(producer->context, trace);
	}
}

/* Returns TRACE_RECORD when there may be records to deliver again. */
static __attribute__((noinline)) int change_phase(struct trace *trace)
{
	struct live_source *live = trace->live;

	switch (live->phase) {
	case LIVE_RESTING:
		return start_round(trace) ?: TRACE_RECORD;
	case LIVE_COPYING:
		return fill_window(trace) ?: TRACE_RECORD;
	case LIVE_DELIVERING:
		if (live->last_round) {
			finish(trace);
			return TRACE_END;
		}
		if (trace->latest < live->horizon)
			trace->latest = live->horizon;
		trace->record.time = trace->latest;
		trace->meta.end = trace->latest;
		live->phase = LIVE_RESTING;
		return TRACE_IDLE;
	default:
		return TRACE_END;
	}
}

int live_next(struct trace *trace)
{
	struct live_source *live = trace->live;
	struct merge *merge = &live->merge;

	for (;;) {
		const struct etap_raw *raw;
		const struct run *run;
		uint32_t cpu, key;
		bool deliver, run_ended;

		if (TRACE_UNLIKELY(!merge->runs.count ||
				   heap_top(&merge->runs)->key > live->horizon)) {
			int step = change_phase(trace);

			if (step != TRACE_RECORD)
				return step;
			continue;
		}
		run = heap_top(&merge->runs)->value;
		raw = run->raw;
		cpu = run_cpu(run, raw);
		key = run_key(run, raw);
		deliver = trace_accept(trace, heap_top(&merge->runs)->key, cpu, key, raw->event,
				       raw + 1, raw->words * 8);
		run_ended = !merge_advance(merge);
		/* With no horizon left, the next turn refills the window. */
		if (run_ended && live->phase == LIVE_COPYING &&
		    merge->bytes + REFILL <= live->window)
			live->horizon = 0;
		if (TRACE_LIKELY(deliver))
			return TRACE_RECORD;
	}
}
