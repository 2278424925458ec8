// SPDX-License-Identifier: MIT
/* A window is a live trace whose rounds only copy. It delivers once it is sealed, as a snapshot. */
#include "trace/lookback.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <unistd.h>

#include <etap/position.h>
#include <etap/watch.h>

#include "etap/seek.h"
#include "trace/clock.h"
#include "trace/lookback/backlog.h"
#include "trace/producers/choice.h"
#include "trace/producers/frequent/frequent.h"
#include "trace/producers/frequent/window.h"
#include "trace/producers/module/module.h"
#include "trace/producers/producers.h"
#include "trace/writer.h"

/* While no window is open, rare records are kept this long. */
#define BACKLOG_NS (120 * NS_PER_S)
#define SHORTEST_LEAD (10 * NS_PER_MS)

struct lookback {
	const char *const *patterns;
	struct etap_control *control; /* with the module; or else: */
	struct frequent_producer *keeper;
	int wakeups; /* an epoll set */
	struct etap_reader *reader;
	struct trace *rare;
	struct backlog backlog;
	uint64_t since; /* all events have been on */
	uint64_t measured_at;

	struct trace *trace; /* of the open window, or NULL */
	struct module_producer *module; /* its producer, with the module */
	struct block_source bpf_blocks; /* its buffers, with BPF */
	struct lookback_window window;
};

static int subscribe(struct lookback *lookback, const char *pattern)
{
	const int error = lookback->control ? module_subscribe(lookback->control, pattern) : 0;
	const int of_hooks = trace_enable(lookback->rare, pattern);

	if (error && error != -ENOENT && error != -EOPNOTSUPP)
		return error;
	return of_hooks == -EOPNOTSUPP ? 0 : of_hooks;
}

static int open_module(struct lookback *lookback)
{
	const int error = etap_control_open(&lookback->control);

	/* A reader that pins nothing also keeps a slow recorder from having new records dropped. */
	return error ?: etap_reader_open(&lookback->reader, lookback->control, NULL);
}

static int open_bpf(struct lookback *lookback, uint64_t buffer_size)
{
	const int error = frequent_keeper_add(lookback->rare, buffer_size, &lookback->keeper);

	if (!error)
		lookback->reader = frequent_keeper_reader(lookback->keeper);
	return error;
}

static int watch_producers(struct lookback *lookback)
{
	const struct live_source *live = lookback->rare->live;
	struct epoll_event readable = { .events = EPOLLIN };

	lookback->wakeups = epoll_create1(EPOLL_CLOEXEC);
	if (lookback->wakeups < 0)
		return -errno;
	for (unsigned int i = 0; i < live->nr_producers; i++)
		if (live->producers[i].fd >= 0 &&
		    epoll_ctl(lookback->wakeups, EPOLL_CTL_ADD, live->producers[i].fd, &readable))
			return -errno;
	return 0;
}

static int start(struct lookback *lookback, uint64_t bpf_buffer_size)
{
	int error = trace_open_live(&lookback->rare, TRACE_LIVE_NO_MODULE | TRACE_LIVE_NO_WAIT);

	if (error)
		return error;
	error = producer_chosen() == PRODUCER_BPF ? open_bpf(lookback, bpf_buffer_size) :
						    open_module(lookback);
	for (const char *const *pattern = lookback->patterns; *pattern && !error; pattern++)
		trace_expect(lookback->rare, *pattern);
	error = error ?: subscribe(lookback, "sched.asleep");
	for (const char *const *pattern = lookback->patterns; *pattern && !error; pattern++)
		error = subscribe(lookback, *pattern);
	return error ?: watch_producers(lookback);
}

int lookback_open(struct lookback **result, const char *const *patterns, uint64_t bpf_buffer_size)
{
	struct lookback *lookback = calloc(1, sizeof(*lookback));
	int error;

	if (!lookback)
		return -ENOMEM;
	lookback->patterns = patterns;
	lookback->wakeups = -1;
	error = start(lookback, bpf_buffer_size);
	if (error) {
		lookback_close(lookback);
		return error;
	}
	lookback->since = lookback->measured_at = monotonic_ns();
	*result = lookback;
	return 0;
}

void lookback_close(struct lookback *lookback)
{
	if (!lookback)
		return;
	lookback_discard(lookback);
	backlog_forget(&lookback->backlog, UINT64_MAX);
	trace_close(lookback->rare);
	if (lookback->control)
		etap_reader_close(lookback->reader);
	etap_control_close(lookback->control);
	if (lookback->wakeups >= 0)
		close(lookback->wakeups);
	free(lookback);
}

struct etap_control *lookback_control(const struct lookback *lookback)
{
	return lookback->control;
}

struct frequent *lookback_frequent(const struct lookback *lookback)
{
	return trace_frequent(lookback->rare);
}

struct trace *lookback_rare_events(const struct lookback *lookback)
{
	return lookback->rare;
}

int lookback_fd(const struct lookback *lookback)
{
	return lookback->wakeups;
}

int lookback_keep_up(struct lookback *lookback,
		     void (*visit)(void *context, const struct trace_record *record), void *context)
{
	const struct trace_record *record;
	uint64_t oldest = monotonic_ns();
	int step;

	oldest -= oldest < BACKLOG_NS ? oldest : BACKLOG_NS;
	if (!lookback->trace)
		backlog_forget(&lookback->backlog, oldest);
	while ((step = trace_next(lookback->rare, &record)) == TRACE_RECORD) {
		if (backlog_add(&lookback->backlog, record))
			return -ENOMEM;
		visit(context, record);
	}
	return step < 0 ? step : step == TRACE_END;
}

/* No window reaches back further than the buffers do. */
static int forget_old_names(struct lookback *lookback, uint64_t now)
{
	const uint64_t whole_from = etap_reader_seek(lookback->reader, 0);

	return frequent_keeper_update_names(lookback->keeper,
					    MAX(whole_from, now - MIN(now, BACKLOG_NS)));
}

int lookback_measure(struct lookback *lookback, struct lookback_pace *pace)
{
	const int error = etap_reader_refresh(lookback->reader, NULL);
	const uint64_t now = monotonic_ns();
	uint64_t from;
	struct etap_history history;

	if (error)
		return error;
	from = etap_reader_seek(lookback->reader, lookback->measured_at);
	history = etap_reader_history(lookback->reader, from);
	lookback->measured_at = now;
	*pace = (struct lookback_pace){
		.buffer_size = history.buffer_size,
		.bytes_per_second = history.busiest_bytes * 1000 / ((now - from) / NS_PER_MS + 1),
		.cpus = etap_reader_cpus(lookback->reader) / (lookback->keeper ? LANES : 1),
	};
	return lookback->keeper ? forget_old_names(lookback, now) : 0;
}

/* Halves the lead until its records fit. A window too large for its memory keeps its end. */
static uint64_t choose_start(const struct lookback *lookback, const struct lookback_reach *reach)
{
	const uint64_t now = monotonic_ns();
	uint64_t needed = reach->needed < now ? reach->needed : now, lead, bytes;

	if (needed + BACKLOG_NS < now)
		needed = now - BACKLOG_NS;
	lead = needed - (reach->wanted < needed ? reach->wanted : needed);
	while ((bytes = etap_reader_history(lookback->reader, needed).bytes) >
	       reach->max_bytes / 2) {
		needed += (now - needed + 1) / 2;
		lead = 0;
		if (needed == now)
			break;
	}
	while (lead > SHORTEST_LEAD && etap_reader_history(lookback->reader, needed - lead).bytes >
					       bytes + reach->lead_bytes)
		lead /= 2;
	return needed - lead > lookback->since ? needed - lead : lookback->since;
}

static int record_sleepers(const struct lookback *lookback)
{
	struct etap_ioc_header call = { .size = sizeof(call) };

	if (lookback->keeper)
		return frequent_iterate(lookback_frequent(lookback), ETAP_EV_SCHED_ASLEEP);
	return ioctl(etap_control_fd(lookback->control), ETAP_IOC_SLEEPERS, &call) ? -errno : 0;
}

int lookback_begin(struct lookback *lookback, const struct lookback_reach *reach)
{
	int error = record_sleepers(lookback) ?: etap_reader_refresh(lookback->reader, NULL);
	struct trace *trace;

	if (error)
		return error;
	trace = live_new(TRACE_LIVE_SNAPSHOT);
	if (!trace)
		return -ENOMEM;
	lookback->trace = trace;
	trace->live->window = reach->max_bytes;
	trace->meta.start = etap_reader_seek(lookback->reader, choose_start(lookback, reach));
	trace->meta.covered = trace->meta.start;
	lookback->window = (struct lookback_window){ .from = trace->meta.start };
	if (lookback->keeper)
		error = frequent_window_add(trace, lookback->keeper, &lookback->bpf_blocks);
	else
		error = module_window_add(trace, lookback->control, lookback->reader,
					  &lookback->module);
	error = error ?: lookback_gather(lookback);
	if (error)
		lookback_discard(lookback);
	return error;
}

int lookback_gather(struct lookback *lookback)
{
	struct lookback_window *window = &lookback->window;
	struct block_source *blocks =
		lookback->keeper ? &lookback->bpf_blocks : &lookback->module->blocks;
	const int result = window->full ? 0 : blocks_gather(blocks, &window->to);

	window->full |= result > 0;
	window->bytes = blocks->copied;
	if (result < 0)
		return result;
	return lookback->keeper ? frequent_keeper_update_names(lookback->keeper, 0) : 0;
}

const struct lookback_window *lookback_window(const struct lookback *lookback)
{
	return lookback->trace ? &lookback->window : NULL;
}

void lookback_discard(struct lookback *lookback)
{
	trace_close(lookback->trace);
	lookback->trace = NULL;
	blocks_free(&lookback->bpf_blocks);
}

static int copy_rare_events(const struct trace *rare, struct trace *trace)
{
	for (unsigned int i = 0; i < trace_event_count(rare); i++) {
		const struct trace_event *event = trace_event_at(rare, i);
		const int error = trace_add_event(trace, event->id, event->def, event->def->size);
		struct event_entry *entry = trace->by_id[event->id];

		if (!entry)
			return error;
		entry->event.on = event->on;
		entry->event.unavailable = event->unavailable;
		entry->event.obstacle = event->obstacle;
		trace_classify(trace, entry);
	}
	return 0;
}

struct trace *lookback_seal(struct lookback *lookback)
{
	struct trace *trace = lookback->trace;
	int error = lookback->keeper ?
			    frequent_window_seal(lookback->keeper, &lookback->bpf_blocks) :
			    module_window_seal(lookback->module, lookback->patterns);

	error = error ?: copy_rare_events(lookback->rare, trace);
	error = error ?: backlog_push(&lookback->backlog, trace, lookback->window.from);
	error = error ?: containers_producer_add(trace);
	errno = -error;
	return error ? NULL : trace;
}

/* The buffers are shared, so they hold payloads while anybody records those. */
static void write_without_payload(struct trace_writer *writer, const struct trace_record *record)
{
	struct {
		struct etap_ev_position position;
		struct etap_position_extra extra;
	} bare;
	struct trace_record copy = *record;

	if (record->id == ETAP_EV_IPC_SEND || record->id == ETAP_EV_IPC_RECV)
		return;
	if (record->size > sizeof(bare) &&
	    (record->id == ETAP_EV_POSITION_SEND || record->id == ETAP_EV_POSITION_READ)) {
		memcpy(&bare, record->data, sizeof(bare));
		bare.extra.payload.length = 0;
		copy.data = &bare;
		copy.size = sizeof(bare);
	}
	trace_writer_record(writer, &copy);
}

int lookback_write(const struct lookback *lookback, struct trace *trace, int fd)
{
	const struct lookback_window *window = &lookback->window;
	const struct trace_record *record;
	struct trace_writer *writer;
	int step, error;

	trace_leave_positions(trace);
	error = trace_writer_open(&writer, fd, trace);
	if (error)
		return error;
	trace_writer_window(writer, window->from, window->to);
	while ((step = trace_next(trace, &record)) > 0 && record->time <= window->to)
		if (record->time >= window->from)
			write_without_payload(writer, record);
	error = trace_writer_close(writer);
	return step < 0 ? step : error;
}
