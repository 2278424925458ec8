// SPDX-License-Identifier: GPL-2.0 OR MIT
/* lock.wait, lock.waited and lock.spun: waits for the kernel's locks. */
#include <linux/rwsem.h>
#include <linux/sched/signal.h>
#include <linux/stacktrace.h>
#include <trace/events/lock.h>
#include <trace/events/sched.h>

#include <etap/rules.h>

#include "compat/locks.h"
#include "lock.h"

/* The most frames between this file and the caller of a locking function. */
#define INNER_FRAMES 9

struct lock_record {
	struct etap_ev_lock fixed;
	unsigned long frames[ETAP_MAX_KERNEL_STACK + INNER_FRAMES];
};

/* A spinning thread stays on its CPU, but may be interrupted by code that spins too. */
struct spin {
	u64 since;
	struct lock_record record;
};

static DEFINE_PER_CPU(struct spin, spins[ETAP_LEVELS]);
static u64 attached;

/* Fills in the site, and the stack if it is wanted. */
static noinline void find_site(struct lock_record *record)
{
	const bool whole = etap_on(ETAP_EV_STACK_LOCKS);
	unsigned long *frames = record->frames;
	unsigned int count, first = 0, at;

	count = stack_trace_save(frames, whole ? ARRAY_SIZE(record->frames) : INNER_FRAMES, 0);
	/* Lock debugging puts a frame of ordinary text between two of the locking code. */
	for (at = 0; at < min_t(unsigned int, count, INNER_FRAMES); at++)
		if (etap_in_locking_code(frames[at]))
			first = at + 1;
		else if (first && at > first)
			break;
	if (!first || first >= count)
		return;
	record->fixed.site = frames[first];
	if (!whole)
		return;
	count = min_t(unsigned int, count - first, ETAP_MAX_KERNEL_STACK);
	memmove(frames, frames + first, count * sizeof(*frames));
	record->fixed.stack.length = count * sizeof(*frames);
}

static void start_record(struct lock_record *record, const void *lock, u8 kind)
{
	record->fixed = (struct etap_ev_lock){
		.lock = (unsigned long)lock,
		.kind = kind,
		.stack.offset = sizeof(record->fixed),
	};
}

void etap_lock_report(u16 event, const struct etap_ev_lock *payload)
{
	etap_total(event, event == ETAP_EV_LOCK_WAIT ? ETAP_NO_VALUE : payload->ns,
		   .object = payload->lock, .site = payload->site, .kind = payload->kind,
		   .worst = payload->holder ?: payload->waker);
	etap_record(event, payload, sizeof(*payload) + payload->stack.length);
}

static_assert(LCB_F_SPIN == ETAP_LCB_SPIN && LCB_F_READ == ETAP_LCB_READ &&
	      LCB_F_WRITE == ETAP_LCB_WRITE && LCB_F_RT == ETAP_LCB_RT &&
	      LCB_F_PERCPU == ETAP_LCB_PERCPU && LCB_F_MUTEX == ETAP_LCB_MUTEX);

static u32 holder_of(const void *lock, u8 kind)
{
	const struct task_struct *owner = NULL;
	pid_t holder;

	if (kind == ETAP_LOCK_MUTEX)
		owner = etap_mutex_owner(lock);
	else if (kind == ETAP_LOCK_RTMUTEX)
		owner = etap_rt_mutex_owner(lock);
	else if (kind == ETAP_LOCK_RWSEM_READ || kind == ETAP_LOCK_RWSEM_WRITE)
		owner = etap_rwsem_writer(lock);
	/* RCU keeps a task that has just unlocked and died, but not one that died holding it. */
	if (!owner || owner == current || get_kernel_nofault(holder, &owner->pid))
		return 0;
	return holder;
}

static void begin_spin(const void *lock, u8 kind)
{
	struct spin *spin = this_cpu_ptr(&spins[etap_level()]);

	/* A wait for an rwlock goes through a spinlock of its own. */
	if (spin->since >= attached)
		return;
	spin->since = etap_now();
	start_record(&spin->record, lock, kind);
	if (etap_on(ETAP_EV_LOCK_SPUN))
		find_site(&spin->record);
}

static bool end_spin(const void *lock)
{
	struct spin *spin = this_cpu_ptr(&spins[etap_level()]);

	if (spin->since < attached || spin->record.fixed.lock != (unsigned long)lock)
		return false;
	spin->record.fixed.ns = etap_elapsed(spin->since);
	etap_lock_report(ETAP_EV_LOCK_SPUN, &spin->record.fixed);
	spin->since = 0;
	return true;
}

static void begin_wait(const void *lock, u8 kind)
{
	struct etap_hook_state *state = etap_hook_state(current);
	struct lock_record record;
	u64 since;

	/* A mutex begins anew as it turns from spinning to sleeping, and locks are built of locks. */
	if (!state || state->lock.since >= attached)
		return;
	if (!etap_on(ETAP_EV_LOCK_WAIT) && !etap_on(ETAP_EV_LOCK_WAITED))
		return;
	since = etap_now();
	start_record(&record, lock, kind);
	record.fixed.holder = holder_of(lock, kind);
	find_site(&record);
	state->lock = (struct etap_lock_wait){
		.since = since,
		.lock = lock,
		.site = record.fixed.site,
		.holder = record.fixed.holder,
		.kind = kind,
	};
	etap_lock_report(ETAP_EV_LOCK_WAIT, &record.fixed);
}

static void end_wait(struct etap_lock_wait *wait, bool failed)
{
	const struct etap_ev_lock payload = {
		.lock = (unsigned long)wait->lock,
		.site = wait->site,
		.ns = etap_elapsed(wait->since),
		.holder = wait->holder,
		.waker = READ_ONCE(wait->waker),
		.kind = wait->kind,
		.failed = failed,
		.stack.offset = sizeof(payload),
	};

	WRITE_ONCE(wait->since, 0);
	etap_lock_report(ETAP_EV_LOCK_WAITED, &payload);
}

static void on_begin(void *unused, void *lock, unsigned int flags)
{
	if ((flags & (LCB_F_SPIN | LCB_F_MUTEX)) == LCB_F_SPIN)
		begin_spin(lock, etap_kind_of_lock(flags));
	else
		begin_wait(lock, etap_kind_of_lock(flags));
}

static void on_end(void *unused, void *lock, int result)
{
	struct etap_hook_state *state;

	/* Spins are followed even when unwanted: some locks have the address of their spinlock. */
	if (end_spin(lock))
		return;
	state = etap_hook_state(current);
	if (!state)
		return;
	if (state->lock.lock == lock && state->lock.since >= attached)
		end_wait(&state->lock, result);
	if (etap_on(ETAP_EV_LOCK_HELD))
		etap_held_after_wait(state, lock, !result);
}

static void on_waking(void *unused, struct task_struct *target)
{
	struct etap_hook_state *state = etap_hook_state(target);

	if (!state)
		return;
	/* On PREEMPT_RT a soft interrupt holds locks as the thread that runs it. */
	if (READ_ONCE(state->lock.since) &&
	    (IS_ENABLED(CONFIG_PREEMPT_RT) ? !in_hardirq() : in_task()))
		WRITE_ONCE(state->lock.waker, current->pid);
	else if (state->futex.kind == ETAP_LOCK_FUTEX_PI && in_task() && !task_sigpending(target))
		WRITE_ONCE(state->futex.waker, current->pid);
}

static int prepare(void)
{
	attached = etap_now();
	return 0;
}

static struct etap_hook begins = { ETAP_TRACEPOINT(contention_begin, on_begin) };
static struct etap_hook ends = { ETAP_TRACEPOINT(contention_end, on_end) };
struct etap_hook etap_contention_hook = { .prepare = prepare, .parts = ETAP_HOOKS(&ends, &begins) };
struct etap_hook etap_waker_hook = { ETAP_TRACEPOINT(sched_waking, on_waking) };

static const struct etap_event events[] = {
	{ .id = ETAP_EV_LOCK_WAIT,
	  .types = ETAP_CONTENTION,
	  .hooks = ETAP_HOOKS(&etap_contention_hook) },
	{ .id = ETAP_EV_LOCK_WAITED,
	  .types = ETAP_CONTENTION,
	  .hooks = ETAP_HOOKS(&etap_waker_hook, &etap_contention_hook) },
	{ .id = ETAP_EV_LOCK_SPUN,
	  .types = ETAP_CONTENTION,
	  .hooks = ETAP_HOOKS(&etap_contention_hook) },
	{ .id = ETAP_EV_STACK_LOCKS },
};

int etap_lock_init(void)
{
	return etap_events_register(events, ARRAY_SIZE(events));
}
