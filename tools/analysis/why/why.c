// SPDX-License-Identifier: MIT
/* The analysis's entry points: hands each record to the part that understands it. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>

#include <etap/watch.h>

#include "analysis/why/causes/detector.h"
#include "analysis/why/stacks.h"
#include "analysis/why/tree.h"
#include "trace/limit.h"

#define SWEEP_BYTES LIMIT(4UL << 20)
#define MAX_TEXT_BYTES LIMIT(32UL << 20)

uint32_t why_text_id(struct why *why, const char *text, size_t size)
{
	if (why->texts.bytes > MAX_TEXT_BYTES)
		return intern_find(&why->texts, text, size);
	return size ? intern_add(&why->texts, text, size) : 0;
}

const char *why_text(const struct why *why, uint32_t id)
{
	return id ? intern_key(&why->texts, id) : NULL;
}

uint32_t why_limit_text(struct why *why, const char *limit, uint64_t cgroup)
{
	const struct trace_cgroup *known = trace_cgroup(why->trace, cgroup);
	char text[PATH_MAX];
	uint32_t id;

	snprintf(text, sizeof(text), "%s of %s%s", limit, known ? "cgroup " : "its cgroup",
		 known ? known->path : "");
	id = why_text_id(why, text, strlen(text));
	if (id && known)
		*intern_value(&why->texts, id) = cgroup;
	return id;
}

uint64_t why_limit_cgroup(const struct why *why, const char *text)
{
	uint32_t id = text ? intern_find(&why->texts, text, strlen(text)) : 0;

	return id ? *intern_value(&why->texts, id) : 0;
}

const char *why_kind_name(enum why_kind kind)
{
	static const char *const names[] = { [WHY_EXCHANGE] = "exchange",
					     [WHY_VOUCHER] = "voucher",
					     [WHY_SPAN] = "span",
					     [WHY_COMMAND] = "command" };

	return names[kind];
}

struct why *why_new(struct trace *trace, const struct why_options *options)
{
	struct why *why = xcalloc(1, sizeof(*why));

	why->trace = trace;
	why->meta = trace_meta(trace);
	why->options = *options;
	why->credit = MAX_CREDIT;
	why->tree = why_tree_new();
	why->stacks = why_stacks_new();
	why_connections_start(&why->connections);
	why->detectors = why_detectors_new();
	return why;
}

static void start(struct why *why, uint64_t time)
{
	const struct trace_meta *meta = trace_meta(why->trace);
	const struct trace_event *switches = trace_event(why->trace, ETAP_EV_SCHED_SWITCH);

	why->started = true;
	why->partial = meta->partial;
	why->scheduled = switches && switches->on;
	why->begin = why->now = why->swept = time;
}

static void end_spans(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	spans_feed(&why->spans, record);
	thread->span = 0;
}

static void feed_thread(struct why *why, struct why_thread *thread,
			const struct trace_record *record)
{
	switch (record->id) {
	case ETAP_EV_IPC_RECV:
		why_feed_receive(why, thread, record);
		break;
	case ETAP_EV_IPC_ADOPT:
		why_feed_adopt(why, thread, record->data);
		break;
	case ETAP_EV_TASK_EXIT:
		why_adopt(why, thread, NULL);
		thread->exited = why->now;
		end_spans(why, thread, record);
		break;
	case ETAP_EV_TASK_EXEC:
		end_spans(why, thread, record);
		why_start_command(why, thread);
		break;
	case ETAP_EV_EXEC_ARGUMENTS:
		why_note_arguments(why, thread, record);
		break;
	default:
		if (record->event->kind == ETAP_KIND_SPAN)
			why_feed_span(why, thread, record);
		else if (record->id >= ETAP_MAX_EVENTS)
			why_feed_sample(why, thread, record);
		else if (record->id >= ETAP_FIRST_APP_EVENT)
			why_feed_app_event(why, thread, record);
	}
}

/* A late record, or one from within its CPU's gap, would give a thread a false state. */
static bool is_in_order_and_whole(struct why *why, const struct trace_record *record)
{
	return !(record->flags & TRACE_RECORD_LATE) &&
	       (why->now >= why->blind_until || why_cpu_is_whole_since(why, record->cpu, why->now));
}

void why_feed(struct why *why, const struct trace_record *record)
{
	struct why_thread *thread;

	if (!why->started) {
		/* Until then, some events were not yet on, or some CPUs' were overwritten. */
		if (record->time < trace_meta(why->trace)->covered)
			return;
		start(why, record->time);
	}
	why->now = later(why->now, earlier(record->time, INT64_MAX));
	if (record->id == ETAP_EV_LOST) {
		why_gap_add(why, record);
		return;
	}
	if (record->id >= ETAP_MAX_EVENTS &&
	    (why_feed_operation(why, record) || why_feed_wait_stack(why, record)))
		return;
	why->credit += why->credit < MAX_CREDIT ? CREDIT_PER_RECORD : 0;
	why->scheduled |= record->id == ETAP_EV_SCHED_SWITCH;
	thread = why_thread_of(why, record);
	if (record->id != ETAP_EV_SCHED_SWITCH && record->id != ETAP_EV_SCHED_WAKING)
		thread->covered = true;
	if (record->id == ETAP_EV_SCHED_ASLEEP) {
		why_feed_sleeper(why, record);
	} else if (is_in_order_and_whole(why, record)) {
		why_feed_scheduler(why, thread, record);
		why_detectors_feed(why, thread, record);
	}
	if (record->id == ETAP_EV_IPC_SEND)
		why_feed_send(why, thread, record);
	else if (!thread->idle)
		feed_thread(why, thread, record);
	if (why->grown > later(why->kept / 2, earlier(SWEEP_BYTES, why->options.history - 1)))
		why_sweep(why);
}

void why_idle(struct why *why, uint64_t time)
{
	if (!why->started)
		return;
	why->now = later(why->now, time);
	if (why->options.hurry_over)
		why_hurry(why);
	if (why->now - why->swept >= NS_PER_S)
		why_sweep(why);
}

const struct why_counts *why_counts(const struct why *why)
{
	return &why->counts;
}

void why_free(struct why *why)
{
	if (!why)
		return;
	for (size_t i = 0; i < why->nr_cpus; i++) {
		if (why->cpus[i])
			free(why->cpus[i]->runs.at);
		free(why->cpus[i]);
	}
	free(why->cpus);
	map_free_with(&why->threads, why_thread_free);
	map_free_with(&why->jobs, why_job_free);
	why_connections_free(&why->connections);
	map_free(&why->threads_by_key);
	map_free(&why->vouchers);
	spans_finish(&why->spans, why->now);
	intern_free(&why->texts);
	intern_free(&why->works);
	why_tree_free(why->tree);
	why_stacks_free(why->stacks);
	why_detectors_free(why->detectors);
	why_overlays_free(&why->overlays);
	free(why->gaps);
	free(why);
}

void why_request_set_start(struct why_request *request, uint64_t start)
{
	for (uint32_t i = 0; i < request->nr_steps; i++)
		request->steps[i].start += start - request->start;
	request->start = start;
}

size_t why_request_size(const struct why_request *request)
{
	return sizeof(*request) + request->nr_steps * sizeof(*request->steps) +
	       request->nr_remote_waits * sizeof(*request->remote_waits) +
	       (request->notes ? request->notes->size : 0);
}

void why_request_moved(struct why_request *copy)
{
	copy->steps = (struct why_step *)(copy + 1);
	copy->remote_waits = (struct why_remote_wait *)(copy->steps + copy->nr_steps);
	if (copy->notes)
		copy->notes =
			(const struct why_notes *)(copy->remote_waits + copy->nr_remote_waits);
}

struct why_request *why_request_copy(const struct why_request *request)
{
	struct why_request *copy = xmalloc(why_request_size(request));

	*copy = *request;
	why_request_moved(copy);
	if (copy->nr_steps)
		memcpy(copy->steps, request->steps, copy->nr_steps * sizeof(*copy->steps));
	if (copy->nr_remote_waits)
		memcpy(copy->remote_waits, request->remote_waits,
		       copy->nr_remote_waits * sizeof(*copy->remote_waits));
	if (copy->notes)
		memcpy(copy->remote_waits + copy->nr_remote_waits, request->notes,
		       request->notes->size);
	return copy;
}
