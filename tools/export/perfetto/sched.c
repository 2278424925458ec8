// SPDX-License-Identifier: MIT
/* CPU lanes and thread states, as the ftrace events that Perfetto builds them from. */
#include <sched.h>
#include <stdlib.h>
#include <sys/param.h>

#include "export/perfetto/perfetto.h"
#include "trace/limit.h"

/* Events that all CPUs together keep before they are written as compact bundles. */
#define MAX_KEPT LIMIT(65536)
#define DEFAULT_PRIO 120

struct runner {
	uint32_t tid;
	uint8_t prio;
	char comm[20];
};

struct perfetto_cpu {
	struct out columns[COMPACT_FIELDS];
	struct intern comms;
	uint64_t switch_time, waking_time; /* of the latest that are kept */
	uint32_t kept;
	bool started; /* a switch was written */
	bool known; /* running is */
	struct runner running;
	struct trace_task task; /* the same, until --from */
};

static const struct runner others = { EXPORT_OTHERS, DEFAULT_PRIO, "(others)" };
static const struct runner gap = { EXPORT_GAP, DEFAULT_PRIO, "(records lost)" };

static struct perfetto_cpu *cpu_of(struct perfetto *perfetto, uint32_t number)
{
	GROW(perfetto->cpus, perfetto->nr_cpus, number + 1);
	return &perfetto->cpus[number];
}

/* Starts a packet with one ftrace event. Its fields go before ftrace_end(). */
static struct out *ftrace_begin(struct perfetto *perfetto, size_t marks[3], uint32_t cpu,
				uint64_t time, uint32_t tid, unsigned int field)
{
	struct out *out = packet_begin(perfetto, 0);

	marks[0] = proto_begin(out, PACKET_FTRACE);
	proto_uint(out, BUNDLE_CPU, cpu);
	marks[1] = proto_begin(out, BUNDLE_EVENT);
	proto_uint(out, FTRACE_TIME, time);
	proto_uint(out, FTRACE_TID, tid);
	marks[2] = proto_begin(out, field);
	return out;
}

static void ftrace_end(struct perfetto *perfetto, const size_t marks[3])
{
	for (int i = 2; i >= 0; i--)
		proto_end(&perfetto->out, marks[i]);
	packet_end(perfetto);
}

static void write_bundle(struct perfetto *perfetto, struct perfetto_cpu *cpu)
{
	size_t bundle, compact;
	struct out *out;

	if (!cpu->kept)
		return;
	out = packet_begin(perfetto, 0);
	bundle = proto_begin(out, PACKET_FTRACE);
	proto_uint(out, BUNDLE_CPU, cpu - perfetto->cpus);
	compact = proto_begin(out, BUNDLE_COMPACT);
	for (uint32_t id = 1; id <= cpu->comms.count; id++)
		proto_text(out, COMPACT_COMMS, intern_key(&cpu->comms, id));
	for (int field = 1; field < COMPACT_FIELDS; field++) {
		struct out *column = &cpu->columns[field];

		if (out_size(column))
			proto_bytes(out, field, column->data, out_size(column));
		out_close(column);
	}
	proto_end(out, compact);
	proto_end(out, bundle);
	packet_end(perfetto);
	intern_free(&cpu->comms);
	cpu->kept = 0;
	cpu->switch_time = cpu->waking_time = 0;
}

/* Makes room for an event at @time, and returns the index of @comm. Times are kept as steps. */
static uint32_t keep(struct perfetto *perfetto, struct perfetto_cpu *cpu, uint64_t time,
		     const char *comm)
{
	if (cpu->kept >= MAX_KEPT / perfetto->nr_cpus ||
	    time < MAX(cpu->switch_time, cpu->waking_time))
		write_bundle(perfetto, cpu);
	if (!cpu->kept++)
		for (int field = 1; field < COMPACT_FIELDS; field++)
			out_memory(&cpu->columns[field]);
	return xintern(&cpu->comms, comm, strlen(comm)) - 1;
}

/* A compact switch does not say who left, so a reader skips one that is a CPU's first. */
static void first_switch(struct perfetto *perfetto, uint32_t cpu, uint64_t time,
			 const struct runner *prev, uint32_t state, const struct runner *next)
{
	size_t marks[3];
	struct out *out = ftrace_begin(perfetto, marks, cpu, time, prev->tid, FTRACE_SWITCH);

	proto_text(out, PREV_COMM, prev->comm);
	proto_uint(out, PREV_TID, prev->tid);
	proto_uint(out, PREV_PRIO, export_prio(prev->prio));
	proto_uint(out, PREV_STATE, state);
	proto_text(out, NEXT_COMM, next->comm);
	proto_uint(out, NEXT_TID, next->tid);
	proto_uint(out, NEXT_PRIO, export_prio(next->prio));
	ftrace_end(perfetto, marks);
}

static void write_switch(struct perfetto *perfetto, struct perfetto_cpu *cpu, uint64_t time,
			 const struct runner *prev, uint32_t state, const struct runner *next)
{
	if (cpu->started) {
		uint32_t comm = keep(perfetto, cpu, time, next->comm);

		proto_varint(&cpu->columns[SWITCH_TIME], time - cpu->switch_time);
		proto_varint(&cpu->columns[SWITCH_STATE], state);
		proto_varint(&cpu->columns[SWITCH_TID], next->tid);
		proto_varint(&cpu->columns[SWITCH_PRIO], export_prio(next->prio));
		proto_varint(&cpu->columns[SWITCH_COMM], comm);
		cpu->switch_time = time;
	} else {
		first_switch(perfetto, cpu - perfetto->cpus, time, prev, state, next);
	}
	cpu->started = true;
	cpu->running = *next;
}

static struct runner runner_of(struct perfetto *perfetto, const struct trace_task *task,
			       uint8_t prio, uint64_t time)
{
	struct runner runner = { export_tid(task), prio, "" };

	if (!scope_has_task(perfetto->scope, task))
		return others;
	if (task->key)
		track_of_thread(perfetto, task, time);
	memcpy(runner.comm, task->comm, sizeof(runner.comm));
	return runner;
}

/* Puts on each CPU the thread that was there at --from: it may never leave. */
static void resume(struct perfetto *perfetto)
{
	static const struct runner idle = { 0, DEFAULT_PRIO, "swapper" };
	uint64_t from = perfetto->scope->from;

	perfetto->resumed = true;
	for (size_t i = 0; i < perfetto->nr_cpus; i++) {
		struct perfetto_cpu *cpu = &perfetto->cpus[i];
		struct runner runner;

		if (!cpu->known)
			continue;
		runner = runner_of(perfetto, &cpu->task, cpu->running.prio, from);
		write_switch(perfetto, cpu, from, &idle, 0, &runner);
	}
}

static void after_switch(struct perfetto *perfetto, const struct trace_record *record,
			 const struct runner *prev, uint8_t state)
{
	size_t marks[3];
	struct out *out;

	if (prev->tid == EXPORT_OTHERS || (state != ETAP_STATE_IOWAIT && state != ETAP_STATE_DEAD))
		return;
	out = ftrace_begin(perfetto, marks, record->cpu, record->time + 1, 0,
			   state == ETAP_STATE_DEAD ? FTRACE_FREE : FTRACE_BLOCKED);
	if (state == ETAP_STATE_DEAD) {
		proto_text(out, FREE_COMM, prev->comm);
		proto_uint(out, FREE_TID, prev->tid);
	} else {
		proto_uint(out, BLOCKED_TID, prev->tid);
		proto_uint(out, BLOCKED_IO, 1);
	}
	ftrace_end(perfetto, marks);
}

static void on_switch(struct perfetto *perfetto, const struct trace_record *record)
{
	const struct etap_ev_switch *event = record->data;
	const struct trace_task *task = trace_task(perfetto->trace, event->next, record->time);
	struct perfetto_cpu *cpu = cpu_of(perfetto, record->cpu);
	uint64_t time = record->time;
	struct runner prev, next;

	if (time < perfetto->scope->from) {
		cpu->known = true;
		cpu->task = *task;
		cpu->running.prio = event->next_prio;
		return;
	}
	prev = runner_of(perfetto, record->task, event->prev_prio, time);
	next = runner_of(perfetto, task, event->next_prio, time);
	if (prev.tid == EXPORT_OTHERS && next.tid == EXPORT_OTHERS &&
	    cpu->running.tid != EXPORT_GAP)
		return;
	/* After a gap, the state below must go to the thread that really left. */
	if (cpu->started && cpu->running.tid != prev.tid)
		write_switch(perfetto, cpu, time, &cpu->running, 0, &prev);
	write_switch(perfetto, cpu, time, &prev,
		     prev.tid == EXPORT_OTHERS ? 1 : export_state(event->prev_state), &next);
	after_switch(perfetto, record, &prev, event->prev_state);
}

static void on_waking(struct perfetto *perfetto, const struct trace_record *record)
{
	static const uint8_t flags[] = {
		[ETAP_BY_IRQ] = FLAG_HARDIRQ, [ETAP_BY_SOFTIRQ] = FLAG_SOFTIRQ
	};
	const struct etap_ev_waking *event = record->data;
	const struct trace_task *task = trace_task(perfetto->trace, event->target, record->time);
	struct perfetto_cpu *cpu = cpu_of(perfetto, record->cpu);
	uint32_t comm;

	if (!task->key || !scope_has_task(perfetto->scope, task))
		return;
	track_of_thread(perfetto, task, record->time);
	comm = keep(perfetto, cpu, record->time, task->comm);
	proto_varint(&cpu->columns[WAKING_TIME], record->time - cpu->waking_time);
	proto_varint(&cpu->columns[WAKING_TID], export_tid(task));
	proto_varint(&cpu->columns[WAKING_CPU], event->last_cpu);
	proto_varint(&cpu->columns[WAKING_PRIO], export_prio(event->prio));
	proto_varint(&cpu->columns[WAKING_COMM], comm);
	proto_varint(&cpu->columns[WAKING_FLAGS], event->by < sizeof(flags) ? flags[event->by] : 0);
	cpu->waking_time = record->time;
}

static void on_fork(struct perfetto *perfetto, const struct trace_record *record)
{
	const struct etap_ev_fork *event = record->data;
	const struct trace_task *child = trace_task(perfetto->trace, event->child, record->time);
	size_t marks[3];
	struct out *out;

	if (!child->key || !record->task->key || !scope_has_task(perfetto->scope, child))
		return;
	/* Ties between ftrace events and other packets have no set order. */
	track_of_thread(perfetto, record->task, record->time - 1);
	out = ftrace_begin(perfetto, marks, record->cpu, record->time, export_tid(record->task),
			   FTRACE_NEWTASK);
	proto_uint(out, NEWTASK_TID, export_tid(child));
	proto_text(out, NEWTASK_COMM, child->comm);
	proto_uint(out, NEWTASK_FLAGS, event->thread ? CLONE_THREAD : 0);
	ftrace_end(perfetto, marks);
	track_of_thread(perfetto, child, record->time + 1);
}

static void on_loss(struct perfetto *perfetto, const struct trace_record *record)
{
	struct perfetto_cpu *cpu = cpu_of(perfetto, record->cpu);
	struct out *out;
	size_t mark;

	cpu->known = false;
	if (!scope_has(perfetto->scope, record))
		return;
	if (cpu->started)
		write_switch(perfetto, cpu, record->time, &cpu->running, 0, &gap);
	out = packet_begin(perfetto, 0);
	mark = proto_begin(out, PACKET_FTRACE);
	proto_uint(out, BUNDLE_CPU, record->cpu);
	proto_uint(out, BUNDLE_LOST, 1);
	proto_end(out, mark);
	packet_end(perfetto);
}

bool sched_feed(struct perfetto *perfetto, const struct trace_record *record)
{
	bool now = scope_has_time(perfetto->scope, record->time);

	if (!perfetto->resumed && record->time >= perfetto->scope->from)
		resume(perfetto);
	if (record->id == ETAP_EV_SCHED_SWITCH && record->time <= perfetto->scope->to)
		on_switch(perfetto, record);
	else if (record->id == ETAP_EV_SCHED_WAKING && now)
		on_waking(perfetto, record);
	else if (record->id == ETAP_EV_TASK_FORK && now)
		on_fork(perfetto, record);
	else if (record->id == ETAP_EV_LOST)
		on_loss(perfetto, record);
	return record->id == ETAP_EV_SCHED_SWITCH || record->id == ETAP_EV_SCHED_WAKING;
}

void sched_finish(struct perfetto *perfetto)
{
	for (size_t cpu = 0; cpu < perfetto->nr_cpus; cpu++)
		write_bundle(perfetto, &perfetto->cpus[cpu]);
	free(perfetto->cpus);
}
