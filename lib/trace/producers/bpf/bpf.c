// SPDX-License-Identifier: MIT
/* The BPF hooks as a producer: defines their events, turns them on, and empties their ring. */
#include <bpf/bpf.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <unistd.h>

#include <etap/hooks.h>
#include <etap/pattern.h>

#include "bpf/hooks/wire.h"
#include "trace/catalog.h"
#include "trace/clock.h"
#include "trace/internal.h"
#include "trace/loss.h"
#include "trace/producers/bpf/programs.h"
#include "trace/producers/producers.h"

/* All CPUs share the ring. Each gets room for about 2,000 records between two rounds. */
#define RING_PER_CPU (128U << 10)
#define MAX_RING (16U << 20)

/* Since the programs were loaded. */
struct hook_losses {
	uint64_t dropped; /* records, for want of room */
	uint64_t skipped; /* runs */
};

struct bpf_producer {
	struct trace *trace;
	struct event_entry *events[HOOK_LAST_EVENT - HOOK_FIRST_EVENT + 1];
	unsigned int nr_events;
	bool blocked; /* no event can be had, for this reason: */
	enum trace_obstacle obstacle;
	struct hook_programs *programs; /* loaded when the first event is enabled */
	struct ring_buffer *ring;
	size_t ring_size, drained;
	int wakeups; /* an epoll set */
	struct hook_losses losses;
	uint64_t lost_checked_at;
};

static int push(void *context, void *data, size_t size)
{
	struct bpf_producer *bpf = context;
	const struct hook_record *record = data;
	const int error = trace_push(bpf->trace, record->time, record->cpu, record->tid,
				     record->event, record + 1, size - sizeof(*record));

	/* A storm could keep one round going for ever. The record in hand is consumed. */
	bpf->drained += size;
	if (!error && bpf->drained > bpf->ring_size)
		return -EAGAIN;
	return error;
}

static int read_losses(struct bpf_producer *bpf)
{
	const int map = bpf_map__fd(hook_programs_map(bpf->programs, "hook_state"));
	struct hook_state state = { 0 };
	const __u32 zero = 0;
	struct hook_skips skips = { 0 };
	const int error = bpf_map_lookup_elem(map, &zero, &state) ?:
				  hook_programs_skipped(bpf->programs, &skips);

	bpf->losses.dropped = state.dropped;
	bpf->losses.skipped = skips.of_others;
	return error;
}

/* The kernel counts losses, but does not say when or where: all since the last look is in doubt. */
static int push_losses(struct bpf_producer *bpf)
{
	const struct hook_losses before = bpf->losses;
	const uint64_t since = bpf->lost_checked_at;
	uint64_t until, dropped;
	int error;

	bpf->lost_checked_at = monotonic_ns();
	error = read_losses(bpf);
	until = monotonic_ns();
	dropped = bpf->losses.dropped - before.dropped;
	if (!error && dropped)
		error = trace_push_lost(bpf->trace, since, until, TRACE_ANY_CPU, dropped);
	if (error)
		return error;
	/* A skipped run may not have made a record, so it is no gap. */
	return trace_note_loss(bpf->trace, LOSS_SKIPPED, since, until,
			       bpf->losses.skipped - before.skipped);
}

static int drain(void *context, struct trace *trace)
{
	struct bpf_producer *bpf = context;
	struct epoll_event wakeup;
	int result;

	(void)trace;
	if (!bpf->ring)
		return 0;
	epoll_wait(bpf->wakeups, &wakeup, 1, 0);
	bpf->drained = 0;
	result = ring_buffer__consume(bpf->ring);
	if (result < 0 && result != -EAGAIN)
		return result;
	return push_losses(bpf);
}

static int load(struct bpf_producer *bpf)
{
	/* A ring is readable whenever it holds anything. Only an edge means that a hook asked. */
	struct epoll_event edge = { .events = EPOLLIN | EPOLLET };
	int ring;

	bpf->ring_size = RING_PER_CPU;
	while (bpf->ring_size < MAX_RING && bpf->ring_size / RING_PER_CPU < bpf->trace->meta.cpus)
		bpf->ring_size *= 2;
	bpf->programs = hook_programs_open(EMBEDDED_HOOKS);
	for (unsigned int i = 0; bpf->programs && i < bpf->nr_events; i++)
		hook_programs_expect(bpf->programs, bpf->events[i]->event.id);
	if (!bpf->programs ||
	    hook_programs_load(bpf->programs,
			       (struct hook_map_size[]){ { "hook_ring", bpf->ring_size }, {} })) {
		bpf->blocked = true;
		bpf->obstacle = TRACE_REFUSED;
		return 0;
	}
	ring = bpf_map__fd(hook_programs_map(bpf->programs, "hook_ring"));
	bpf->lost_checked_at = monotonic_ns();
	bpf->ring = ring_buffer__new(ring, push, bpf, NULL);
	if (!bpf->ring || epoll_ctl(bpf->wakeups, EPOLL_CTL_ADD, ring, &edge))
		return -errno;
	return 0;
}

static int turn_on(struct bpf_producer *bpf, struct event_entry *entry)
{
	const int error = bpf->blocked || bpf->programs ? 0 : load(bpf);
	enum trace_obstacle obstacle = bpf->obstacle;
	bool attached = false;

	if (error)
		return error;
	if (!bpf->blocked)
		attached = hook_programs_attach(bpf->programs, entry->event.id, &obstacle);
	entry->event.on = true;
	entry->event.unavailable = !attached;
	entry->event.obstacle = obstacle;
	trace_classify(bpf->trace, entry);
	return 0;
}

static int enable(void *context, struct trace *trace, const char *pattern)
{
	struct bpf_producer *bpf = context;
	bool matched = false, attached = false;

	(void)trace;
	for (unsigned int i = 0; i < bpf->nr_events; i++) {
		struct event_entry *entry = bpf->events[i];
		int error;

		if (!etap_pattern_matches(pattern, entry->event.def))
			continue;
		/* Arguments may hold secrets, so no wildcard turns them on. */
		if (entry->event.id == ETAP_EV_EXEC_ARGUMENTS && strpbrk(pattern, "*?"))
			continue;
		error = turn_on(bpf, entry);
		if (error)
			return error;
		matched = true;
		attached |= !entry->event.unavailable;
	}
	if (!matched)
		return -ENOENT;
	return attached ? 0 : -EOPNOTSUPP;
}

static void close_bpf(void *context)
{
	struct bpf_producer *bpf = context;

	ring_buffer__free(bpf->ring);
	hook_programs_free(bpf->programs);
	close(bpf->wakeups);
	free(bpf);
}

static int define_events(struct bpf_producer *bpf)
{
	struct trace *trace = bpf->trace;

	bpf->blocked = hook_programs_blocked(&bpf->obstacle);
	for (unsigned int id = HOOK_FIRST_EVENT; id <= HOOK_LAST_EVENT; id++) {
		const int result = trace->by_id[id] ? -ENOENT : trace_define_builtin(trace, id);
		struct event_entry *entry = trace->by_id[id];

		if (result == -ENOENT)
			continue;
		if (result < 0)
			return result;
		entry->event.on = false;
		entry->event.unavailable = bpf->blocked;
		entry->event.obstacle = bpf->obstacle;
		trace_classify(trace, entry);
		bpf->events[bpf->nr_events++] = entry;
	}
	return 0;
}

int bpf_producer_add(struct trace *trace)
{
	struct bpf_producer *bpf = calloc(1, sizeof(*bpf));
	struct trace_producer producer = {
		.context = bpf,
		.drain = drain,
		.enable = enable,
		.close = close_bpf,
	};
	int error;

	if (!bpf)
		return -ENOMEM;
	bpf->trace = trace;
	bpf->wakeups = epoll_create1(EPOLL_CLOEXEC);
	producer.fd = bpf->wakeups;
	error = bpf->wakeups < 0 ? -errno : define_events(bpf);
	error = error ?: trace_add_producer(trace, &producer);
	if (error)
		close_bpf(bpf);
	return error;
}
