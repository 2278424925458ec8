// SPDX-License-Identifier: MIT
/* Turns the scheduler's events into timelines: when each thread ran, and what ended each sleep. */
#include <etap/watch.h>

#include "analysis/why/causes/detector.h"

/* A thread's first record shows what it has been doing since the capture, or a gap, began. */
static void seen_running(struct why *why, struct why_thread *thread, uint32_t number)
{
	const struct moments *runs = &why->cpus[number]->runs;
	struct segment *last = last_segment(thread);

	if (!is_unrecorded(last) || !thread->covered || thread->dead)
		return;
	if (last->state == WHY_LOST ||
	    (runs->count && runs->at[runs->count - 1].time > last->start))
		last = why_enter(why, thread, WHY_UNSEEN);
	last->state = WHY_RUNNING;
	last->cpu = number;
}

/* Where the start of a sleep showed what it was for, its end can only add a disk or a holder. */
static void end_sleep(struct segment *sleep, const struct wake *wake)
{
	sleep->flags |= wake->flags;
	if (sleep->state == WHY_ASLEEP) {
		sleep->state = wake->state;
		sleep->other = wake->other;
		sleep->detail = wake->detail;
	} else if (sleep->state == WHY_ON_DISK && wake->state == WHY_ON_DISK) {
		sleep->detail = wake->detail;
	} else if (sleep->state == WHY_LOCKED_OUT && wake->state == WHY_WAITING) {
		sleep->other = wake->other;
	}
}

static enum subject subject_of(const struct etap_ev_switch *data)
{
	if (data->prev_state != ETAP_STATE_SLEEPING)
		return SUBJECT_KERNEL;
	switch (data->wait) {
	case ETAP_WAIT_POLL:
		return SUBJECT_POLL;
	case ETAP_WAIT_SLEEP:
		return SUBJECT_TIME;
	case ETAP_WAIT_FILE_LOCK:
		return SUBJECT_FILE_LOCK;
	case ETAP_WAIT_RECEIVE:
		return SUBJECT_RECEIVE;
	case ETAP_WAIT_SEND:
		return SUBJECT_SEND;
	default:
		return SUBJECT_UNKNOWN;
	}
}

static void leave(struct why *why, struct why_thread *thread, const struct etap_ev_switch *data)
{
	enum subject subject = subject_of(data);
	bool listening = subject == SUBJECT_POLL;
	struct segment *segment;

	if (data->prev_state == ETAP_STATE_RUNNABLE) {
		why_enter(why, thread, WHY_RUNNABLE)->flags = SEGMENT_PREEMPTED;
		return;
	}
	if (data->prev_state == ETAP_STATE_DEAD) {
		why_enter(why, thread, WHY_UNSEEN);
		thread->dead = true;
		map_remove(&why->threads_by_key, thread->who.key);
		return;
	}
	if (listening && thread->shared && !thread->span_job)
		thread->job = thread->voucher_job;
	if (data->prev_state == ETAP_STATE_IDLE && why_work(why, thread->span))
		thread->span = 0;
	thread->read_request = thread->read_push = false;
	segment = why_enter(why, thread, WHY_ASLEEP);
	segment->flags = SEGMENT_SLEEP | (listening ? SEGMENT_LISTENING : 0) |
			 (subject == SUBJECT_TIME ? SEGMENT_IN_NANOSLEEP : 0);
	segment->subject = subject;
}

static void arrive(struct why *why, struct why_thread *thread, uint32_t cpu)
{
	struct segment *last;

	if (why->blind_until)
		why_gap_note_arrival(why, thread, cpu);
	last = last_segment(thread);
	if (is_asleep(last) && thread->early.state) {
		/* It was woken on its way out, and so has been runnable all along. */
		end_sleep(last, &thread->early);
		last = why_enter(why, thread, WHY_RUNNABLE);
		last->start = last[-1].start;
	} else if (last->state == WHY_UNSEEN && thread->covered && !why_is_resuming(why)) {
		last->state = WHY_RUNNABLE;
	} else if (last->state == WHY_RUNNING) {
		last->state = WHY_UNSEEN;
	}
	/* A preempted thread waits where it was; a woken one, as far as is known, where it runs. */
	if (last->state == WHY_RUNNABLE && !(last->flags & SEGMENT_PREEMPTED))
		last->cpu = cpu;
	thread->early.state = WHY_RUNNING;
	why_enter(why, thread, WHY_RUNNING)->cpu = cpu;
}

static void switched(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	const struct etap_ev_switch *data = record->data;
	struct why_thread *next = data->next ? why_thread_by_key(why, data->next) : NULL;
	struct cpu *cpu = why_cpu(why, record->cpu);

	if (!cpu->runs.count) {
		why_moment_add(why, &cpu->runs, thread->id);
		cpu->runs.at[0].time = why->begin;
	}
	why_moment_add(why, &cpu->runs, next ? next->id : 0);
	if (!thread->idle)
		leave(why, thread, data);
	if (next)
		arrive(why, next, record->cpu);
	cpu->current = next;
}

static struct wake cause_of_wake(struct why *why, struct why_thread *thread,
				 const struct trace_record *record)
{
	const struct etap_ev_waking *data = record->data;
	const enum etap_context by = data->by;
	const struct nesting *open = thread->depth ? &thread->nesting[thread->depth - 1] : NULL;

	if (record->size >= sizeof(*data) && data->source != ETAP_WOKEN_UNTOLD)
		return why_wake_by_source(why, thread, data);
	if (open && (by != ETAP_BY_TASK || open->opened_by == ETAP_EV_TIMER_TIMEOUT))
		return open->wake;
	if (by == ETAP_BY_TASK && !thread->idle)
		return (struct wake){ .state = WHY_WAITING, .other = thread->id };
	return (struct wake){ .state = WHY_ASLEEP,
			      .flags = by == ETAP_BY_SOFTIRQ ? SEGMENT_BY_NETWORK : 0 };
}

static void waking(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	const struct etap_ev_waking *data = record->data;
	struct wake wake = cause_of_wake(why, thread, record);
	struct why_thread *target;
	struct segment *last;

	if (!data->target)
		return;
	target = why_thread_by_key(why, data->target);
	if (why->blind_until)
		why_gap_note_waking(why, target, data->last_cpu);
	last = last_segment(target);
	if (last->state == WHY_UNSEEN && target->covered && target != thread) {
		last->state = WHY_ASLEEP;
		last->flags |= SEGMENT_SLEEP;
	}
	if (is_asleep(last)) {
		end_sleep(last, &wake);
		thread->woke = target->id;
		why_enter(why, target, WHY_RUNNABLE)->cpu = data->last_cpu;
		target->early.state = WHY_RUNNING;
	} else if (last->state == WHY_RUNNING) {
		target->early = wake;
	}
}

static void forked(struct why *why, struct why_thread *thread, const struct etap_ev_fork *data)
{
	struct why_thread *child = map_get(&why->threads_by_key, data->child);

	if (!data->child || child == thread)
		return;
	if (child && child->count > 2) {
		child->dead = true;
		map_remove(&why->threads_by_key, data->child);
	}
	child = why_thread_by_key(why, data->child);
	child->covered = thread->covered;
	child->count = 1;
	child->segments[0] =
		(struct segment){ .start = why->begin, .state = WHY_UNBORN, .other = thread->id };
	if (thread->idle)
		return;
	thread->borrowed = 0;
	why_note_birth(why, thread, child, !data->thread);
	why_errand_pass_on(why, thread, child, !data->thread);
	why_enter(why, child, WHY_RUNNABLE);
	why_adopt(why, child, why_job(why, thread->voucher_job));
}

/* A thread that execs takes over its leader's key. */
static void executed(struct why *why, struct why_thread *thread, const struct etap_ev_exec *data)
{
	struct why_thread *old = map_get(&why->threads_by_key, data->old);

	if (!old || old == thread || thread->idle)
		return;
	thread->segments[0].state = WHY_UNBORN;
	thread->segments[0].other = old->id;
	why_note_birth(why, old, thread, false);
	why_enter(why, thread, WHY_RUNNING);
	why_adopt(why, thread, why_job(why, old->voucher_job));
	why_adopt(why, old, NULL);
	why_enter(why, old, WHY_UNSEEN);
	old->dead = true;
	map_remove(&why->threads_by_key, data->old);
}

void why_feed_scheduler(struct why *why, struct why_thread *thread,
			const struct trace_record *record)
{
	if (!thread->idle && why->scheduled && !why_is_resuming(why))
		seen_running(why, thread, record->cpu);
	switch (record->id) {
	case ETAP_EV_SCHED_SWITCH:
		why->counts.switches++;
		switched(why, thread, record);
		break;
	case ETAP_EV_SCHED_WAKING:
		waking(why, thread, record);
		break;
	case ETAP_EV_TASK_FORK:
		forked(why, thread, record->data);
		break;
	case ETAP_EV_TASK_EXEC:
		executed(why, thread, record->data);
		break;
	default:
		break;
	}
}

/* A thread with no record so far has slept since the start, so this stands for its last switch. */
void why_feed_sleeper(struct why *why, const struct trace_record *record)
{
	const struct etap_ev_asleep *sleeper = record->data;
	const struct etap_ev_switch change = { .prev_state = sleeper->state,
					       .wait = sleeper->wait };
	struct why_thread *thread =
		sleeper->target ? why_thread_by_key(why, sleeper->target) : NULL;
	const bool is_sleep =
		sleeper->state != ETAP_STATE_RUNNABLE && sleeper->state < ETAP_STATE_DEAD;
	struct trace_record as_switch = *record;

	if (!thread || !is_sleep || thread->count > 1 || thread->segments[0].state != WHY_UNSEEN)
		return;
	as_switch.id = ETAP_EV_SCHED_SWITCH;
	as_switch.data = &change;
	leave(why, thread, &change);
	why_detectors_feed(why, thread, &as_switch);
	thread->segments[0] = *last_segment(thread);
	thread->segments[0].start = why->begin;
	thread->count = 1;
}
