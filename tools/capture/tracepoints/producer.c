// SPDX-License-Identifier: MIT
/* Attaches to the tracepoints that were asked for, and gives their hits to a trace in time order. */
#include <errno.h>
#include <stdlib.h>
#include <tracefs.h>

#include "capture/source/source.h"
#include "capture/tracepoints/internal.h"
#include "capture/tracepoints/tracepoints.h"
#include "trace/clock.h"
#include "trace/producer.h"
#include "util/cli.h"
#include "util/descriptors.h"
#include "util/xtable.h"

/* A hit, or with a size of 0 an edge of a loss, while it waits for those of the other CPUs. */
struct queued {
	uint64_t time, order;
	uint32_t cpu, size;
	struct hit_header *raw;
};

struct attachment {
	struct trace *trace;
	struct tep_handle *parser;
	struct hit_rings *rings;
	struct pairs *pairs;
	struct map by_type;
	struct queued *queue;
	size_t queued, capacity;
	uint64_t order, last_round, missed;
	int error;
	char payload[MAX_POINT_PAYLOAD];
};

static struct tracepoints points;
static struct words functions;

int tracepoints_prepare(struct source *source, const char *patterns)
{
	struct words words = { 0 };
	int status = tracefs_check("--tracepoint") ?:
			     source_split_patterns(patterns, &words.list, &words.count);

	(void)source;
	for (unsigned int i = 0; i < words.count; i++) {
		status = status ?: tracepoints_select(&points, words.list[i]);
		free(words.list[i]);
	}
	free(words.list);
	return status;
}

int kprobes_prepare(struct source *source, const char *names)
{
	(void)source;
	return tracefs_check("--kprobe") ?:
		       source_split_patterns(names, &functions.list, &functions.count);
}

static void enqueue(void *context, const struct hit *hit)
{
	struct attachment *attachment = context;

	GROW(attachment->queue, attachment->capacity, attachment->queued + 1);
	attachment->queue[attachment->queued++] =
		(struct queued){ hit->time, attachment->order++, hit->cpu, hit->size,
				 hit->size ? memcpy(xmalloc(hit->size), hit->raw, hit->size) :
					     NULL };
}

static void on_loss(void *context, uint32_t cpu, uint64_t from, uint64_t until, uint64_t count)
{
	struct attachment *attachment = context;
	const int error = trace_push_lost(attachment->trace, from, until, cpu, count);

	attachment->error = attachment->error ?: error;
	enqueue(attachment, &(struct hit){ .time = from });
	enqueue(attachment, &(struct hit){ .time = until });
}

static int by_time(const void *a, const void *b)
{
	const struct queued *left = a, *right = b;

	if (left->time != right->time)
		return left->time < right->time ? -1 : 1;
	return (left->order > right->order) - (left->order < right->order);
}

static int deliver(struct attachment *attachment, const struct queued *queued)
{
	const struct hit hit = { queued->time, queued->cpu, queued->size, queued->raw };
	const struct tracepoint *point;
	int error = 0;

	if (!hit.size) {
		pairs_forget(attachment->pairs);
		return 0;
	}
	point = map_get(&attachment->by_type, hit.raw->type);
	if (point && point->event)
		error = trace_push(attachment->trace, hit.time, hit.cpu, hit.raw->tid, point->event,
				   attachment->payload,
				   tracepoint_fill(point, &hit, attachment->payload, 0));
	return error || !point ? error : pairs_feed(attachment->pairs, point, &hit);
}

static void count_missed(struct attachment *attachment)
{
	const uint64_t missed = kprobes_missed();

	if (missed > attachment->missed)
		on_loss(attachment, TRACE_ANY_CPU, attachment->last_round, monotonic_ns(),
			missed - attachment->missed);
	attachment->missed = missed;
}

static int drain(void *context, struct trace *trace)
{
	struct attachment *attachment = context;
	const uint64_t started = monotonic_ns();
	size_t done = 0;

	(void)trace;
	hit_rings_drain(attachment->rings, &(struct hit_reader){ enqueue, on_loss, attachment });
	if (functions.count)
		count_missed(attachment);
	attachment->last_round = started;
	if (!attachment->queued)
		return attachment->error;
	qsort(attachment->queue, attachment->queued, sizeof(*attachment->queue), by_time);
	/* A later end may have its begin in a ring that was read too early for it. */
	for (; done < attachment->queued && attachment->queue[done].time <= started; done++) {
		attachment->error =
			attachment->error ?: deliver(attachment, &attachment->queue[done]);
		free(attachment->queue[done].raw);
	}
	attachment->queued -= done;
	memmove(attachment->queue, attachment->queue + done,
		attachment->queued * sizeof(*attachment->queue));
	return attachment->error;
}

static void finish(void *context, struct trace *trace)
{
	const struct attachment *attachment = context;
	const int cpu = hit_rings_unheard_cpu(attachment->rings);

	(void)trace;
	pairs_explain(attachment->pairs);
	if (cpu >= 0)
		cli_warn(
			"CPU %d came online meanwhile; its tracepoints and kprobes since then are missing",
			cpu);
}

static void detach(void *context)
{
	struct attachment *attachment = context;

	hit_rings_free(attachment->rings);
	if (functions.count)
		kprobes_remove();
	pairs_free(attachment->pairs);
	while (attachment->queued)
		free(attachment->queue[--attachment->queued].raw);
	free(attachment->queue);
	map_free(&attachment->by_type);
	tep_free(attachment->parser);
	free(attachment);
}

static int add_kprobes(void)
{
	int status = 0;

	if (functions.count)
		kprobes_remove();
	for (unsigned int i = 0; i < functions.count && !status; i++) {
		unsigned int first = 0;

		while (strcmp(functions.list[first], functions.list[i]) != 0)
			first++;
		if (first == i)
			status = kprobes_add(&points, functions.list[i]);
	}
	return status;
}

static int attach(struct attachment *attachment, struct tracepoint *point)
{
	char *help;
	int error;

	if (tracepoint_read_format(point, attachment->parser))
		return 1;
	error = hit_rings_add(attachment->rings, point->format->id);
	/* The kernel keeps a few from perf, as their hits would cause more hits. */
	if (error == -EPERM && !point->named_in_full) {
		cli_warn("the kernel lets nobody record %s:%s", point->system, point->name);
		return 0;
	}
	if (error)
		return cli_error("cannot attach to %s: %s", point->title, strerror(-error));
	point->is_open = true;
	xmap_insert(&attachment->by_type, point->format->id)->pointer = point;
	/* A call is the begin of its span, and nothing else. */
	if (point->is_kprobe && !point->is_return)
		return 0;
	help = point->is_kprobe ? xstrdup("A return of this function of the kernel.") :
				  xasprintf("The tracepoint %s:%s.", point->system, point->name);
	point->event = tracepoint_define(attachment->trace,
					 &(struct trace_event){ .name = point->title,
								.fixed_size = 8 * point->nr_fields,
								.nfields = point->nr_fields,
								.fields = point->fields,
								.help = help });
	free(help);
	return point->event < 0;
}

/* All share the rings, so the first call starts them all. */
int tracepoints_start(struct source *source, const char *value)
{
	struct trace_producer producer = { .drain = drain, .finish = finish, .close = detach };
	struct attachment *attachment;
	static bool started;
	int status, error;

	(void)value;
	if (started)
		return 0;
	started = true;
	allow_all_descriptors();
	producer.context = attachment = xcalloc(1, sizeof(*attachment));
	attachment->trace = source->trace;
	attachment->rings = hit_rings_new(source->buffer_size);
	attachment->parser = tep_alloc();
	if (!attachment->parser)
		out_of_memory();
	tep_set_long_size(attachment->parser, sizeof(long));
	status = add_kprobes();
	for (size_t i = 0; i < points.count && !status; i++)
		status = attach(attachment, &points.all[i]);
	if (!status)
		status = !(attachment->pairs = pairs_new(&points, source->trace));
	/* Until now only some were on: a begin may lack its end for that reason alone. */
	attachment->last_round = monotonic_ns();
	enqueue(attachment, &(struct hit){ .time = attachment->last_round });
	producer.fd = hit_rings_fd(attachment->rings);
	error = status ? 0 : trace_add_producer(source->trace, &producer);
	if (error < 0)
		status = cli_error("cannot read the tracepoints: %s", strerror(-error));
	if (status)
		detach(attachment);
	return status;
}
