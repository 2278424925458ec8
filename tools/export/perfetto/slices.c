// SPDX-License-Identifier: MIT
/* Spans, counters, interrupts, disk requests and losses; any other record is an instant. */
#include <stdlib.h>
#include <sys/param.h>

#include <etap/hooks.h>

#include "export/perfetto/perfetto.h"

/* Enough for every slot of a span with a handle. */
#define SLOT_BITS 24

static const char *title_of(const struct trace_event *event)
{
	return strcmp(event->subsystem, "user") ? event->name : event->short_name;
}

static bool has_track(const struct span *span)
{
	return span->task.key || span_is_kernels(span->event);
}

/* Spans with a handle overlap and change threads, so each slot is a track of their process. */
static uint64_t track_for(struct perfetto *perfetto, const struct span *span,
			  const struct trace_task *task, uint64_t time)
{
	const struct trace_task *leader;
	uint64_t uuid;

	if (!span->has_handle)
		return track_of_span(perfetto, span, task, time);
	uuid = track_uuid(TRACK_OF_HANDLE, (uint64_t)span->task.process << SLOT_BITS | span->slot);
	leader = trace_task(perfetto->trace, span->task.process, time);
	return track_named(perfetto, uuid,
			   track_of_thread(perfetto, leader->serial ? leader : task, time),
			   "spans");
}

/* A run that --from cuts is left out: it would tie with the begin of its span. */
static void on_span_ran(void *context, const struct span *span, const struct span_run *run)
{
	struct perfetto *perfetto = context;
	uint64_t begin = run->begin, end = run->end, track;

	if (begin <= perfetto->scope->from || !slice_clip(perfetto, &begin, &end) ||
	    !has_track(span) || !run->task.key || !scope_has_task(perfetto->scope, &span->task))
		return;
	track = track_for(perfetto, span, &run->task, begin);
	event_begin(perfetto, TYPE_BEGIN, track, begin, "run", "resumed");
	arg_number(perfetto, "tid", ARG_UINT, export_tid(&run->task));
	slice_end(perfetto, track, end);
}

static void arg_begin_fields(struct perfetto *perfetto, const struct span *span)
{
	const struct trace_record begin = {
		.time = span->begin, .event = span->event, .data = span->data, .size = span->size
	};

	if (span->data)
		arg_fields(perfetto, &begin, sizeof(struct etap_ev_span));
}

/* A span that began within the scope had its begin written then, with its fields. */
static void on_span_closed(void *context, const struct span *span)
{
	struct perfetto *perfetto = context;
	uint64_t begin = span->begin, end = span->end, track;
	const struct trace_task *task;

	if (!slice_clip(perfetto, &begin, &end) || !has_track(span) ||
	    !scope_has_task(perfetto->scope, &span->task))
		return;
	/* The thread may have been renamed since the begin, and must not be named back. */
	task = trace_task(perfetto->trace, span->task.key, end);
	track = track_for(perfetto, span, task->serial == span->task.serial ? task : &span->task,
			  begin);
	if (span->flags & SPAN_NO_BEGIN) {
		event_begin(perfetto, TYPE_INSTANT, track, end, "span", title_of(span->event));
		arg_text(perfetto, "incomplete", "its begin is not in the recording");
		event_end(perfetto);
		return;
	}
	if (begin != span->begin) {
		/* Inner ones are written first, so a tie would turn them inside out. */
		begin = MIN(begin + span->depth, end);
		event_begin(perfetto, TYPE_BEGIN, track, begin, "span", title_of(span->event));
		arg_number(perfetto, "began_at", ARG_UINT, span->begin);
		arg_begin_fields(perfetto, span);
		event_end(perfetto);
	}
	event_begin(perfetto, TYPE_END, track, end, NULL, NULL);
	if (span->flags & SPAN_NO_END)
		arg_text(perfetto, "incomplete", "its end is not in the recording");
	else if (end != span->end)
		arg_number(perfetto, "ended_at", ARG_UINT, span->end);
	if (!span->flags && !span_is_kernels(span->event))
		arg_fields(perfetto, perfetto->spans.feeding, sizeof(struct etap_ev_span));
	event_end(perfetto);
}

void slices_start(struct perfetto *perfetto)
{
	perfetto->spans = (struct spans){ .closed = on_span_closed,
					  .ran = on_span_ran,
					  .context = perfetto,
					  .keeps_fields = perfetto->scope->from };
}

static void on_span(struct perfetto *perfetto, const struct trace_record *record)
{
	const struct etap_ev_span *event = record->data;
	const struct span *span = spans_feed(&perfetto->spans, record);

	if (!span || event->phase != ETAP_SPAN_BEGIN || !has_track(span) ||
	    !scope_has(perfetto->scope, record))
		return;

	event_begin(perfetto, TYPE_BEGIN, track_for(perfetto, span, record->task, record->time),
		    record->time, "span", title_of(record->event));
	arg_fields(perfetto, record, sizeof(*event));
	event_end(perfetto);
}

static void write_count(struct perfetto *perfetto, const struct trace_record *record,
			const struct trace_task *owner, const char *name, double value)
{
	uint64_t track = track_of_counter(perfetto, owner, record->time, record->id, name);

	event_begin(perfetto, TYPE_COUNTER, track, record->time, NULL, NULL);
	proto_double(&perfetto->out, EVENT_DOUBLE, value);
	event_end(perfetto);
}

static void on_importance(struct perfetto *perfetto, const struct trace_record *record)
{
	const struct etap_ev_importance *event = record->data;
	const struct trace_task *task = trace_task(perfetto->trace, event->process, record->time);

	if (task->key && scope_has_time(perfetto->scope, record->time) &&
	    scope_has_task(perfetto->scope, task))
		write_count(perfetto, record, task, "importance", event->count);
}

static const char *name_or(struct perfetto *perfetto, unsigned int kind, uint64_t key,
			   uint64_t time, const char *otherwise)
{
	const struct trace_name *name = trace_name(perfetto->trace, kind, key, time);

	return name ? name->data : otherwise;
}

/* The id of each exit is that of its entry plus one. */
static struct map_slot *entry_of(struct perfetto *perfetto, uint32_t cpu, uint16_t entry_id)
{
	return xmap_insert(&perfetto->entered, (uint64_t)cpu << 16 | entry_id);
}

/* An exit is stamped a little after its length was taken, so only entries are sure to nest. */
static uint64_t interrupt_begin(struct perfetto *perfetto, const struct trace_record *record,
				uint64_t ns)
{
	struct map_slot *entry = entry_of(perfetto, record->cpu, record->id - 1);
	uint64_t entered = entry->value;

	entry->value = 0;
	if (entered && entered <= record->time)
		return entered;
	return record->time - MIN(ns, record->time);
}

/* The three records that end an interrupt's work all keep its length at one offset. */
static void on_interrupt(struct perfetto *perfetto, const struct trace_record *record)
{
	static const char *const vectors[] = { "softirq HI",	  "softirq TIMER",
					       "softirq NET_TX",  "softirq NET_RX",
					       "softirq BLOCK",	  "softirq IRQ_POLL",
					       "softirq TASKLET", "softirq SCHED",
					       "softirq HRTIMER", "softirq RCU" };
	const struct etap_ev_irq_exit *irq = record->data;
	const struct etap_ev_softirq_exit *soft = record->data;
	const struct etap_ev_timer_done *timer = record->data;
	uint64_t end = record->time, begin = interrupt_begin(perfetto, record, irq->ns), track;
	const char *name;

	if (!slice_clip(perfetto, &begin, &end) || !scope_has_task(perfetto->scope, record->task))
		return;
	if (record->id == ETAP_EV_IRQ_EXIT)
		name = name_or(perfetto, ETAP_NAME_IRQ, irq->name, record->time, "irq");
	else if (record->id == ETAP_EV_IRQ_SOFT_EXIT)
		name = soft->vector < ARRAY_SIZE(vectors) ? vectors[soft->vector] : "softirq";
	else
		name = name_or(perfetto, ETAP_NAME_SYMBOL, timer->function, record->time, "timer");
	track = track_of_cpu(perfetto, record->cpu);
	event_begin(perfetto, TYPE_BEGIN, track, begin, record->event->subsystem, name);
	if (record->id == ETAP_EV_IRQ_EXIT)
		arg_number(perfetto, "irq", ARG_INT, irq->irq);
	slice_end(perfetto, track, end);
}

/* Returns false if no lane is free. */
static bool write_on_lane(struct perfetto *perfetto, const struct trace_record *record,
			  struct lanes *lanes, const char *lane_name, const char *name,
			  uint64_t begin, uint64_t end)
{
	uint64_t track;

	if (!slice_clip(perfetto, &begin, &end))
		return true;
	track = track_of_lane(perfetto, lanes, lane_name, begin, end);
	if (!track)
		return false;
	event_begin(perfetto, TYPE_BEGIN, track, begin, record->event->subsystem, name);
	arg_fields(perfetto, record, 0);
	arg_number(perfetto, "cpu", ARG_UINT, record->cpu);
	slice_end(perfetto, track, end);
	return true;
}

static bool on_disk(struct perfetto *perfetto, const struct trace_record *record)
{
	static const char *const ops[] = { "read", "write", "flush", "discard" };
	const struct etap_ev_block *event = record->data;

	return !scope_has_task(perfetto->scope,
			       trace_task(perfetto->trace, event->owner, record->time)) ||
	       write_on_lane(perfetto, record, &perfetto->disk, "Disk requests",
			     event->op < ARRAY_SIZE(ops) ? ops[event->op] : "other",
			     record->time - MIN(event->ns, record->time), record->time);
}

static bool on_kernel_record(struct perfetto *perfetto, const struct trace_record *record)
{
	const struct etap_ev_lost *lost = record->data;

	switch (record->id) {
	case ETAP_EV_IRQ_ENTER:
	case ETAP_EV_IRQ_SOFT_ENTER:
	case ETAP_EV_TIMER_TIMEOUT:
		entry_of(perfetto, record->cpu, record->id)->value = record->time;
		return true;
	case ETAP_EV_BLOCK_ISSUE:
	case ETAP_EV_IRQ_PULSE:
		return true;
	case ETAP_EV_IRQ_EXIT:
	case ETAP_EV_IRQ_SOFT_EXIT:
	case ETAP_EV_TIMER_DONE:
		on_interrupt(perfetto, record);
		return true;
	case ETAP_EV_BLOCK_COMPLETE:
		return on_disk(perfetto, record);
	case ETAP_EV_IPC_IMPORTANCE:
		on_importance(perfetto, record);
		return true;
	case ETAP_EV_LOST:
		map_free(&perfetto->entered);
		return write_on_lane(perfetto, record, &perfetto->losses, "Lost records",
				     "records lost", record->time, MAX(lost->until, record->time));
	case ETAP_EV_TASK_EXEC:
	case ETAP_EV_TASK_EXIT:
		spans_feed(&perfetto->spans, record);
		return false;
	default:
		return false;
	}
}

void slices_feed(struct perfetto *perfetto, const struct trace_record *record)
{
	const struct trace_event *event = record->event;

	if (event->kind == ETAP_KIND_SPAN) {
		on_span(perfetto, record);
	} else if (on_kernel_record(perfetto, record) || !scope_has(perfetto->scope, record)) {
		return;
	} else if (event->kind == ETAP_KIND_COUNTER && event->nfields && record->task->key) {
		write_count(perfetto, record, record->task, title_of(event),
			    trace_field_f64(record, event->fields));
	} else {
		event_begin(perfetto, TYPE_INSTANT, track_of_record(perfetto, record), record->time,
			    event->subsystem, title_of(event));
		arg_fields(perfetto, record, 0);
		event_end(perfetto);
	}
}

void slices_finish(struct perfetto *perfetto)
{
	spans_finish(&perfetto->spans, perfetto->latest);
	map_free(&perfetto->entered);
	free(perfetto->losses.at);
	free(perfetto->disk.at);
}
