// SPDX-License-Identifier: MIT
/*
 * Follows waits and holds. Each lock has a clock that runs as fast as it has waiters, so what a
 * hold cost others is how far that clock moved meanwhile.
 */
#include <etap/hooks.h>
#include <stdlib.h>

#include "analysis/locks/idle.h"
#include "analysis/locks/state.h"

#define MAX_READ_HOLDS 256

static const char *const pthread_kinds[] = { "pthread mutex", "pthread rwlock", "pthread rwlock",
					     "pthread condition" };
static const char *const kernel_kinds[] = { "kernel mutex",	"kernel rwsem",
					    "kernel rwsem",	"kernel rtmutex",
					    "kernel semaphore", "kernel percpu-rwsem",
					    "kernel spinlock",	"kernel rwlock",
					    "kernel rwlock",	"futex",
					    "futex PI" };

#define KIND(names, kind) ((kind) < ARRAY_SIZE(names) ? (names)[kind] : "lock")

static uint32_t number_of(struct locks *locks, const struct trace_task *task)
{
	struct lock_thread name = { task->pid, task->tid, "" };

	memcpy(name.comm, task->comm, sizeof(name.comm));
	return xintern(&locks->names, &name, sizeof(name));
}

static struct lock_user *thread_of(struct locks *locks, const struct trace_task *task)
{
	struct lock_user *thread = xmap_ensure(&locks->threads, task->key, sizeof(*thread));

	if (!thread->number || thread->name.tid != task->tid ||
	    memcmp(thread->name.comm, task->comm, sizeof(task->comm)) != 0) {
		thread->number = number_of(locks, task);
		memcpy(&thread->name, intern_key(&locks->names, thread->number),
		       sizeof(thread->name));
		thread->process = task->process;
	}
	return thread;
}

static struct map *locks_of(struct locks *locks, const struct lock_user *thread)
{
	return xmap_ensure(&locks->processes, thread->process, sizeof(struct map));
}

static struct lock *lock_in(struct locks *locks, struct map *map, uint64_t address)
{
	struct lock *lock = map_get(map, address);

	if (lock)
		return lock;
	if (locks->nr_locks == LOCKS_MAX) {
		locks->report.untracked++;
		return NULL;
	}
	locks->nr_locks++;
	return xmap_ensure(map, address, sizeof(*lock));
}

static struct contention *contend(struct locks *locks, const struct trace_record *record,
				  struct map *map, uint64_t address, const char *kind)
{
	struct lock *lock = lock_in(locks, map, address);
	struct contention *contention;

	if (!lock || lock->contention)
		return lock ? lock->contention : NULL;
	contention = lock->contention = xcalloc(1, sizeof(*contention));
	GROW(locks->contended, locks->capacity, locks->nr_contended + 1);
	locks->contended[locks->nr_contended++] = contention;
	contention->row.kind = kind;
	contention->row.address = address;
	if (map == &locks->kernel)
		contention->row.name =
			stacks_kernel_symbol(locks->report.stacks, address, record->time);
	else
		contention->process =
			number_of(locks, trace_task(locks->subjects->trace, record->task->process,
						    record->time));
	return contention;
}

static uint64_t elapsed(uint64_t from, uint64_t to)
{
	return to > from ? to - from : 0;
}

static uint64_t read_clock(const struct locks *locks, struct contention *contention, uint64_t time)
{
	if (!contention)
		return 0;
	if (contention->era != locks->era)
		contention->waiters = 0;
	contention->era = locks->era;
	if (time > contention->clock_time) {
		contention->clock += contention->waiters * (time - contention->clock_time);
		contention->clock_time = time;
	}
	return contention->clock;
}

static void add(struct tally *tally, uint64_t ns, uint64_t length)
{
	tally->count++;
	tally->ns += ns;
	if (length > tally->longest)
		tally->longest = length;
}

static struct tally *tally_of(struct map *map, uint32_t handle, uint32_t thread)
{
	return xmap_ensure(map, (uint64_t)handle << 32 | thread, sizeof(struct tally));
}

static void count_wait(struct contention *on, const struct lock_user *thread, uint32_t handle,
		       uint64_t ns, bool failed)
{
	histogram_add(&on->waits, ns);
	add(tally_of(&on->sites, handle, thread->number), ns, ns);
	on->row.failed += failed;
}

/* Returns the wait, with no lock if there was none or records were lost since it began. */
static struct wait leave(struct locks *locks, struct wait *open, uint64_t time)
{
	struct wait wait = *open;

	open->on = NULL;
	if (wait.on && wait.era == locks->era) {
		read_clock(locks, wait.on, time);
		wait.on->waiters--;
		return wait;
	}
	return (struct wait){ .on = NULL };
}

static void enter(struct locks *locks, struct wait *open, struct contention *on, uint32_t handle,
		  uint64_t time)
{
	leave(locks, open, time);
	if (!on)
		return;
	read_clock(locks, on, time);
	on->waiters++;
	*open = (struct wait){ .on = on, .since = time, .handle = handle, .era = locks->era };
}

static void release(struct locks *locks, struct lock *lock, struct hold *hold, uint64_t time)
{
	if (lock && hold->thread && hold->era == locks->era) {
		const uint64_t cost =
			elapsed(hold->clock, read_clock(locks, lock->contention, time));
		const uint64_t length = elapsed(hold->since, time);

		add(&lock->holds, length, length);
		if (cost)
			add(tally_of(&lock->contention->holders, hold->handle, hold->thread), cost,
			    length);
	}
	hold->thread = 0;
}

static void on_lock(struct locks *locks, struct lock_user *thread,
		    const struct trace_record *record, uint64_t address, bool shared,
		    uint32_t handle)
{
	struct lock *lock = lock_in(locks, locks_of(locks, thread), address);
	struct hold hold = { address,	     record->time,	0, handle,
			     thread->number, record->task->key, 1, locks->era };

	if (!lock)
		return;
	hold.clock = read_clock(locks, lock->contention, record->time);
	if (shared && thread->nr_reads < MAX_READ_HOLDS) {
		GROW(thread->reads, thread->capacity, thread->nr_reads + 1);
		thread->reads[thread->nr_reads++] = hold;
	} else if (shared) {
		locks->report.untracked++;
	} else if (lock->owner.thread && lock->owner.key == hold.key &&
		   lock->owner.era == hold.era) {
		lock->owner.depth++;
	} else {
		lock->owner = hold;
	}
}

static void on_unlock(struct locks *locks, struct lock_user *thread, uint64_t address,
		      uint64_t time)
{
	struct lock *lock = map_get(locks_of(locks, thread), address);

	thread->unlocked = address;
	for (size_t i = thread->nr_reads; i--;) {
		const bool found = thread->reads[i].address == address;
		const bool stale = thread->reads[i].era != locks->era;

		if (found)
			release(locks, lock, &thread->reads[i], time);
		if (found || stale)
			thread->reads[i] = thread->reads[--thread->nr_reads];
		if (found && !stale)
			return;
	}
	if (lock && lock->owner.thread && !--lock->owner.depth)
		release(locks, lock, &lock->owner, time);
}

static void feed_pthread(struct locks *locks, const struct preloaded *layout,
			 const struct trace_record *record)
{
	const uint64_t address = preloaded_number(layout, record, 0);
	struct lock_user *thread = thread_of(locks, record->task);
	struct stacks *stacks = locks->report.stacks;
	struct contention *on;
	uint64_t second = 0;
	struct wait wait;

	if (layout->kind != PRELOADED_UNLOCK)
		second = preloaded_number(layout, record, 1);
	thread->has_no_timeout = false;
	/* Whatever the thread does next ends its wait: a cancelled one has no record of its end. */
	wait = leave(locks, &thread->waits[WAIT_PTHREAD], record->time);
	if (wait.on)
		count_wait(wait.on, thread, wait.handle, elapsed(wait.since, record->time),
			   layout->kind != PRELOADED_WAITED || second);
	if (layout->kind == PRELOADED_LOCK) {
		on_lock(locks, thread, record, address, second == PRELOAD_READ,
			stacks_user(stacks, preloaded_number(layout, record, 2)));
	} else if (layout->kind == PRELOADED_UNLOCK) {
		on_unlock(locks, thread, address, record->time);
	} else if (layout->kind == PRELOADED_FUTEX) {
		thread->futex = address;
		thread->futex_handle = stacks_user(stacks, second);
	} else if (layout->kind == PRELOADED_WAIT &&
		   (on = contend(locks, record, locks_of(locks, thread), address,
				 KIND(pthread_kinds, second)))) {
		on->row.kind = KIND(pthread_kinds, second);
		on->row.idle = second == PRELOAD_CONDITION;
		on->is_guessed = false;
		on->named_by = stacks_user(stacks, preloaded_number(layout, record, 2));
		enter(locks, &thread->waits[WAIT_PTHREAD], on, on->named_by, record->time);
	}
}

static void charge_first_holder(struct locks *locks, uint64_t time, struct contention *on,
				uint32_t holder, uint64_t ns)
{
	const struct trace_task *task;

	if (!holder)
		return;
	task = trace_task(locks->subjects->trace, holder, elapsed(ns, time));
	/* The names of that long ago may be forgotten. */
	if (task->flags & TRACE_TASK_UNKNOWN)
		task = trace_task(locks->subjects->trace, holder, time);
	add(tally_of(&on->first_holders, 0, number_of(locks, task)), ns, 0);
}

/* Counts a wait whose end no record tells of. Returns its lock, or NULL. */
static struct contention *cut_off(struct locks *locks, struct lock_user *thread, struct wait *open,
				  uint64_t time)
{
	const struct wait wait = leave(locks, open, time);

	if (wait.on) {
		count_wait(wait.on, thread, wait.handle, elapsed(wait.since, time), false);
		charge_first_holder(locks, time, wait.on, wait.holder, elapsed(wait.since, time));
	}
	return wait.on;
}

static struct wait find_futex(struct locks *locks, struct lock_user *thread,
			      const struct trace_record *record, const struct etap_ev_futex *futex)
{
	const struct wait *outer = &thread->waits[WAIT_PTHREAD];
	const bool inside = outer->on && outer->era == locks->era;
	struct wait wait = { .on = NULL };

	thread->has_used_futexes = true;
	thread->has_no_timeout = !futex->timed;
	/* A pthread wait is counted already, but for a condition's wait to get its mutex back. */
	if (inside && (!outer->on->row.idle || futex->address != thread->unlocked))
		return wait;
	wait.on = contend(locks, record, locks_of(locks, thread), futex->address,
			  inside ? pthread_kinds[PRELOAD_MUTEX] : KIND(kernel_kinds, futex->kind));
	if (!wait.on)
		return wait;
	wait.on->is_guessed = !inside && strncmp(wait.on->row.kind, "pthread", 7) != 0;
	wait.on->idle_votes += futex_looks_idle(futex) ? 1 : -1;
	if (inside || thread->futex == futex->address)
		wait.on->named_by = wait.handle = inside ? outer->handle : thread->futex_handle;
	else
		wait.handle = stacks_address(locks->report.stacks, record, futex->ip);
	return wait;
}

static void feed_futex(struct locks *locks, const struct trace_record *record)
{
	const struct etap_ev_futex *futex = record->data;
	struct lock_user *thread = thread_of(locks, record->task);
	struct wait wait = find_futex(locks, thread, record, futex), begun;
	struct wait *open = &thread->waits[WAIT_FUTEX];

	if (record->id == ETAP_EV_FUTEX_WAIT) {
		if (open->begun_before)
			cut_off(locks, thread, open, record->time);
		enter(locks, open, wait.on, wait.handle, record->time);
		open->holder = futex->holder;
		return;
	}
	begun = leave(locks, open, record->time);
	if (!wait.on)
		return;
	if (begun.on == wait.on)
		wait = begun;
	count_wait(wait.on, thread, wait.handle, futex->ns, false);
	charge_first_holder(locks, record->time, wait.on, futex->holder ?: wait.holder, futex->ns);
}

/* The tool has found the thread waiting. That adds a stack and a holder to what the kernel tells. */
static void feed_blocked(struct locks *locks, const struct preloaded *layout,
			 const struct trace_record *record)
{
	const struct etap_ev_futex futex = { .address = preloaded_number(layout, record, 0),
					     .value = preloaded_number(layout, record, 1),
					     .kind = preloaded_number(layout, record, 2),
					     .bitset = preloaded_number(layout, record, 3),
					     .timed = preloaded_number(layout, record, 4) };
	struct lock_user *thread = thread_of(locks, record->task);
	struct wait *open = &thread->waits[WAIT_FUTEX];

	if (!thread->has_used_futexes) {
		enter(locks, open, find_futex(locks, thread, record, &futex).on, 0, record->time);
		open->begun_before = true;
		if (open->on)
			open->on->row.begun_before++;
	}
	if (!open->on || open->on->row.address != futex.address)
		return;
	open->holder = preloaded_number(layout, record, 5);
	/* The library's own stack, where it gave one, is the fuller. */
	if (thread->futex != futex.address)
		open->on->named_by = open->handle =
			stacks_user(locks->report.stacks, preloaded_number(layout, record, 6));
	locks_find_deadlock(locks, thread);
}

/* The tool has found that all threads of the process wait, and that none can wake another. */
static void feed_stuck(struct locks *locks, const struct trace_record *record)
{
	const struct lock_user *thread = thread_of(locks, record->task);
	const struct wait *outer = &thread->waits[WAIT_PTHREAD];
	const struct wait *wait = outer->on ? outer : &thread->waits[WAIT_FUTEX];

	if (wait->on && wait->era == locks->era)
		wait->on->row.stuck = true;
}

static void feed_preloaded(struct locks *locks, const struct preloaded *layout,
			   const struct trace_record *record)
{
	struct lock_user *thread;

	if (layout->kind == PRELOADED_BLOCKED) {
		feed_blocked(locks, layout, record);
	} else if (layout->kind == PRELOADED_STUCK) {
		feed_stuck(locks, record);
	} else if (layout->kind == PRELOADED_UNBLOCKED) {
		thread = map_get(&locks->threads, record->task->key);
		if (thread && thread->waits[WAIT_FUTEX].begun_before)
			cut_off(locks, thread, &thread->waits[WAIT_FUTEX], record->time);
	} else {
		feed_pthread(locks, layout, record);
	}
}

static void feed_kernel_wait(struct locks *locks, const struct trace_record *record)
{
	const struct etap_ev_lock *event = record->data;
	struct lock_user *thread = thread_of(locks, record->task);
	struct wait *open = &thread->waits[WAIT_KERNEL], wait = { .on = NULL };
	struct contention *on = contend(locks, record, &locks->kernel, event->lock,
					KIND(kernel_kinds, event->kind));

	if (record->id == ETAP_EV_LOCK_WAITED)
		wait = leave(locks, open, record->time);
	if (!on)
		return;
	if (wait.on != on)
		wait.handle =
			stacks_kernel(locks->report.stacks, record, event->site, event->stack);
	if (record->id == ETAP_EV_LOCK_WAIT) {
		enter(locks, open, on, wait.handle, record->time);
		open->holder = event->holder;
	} else {
		count_wait(on, thread, wait.handle, event->ns, event->failed);
		charge_first_holder(locks, record->time, on, event->holder, event->ns);
	}
}

/* A kernel hold is known only at its end. Holds take turns, so its cost is that since the last. */
static void feed_kernel_hold(struct locks *locks, const struct trace_record *record)
{
	const struct etap_ev_lock *event = record->data;
	struct lock *lock = lock_in(locks, &locks->kernel, event->lock);
	struct contention *on = lock ? lock->contention : NULL;
	uint64_t cost, most;

	if (lock)
		add(&lock->holds, event->ns, event->ns);
	if (!on)
		return;
	cost = read_clock(locks, on, record->time) - on->clock_at_release;
	on->clock_at_release = on->clock;
	most = event->ns * (on->waiters ?: 1);
	if (cost)
		add(tally_of(&on->holders,
			     stacks_kernel(locks->report.stacks, record, event->site, event->stack),
			     number_of(locks, record->task)),
		    cost < most ? cost : most, event->ns);
}

static void end_thread(struct locks *locks, struct lock_user *thread, uint64_t time)
{
	const struct map *own = map_get(&locks->processes, thread->process);

	for (unsigned int level = 0; level < WAIT_LEVELS; level++) {
		struct contention *on = cut_off(locks, thread, &thread->waits[level], time);

		if (on)
			on->row.unfinished++;
	}
	for (size_t i = 0; own && i < thread->nr_reads; i++)
		release(locks, map_get(own, thread->reads[i].address), &thread->reads[i], time);
	free(thread->reads);
	free(thread);
}

static void end_locks(struct locks *locks, struct map *map, uint64_t time)
{
	map_for_each(slot, map) {
		struct lock *lock = slot->pointer;

		if (lock->owner.thread)
			release(locks, lock, &lock->owner, time);
		if (!lock->contention) {
			locks->nr_locks--;
			continue;
		}
		lock->contention->row.holds = lock->holds.count;
		lock->contention->row.held = lock->holds.ns;
		lock->contention->row.longest_hold = lock->holds.longest;
	}
	map_free_with(map, free);
}

static void end_process_locks(struct locks *locks, const struct trace_record *record)
{
	struct map *own = map_take(&locks->processes, record->task->process);

	if (own)
		end_locks(locks, own, record->time);
	free(own);
}

/* The library has fallen silent in the process, so no record will end its holds and waits. */
static void feed_sandboxed(struct locks *locks, const struct trace_record *record)
{
	map_for_each(slot, &locks->threads) {
		struct lock_user *thread = slot->pointer;

		if (thread->process != record->task->process)
			continue;
		cut_off(locks, thread, &thread->waits[WAIT_PTHREAD], record->time);
		thread->nr_reads = 0;
	}
	end_process_locks(locks, record);
}

static void feed_end(struct locks *locks, const struct trace_record *record)
{
	struct lock_user *thread = map_get(&locks->threads, record->task->key);
	const struct etap_ev_exit *exit = record->id == ETAP_EV_TASK_EXIT ? record->data : NULL;

	if (thread) {
		struct wait *futex = &thread->waits[WAIT_FUTEX];

		locks_find_deadlock(locks, thread);
		/* No record tells of such a wait's end, but a thread that was not killed got past it. */
		if (futex->begun_before && exit && !exit->signal)
			cut_off(locks, thread, futex, record->time);
		map_remove(&locks->threads, record->task->key);
		end_thread(locks, thread, record->time);
	}
	if (!exit || exit->last)
		end_process_locks(locks, record);
}

void locks_feed(struct locks *locks, const struct trace_record *record)
{
	const struct preloaded *layout = preloaded_of(&locks->layouts, record->event);
	const bool whole = record->size >= sizeof(struct etap_ev_lock);

	subjects_feed(locks->subjects, layout, record);
	switch (record->id) {
	case ETAP_EV_LOST:
		locks->era++;
		break;
	case ETAP_EV_TASK_EXEC:
	case ETAP_EV_TASK_EXIT:
		feed_end(locks, record);
		break;
	case ETAP_EV_LOCK_HELD:
		if (whole)
			feed_kernel_hold(locks, record);
		break;
	case ETAP_EV_LOCK_WAIT:
	case ETAP_EV_LOCK_WAITED:
	case ETAP_EV_LOCK_SPUN:
		if (whole && subjects_has(locks->subjects, record))
			feed_kernel_wait(locks, record);
		break;
	case ETAP_EV_FUTEX_WAIT:
	case ETAP_EV_FUTEX_WAITED:
		if (record->size >= sizeof(struct etap_ev_futex) &&
		    subjects_has(locks->subjects, record))
			feed_futex(locks, record);
		break;
	default:
		if (layout->kind == PRELOADED_SANDBOXED)
			feed_sandboxed(locks, record);
		else if (layout->kind < PRELOADED_WAIT)
			stacks_feed(locks->report.stacks, layout, record);
		else if (subjects_has(locks->subjects, record))
			feed_preloaded(locks, layout, record);
	}
}

void locks_close(struct locks *locks, uint64_t time)
{
	map_for_each(slot, &locks->threads)
		locks_find_deadlock(locks, slot->pointer);
	map_for_each(slot, &locks->threads)
		end_thread(locks, slot->pointer, time);
	map_free(&locks->threads);
	map_for_each(slot, &locks->processes)
		end_locks(locks, slot->pointer, time);
	map_free_with(&locks->processes, free);
	end_locks(locks, &locks->kernel, time);
}
