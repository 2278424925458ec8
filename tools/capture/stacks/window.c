// SPDX-License-Identifier: MIT
/* Adds the stacks of a stretch of the past to a snapshot. */
#include <errno.h>
#include <stdlib.h>
#include <sys/param.h>
#include <unistd.h>

#include "capture/stacks/internal.h"
#include "trace/loss.h"
#include "trace/producer.h"

struct window_feed {
	struct stacks *stacks;
	struct stack_writer writer;
	struct stacks_window window;
	uint32_t ids[];
};

/* A snapshot has one round. Only in it does the trace know its threads, and how far back it reaches. */
static int drain(void *context, struct trace *trace)
{
	struct window_feed *feed = context;
	struct stacks *stacks = feed->stacks;
	const struct waiting_choice choice = { .window = feed->window, .with_earlier = true };
	const struct stretch stretch = { MAX(feed->window.from, trace_meta(trace)->covered),
					 MIN(feed->window.to, monotonic_ns()) };
	uint64_t left_out = 0;
	struct kept *waiting;
	int error = 0;

	if (stretch.from > stretch.to)
		return 0;
	/* In this order, a thread that resumes meanwhile is in one list or the other. */
	waiting = waiting_read(stacks, &choice, &left_out);
	if (stacks->owner == getpid())
		stacks_upkeep(stacks);
	for (const struct kept *kept = stacks->oldest; kept && !error; kept = kept->next)
		error = stack_writer_add(&feed->writer, kept, stretch);
	for (; waiting; waiting = kept_free(waiting))
		error = error ?: stack_writer_add(&feed->writer, waiting, stretch);
	if (stacks->evicted_to >= stretch.from)
		left_out += stacks->evicted;
	return error ?: trace_note_loss(trace, LOSS_STACKS, stretch.from, stretch.to, left_out);
}

static void close_feed(void *context)
{
	struct window_feed *feed = context;

	stack_writer_free(&feed->writer);
	free(feed);
}

int stacks_add_to(struct stacks *stacks, struct trace *trace, const struct stacks_window *window)
{
	struct window_feed *feed;
	int error;

	if (window->from > window->to)
		return -EINVAL;
	feed = xcalloc(1, sizeof(*feed) + window->nr_ids * sizeof(*window->ids));
	feed->stacks = stacks;
	feed->window = *window;
	feed->window.ids = feed->ids;
	for (size_t i = 0; i < window->nr_ids; i++)
		feed->ids[i] = window->ids[i];
	error = stack_writer_start(&feed->writer, trace, stacks->options.min_wait);
	if (!error)
		error = trace_add_producer(trace, &(struct trace_producer){ .context = feed,
									    .fd = -1,
									    .drain = drain,
									    .close = close_feed });
	if (error)
		close_feed(feed);
	return error;
}
