// SPDX-License-Identifier: MIT
/* Turns the kernel's events into timelines: when each thread ran, and what ended each sleep. */
#include <linux/futex.h>

#include "analysis/why/model.h"

/* Interrupts get a segment once they have taken this much from a thread. */
#define STOLEN_GRAIN (100 * NS_PER_US)
/* A soft interrupt that starts this soon after an interrupt was run by it, not by the thread. */
#define INTERRUPT_TAIL (200 * NS_PER_US)

#define TEXT(why, literal) why_text_id(why, literal, sizeof(literal) - 1)

static bool is_asleep(const struct segment *segment)
{
	return segment->flags & SEGMENT_SLEEP;
}

/* A thread's first record shows what it has been doing since the capture, or a gap, began. */
static void seen_running(struct why *why, struct why_thread *thread, uint32_t number)
{
	const struct moments *runs = &why->cpus[number]->runs;
	struct segment *last = last_segment(thread);

	if (last->state != WHY_UNSEEN || !thread->covered || thread->dead)
		return;
	if (runs->count && runs->at[runs->count - 1].time > last->start)
		last = why_enter(why, thread, WHY_UNSEEN);
	last->state = WHY_RUNNING;
	last->cpu = number;
}

static void end_sleep(struct segment *sleep, const struct wake *wake)
{
	sleep->flags |= wake->flags;
	if (sleep->state == WHY_ON_DISK) {
		if (wake->state == WHY_ON_DISK)
			sleep->detail = wake->detail;
	} else if (sleep->state == WHY_LOCKED_OUT) {
		if (wake->state == WHY_WAITING)
			sleep->other = wake->other;
	} else {
		sleep->state = wake->state;
		sleep->other = wake->other;
		sleep->detail = wake->detail;
	}
}

static void leave(struct why *why, struct why_thread *thread, const struct etap_ev_switch *data)
{
	bool listening = data->wait == ETAP_WAIT_POLL;
	struct segment *segment;

	if (data->prev_state == ETAP_STATE_RUNNABLE) {
		why_enter(why, thread, WHY_RUNNABLE)->flags = SEGMENT_TOLD;
		return;
	}
	if (data->prev_state == ETAP_STATE_DEAD) {
		why_enter(why, thread, WHY_UNSEEN);
		thread->dead = true;
		map_remove(&why->threads_by_key, thread->who.key);
		return;
	}
	listening &= data->prev_state == ETAP_STATE_SLEEPING;
	if (listening && thread->shared && !thread->span_job)
		thread->job = thread->held;
	thread->read_request = thread->read_push = false;
	segment = why_enter(why, thread, WHY_ASLEEP);
	segment->flags = SEGMENT_SLEEP | (listening ? SEGMENT_LISTENING : 0) |
			 (data->wait == ETAP_WAIT_SLEEP ? SEGMENT_DEAF : 0);
	if (data->prev_state == ETAP_STATE_IOWAIT) {
		segment->state = WHY_ON_DISK;
		segment->detail = thread->disk;
	} else if (thread->lock) {
		segment->state = WHY_LOCKED_OUT;
		segment->detail = thread->lock;
	}
}

static void arrive(struct why *why, struct why_thread *thread, uint32_t cpu)
{
	struct segment *last = last_segment(thread);

	if (is_asleep(last) && thread->early.state) {
		/* It was woken on its way out, and so has been runnable all along. */
		end_sleep(last, &thread->early);
		last = why_enter(why, thread, WHY_RUNNABLE);
		last->start = last[-1].start;
	} else if (last->state == WHY_UNSEEN && thread->covered) {
		last->state = WHY_RUNNABLE;
	} else if (last->state == WHY_RUNNING) {
		last->state = WHY_UNSEEN;
	}
	/* A preempted thread waits where it was; a woken one, as far as is known, where it runs. */
	if (last->state == WHY_RUNNABLE && !(last->flags & SEGMENT_TOLD))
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

static struct wake cause_of_wake(struct why_thread *thread, enum etap_context by)
{
	const struct nesting *open = thread->depth ? &thread->nesting[thread->depth - 1] : NULL;

	if (open && (by != ETAP_BY_TASK || open->opened_by == ETAP_EV_TIMER_TIMEOUT))
		return open->wake;
	if (by == ETAP_BY_TASK && !thread->idle)
		return (struct wake){ .state = WHY_WAITING, .other = thread->id };
	return (struct wake){ .state = WHY_ASLEEP,
			      .flags = by == ETAP_BY_SOFTIRQ ? SEGMENT_BY_NETWORK : 0 };
}

static void waking(struct why *why, struct why_thread *thread, const struct etap_ev_waking *data)
{
	struct wake wake = cause_of_wake(thread, data->by);
	struct why_thread *target;
	struct segment *last;

	if (!data->target)
		return;
	target = why_thread_by_key(why, data->target);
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
	why_enter(why, child, WHY_RUNNABLE);
	why_hold(why, child, why_job(why, thread->held));
}

/* A thread that execs takes over its leader's key. */
static void executed(struct why *why, struct why_thread *thread, const struct etap_ev_exec *data)
{
	struct why_thread *old = map_get(&why->threads_by_key, data->old);

	if (!old || old == thread || thread->idle)
		return;
	thread->segments[0].state = WHY_UNBORN;
	thread->segments[0].other = old->id;
	why_enter(why, thread, WHY_RUNNING);
	why_hold(why, thread, why_job(why, old->held));
	why_hold(why, old, NULL);
	why_enter(why, old, WHY_UNSEEN);
	old->dead = true;
	map_remove(&why->threads_by_key, data->old);
}

static void open_nesting(struct why_thread *thread, struct nesting nesting)
{
	if (thread->depth == MAX_NESTING)
		thread->depth = 0;
	thread->nesting[thread->depth++] = nesting;
}

static const struct nesting *close_nesting(struct why_thread *thread, uint16_t opened_by)
{
	for (unsigned int depth = thread->depth; depth--;) {
		if (thread->nesting[depth].opened_by == opened_by) {
			thread->depth = depth;
			return &thread->nesting[depth];
		}
	}
	return NULL;
}

/* Says that the last @ns of a running thread went to something other than its own code. */
static void carve(struct why *why, struct why_thread *thread, enum why_state state, uint32_t detail,
		  uint64_t ns)
{
	struct segment *segment;

	if (thread->idle || last_segment(thread)->state != WHY_RUNNING)
		return;
	ns = earlier(ns, why->now - last_segment(thread)->start);
	segment = why_enter(why, thread, state);
	segment->start -= ns;
	segment->detail = detail;
	why_enter(why, thread, WHY_RUNNING);
}

static uint32_t irq_name(struct why *why, uint32_t key)
{
	const struct trace_name *name = trace_name(why->trace, ETAP_NAME_IRQ, key, why->now);

	return name ? why_text_id(why, name->data, strnlen(name->data, WHY_TEXT_SIZE)) : 0;
}

static void soft_entered(struct why *why, struct why_thread *thread, uint32_t vector)
{
	struct nesting nesting = { .opened_by = ETAP_EV_IRQ_SOFT_ENTER,
				   .wake.state = WHY_ON_DEVICE };

	nesting.stolen = why->now - thread->left_interrupt < INTERRUPT_TAIL;
	if (vector == ETAP_SOFTIRQ_NET_RX) {
		/* The message that the woken thread reads settles this. */
		nesting.wake.flags = SEGMENT_BY_NETWORK | SEGMENT_GUESS;
		nesting.wake.state = WHY_ON_NETWORK;
		if (!nesting.stolen && !thread->idle && !thread->kernel) {
			nesting.wake.state = WHY_WAITING;
			nesting.wake.other = thread->id;
		}
	}
	open_nesting(thread, nesting);
}

static void interrupt_ended(struct why *why, struct why_thread *thread, uint16_t opened_by,
			    uint64_t ns)
{
	const struct nesting *nesting = close_nesting(thread, opened_by);

	if (!nesting || !nesting->stolen)
		return;
	thread->left_interrupt = why->now;
	if (thread->depth && thread->nesting[thread->depth - 1].stolen)
		return;
	thread->stolen += earlier(ns, NS_PER_S);
	if (thread->stolen < STOLEN_GRAIN)
		return;
	carve(why, thread, WHY_INTERRUPTED,
	      nesting->wake.state == WHY_ON_DEVICE ? nesting->wake.detail : 0, thread->stolen);
	thread->stolen = 0;
}

static void block_io(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	const struct etap_ev_block *data = record->data;
	uint32_t disk = why_text_id(why, data->disk, strnlen(data->disk, sizeof(data->disk)));
	struct why_thread *owner = map_get(&why->threads_by_key, data->owner);

	if (owner)
		owner->disk = disk;
	if (record->id == ETAP_EV_BLOCK_COMPLETE && thread->depth)
		thread->nesting[thread->depth - 1].wake =
			(struct wake){ .state = WHY_ON_DISK, .detail = disk };
}

static void faulted(struct why *why, struct why_thread *thread, uint64_t ns)
{
	uint64_t start = why->now - earlier(ns, why->now);

	for (size_t i = thread->count; i-- && thread->segments[i].start >= start;) {
		struct segment *segment = &thread->segments[i];

		if (segment->state == WHY_ON_FAULT)
			break;
		if (is_asleep(segment)) {
			segment->detail = segment->state == WHY_ON_DISK ? segment->detail : 0;
			segment->state = WHY_ON_FAULT;
			segment->other = 0;
		}
	}
}

/* Conditions and idle pools wait on futexes too: only the values that mutexes use count. */
static bool is_lock(const struct etap_ev_futex *futex)
{
	return futex->kind == ETAP_LOCK_FUTEX_PI || (futex->value == 2 && !futex->bitset) ||
	       ((futex->value & FUTEX_WAITERS) && !futex->bitset);
}

static void feed_waits(struct why *why, struct why_thread *thread,
		       const struct trace_record *record)
{
	const struct etap_ev_lock *lock = record->data;

	switch (record->id) {
	case ETAP_EV_BLOCK_ISSUE:
	case ETAP_EV_BLOCK_COMPLETE:
		block_io(why, thread, record);
		break;
	case ETAP_EV_MEM_FAULT:
		faulted(why, thread, ((const struct etap_ev_fault *)record->data)->ns);
		break;
	case ETAP_EV_LOCK_WAIT:
		thread->lock = lock->kind == ETAP_LOCK_MUTEX ? TEXT(why, "kernel mutex") :
							       TEXT(why, "kernel lock");
		break;
	case ETAP_EV_FUTEX_WAIT:
		thread->lock = is_lock(record->data) ? TEXT(why, "mutex") : 0;
		break;
	case ETAP_EV_LOCK_WAITED:
	case ETAP_EV_FUTEX_WAITED:
		thread->lock = 0;
		break;
	case ETAP_EV_LOCK_SPUN:
		if (!thread->depth && lock->ns >= STOLEN_GRAIN)
			carve(why, thread, WHY_SPINNING, 0, lock->ns);
		break;
	default:
		break;
	}
}

void why_feed_kernel(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	const struct etap_ev_irq_exit *irq = record->data;
	const struct etap_ev_softirq_exit *soft = record->data;

	if (!thread->idle && why->scheduled)
		seen_running(why, thread, record->cpu);
	switch (record->id) {
	case ETAP_EV_SCHED_SWITCH:
		why->counts.switches++;
		switched(why, thread, record);
		break;
	case ETAP_EV_SCHED_WAKING:
		waking(why, thread, record->data);
		break;
	case ETAP_EV_TASK_FORK:
		forked(why, thread, record->data);
		break;
	case ETAP_EV_TASK_EXEC:
		executed(why, thread, record->data);
		break;
	case ETAP_EV_IRQ_ENTER:
		thread->entered_interrupt = why->now - thread->stolen - 1;
		open_nesting(thread,
			     (struct nesting){ .wake = { .state = WHY_ON_DEVICE,
							 .detail = irq_name(why, irq->name) },
					       .opened_by = ETAP_EV_IRQ_ENTER,
					       .stolen = true });
		break;
	case ETAP_EV_IRQ_EXIT:
		interrupt_ended(why, thread, ETAP_EV_IRQ_ENTER, irq->ns);
		break;
	case ETAP_EV_IRQ_SOFT_ENTER:
		soft_entered(why, thread, soft->vector);
		break;
	case ETAP_EV_IRQ_SOFT_EXIT:
		interrupt_ended(why, thread, ETAP_EV_IRQ_SOFT_ENTER, soft->ns);
		break;
	case ETAP_EV_TIMER_TIMEOUT:
		open_nesting(thread, (struct nesting){ .wake.state = WHY_ON_TIMER,
						       .opened_by = ETAP_EV_TIMER_TIMEOUT });
		break;
	case ETAP_EV_TIMER_DONE:
		close_nesting(thread, ETAP_EV_TIMER_TIMEOUT);
		break;
	case ETAP_EV_IPC_SEND:
		if (!thread->depth)
			thread->left_interrupt = 0;
		break;
	default:
		feed_waits(why, thread, record);
	}
}
