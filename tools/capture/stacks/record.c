// SPDX-License-Identifier: MIT
/*
 * Feeds stacks into a recording as they come. To read a program's symbols can take longer than the
 * kernel's buffers last. So a thread does that, while the recorder goes on emptying them and only
 * holds its records back. Until that thread has ended, the handle and the cache are its alone.
 */
#include <errno.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/param.h>

#include "capture/source/source.h"
#include "capture/stacks/internal.h"
#include "trace/loss.h"
#include "trace/producer.h"
#include "util/cli.h"

/* A copy is stamped a little before it is in the ring. */
#define LAG (10 * NS_PER_MS)
/* While more was read, the records that are held back would outgrow their room. */
#define MAX_DWARF (32 << 20)
/*
 * A request may be given up while the wait that held it up goes on. So a thread that has waited this
 * long is read without waiting for it to resume; as often, and no more than so many at a time.
 */
#define HUNG_WAIT (500 * NS_PER_MS)
#define HUNG_AT_ONCE 32
/* A briefer recording is of something that ran, and not of what had been hanging before it. */
#define LONG_RECORDING (2 * NS_PER_S)

struct record_feed {
	struct sym_cache *cache;
	struct stacks *stacks;
	struct stack_writer writer;
	const struct source *source;
	struct map written;
	uint64_t started, looked_at, upkept_at;
	uint64_t complete_to, lost;
	pthread_t reader;
	bool is_reading;
};

static void take_waiting(struct record_feed *feed, bool at_end)
{
	const uint64_t now = monotonic_ns();
	const struct waiting_choice choice = {
		.window = { .from = feed->started,
			    .to = now,
			    .ids = feed->source->pids,
			    .nr_ids = feed->source->nr_pids,
			    .most_waiting = at_end ? 0 : HUNG_AT_ONCE },
		.min_wait = at_end ? 0 : HUNG_WAIT,
		.with_earlier = at_end && now - feed->started >= LONG_RECORDING,
		.written = &feed->written,
	};
	uint64_t left_out = 0;

	stacks_append(feed->stacks, waiting_read(feed->stacks, &choice, &left_out));
	feed->looked_at = monotonic_ns();
	/* Until the end, those that were left out get their turn later. */
	if (at_end)
		feed->lost += left_out;
}

static void *read_symbols(void *context)
{
	struct record_feed *feed = context;

	for (const struct kept *kept = feed->stacks->oldest; kept; kept = kept->next)
		stack_writer_prepare(&feed->writer, kept);
	return NULL;
}

/* Signals are for the thread that waits for records. */
static int start_reader(struct record_feed *feed)
{
	pthread_attr_t attributes;
	sigset_t all;
	int error;

	sigfillset(&all);
	pthread_attr_init(&attributes);
	error = pthread_attr_setsigmask_np(&attributes, &all);
	error = error ?: pthread_create(&feed->reader, &attributes, read_symbols, feed);
	pthread_attr_destroy(&attributes);
	feed->is_reading = !error;
	return -error;
}

/* Returns whether it has ended. */
static bool end_reader(struct record_feed *feed, bool waits)
{
	if (feed->is_reading && !(waits ? pthread_join : pthread_tryjoin_np)(feed->reader, NULL))
		feed->is_reading = false;
	return !feed->is_reading;
}

static int write_kept(struct record_feed *feed, struct stretch stretch)
{
	struct stacks *stacks = feed->stacks;

	for (; stacks->oldest; stacks_drop_oldest(stacks)) {
		const struct kept *kept = stacks->oldest;
		const int error = stack_writer_add(&feed->writer, kept, stretch);

		if (error)
			return error;
		/* The recorder could not hold its records back for so long. */
		if (kept->time < stretch.from && kept->time > feed->started)
			feed->lost += kept->dropped ?: 1;
	}
	feed->complete_to = feed->upkept_at - LAG;
	return 0;
}

static int drain(void *context, struct trace *trace)
{
	struct record_feed *feed = context;
	const struct trace_meta *meta = trace_meta(trace);
	const struct stretch stretch = { MAX(meta->end + 1, meta->covered), trace_ends_at(trace) };
	const bool at_end = stretch.to != UINT64_MAX;
	int error;

	taps_take_wakeup(feed->stacks->taps);
	if (stretch.from > stretch.to || !end_reader(feed, at_end))
		return 0;
	feed->writer.defers = false;
	error = write_kept(feed, stretch);
	feed->writer.defers = !at_end;
	/* In this order, a thread that resumes meanwhile is in one list or the other. */
	feed->upkept_at = monotonic_ns();
	if (at_end || feed->upkept_at - feed->looked_at >= HUNG_WAIT)
		take_waiting(feed, at_end);
	stacks_upkeep(feed->stacks);
	feed->lost += feed->stacks->evicted;
	feed->stacks->evicted = 0;
	error = error ?: write_kept(feed, stretch);
	if (error == -EAGAIN)
		return start_reader(feed);
	frame_names_trim(&feed->writer.frames, feed->cache);
	error = error ?:
			trace_note_loss(trace, LOSS_STACKS, stretch.from, feed->upkept_at,
					feed->lost);
	feed->lost = 0;
	return error;
}

static uint64_t complete_to(void *context)
{
	return ((const struct record_feed *)context)->complete_to;
}

static void close_feed(void *context)
{
	struct record_feed *feed = context;

	end_reader(feed, true);
	if (feed->writer.trace)
		stack_writer_free(&feed->writer);
	stacks_close(feed->stacks);
	sym_cache_free(feed->cache);
	map_free(&feed->written);
	free(feed);
}

static bool wants_stacks(const struct source *source)
{
	bool has_defaults = !source->nr_patterns;

	for (unsigned int i = 0; i < source->nr_patterns; i++)
		has_defaults |= source_is_default(source->patterns[i]);
	return has_defaults && !source->no_stacks && !(source->live & TRACE_LIVE_SNAPSHOT) &&
	       trace_sees_threads(source->trace);
}

static int start(struct record_feed *feed, struct trace *trace)
{
	const struct stacks_options options = {
		.cache = feed->cache,
		.keep = INT64_MAX,
		.sample_runs = !trace_event_named(trace, SAMPLE_EVENT),
	};
	int error = stacks_open(&feed->stacks, &options);

	error = error ?: stack_writer_start(&feed->writer, trace, STACKS_USUAL_WAIT);
	if (error)
		return error;
	feed->started = feed->looked_at = feed->upkept_at = monotonic_ns();
	return trace_add_producer(trace,
				  &(struct trace_producer){ .context = feed,
							    .fd = taps_fd(feed->stacks->taps),
							    .drain = drain,
							    .complete_to = complete_to,
							    .close = close_feed });
}

int stacks_record(struct source *source)
{
	struct record_feed *feed;
	int error;

	if (!wants_stacks(source))
		return 0;
	feed = xcalloc(1, sizeof(*feed));
	feed->source = source;
	feed->cache = sym_cache_new();
	if (!feed->cache)
		out_of_memory();
	sym_cache_limit_dwarf(feed->cache, MAX_DWARF);
	error = start(feed, source->trace);
	if (error)
		close_feed(feed);
	/* The lack of root or of BTF has been told already, for the rare events. */
	if (error && error != -EPERM && error != -EOPNOTSUPP)
		cli_warn("going without stacks, as the kernel refused what takes them: %s; "
			 "ETAP_BPF_LOG=1 says more",
			 strerror(-error));
	return 0;
}
