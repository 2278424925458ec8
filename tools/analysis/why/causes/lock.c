// SPDX-License-Identifier: MIT
/* lock: which sleeps are waits for a lock or a futex, which one, and who holds it. */
#include <linux/futex.h>

#include "analysis/why/causes/detector.h"

/* A thread that sleeps this soon after it found a lock taken is backing off, to try again. */
#define BACK_OFF (20 * NS_PER_MS)
/* A glibc condition has two futexes, side by side, and its waiters take turns between them. */
#define CONDITION_WORDS 7ULL

/* Conditions and idle pools wait on futexes too: only the values that mutexes use count. */
static bool is_mutex(const struct etap_ev_futex *futex)
{
	bool contended = futex->value == 2 || (futex->value & FUTEX_WAITERS);

	return futex->kind == ETAP_LOCK_FUTEX_PI || (contended && !futex->bitset);
}

/*
 * Rust's locks, and glibc's timed mutexes and rwlocks, wait with the call that conditions use, while
 * the word is 2 or 3. A condition's word is 0, or a count that only passes those.
 */
static bool is_like_a_lock(const struct etap_ev_futex *futex)
{
	return futex->bitset && (futex->value == 2 || futex->value == 3);
}

static uint32_t holder_of(struct why *why, uint32_t key)
{
	bool alive = key && trace_task(why->trace, key, why->now)->serial;

	return alive ? why_thread_by_key(why, key)->id : 0;
}

static void kernel_wait(struct why *why, struct why_thread *thread,
			const struct trace_record *record)
{
	const struct etap_ev_lock *lock = record->data;

	thread->lock = (struct wanted_lock){
		.id = lock->lock ?: 1,
		.kind = lock->kind == ETAP_LOCK_MUTEX ? WHY_LITERAL(why, "kernel mutex") :
							WHY_LITERAL(why, "kernel lock"),
		.holder = holder_of(why, lock->holder),
		.subject = SUBJECT_KERNEL,
	};
}

static void futex_wait(struct why *why, struct why_thread *thread,
		       const struct trace_record *record)
{
	const struct etap_ev_futex *futex = record->data;

	thread->lock = (struct wanted_lock){
		.id = futex->bitset ? futex->address | CONDITION_WORDS : futex->address,
		.kind = is_mutex(futex) ? WHY_LITERAL(why, "mutex") : 0,
		.holder = holder_of(why, futex->holder),
		.subject = futex->bitset ? SUBJECT_CONDITION : SUBJECT_FUTEX,
		.like_a_lock = is_like_a_lock(futex),
	};
}

static uint64_t file_id(uint64_t inode, uint32_t device)
{
	return inode ^ (uint64_t)device << 32;
}

static void file_conflict(struct why *why, struct why_thread *thread,
			  const struct trace_record *record)
{
	const struct etap_ev_file_lock *file = record->data;

	thread->lock = (struct wanted_lock){
		.id = file_id(file->inode, file->device),
		.refused = file->waits ? 0 : why->now,
		.kind = WHY_LITERAL(why, "file lock"),
		.holder = holder_of(why, file->holder),
		.subject = SUBJECT_FILE_LOCK,
	};
}

/* This alone shows a wait for a file lock that began before the capture did. */
static void file_released(struct why *why, struct why_thread *thread,
			  const struct trace_record *record)
{
	const struct etap_ev_file_unlock *file = record->data;
	struct segment *sleep = sleep_to_be_ended(why, file->waiter);

	if (!sleep || sleep->state == WHY_LOCKED_OUT)
		return;
	sleep->state = WHY_LOCKED_OUT;
	sleep->flags |= SEGMENT_SLEEP;
	sleep->subject = SUBJECT_FILE_LOCK;
	sleep->lock = file_id(file->inode, file->device);
	sleep->detail = WHY_LITERAL(why, "file lock");
}

static void waited(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	thread->lock = (struct wanted_lock){ 0 };
}

static void futex_waited(struct why *why, struct why_thread *thread,
			 const struct trace_record *record)
{
	const struct etap_ev_futex *futex = record->data;

	if (futex->waker && thread->lock.subject == SUBJECT_CONDITION)
		thread->woken_on = thread->lock.id;
	waited(why, thread, record);
}

static bool is_wait_for(const struct why *why, const struct segment *sleep,
			const struct wanted_lock *lock)
{
	if (lock->refused)
		return sleep->subject == SUBJECT_TIME && why->now - lock->refused < BACK_OFF;
	return lock->id && sleep->subject != SUBJECT_TIME && sleep->subject != SUBJECT_POLL;
}

static void switched(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	struct segment *sleep = new_sleep(thread);
	struct wanted_lock lock = thread->lock;

	if (!sleep)
		return;
	/* No record says that such a wait is over. */
	if (lock.subject == SUBJECT_FILE_LOCK)
		waited(why, thread, record);
	if (is_wait_for(why, sleep, &lock)) {
		sleep->subject = lock.subject;
		sleep->lock = lock.id;
		sleep->detail = lock.kind;
		sleep->other = lock.holder;
		sleep->flags |= lock.refused ? SEGMENT_GUESS : 0;
		sleep->flags |= lock.id == thread->woken_on ? SEGMENT_WOKEN_BEFORE : 0;
		sleep->flags |= lock.like_a_lock ? SEGMENT_LIKE_A_LOCK : 0;
	} else if (sleep->subject == SUBJECT_FILE_LOCK) {
		sleep->detail = WHY_LITERAL(why, "file lock");
	}
	thread->named_holder = sleep->other;
	if (sleep->detail)
		sleep->state = WHY_LOCKED_OUT;
}

static void spun(struct why *why, struct why_thread *thread, const struct trace_record *record)
{
	const struct etap_ev_lock *lock = record->data;

	if (!thread->depth && lock->ns >= CARVE_GRAIN)
		why_carve(why, thread, WHY_SPINNING, 0, lock->ns);
}

const struct detector why_lock_detector = {
	.events = DETECTOR_EVENTS(
		NEEDS(ETAP_EV_LOCK_WAIT, "lock.wait", kernel_wait),
		NEEDS(ETAP_EV_LOCK_WAITED, "lock.waited", waited),
		NEEDS(ETAP_EV_FUTEX_WAIT, "futex.wait", futex_wait),
		NEEDS(ETAP_EV_FUTEX_WAITED, "futex.waited", futex_waited),
		NEEDS(ETAP_EV_SCHED_SWITCH, "sched.switch", switched),
		NEEDS(ETAP_EV_STALL_FILE_LOCK, "stall.file_lock", file_conflict),
		NEEDS(ETAP_EV_STALL_FILE_UNLOCK, "stall.file_unlock", file_released),
		USES(ETAP_EV_LOCK_SPUN, "lock.spun", spun)),
};
