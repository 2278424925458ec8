// SPDX-License-Identifier: MIT
/* Opens and closes a live trace, turns its events on, and takes the records of feeds. */
#include <errno.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include <etap/pattern.h>

#include "trace/catalog.h"
#include "trace/live/live.h"

/* A reader that was stopped keeps others from recording for this long. */
#define PIN_MS 10000

static void close_live(struct trace *trace)
{
	struct live_source *live = trace->live;

	for (unsigned int i = 0; i < live->nr_feeds; i++) {
		if (live->feeds[i].close)
			live->feeds[i].close(live->feeds[i].context);
	}
	merge_free(&live->merge);
	etap_reader_close(live->reader);
	if (live->control)
		etap_control_close(live->control);
	pattern_list_free(&live->subscriptions);
	free(live->cpus);
	free(live->names);
	free(live);
}

static int open_kernel(struct trace *trace)
{
	struct live_source *live = trace->live;
	struct etap_ioc_info info = { .size = sizeof(info) };
	struct etap_reader_options options = {
		.size = sizeof(options),
		.flags = live->flags & TRACE_LIVE_OLDEST ? ETAP_READER_OLDEST : 0,
		.hold_ms = live->flags & TRACE_LIVE_PIN ? PIN_MS : 0,
	};
	int error = etap_control_open(&live->control);

	if (error) {
		live->control = NULL;
		return error;
	}
	live->flush.size = sizeof(live->flush);
	error = etap_reader_open(&live->reader, live->control, &options);
	error = error ?: etap_control_info(live->control, &info);
	error = error ?: etap_reader_refresh(live->reader, &live->flush);
	if (error)
		return error;
	live->merge.timeline = etap_reader_timeline(live->reader);
	live->lost_names = info.lost_names;
	live->module_changes = live->flush.module_changes;
	trace->resolve = live_resolve;
	if (live->flags & TRACE_LIVE_OLDEST)
		live_read_wall_history(trace);
	live_note_wall(trace, &live->flush.now);
	return live_read_events(trace) ?: live_read_names(trace) ?: live_survey(trace);
}

static int open_alone(struct trace *trace)
{
	static const struct etap_timeline no_pairs;
	struct etap_clock_pair now = { .monotonic = live_clock(CLOCK_MONOTONIC) };
	int id = trace_define_builtin(trace, ETAP_EV_LOST);

	now.wall_offset = live_clock(CLOCK_REALTIME) - now.monotonic;
	live_note_wall(trace, &now);
	trace->live->merge.timeline = &no_pairs;
	trace->meta.cpus = sysconf(_SC_NPROCESSORS_CONF);
	return id < 0 ? id : 0;
}

int trace_open_live(struct trace **result, unsigned int flags)
{
	struct live_source *live = calloc(1, sizeof(*live));
	struct trace *trace = live ? trace_new() : NULL;
	int error;

	if (!trace) {
		free(live);
		return -ENOMEM;
	}
	live->flags = flags;
	trace->live = live;
	trace->next = live_next;
	trace->close = close_live;
	trace->filter.only_on = !(flags & TRACE_LIVE_ALL);
	trace->filter.self = flags & TRACE_LIVE_NO_SELF ? getpid() : 0;
	trace->meta.live = true;
	trace->meta.start = live_clock(CLOCK_MONOTONIC);
	trace->meta.end = trace->meta.start;
	trace->meta.covered = trace->meta.start;
	trace_meta_describe_host(&trace->meta);
	error = flags & TRACE_LIVE_NO_MODULE ? open_alone(trace) : open_kernel(trace);
	if (error)
		trace_close(trace);
	else
		*result = trace;
	return error;
}

int trace_enable(struct trace *trace, const char *pattern)
{
	struct live_source *live = trace->live;
	struct etap_wish wish = {
		.size = sizeof(wish),
		.flags =
			ETAP_TRACE_EVENT_ON | ETAP_TRACE_EVENT_OWNED | ETAP_TRACE_EVENT_ALL_THREADS,
		.mode = ETAP_MONITORED,
		.type = ETAP_CONTENTION | ETAP_DURATION,
		.count = 1,
		.patterns = &pattern,
	};
	int error;

	if (!live || !live->control)
		return -EOPNOTSUPP;
	error = etap_control_wish(live->control, &wish);
	error = error ?: pattern_list_add(&live->subscriptions, pattern);
	for (unsigned int i = 0; i < live->rows; i++) {
		const struct etap_event_entry *row = etap_control_event(live->control, i);
		struct event_entry *entry = trace->by_id[row->id];

		if (!entry || !etap_pattern_matches(pattern, entry->event.def))
			continue;
		entry->event.unavailable = row->flags & ETAP_EVENT_UNAVAILABLE;
		entry->event.on |= !error;
		trace_classify(trace, entry);
	}
	trace->event_changes++;
	if (!(live->flags & TRACE_LIVE_OLDEST) && !trace->counts.read)
		trace->meta.covered = live_clock(CLOCK_MONOTONIC);
	return error;
}

void trace_stop(struct trace *trace)
{
	if (trace->live)
		trace->live->stop = 1;
}

struct etap_control *trace_control(const struct trace *trace)
{
	return trace->live ? trace->live->control : NULL;
}

int trace_update_names(struct trace *trace)
{
	return trace_control(trace) ? live_read_names(trace) : 0;
}

int trace_add_feed(struct trace *trace, const struct trace_feed *feed)
{
	struct live_source *live = trace->live;

	if (!live)
		return -EINVAL;
	if (live->nr_feeds == LIVE_MAX_FEEDS)
		return -ENOSPC;
	live->feeds[live->nr_feeds++] = *feed;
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
	struct etap_ev_lost lost = { count, until };

	return trace_push(trace, time, cpu, TRACE_NO_KEY, ETAP_EV_LOST, &lost, sizeof(lost));
}
