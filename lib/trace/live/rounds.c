// SPDX-License-Identifier: MIT
/*
 * Reads the running kernel in rounds: flush, fetch names, copy blocks oldest first into a bounded
 * window, and deliver in time order up to the flush's watermark.
 */
#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <time.h>

#include "trace/live/live.h"

#define MS 1000000ULL
#define WINDOW (32UL << 20)
#define WINDOW_PER_CPU (4UL * CHUNK_SIZE)
#define REFILL (1UL << 20)
/* A feed's record is stamped a little before its feed can give it. */
#define FEED_LAG (10 * MS)

uint64_t live_clock(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec * 1000 * MS + now.tv_nsec;
}

static size_t window(const struct live_source *live)
{
	return live->nr_cpus * WINDOW_PER_CPU > WINDOW ? live->nr_cpus * WINDOW_PER_CPU : WINDOW;
}

static void borrow(struct live_source *live, unsigned int index)
{
	struct live_cpu *cpu = &live->cpus[index];

	cpu->loan.size = sizeof(cpu->loan);
	cpu->lent = etap_reader_borrow(live->reader, index, &cpu->loan) > 0;
	if (!cpu->lent && cpu->reached < live->flush.settled)
		cpu->reached = live->flush.settled;
}

static int borrow_all(struct trace *trace)
{
	struct live_source *live = trace->live;
	unsigned int count = etap_reader_cpus(live->reader);

	if (count > live->nr_cpus) {
		struct live_cpu *cpus = reallocarray(live->cpus, count, sizeof(*cpus));

		if (!cpus)
			return -ENOMEM;
		memset(cpus + live->nr_cpus, 0, (count - live->nr_cpus) * sizeof(*cpus));
		live->cpus = cpus;
		live->nr_cpus = count;
		trace->meta.cpus = count;
	}
	for (unsigned int i = 0; i < count; i++)
		borrow(live, i);
	return 0;
}

int live_survey(struct trace *trace)
{
	struct live_source *live = trace->live;
	struct trace_meta *meta = &trace->meta;
	int error = borrow_all(trace);

	if (live->flags & TRACE_LIVE_OLDEST) {
		meta->covered = 0;
		for (unsigned int i = 0; i < live->nr_cpus; i++) {
			const struct etap_loan *loan = &live->cpus[i].loan;

			if (live->cpus[i].lent && loan->opened < meta->start)
				meta->start = loan->opened;
			if (live->cpus[i].lent && loan->lost && loan->opened > meta->covered)
				meta->covered = loan->opened;
		}
		meta->covered = meta->covered ?: meta->start;
	}
	for (unsigned int i = 0; i < live->nr_cpus; i++)
		live->cpus[i].reached = meta->start;
	return error;
}

static int copy_loan(struct trace *trace, struct live_cpu *cpu)
{
	struct live_source *live = trace->live;
	const struct etap_loan *loan = &cpu->loan;
	const struct etap_loan_state *state = etap_loan_state(loan);
	size_t size = state->end - state->at;
	struct chunk *chunk = merge_get_chunk(&live->merge, size);
	int error = 0;

	if (!chunk)
		return -ENOMEM;
	if (size)
		memcpy(chunk->data, (const char *)state->block + state->at, size);
	if (!etap_reader_return(live->reader, loan)) {
		if (loan->lost) {
			uint64_t from = cpu->reached < loan->opened ? cpu->reached : loan->opened;

			/* The oldest blocks may go between the survey and the first round. */
			if (!trace->latest && cpu->reached == trace->meta.start &&
			    (live->flags & TRACE_LIVE_OLDEST) && loan->opened > trace->meta.covered)
				trace->meta.covered = loan->opened;
			error = trace_push_lost(trace, from, loan->opened, loan->cpu, loan->lost) ?:
					merge_end_pushes(&live->merge);
		}
		if (cpu->reached < loan->opened)
			cpu->reached = loan->opened;
		error = error ?:
				merge_add_block(&live->merge, chunk, size, loan->cpu, state->clock,
						&cpu->reached);
	}
	merge_put_chunk(&live->merge, chunk);
	borrow(live, loan->cpu);
	return error;
}

/* The CPU that is furthest behind. */
static struct live_cpu *oldest_loan(const struct live_source *live)
{
	struct live_cpu *oldest = NULL;

	for (struct live_cpu *cpu = live->cpus; cpu < live->cpus + live->nr_cpus; cpu++) {
		if (cpu->lent && (!oldest || cpu->reached < oldest->reached))
			oldest = cpu;
	}
	return oldest;
}

static int fill_window(struct trace *trace)
{
	struct live_source *live = trace->live;
	struct live_cpu *cpu;
	int error = 0;

	while (!error && (cpu = oldest_loan(live))) {
		/* The window is full: deliver the oldest records to make room. */
		if (live->merge.bytes >= window(live) && live->merge.runs.count)
			break;
		error = copy_loan(trace, cpu);
	}
	live->phase = cpu ? LIVE_COPYING : LIVE_DELIVERING;
	live->horizon = cpu ? UINT64_MAX : live->round_horizon;
	return error ?: live->reader ? etap_reader_release(live->reader) : 0;
}

static void rest(const struct live_source *live)
{
	uint64_t period = live->flags & TRACE_LIVE_BATCH ? 250 * MS : 25 * MS;
	uint64_t spent = live_clock(CLOCK_MONOTONIC) - live->round_started;
	struct pollfd fds[LIVE_MAX_FEEDS + 1];
	unsigned int count = 0;

	if (live->stop || spent >= period)
		return;
	if (live->control)
		fds[count++] = (struct pollfd){ etap_control_fd(live->control), POLLIN, 0 };
	for (unsigned int i = 0; i < live->nr_feeds; i++)
		fds[count++] = (struct pollfd){ live->feeds[i].fd, POLLIN, 0 };
	ppoll(fds, count, &(struct timespec){ 0, period - spent }, NULL);
}

static int read_kernel(struct trace *trace)
{
	struct live_source *live = trace->live;
	int error = 0;

	/* A snapshot ends at the refresh that opened it. */
	if (!(live->flags & TRACE_LIVE_SNAPSHOT))
		error = etap_reader_refresh(live->reader, &live->flush);
	merge_retime(&live->merge);
	return error ?: live_read_events(trace) ?: live_read_names(trace) ?: borrow_all(trace);
}

static uint64_t find_horizon(const struct live_source *live)
{
	uint64_t lag = live->flags & TRACE_LIVE_BATCH ? 1000 * MS : 40 * MS;
	uint64_t settled = live->flush.settled, horizon = live->flush.watermark;

	if (live->last_round)
		return UINT64_MAX;
	if (horizon + lag < settled)
		horizon = settled - lag;
	if (live->nr_feeds && horizon + FEED_LAG > settled)
		horizon = settled - FEED_LAG;
	return horizon;
}

static int start_round(struct trace *trace)
{
	struct live_source *live = trace->live;
	int error = 0;

	if (live->rounds++)
		rest(live);
	live->last_round = live->stop || (live->flags & TRACE_LIVE_SNAPSHOT);
	live->round_started = live_clock(CLOCK_MONOTONIC);
	if (live->reader) {
		error = read_kernel(trace);
	} else {
		live->flush.now.wall_offset = live_clock(CLOCK_REALTIME) - live->round_started;
		live->flush.now.monotonic = live->round_started;
		live->flush.settled = live->round_started;
		live->flush.watermark = live->round_started;
	}
	live_note_wall(trace, &live->flush.now);
	for (unsigned int i = 0; i < live->nr_feeds && error >= 0; i++)
		error = live->feeds[i].drain(live->feeds[i].context, trace);
	if (error < 0)
		return error;
	trace_settle_names(trace);
	live->round_horizon = find_horizon(live);
	return merge_end_pushes(&live->merge) ?: fill_window(trace);
}

static void finish(struct trace *trace)
{
	struct live_source *live = trace->live;
	struct etap_ioc_info info = { .size = sizeof(info) };
	uint64_t now = live->flush.now.monotonic;

	live->phase = LIVE_ENDED;
	trace->meta.end = now > trace->latest ? now : trace->latest;
	if (live->control && !etap_control_info(live->control, &info))
		trace->counts.lost_names += info.lost_names - live->lost_names;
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
		bool deliver;

		if (TRACE_UNLIKELY(!merge->runs.count ||
				   heap_top(&merge->runs)->key > live->horizon)) {
			int step = change_phase(trace);

			if (step != TRACE_RECORD)
				return step;
			continue;
		}
		run = heap_top(&merge->runs)->value;
		raw = run->raw;
		cpu = run->staged ? raw->who % TRACE_MAX_CPUS : run->owner;
		key = run->staged ? run->owner : raw->who;
		deliver = trace_accept(trace, heap_top(&merge->runs)->key, cpu, key, raw->event,
				       raw + 1, raw->words * 8);
		if (!merge_advance(merge) && live->phase == LIVE_COPYING &&
		    merge->bytes + REFILL <= window(live))
			live->horizon = 0;
		if (TRACE_LIKELY(deliver))
			return TRACE_RECORD;
	}
}
