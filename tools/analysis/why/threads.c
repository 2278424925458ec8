// SPDX-License-Identifier: MIT
/* Threads and their timelines. */
#include <stdlib.h>

#include "analysis/why/model.h"

/* How far back from a read the sleep that it ended may lie, among interrupts and preemptions. */
#define SLEEP_REACH 24

struct cpu *why_cpu(struct why *why, uint32_t number)
{
	GROW(why->cpus, why->nr_cpus, number + 1);
	if (!why->cpus[number]) {
		why->cpus[number] = xcalloc(1, sizeof(struct cpu));
		why->cpus[number]->idle.idle = true;
	}
	return why->cpus[number];
}

struct segment *why_enter_at(struct why *why, struct why_thread *thread, enum why_state state,
			     uint64_t start)
{
	struct segment next = { .start = start, .job = thread->job, .span = thread->span };

	if (thread->count) {
		next.start = later(start, last_segment(thread)->start);
		next.cpu = last_segment(thread)->cpu;
	}
	next.state = state;
	GROW(thread->segments, thread->capacity, thread->count + 1);
	why->grown += sizeof(next);
	thread->segments[thread->count] = next;
	return &thread->segments[thread->count++];
}

struct segment *why_enter(struct why *why, struct why_thread *thread, enum why_state state)
{
	return why_enter_at(why, thread, state, why->now);
}

struct segment *why_mark(struct why *why, struct why_thread *thread, uint32_t job,
			 unsigned int mark)
{
	const struct segment *last = last_segment(thread);
	struct segment *segment;

	thread->job = job;
	/* A late record must not wake a thread that has since gone to sleep. */
	segment = why_enter(why, thread, last->state);
	segment->flags = mark | (segment[-1].flags & ~SEGMENT_MARKS);
	segment->subject = segment[-1].subject;
	return segment;
}

static void place(const struct why *why, struct why_thread *thread, const struct trace_task *task)
{
	if (task->cgroup == thread->who.cgroup || !task->cgroup)
		return;
	if (thread->who.cgroup) {
		thread->old_cgroup = thread->who.cgroup;
		thread->moved = why->now;
	}
	thread->who.cgroup = task->cgroup;
}

static void name(struct why *why, struct why_thread *thread, const struct trace_task *task)
{
	const struct trace_task *leader = task;

	if (thread->who.comm[0]) {
		memcpy(thread->old_comm, thread->who.comm, sizeof(thread->old_comm));
		thread->renamed = why->now;
	}
	memcpy(thread->who.comm, task->comm, sizeof(thread->who.comm));
	if (task->process && task->process != task->key)
		leader = trace_task(why->trace, task->process, why->now);
	memcpy(thread->who.program, (leader->serial ? leader : task)->comm, sizeof(task->comm));
	place(why, thread, task);
	thread->who.pid = task->pid;
	thread->who.tid = task->tid;
	thread->serial = task->serial;
	thread->born = task->start_time;
	thread->kernel = task->flags & ETAP_THREAD_KERNEL;
}

static struct why_thread *create(struct why *why, uint32_t key, const struct trace_task *task)
{
	struct why_thread *thread = xcalloc(1, sizeof(*thread));

	do
		thread->id = ++why->last_thread;
	while (!thread->id || why_thread(why, thread->id));
	thread->who.key = key;
	thread->covered = !why->partial;
	name(why, thread, task);
	why_enter_at(why, thread, why->blind_until ? WHY_LOST : WHY_UNSEEN, why->begin);
	xmap_insert(&why->threads, thread->id)->pointer = thread;
	xmap_insert(&why->threads_by_key, key)->pointer = thread;
	why->grown += sizeof(*thread);
	return thread;
}

static struct why_thread *touch(struct why *why, struct why_thread *thread)
{
	if (why->blind_until)
		why_thread_catch_up(why, thread);
	thread->touched = why->now;
	return thread;
}

struct why_thread *why_thread_by_key(struct why *why, uint32_t key)
{
	struct why_thread *thread = map_get(&why->threads_by_key, key);

	return touch(why, thread ?: create(why, key, trace_task(why->trace, key, why->now)));
}

struct why_thread *why_thread_of(struct why *why, const struct trace_record *record)
{
	const struct trace_task *task = record->task;
	struct cpu *cpu = why_cpu(why, record->cpu);
	struct why_thread *thread = cpu->current;

	if (!task->key)
		return &cpu->idle;
	if (!thread || thread->who.key != task->key || thread->dead)
		thread = map_get(&why->threads_by_key, task->key);
	if (thread && thread->serial && task->serial && thread->serial != task->serial) {
		thread->dead = true;
		thread = NULL;
	}
	if (!thread)
		thread = create(why, task->key, task);
	else if (task->serial && memcmp(thread->who.comm, task->comm, 16) != 0)
		name(why, thread, task);
	place(why, thread, task);
	cpu->current = thread;
	return touch(why, thread);
}

uint64_t why_thread_cgroup(const struct why *why, const struct why_thread *thread, uint64_t time)
{
	const struct trace_task *then;

	if (time >= thread->moved)
		return thread->who.cgroup;
	/* It may have moved more than once, but the trace forgets old names. */
	then = trace_task(why->trace, thread->who.key, time);
	return then->serial == thread->serial ? then->cgroup : thread->old_cgroup;
}

struct why_who why_thread_who(const struct why *why, uint32_t id, uint64_t time)
{
	const struct why_thread *thread = id ? why_thread(why, id) : NULL;
	struct why_who who = { 0 };

	if (thread) {
		who = thread->who;
		who.cgroup = why_thread_cgroup(why, thread, time);
		if (time < thread->renamed)
			memcpy(who.comm, thread->old_comm, sizeof(who.comm));
		if (who.tid == who.pid && who.pid)
			memcpy(who.program, who.comm, sizeof(who.program));
	}
	return who;
}

void why_nesting_open(struct why_thread *thread, struct nesting nesting)
{
	if (thread->depth == MAX_NESTING)
		thread->depth = 0;
	thread->nesting[thread->depth++] = nesting;
}

const struct nesting *why_nesting_close(struct why_thread *thread, uint16_t opened_by)
{
	for (unsigned int depth = thread->depth; depth--;) {
		if (thread->nesting[depth].opened_by == opened_by) {
			thread->depth = depth;
			return &thread->nesting[depth];
		}
	}
	return NULL;
}

void why_carve(struct why *why, struct why_thread *thread, enum why_state state, uint32_t detail,
	       uint64_t ns)
{
	struct segment *segment;

	if (thread->idle || last_segment(thread)->state != WHY_RUNNING)
		return;
	ns = earlier(ns, why->now - last_segment(thread)->start);
	segment = why_enter(why, thread, state);
	segment->start -= ns;
	segment->detail = detail;
	/* A sample is taken in an interrupt, and shows what ran just before that. */
	for (size_t i = thread->samples.count; i-- && thread->samples.at[i].time >= segment->start;)
		thread->samples.at[i].time = later(segment->start - 1, segment[-1].start);
	why_enter(why, thread, WHY_RUNNING);
}

struct segment *why_last_sleep(const struct why_thread *thread)
{
	for (size_t i = 1; i <= thread->count && i <= SLEEP_REACH; i++) {
		struct segment *segment = &thread->segments[thread->count - i];

		if (segment->flags & SEGMENT_SLEEP)
			return segment;
		if (segment->state == WHY_LOST)
			break;
	}
	return NULL;
}

struct segment *why_segment_before(struct why_thread *thread, uint64_t time)
{
	size_t low = earlier(thread->asked, thread->count - 1), high = low + 1;

	/* One question is near the one before. */
	for (size_t stride = 1; low && thread->segments[low].start >= time; stride *= 4) {
		high = low;
		low = low > stride ? low - stride : 0;
	}
	for (size_t stride = 1; high < thread->count && thread->segments[high].start < time;
	     stride *= 4) {
		low = high;
		high = earlier(high + stride, thread->count);
	}
	while (high - low > 1) {
		size_t middle = low + (high - low) / 2;

		if (thread->segments[middle].start < time)
			low = middle;
		else
			high = middle;
	}
	thread->asked = low;
	return &thread->segments[low];
}

void why_moment_add(struct why *why, struct moments *moments, uint32_t id)
{
	GROW(moments->at, moments->capacity, moments->count + 1);
	moments->at[moments->count++] = (struct moment){ why->now, id };
	why->grown += sizeof(struct moment);
}

size_t why_moments_before(const struct moments *moments, uint64_t time)
{
	size_t high = moments->count, low = high;

	for (size_t stride = 16; low && moments->at[low - 1].time >= time; stride *= 4) {
		high = low - 1;
		low = high > stride ? high - stride : 0;
	}
	while (low < high) {
		size_t middle = low + (high - low) / 2;

		if (moments->at[middle].time < time)
			low = middle + 1;
		else
			high = middle;
	}
	return low;
}

void why_thread_free(void *pointer)
{
	struct why_thread *thread = pointer;

	free(thread->segments);
	free(thread->samples.at);
	free(thread);
}
