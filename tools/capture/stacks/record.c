// SPDX-License-Identifier: MIT
/* Feeds stacks into a recording as they come. */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>

#include "capture/source/source.h"
#include "capture/stacks/internal.h"
#include "trace/loss.h"
#include "trace/producer.h"
#include "util/cli.h"

/* Names are read between two rounds of the trace, which must not wait long for them. */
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
	uint64_t started, looked_at;
};

static int add_waiting(struct record_feed *feed, struct stretch stretch, bool at_end)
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
	const int error = waiting_add(feed->stacks, &feed->writer, &choice, stretch, &left_out);

	feed->looked_at = monotonic_ns();
	if (error || !at_end)
		return error;
	return trace_note_loss(feed->writer.trace, LOSS_STACKS, now, now, left_out);
}

static int drain(void *context, struct trace *trace)
{
	struct record_feed *feed = context;
	const struct trace_meta *meta = trace_meta(trace);
	const struct stretch stretch = { MAX(meta->end + 1, meta->covered), UINT64_MAX };
	const bool at_end = trace_is_in_last_round(trace);
	int error = 0;

	/* In this order, a thread that resumes meanwhile is in one list or the other. */
	if (at_end || monotonic_ns() - feed->looked_at >= HUNG_WAIT)
		error = add_waiting(feed, stretch, at_end);
	stacks_upkeep(feed->stacks);
	for (const struct kept *kept = feed->stacks->oldest; kept && !error; kept = kept->next)
		error = stack_writer_add(&feed->writer, kept, stretch);
	if (!error)
		error = trace_note_loss(trace, LOSS_STACKS, stretch.from, monotonic_ns(),
					feed->stacks->evicted);
	stacks_forget_all(feed->stacks);
	frame_names_trim(&feed->writer.frames, feed->cache);
	return error;
}

static void close_feed(void *context)
{
	struct record_feed *feed = context;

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
	       trace_control(source->trace);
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
	feed->started = feed->looked_at = monotonic_ns();
	return trace_add_producer(trace, &(struct trace_producer){ .context = feed,
								   .fd = taps_fd(feed->stacks->taps),
								   .drain = drain,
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
