// SPDX-License-Identifier: MIT
/* Opens and closes a live trace, and passes what is asked of it on to its producers. */
#include <errno.h>
#include <stdlib.h>
#include <unistd.h>

#include "trace/catalog.h"
#include "trace/clock.h"
#include "trace/live/live.h"
#include "trace/producers/choice.h"
#include "trace/producers/producers.h"

#define WINDOW (32UL << 20)

static void close_live(struct trace *trace)
{
	struct live_source *live = trace->live;

	merge_free(&live->merge);
	for (unsigned int i = live->nr_producers; i--;) {
		if (live->producers[i].close)
			live->producers[i].close(live->producers[i].context);
	}
	free(live);
}

static int read_clock(void *context, struct trace *trace)
{
	const uint64_t now = monotonic_ns();

	(void)context;
	live_note_clock(trace, now, wall_ns() - (int64_t)now);
	return 0;
}

/* Stands in for what the module gives besides its events: the time, the CPUs and etap.lost. */
static int add_clock(struct trace *trace)
{
	static const struct etap_timeline no_pairs;
	const int id = trace_define_builtin(trace, ETAP_EV_LOST);

	if (id < 0)
		return id;
	trace->live->merge.timeline = &no_pairs;
	trace->meta.cpus = sysconf(_SC_NPROCESSORS_CONF);
	read_clock(NULL, trace);
	return trace_add_producer(trace, &(struct trace_producer){ .fd = -1, .drain = read_clock });
}

struct trace *live_new(unsigned int flags)
{
	struct live_source *live = calloc(1, sizeof(*live));
	struct trace *trace = live ? trace_new() : NULL;

	if (!trace) {
		free(live);
		return NULL;
	}
	live->flags = flags;
	live->window = WINDOW;
	trace->live = live;
	trace->next = live_next;
	trace->close = close_live;
	trace->filter.only_on = !(flags & TRACE_LIVE_ALL);
	trace->filter.self = flags & TRACE_LIVE_NO_SELF ? getpid() : 0;
	trace->meta.live = true;
	trace->meta.start = monotonic_ns();
	trace->meta.end = trace->meta.start;
	trace->meta.covered = trace->meta.start;
	trace_meta_describe_host(&trace->meta);
	return trace;
}

static int add_first_producer(struct trace *trace, uint64_t buffer_size)
{
	const enum producer chosen = producer_chosen();

	if (trace->live->flags & TRACE_LIVE_NO_MODULE) {
		trace_meta_set(&trace->meta, "producer", "none");
		return add_clock(trace);
	}
	trace_meta_set(&trace->meta, "producer", producer_name(chosen));
	return chosen == PRODUCER_BPF ? frequent_producer_add(trace, buffer_size) :
					module_producer_add(trace);
}

int trace_open_live(struct trace **result, unsigned int flags)
{
	return trace_open_live_sized(result, flags, 0);
}

int trace_open_live_sized(struct trace **result, unsigned int flags, uint64_t buffer_size)
{
	struct trace *trace = live_new(flags);
	int error;

	if (!trace)
		return -ENOMEM;
	error = add_first_producer(trace, buffer_size);
	error = error ?: bpf_producer_add(trace);
	error = error ?: containers_producer_add(trace);
	if (error)
		trace_close(trace);
	else
		*result = trace;
	return error;
}

void trace_expect(struct trace *trace, const char *pattern)
{
	for (unsigned int i = 0; trace->live && i < trace->live->nr_producers; i++) {
		const struct trace_producer *producer = &trace->live->producers[i];

		if (producer->expect)
			producer->expect(producer->context, trace, pattern);
	}
}

int trace_enable(struct trace *trace, const char *pattern)
{
	struct live_source *live = trace->live;
	bool matched = false, enabled = false;

	if (!live)
		return -EOPNOTSUPP;
	trace->event_changes++;
	for (unsigned int i = 0; i < live->nr_producers; i++) {
		const struct trace_producer *producer = &live->producers[i];
		int error;

		if (!producer->enable)
			continue;
		error = producer->enable(producer->context, trace, pattern);
		if (error && error != -ENOENT && error != -EOPNOTSUPP)
			return error;
		matched |= error != -ENOENT;
		enabled |= !error;
	}
	if (!(live->flags & TRACE_LIVE_OLDEST) && !trace->counts.read)
		trace->meta.covered = monotonic_ns();
	if (enabled)
		return 0;
	/* Without the module, the pattern may be for one of its events. */
	return matched || !trace_sees_threads(trace) ? -EOPNOTSUPP : -ENOENT;
}

bool trace_was_switched_off(const struct trace *trace)
{
	return trace->live && trace->live->switched_off;
}

void trace_stop(struct trace *trace)
{
	if (trace->live)
		trace->live->stop = 1;
}

bool trace_sees_threads(const struct trace *trace)
{
	return trace->live && !(trace->live->flags & TRACE_LIVE_NO_MODULE);
}

struct etap_control *trace_control(const struct trace *trace)
{
	return trace->live ? trace->live->control : NULL;
}

int trace_update_names(struct trace *trace)
{
	int error = 0;

	for (unsigned int i = 0; trace->live && i < trace->live->nr_producers && !error; i++) {
		const struct trace_producer *producer = &trace->live->producers[i];

		if (producer->update_names)
			error = producer->update_names(producer->context, trace);
	}
	return error;
}

int trace_add_producer(struct trace *trace, const struct trace_producer *producer)
{
	struct live_source *live = trace->live;

	if (!live)
		return -EINVAL;
	if (live->nr_producers == LIVE_MAX_PRODUCERS)
		return -ENOSPC;
	live->producers[live->nr_producers++] = *producer;
	return 0;
}

int trace_push(struct trace *trace, uint64_t time, uint32_t cpu, uint32_t key, unsigned int id,
	       const void *data, size_t size)
{
	if (!trace->live || size > TRACE_MAX_PAYLOAD || cpu >= TRACE_MAX_CPUS ||
	    id >= ETAP_RAW_BATCH || time > INT64_MAX)
		return -EINVAL;
	return merge_push(&trace->live->merge, time, cpu, key, id, data, size);
}

int trace_push_lost(struct trace *trace, uint64_t time, uint64_t until, uint32_t cpu,
		    uint64_t count)
{
	const struct trace_wide_gap gap = { { count, until }, cpu == TRACE_ANY_CPU };

	return trace_push(trace, time, gap.of_any_cpu ? 0 : cpu, TRACE_NO_KEY, ETAP_EV_LOST, &gap,
			  gap.of_any_cpu ? sizeof(gap) : sizeof(gap.lost));
}
